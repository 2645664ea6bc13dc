using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tickwright;
using Tickwright.Games.Cards;
using Tickwright.Wire;
using static Expect;

/// <summary>The scenarios that are over before the first trial.</summary>
internal static class Lobby
{
    private static RoomSettings Duel => CardsGame.Settings(turnSeconds: 300);

    public static async Task Accounts(Stage stage)
    {
        var device = new MemoryStore();
        Client first = stage.NewClient("tls", device);
        That(!await first.TryLoginAgain(), "there is no token yet");
        await first.LoginDevice("Ada");
        string username = stage.Unique("ada");
        await first.LinkPassword(username, "correct horse");
        await first.LinkProvider(stage["provider_token"]);
        await first.ChangePassword("correct horse", "battery staple");
        await first.RenewToken();
        string renamedTo = "";
        first.NameChanged += name => renamedTo = name;
        await first.Rename("Countess");
        Equal(("Countess", 3), (renamedTo, (await first.GetProfile()).Logins.Count));

        var logins = new Func<Client, Operation>[]
        {
            client => client.TryLoginAgain(),
            client => client.LoginDevice(),
            client => client.LoginProvider(stage["provider_token"]),
            client => client.LoginPassword(username, "battery staple"),
        };
        Client last = first;
        foreach (Func<Client, Operation> login in logins)
        {
            last = stage.NewClient("tls", device);
            await login(last);
            Equal((first.UserId, "Countess"), (last.UserId, last.Name));
        }
        await Soon(last, () => first.Failure?.Code == ErrorCode.Replaced, "the first login was replaced");
        var export = new StringWriter();
        await last.ExportAccount(export);
        That(
            ContentValue.Parse(export.ToString()).Exists && export.ToString().Contains(last.UserId), "it was exported");
        await last.Logout();

        Client again = stage.NewClient("wss");
        await Refused(ErrorCode.BadToken, again.LoginToken(last.Token));
        await Refused(ErrorCode.AlreadyTaken, again.Register(username, "another password"));
        await again.Register(stage.Unique("bo"), "another password", "Bo");
        await again.DeleteAccount("another password");
        Equal(ConnectionStatus.Closed, again.Status);
    }

    public static async Task Documents(Stage stage)
    {
        foreach (string transport in Stage.Transports)
        {
            // Letters that do not compress, so that the document spans many records, frames and datagrams.
            var random = new Random(1);
            string large = $"\"{string.Concat(Enumerable.Range(0, 32_000).Select(_ => (char)random.Next('a', 'z')))}\"";
            using Client client = await stage.Guest(transport);
            Storage storage = client.Storage;
            Equal(null, await storage.Get("save"));
            Document first = await storage.Put("save", "1", version: 0);
            await storage.Put("save", large, first.Version);
            await Refused(ErrorCode.Conflict, storage.Put("save", "2", first.Version));
            await Refused(ErrorCode.InvalidArgument, storage.Put("save", "not JSON"));
            That(large == (await storage.Get("save"))!.Value, $"it came back whole over {transport}");
            Equal("save", (await storage.List("sa")).Documents.Single().Key);
            await storage.Delete("save");
            Equal(0, (await storage.List()).Documents.Count);
        }
    }

    public static async Task Routes(Stage stage)
    {
        using Client client = await stage.Guest("tls");
        ContentValue echo = ContentValue.Parse(await client.Fetch("/api/echo?q=é \r\n", "[7]", "PUT"));
        Equal((client.UserId, "é \r\n", 7L), (echo["user"].Text, echo["q"].Text, echo["body"][0].Integer));
        Equal("no", (await Refused(ErrorCode.Refused, client.Fetch("api/refuse"))).Message);
        await Refused(ErrorCode.NotFound, client.Fetch("api/nothing"));
    }

