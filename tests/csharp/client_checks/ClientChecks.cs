using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tickwright;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;
using static Check;
using static ScriptedServer;

/// <summary>The client, through its public members, on a virtual clock.</summary>
internal static class ClientChecks
{
    private static RoomSettings Settings => new RoomSettings { Game = "arena" };

    public static void CodeAfterAnAwaitRunsInsidePollWhateverTheContext()
    {
        var server = new ScriptedServer();
        bool isPolling = false;
        var seen = new List<bool>();
        async Task Game()
        {
            await server.Client.LoginGuest("ada");
            seen.Add(isPolling);
            await server.Client.WaitFor(Task.Run(() => Thread.Sleep(5)));
            seen.Add(isPolling);
        }
        SynchronizationContext.SetSynchronizationContext(new DeadContext());
        Task game = Game();
        for (int i = 0; i < 5000 && !game.IsCompleted; i++, Thread.Sleep(1))
        {
            isPolling = true;
            server.Run(1, 1);
            isPolling = false;
        }
        SynchronizationContext.SetSynchronizationContext(null);
        That(game.IsCompletedSuccessfully && seen.SequenceEqual(new[] { true, true }), "both ran inside Poll");
    }

    public static void AHandlerThatThrowsIsReportedAndTheOthersStillRun()
    {
        ScriptedServer server = LoggedIn();
        Room room = server.EnterRoom(RoomIn(Phase.Lobby));
        var heard = new List<string>();
        room.ChatReceived += _ => throw new FormatException();
        room.ChatReceived += _ => server.Client.Poll();
        room.ChatReceived += line => heard.Add(line.Text);
        server.Push(new Chat { Text = "a" });
        server.Push(new Chat { Text = "b" });
        server.Run(10);
        Equal("ab", string.Concat(heard));
        Equal(2, server.Unhandled.OfType<FormatException>().Count());
        Equal(2, server.Unhandled.OfType<InvalidOperationException>().Count());
        Equal(ConnectionStatus.Connected, server.Client.Status);
    }

    public static void AFailureThatNobodyHandlesIsWrittenOut()
    {
        ScriptedServer server = LoggedIn();
        server.Client.UnhandledException -= server.Unhandled.Add;
        System.IO.TextWriter usual = Console.Error;
        var written = new System.IO.StringWriter();
        Console.SetError(written);
        server.Client.Rename("x").Forget();
        server.Push(new Error { Request = server.Last<Rename>().Request, Code = ErrorCode.Refused, Message = "rude" });
        server.Run(10);
        Console.SetError(usual);
        That(written.ToString().Contains("rude"), "the refusal was written");
    }

    public static void ItLogsInAgainAfterADropAndThenSendsWhatWaited()
    {
        ScriptedServer server = LoggedIn();
        Room room = server.EnterRoom(server.KeptRoom = RoomIn(Phase.Lobby));
        var statuses = new List<ConnectionStatus>();
        server.Client.StatusChanged += (status, _) => statuses.Add(status);
        string token = server.Client.Token;
        Operation cutOff = room.Say("lost");
        server.IsDown = server.Gateway.IsCut = true;
        server.Run(5000);
        Fails(ErrorCode.Disconnected, cutOff);
        That(server.Client.Waiting is { IsServerBusy: false }, "it says why it waits");
        Operation waited = room.Say("kept");
        server.IsDown = false;
        server.Run(4100);
        server.Accept<Say>();
        Succeeded(waited);
        Login again = server.Last<Login>();
        Equal((token, 77ul, true), (again.Token, again.ResumesLoginMs, again.TakesRoomChanges));
        Equal("Reconnecting Connected", string.Join(" ", statuses));
        That(
            server.Client.Room == room && server.Client.Waiting == null && server.Count<Say>() == 2,
            "it is back as it was");
    }

    public static void RequestsThatWaitedAreNotOvertaken()
    {
        ScriptedServer server = LoggedIn();
        Client client = server.Client;
        server.NowMs += 20_000;
        var cancellation = new CancellationTokenSource();
        _ = client.Storage.Put("save", "0", cancellation: cancellation.Token);
        _ = client.JoinParty("ABC");
        _ = client.Storage.Put("save", "1");
        cancellation.Cancel();
        client.StatusChanged += (status, _) =>
            client.Storage.Put("save", status == ConnectionStatus.Connected ? "3" : "2");
        server.Run(400);
        IEnumerable<string> sent = server.Heard
            .Where(each => each is PutDocument or JoinParty)
            .Select(each => (each as PutDocument)?.Value ?? "party");
        Equal("party 1 2 3", string.Join(" ", sent));
    }

    public static void ItGivesUpAfterAMinuteOfRunningTimeAndNotOfSuspension()
    {
        ScriptedServer server = LoggedIn();
        server.IsDown = server.Gateway.IsCut = true;
        server.Run(30_000);
        server.NowMs += 3_600_000;
        server.Run(25_000);
        Equal(ConnectionStatus.Reconnecting, server.Client.Status);
        That(server.Opened.Count is > 15 and < 40, "the waits grew to 4 s");
        server.Run(10_000);
        Equal(ConnectionStatus.Closed, server.Client.Status);
        Fails(ErrorCode.Disconnected, server.Client.ListGames());
    }

    public static void OnlySilenceWhileItIsPollingEndsAConnection()
    {
        ScriptedServer server = LoggedIn();
        server.IsSilent = true;
        server.NowMs += 10_000;
        server.Run(5000);
        Equal(ConnectionStatus.Connected, server.Client.Status);
        server.Run(1000);
        Equal(ConnectionStatus.Reconnecting, server.Client.Status);
    }

    public static void ARequestMadeAfterALongSceneLoadWaitsForANewConnection()
    {
        ScriptedServer server = LoggedIn();
        server.NowMs += 20_000;
        Operation renaming = server.Client.Rename("bo");
        Equal(0, server.Count<Rename>());
        server.Run(400);
        server.Accept<Rename>();
        Succeeded(renaming);
        Equal(2, server.Count<Login>());
    }

    public static void TheClockCountsASleepButNotACorrectionOfTheCalendar()
    {
        var clock = new SystemClock();
        double start = clock.Advance(stopwatchMs: 0, calendarMs: 0);
        Equal(16.0, clock.Advance(16, 3016) - start);
        Equal(32.0, clock.Advance(32, -3_600_000) - start);
        Equal(20_032.0, clock.Advance(20_032, -3_580_000) - start); // A scene load, which both clocks saw.
        Equal(80_032.0, clock.Advance(21_000, -3_520_000) - start); // A sleep.
        Equal(80_048.0, clock.Advance(21_016, -3_519_984) - start);
    }

    public static void AnAppInTheBackgroundLeavesItsMatchAtOnceAndComesBackWithItsHeldInput()
    {
        var worker = new ScriptedWorker();
        worker.Match.Input.Move = 1;
        worker.Play(5);
        worker.Loop.IsInBackground = true;
        worker.Match.DisconnectIfInBackground();
        Equal(ConnectionStatus.Reconnecting, worker.Match.Status);

        // An engine may run more frames before the system suspends it.
        worker.Run(120_000, stepMs: 200);
        Equal(1, worker.Heard.OfType<Hello>().Count());

        worker.Inputs.Clear();
        worker.Loop.IsInBackground = false;
        worker.RunUntilConnected();
        worker.Play(3);
        Equal((1L, 0), (worker.Inputs.Last().Values[0], worker.Unhandled.Count));
    }

    public static void ItStaysAwayForAsLongAsTheServerAsksUnlessItIsPlaying()
    {
        foreach ((string matchId, double least, double most) in new[] { ("", 20_000, 21_100), ("m", 500.0, 700.0) })
        {
            ScriptedServer server = LoggedIn();
            server.EnterRoom(RoomIn(Phase.InBattle, 1, matchId));
            double droppedAtMs = server.NowMs;
            server.Push(new Error { Code = ErrorCode.ShuttingDown, Fatal = true, RetryAfterMs = 20_000 });
            server.Run(22_000);
            double awayMs = server.Opened[1].AtMs - droppedAtMs;
            That(awayMs >= least && awayMs <= most, $"{awayMs} ms is from {least} to {most}");
        }
    }