    public static async Task Rooms(Stage stage)
    {
        using Client ada = await stage.Guest();
        using Client bo = await stage.Guest(name: "Bo");
        using Client watcher = await stage.Guest(name: "Cy");
        That((await ada.ListGames()).Any(game => game.Name == CardsGame.Name), "the game is offered");
        RoomSettings settings = Duel;
        settings.Spectators = true;
        Room room = await ada.CreateRoom(settings, "sesame");
        That((await bo.ListRooms(CardsGame.Name)).Rooms.Any(each => each.Code == room.Code), "the room is listed");
        await Refused(ErrorCode.WrongPassword, bo.JoinRoom(room.Code));
        Room visit = await watcher.JoinRoom(room.Code, "sesame");
        await room.Kick(watcher.UserId);
        await Soon(ada, () => visit.Departure != null && watcher.Room == null, "the kicked player is out");

        Room joined = await bo.JoinRoom(room.Code, "sesame");
        await joined.Say("hello");
        await joined.SetReady();
        await room.Until(state => state.Members.Any(member => member.Name == "Bo" && member.Ready));
        That(room.IsOwner && room.Chat.Single().Text == "hello" && joined.Me!.Ready, "the room shows it all");
        await room.Start();
        await room.CancelStart();
        await joined.SetReady();
        await room.Start();
        string earlier = "";
        for (int game = 0; game < 2; game++)
        {
            Operation<CardsMatch> other = joined.Play(CardsGame.Binding);
            CardsMatch match = await room.Play(CardsGame.Binding);
            That((await other).Id == match.Id && match.Id != earlier, "both are in a new match");
            earlier = match.Id;
            if (game == 0)
            {
                Equal(-1, (await (await stage.Guest()).Spectate(CardsGame.Binding, room.Code, "sesame")).Seat);
            }
            await match.Commands.Concede();
            await match.Finished();
            if (game == 0)
            {
                await Task.WhenAll(room.Rematch().AsTask(), joined.Rematch().AsTask());
            }
        }
    }

    public static async Task Parties(Stage stage)
    {
        using Client ada = await stage.Guest();
        using Client bo = await stage.Guest(name: "Bo");
        await bo.JoinParty(await ada.CreateParty());
        using var patience = new CancellationTokenSource();
        Operation search = ada.FindMatch(Duel, stage.Unique("party"), cancellation: patience.Token);
        await Soon(bo, () => bo.Party.Members.Any(member => member.Searching), "the party sees the search");
        patience.Cancel();
        await Soon(bo, () => !bo.Party.Members.Any(member => member.Searching), "the search was undone");
        That(search.Exception is OperationCanceledException, "it was cancelled");

        search = ada.FindMatch(Duel, stage.Unique("party"));
        await Soon(bo, () => bo.Party.Members.Any(member => member.Searching), "it searches again");
        await bo.CancelSearch();
        await Refused(ErrorCode.NotReady, search);

        Operation<Room> first = ada.FindMatch(Duel, stage.Unique("party"));
        Room second = await bo.FindMatch(Duel, stage.Unique("party"));
        Equal(second.Id, (await first).Id);
        await bo.LeaveParty();
        Equal(0, bo.Party.Members.Count);
    }

    public static async Task OngoingMatches(Stage stage)
    {
        using Client ada = await stage.Guest();
        Operation<Room> reserved = ada.NextRoom();
        await stage.Ask($"reserve {ada.UserId}");
        Room room = await reserved;
        CardsMatch match = await room.Play(CardsGame.Binding);
        await room.StepOut();
        Equal((ConnectionStatus.Closed, match.Id), (match.Status, (await ada.ListOngoingMatches()).Single().MatchId));
        room = await ada.ReturnToMatch(match.Id);
        Equal(match.Id, (await room.Play(CardsGame.Binding)).Id);
        await room.StepOut();
        await ada.Resign(match.Id);
        Equal(0, (await ada.ListOngoingMatches()).Count);
    }

    private sealed class MemoryStore : ILoginStore
    {
        private readonly Dictionary<string, string> _values = new Dictionary<string, string>();

        public string? Load(string key) => _values.GetValueOrDefault(key);

        public void Save(string key, string value) => _values[key] = value;
    }
}