    public static void ALoginWaitsInTheQueueAndForABusyServer()
    {
        var server = new ScriptedServer(waitIfBusy: true);
        server.OnLogin = login =>
            server.Push(new Error { Request = login.Request, Code = ErrorCode.ServerFull, RetryAfterMs = 50_000 });
        Operation entering = server.Client.LoginGuest("ada");
        server.Run(120_000, 100);
        That(server.Count<Login>() == 3 && server.Client.Waiting!.IsServerBusy, "it came back when told to");
        server.OnLogin = _ => server.Push(new Queued { Ahead = 41, WaitMs = 9000 });
        server.Run(120_000, 100);
        Equal((41, 9.0), (server.Client.Waiting!.Ahead, server.Client.Waiting.Time.TotalSeconds));
        server.Push(server.Admission(server.Last<Login>()));
        server.Run(10);
        Succeeded(entering);
        Equal(null, server.Client.Waiting);
    }

    public static void WithoutWaitIfBusyALoginFailsWithTheRetryTime()
    {
        var server = new ScriptedServer();
        server.OnLogin = login =>
            server.Push(new Error { Request = login.Request, Code = ErrorCode.ServerFull, RetryAfterMs = 3000 });
        Operation entering = server.Client.LoginGuest("ada");
        server.Run(50);
        Equal(3.0, Fails(ErrorCode.ServerFull, entering).RetryAfter.TotalSeconds);
    }

    public static void APlayerMayTakeTheirTimeAtALoginScreen()
    {
        foreach (int pollMs in new[] { 0, 100 })
        {
            var server = new ScriptedServer();
            Operation connecting = server.Client.Connect();
            server.Run(50);
            Succeeded(connecting);
            server.Push(new Error { Code = ErrorCode.TimedOut, Fatal = true });
            server.Run(pollMs);
            Operation entering = server.Client.LoginPassword("ada", "correct horse");
            server.Run(50);
            Succeeded(entering);
        }
    }

    public static void ALoginFromElsewhereEndsThisOneForGood()
    {
        ScriptedServer server = LoggedIn();
        Operation<Room> next = server.Client.NextRoom();
        server.Push(new Error { Code = ErrorCode.Replaced, Fatal = true });
        server.Run(5000);
        Fails(ErrorCode.Replaced, next);
        Equal((ConnectionStatus.Closed, 1), (server.Client.Status, server.Opened.Count));
    }

    public static void ACancelledLoginCannotTakeEffectLater()
    {
        var server = new ScriptedServer { OnLogin = _ => { } };
        var cancellation = new CancellationTokenSource();
        Operation entering = server.Client.LoginGuest("ada", cancellation.Token);
        server.Run(50);
        cancellation.Cancel();
        server.Run(10);
        Cancelled(entering);
        That(server.Gateway.IsDisposed && server.Client.Status == ConnectionStatus.Connecting, "it hung up");
    }

    public static void TheTokenIsRenewedAndKept()
    {
        ScriptedServer server = LoggedIn();
        server.Run(6 * 3_600_000, stepMs: 4000);
        server.Push(new Token { Request = server.Last<RenewToken>().Request, Value = "fresh" });
        server.Run(20);
        Equal(("fresh", "fresh", 1), (server.Client.Token, server.Stored.Values.Single(), server.Count<RenewToken>()));
    }

    public static void SecretsAreNotSentInTheClear()
    {
        var stranger = new ScriptedServer("tcp://example.test");
        Fails(ErrorCode.NotAllowed, stranger.Client.LoginDevice());
        Fails(ErrorCode.NotAllowed, stranger.Client.LoginPassword("ada", "secret"));
        Fails(ErrorCode.NotAllowed, stranger.Client.Register("ada", "secret"));
        Fails(ErrorCode.NotAllowed, stranger.Client.LoginProvider("secret"));
        Equal(0, stranger.Opened.Count);
        Client client = LoggedIn("kcp://example.test").Client;
        Operation[] others =
        {
            client.LinkDevice(), client.LinkPassword("ada", "secret"), client.LinkProvider("secret"),
            client.ChangePassword("", "secret"), client.DeleteAccount("secret"), client.CreateRoom(Settings, "secret"),
            client.JoinRoom("ABC", "secret"), client.Spectate(Match.Untyped, "ABC", "secret"),
        };
        foreach (Operation each in others)
        {
            Fails(ErrorCode.NotAllowed, each);
        }
    }

    public static void ATokenFromAnEncryptedLoginIsUsedAgainOnlyEncrypted()
    {
        (string key, string token) = LoggedIn("tls://example.test").Stored.Single();
        foreach ((string url, bool isUsed) in new[] { ("wss://example.test", true), ("kcp://example.test", false) })
        {
            var server = new ScriptedServer(url);
            server.Stored[key] = token;
            Operation<bool> entering = server.Client.TryLoginAgain();
            server.Run(50);
            Equal(isUsed, entering.Result);
        }
    }

    public static void AfterAnEncryptedLoginAMatchIsNeverJoinedInTheClear()
    {
        string[] plain = { "kcp://w.test:1", "tcp://w.test:1", "ws://w.test:2", "kcps://w.test:1#00" };
        (ScriptedServer server, Operation joining) = OfferTicket("tls://example.test", plain);
        Fails(ErrorCode.NotAllowed, joining);
        Equal(1, server.Opened.Count);

        (server, _) = OfferTicket(
            "wss://example.test", plain.Concat(new[] { "tls://0.0.0.0:1", "wss://[::]:2/relay/w" }));
        IEnumerable<string> tried = server.Opened.Skip(1).Select(each => each.Endpoint.ToString()).Distinct();
        Equal("wss://example.test:2/relay/w tls://example.test:1", string.Join(" ", tried));
    }

    public static void ACancelledSearchIsEndedAndARoomFoundTooLateIsLeft()
    {
        ScriptedServer server = LoggedIn();
        var cancellation = new CancellationTokenSource();
        Operation search = server.Client.FindMatch(Settings, cancellation: cancellation.Token);
        var party = new PartyState();
        party.Members.Add(new PartyMember { UserId = "u", Searching = true });
        server.Accept<FindMatch>(party);
        cancellation.Cancel();
        server.Run(10);
        Cancelled(search);
        _ = server.Client.ListGames();
        RoomState found = RoomIn(Phase.Loading, 1);
        found.Matchmade = true;
        server.Accept<CancelSearch>(found, new PartyState());
        Equal(0, server.Count<ListGames>());
        server.Accept<LeaveRoom>(new RoomLeft());
        That(server.Client.Room == null && server.Count<ListGames>() == 1, "the next request waited for the undoing");
    }

    public static void ARoomThatIsEnteredAfterItsRequestWasCancelledIsLeft()
    {
        ScriptedServer server = LoggedIn();
        var cancellation = new CancellationTokenSource();
        Operation joining = server.Client.JoinRoom("ABC", cancellation: cancellation.Token);
        cancellation.Cancel();
        server.Run(10);
        Cancelled(joining);
        server.Accept<JoinRoom>(RoomIn(Phase.Lobby));
        Equal(1, server.Count<LeaveRoom>());
    }

    public static void TheNextLoginTellsWhetherARequestThatWasCutOffTookEffect()
    {
        foreach (RoomState? kept in new[] { null, RoomIn(Phase.Lobby) })
        {
            ScriptedServer server = LoggedIn();
            Operation<Room> creating = server.Client.CreateRoom(Settings);
            server.KeptRoom = kept;
            server.Gateway.IsCut = true;
            server.Run(500);
            if (kept == null)
            {
                Fails(ErrorCode.Disconnected, creating);
            }
            else
            {
                Equal("ABC", creating.Result.Code);
            }
            Equal(1, server.Count<CreateRoom>());
        }
    }

    public static void AMissedChangeFetchesTheRoomOnce()
    {
        ScriptedServer server = LoggedIn();
        Room room = server.EnterRoom(RoomIn(Phase.Lobby));
        server.Push(new RoomChange { Code = "ABC", BaseRevision = 2, Revision = 3 });
        server.Push(new RoomChange { Code = "ABC", BaseRevision = 3, Revision = 4 });
        server.Run(20);
        Equal(1u, room.State.Revision);
        RoomState whole = RoomIn(Phase.Lobby);
        whole.Revision = 4;
        server.Accept<GetRoom>(whole);
        Equal((4u, 1), (room.State.Revision, server.Count<GetRoom>()));
    }

    public static void ARoomThatWasLeftSendsNothingToTheNext()
    {
        ScriptedServer server = LoggedIn();
        Room first = server.EnterRoom(RoomIn(Phase.Lobby));
        Operation playing = first.Play(Match.Untyped);
        server.Push(new RoomLeft { Reason = "no deck", Code = ErrorCode.Refused });
        server.EnterRoom(new RoomState { Id = "other" });
        Equal("no deck", Fails(ErrorCode.Refused, playing).Message);
        Fails(ErrorCode.Refused, first.Leave());
        Equal(0, server.Count<LeaveRoom>());
    }

    public static void TheRoomWaitsForLoadingAndAFailedStartIsThrown()
    {
        ScriptedServer server = LoggedIn();
        Room room = server.EnterRoom(RoomIn(Phase.Lobby));
        var scene = new TaskCompletionSource<bool>();
        int loads = 0;
        Operation playing = room.Play(Match.Untyped, () => { loads++; return scene.Task; });
        Equal(0, loads);
        server.EnterRoom(RoomIn(Phase.Loading, 1));
        server.Run(1000);
        Equal((1, 0), (loads, server.Count<Loaded>()));
        scene.SetResult(true);
        server.Run(10);
        Equal(1u, server.Last<Loaded>().Generation);
        RoomState back = RoomIn(Phase.Lobby, 1);
        back.Notice = "no capacity";
        server.Accept<Loaded>(back);
        Equal("no capacity", Fails(ErrorCode.NotReady, playing).Message);

        playing = room.Play(Match.Untyped, () => Task.FromException(new FormatException()));
        That(!playing.IsCompleted, "a start that failed before the call is not its concern");
        server.EnterRoom(RoomIn(Phase.Loading, 2));
        That(playing.Exception is FormatException && server.Count<Loaded>() == 1, "a failed load is thrown");
    }

    public static void RequestsPastALimitAreRefusedHere()
    {
        Fails(ErrorCode.OutOfTurn, new ScriptedServer().Client.ListGames());
        ScriptedServer server = LoggedIn();
        Client client = server.Client;
        int heard = server.Heard.Count;
        Fails(ErrorCode.OutOfTurn, client.LoginGuest("bo"));
        Fails(ErrorCode.TooLarge, client.Rename(new string('x', 20_000)));
        Fails(ErrorCode.TooLarge, client.Storage.Put("k", new string('é', 51)));
        Fails(ErrorCode.InvalidArgument, client.Storage.Get(new string('k', 129)));
        Fails(ErrorCode.InvalidArgument, client.Fetch("api"));
        Equal(heard, server.Heard.Count);
        for (int i = 0; i < 128; i++)
        {
            That(!client.ListGames().IsCompleted, "it is sent");
        }
        Fails(ErrorCode.RateLimited, client.ListGames());
        server.Accept<ListGames>();
        That(!client.ListGames().IsCompleted, "an answer makes room");
    }

    public static void AMalformedFrameClosesTheClientWithATypedError()
    {
        // The last is a room with 300,000 empty members, which would take a hundred times its size.
        string crowd = "46000927C0" + string.Concat(Enumerable.Repeat("3A00", 300_000));
        foreach ((string hex, ErrorCode code) in new[]
        {
            ("46000000020A7F", ErrorCode.Malformed), ("46FFFFFFFF", ErrorCode.TooLarge), (crowd, ErrorCode.TooLarge),
        })
        {
            ScriptedServer server = LoggedIn();
            server.Gateway.ToClient.Write(Program.FromHex(hex));
            server.Run(20);
            That(server.Client.Failure is ProtocolException error && error.Code == code, $"it failed with {code}");
            Equal(0, server.Unhandled.Count);
        }
    }

    public static void AWebServersAnswerPointsToTheAddress()
    {
        var server = new ScriptedServer("tcp://example.test:80") { IsSilent = true };
        Operation connecting = server.Client.Connect();
        server.Gateway.ToClient.Write(System.Text.Encoding.ASCII.GetBytes("HTTP/1.1 400 Bad Request"));
        server.Run(10);
        That(Fails(ErrorCode.TooLarge, connecting).Message.Contains("check its scheme and port"), "it says so");
    }

    public static void AFrameThatOnlyClaimsToBeLargeTakesNoMemory()
    {
        foreach (string hex in new[] { "4603FFFFFF00", "C600000006FFFFFF031000" })
        {
            ScriptedServer server = LoggedIn();
            server.Gateway.ToClient.Write(Program.FromHex(hex));
            long before = GC.GetAllocatedBytesForCurrentThread();
            server.Run(20);
            That(GC.GetAllocatedBytesForCurrentThread() - before < 200_000, "little was allocated");
        }
    }

    public static void DisposeSaysGoodbyeAndCancelsWhatIsAwaited()
    {
        ScriptedServer server = LoggedIn();
        Operation[] awaited =
            { server.Client.ListGames(), server.Client.FindMatch(Settings), server.Client.Delay(TimeSpan.FromDays(1)) };
        server.Client.Dispose();
        foreach (Operation each in awaited)
        {
            Cancelled(each);
        }
        That(
            server.Heard.Last() is Goodbye && server.Gateway.IsDisposed && server.Unhandled.Count == 0,
            "it left quietly");
        Fails(ErrorCode.Disconnected, server.Client.ListGames());

        server = LoggedIn();
        server.Client.StatusChanged += (_, _) => server.Client.Dispose();
        server.Gateway.IsCut = true;
        server.Run(5000);
        Equal((ConnectionStatus.Closed, 1, 0), (server.Client.Status, server.Opened.Count, server.Unhandled.Count));
    }

    public static void AddressesAreReadAlikeInEveryRuntime()
    {
        foreach ((string given, string meant) in new[]
        {
            ("tls://Play.Example.com", "tls://play.example.com:50061"), ("wss://a.test/play", "wss://a.test:443/play"),
            ("ws://a.test/", "ws://a.test:50062"), ("KCP://[::1]:7", "kcp://[::1]:7"),
            ("ws://a.test:80", "ws://a.test:80"),
        })
        {
            Equal(meant, Endpoint.Parse(given).ToString());
        }
        foreach (string bad in ",a.test:1,https://a.test,kcps://a,tcp://,tcp://a:0,tcp://a:70000,tcp://a b".Split(','))
        {
            Equal(null, Endpoint.TryParse(bad));
        }
        Throws(ErrorCode.InvalidArgument, () => new SocketTransports("not a certificate"));
        Throws(
            ErrorCode.InvalidArgument,
            () => new Client("tls://a.test", new ClientOptions { HttpUrl = "http://a.test" }));
    }

    private static (ScriptedServer, Operation) OfferTicket(string gateway, IEnumerable<string> urls)
    {
        ScriptedServer server = LoggedIn(gateway);
        Operation joining = server.EnterRoom(RoomIn(Phase.InBattle, 1, "m")).Play(Match.Untyped);
        var ticket = new Ticket { Request = server.Last<GetTicket>().Request, MatchId = "m", Value = "t", Epoch = 1 };
        foreach (string url in urls)
        {
            ticket.Urls.Add(url);
        }
        server.Push(ticket);
        server.Run(10_000);
        return (server, joining);
    }

    /// <summary>A context that never runs what is posted to it.</summary>
    private sealed class DeadContext : SynchronizationContext
    {
        public override void Post(SendOrPostCallback callback, object? state)
        {
        }
    }
}
