using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.Games.Relics;
using Tickwright.Wire;

/// <summary>What a player sends, and how a match comes through drops, moves, stalls and its end.</summary>
internal static class PlayerChecks
{
    public static void OnceFieldsGoTogetherInExactlyOneInput()
    {
        var worker = new ScriptedWorker();
        RelicsInput input = worker.Match.Input;
        input.Move = 1;
        input.Dash = 3;
        input.Slot = 4;
        worker.Match.QueueInput();
        input.Dash = 5;
        worker.Play(20);
        Check.Equal("1 0 3 4, 1 0 5 0, 1 0 0 0", string.Join(", ", worker.Inputs.Take(3).Select(Values)));
        Check.Equal(2, worker.Inputs.Count(each => each.Values[2] != 0));
        Check.That(worker.Heard.OfType<InputAgain>().Count() > 10, "a steady input is sent as InputAgain");
        Check.Equal("move", ((FieldException)Check.Throws(ErrorCode.InvalidArgument, () => input.Move = 3)).Field);
        Check.Throws(ErrorCode.InvalidArgument, () => worker.Match.SetInput("mvoe", 1));
    }

    public static void ARefusedActionGoesAgainAndTooManyAreReported()
    {
        var worker = new ScriptedWorker { Acknowledges = false };
        worker.Match.Input.Dash = 3;
        worker.Play(2);
        worker.Push(new Error { Code = ErrorCode.InputRefused, Request = 1 });
        worker.Play(2);
        Check.Equal(2, worker.Inputs.Count(each => each.Values[2] == 3));

        worker.Play(120);
        Check.Equal(101, worker.Inputs.Count);
        worker.Frame = () => worker.Match.Input.Dash = 1;
        worker.Run(66 * 5);
        Check.Equal(ErrorCode.RateLimited, ((TickwrightException)worker.Unhandled.Single()).Code);
    }

    public static void AFlushedInputGoesEarlyForTheSameTick()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        worker.Play(10);
        long tick = match.PredictedTick;
        long sent = match.Stats.InputsSent;
        match.Input.Move = 1;
        match.FlushInput();
        match.FlushInput();
        Check.Equal((tick + 1, sent + 1, 1f), (match.PredictedTick, match.Stats.InputsSent, match.Seekers.Latest[0].X));
        worker.Play(3);
        Check.Equal(
            string.Join(" ", Enumerable.Range(1, worker.Inputs.Count)),
            string.Join(" ", worker.Inputs.Select(it => it.Tick)));
    }

    public static void APredictedRowMovesEvenlyAtAnyFrameRate()
    {
        foreach (double frameMs in new[] { 7, 16.7, 33.3, 70 })
        {
            var worker = new ScriptedWorker();
            RelicsMatch match = worker.Match;
            match.UsePredictor(tick => tick.Set(match.Seekers.Latest[0].Untyped, "x", tick.Tick << 16));
            worker.Run(350, frameMs);
            var leads = new List<double>();
            worker.Frame = () => leads.Add(match.Seekers.Drawn[0].X - (worker.NowMs / ScriptedWorker.TickMs));
            worker.Run(700, frameMs);
            Check.That(leads.Max() - leads.Min() < 0.01, $"{string.Join(" ", leads)} are alike at {frameMs} ms");
            Check.That(match.PredictedTick - match.Seekers.Drawn[0].X <= 1.05, "it is not left behind");
        }
    }

    public static void TheThirdColumnOfAPositionGlidesLikeTheFirst()
    {
        var worker = new ScriptedWorker();
        SeekerRow mine = worker.Match.Seekers.Drawn[0];
        var places = new List<(float X, float Z)>();
        worker.Match.Input.Move = 1;
        worker.Frame = () => places.Add((mine.X, mine.Z));
        worker.Run(200);
        Check.That(places.All(it => it.Z == -it.X) && places.Any(it => it.Z % 1 != 0), string.Join(" ", places));
    }

    public static void APauseShowsTheServersStateAndSendsNothing()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        match.Input.Move = 2;
        worker.Play(5);
        Check.That(match.Seekers.Drawn[0].X > 0, "it is predicted");
        match.SetPace(paused: true);
        worker.PushPace(paused: true);
        worker.Run(5);
        int sent = worker.Inputs.Count;
        worker.Run(500);
        Check.Equal(true, worker.Last<SetPace>().Paused);
        Check.Equal(
            (true, 0f, 5.0, sent), (match.IsPaused, match.Seekers.Drawn[0].X, match.DrawnTick, worker.Inputs.Count));
        worker.PushPace();
        worker.Play(2);
        Check.Equal(6u, worker.Inputs[sent].Tick);
    }

    public static void ACommandIsAnsweredOnceItsTickIsShown()
    {
        var worker = new ScriptedWorker();
        RelicsCommands commands = worker.Match.Commands;
        Operation<long> accepted = commands.Forge(RelicsMetal.Gold, weight: 0.5);
        Operation<long> refused = commands.Rest();
        worker.Run(5);
        Check.Equal("2 32768 435475803234 0", string.Join(" ", worker.Heard.OfType<SendCommand>().First().Values));
        worker.Push(new CommandReply { Sequence = 1, Tick = 2 });
        worker.Push(new CommandReply { Sequence = 2, Tick = 2, Code = ErrorCode.CommandRefused, Reason = "TIRED" });
        worker.Play(1);
        Check.That(!accepted.IsCompleted && !refused.IsCompleted, "replies wait for their tick");
        worker.Play(2);
        Check.Equal(2, accepted.Result);
        Check.Equal("TIRED", ((CommandRefusedException)Check.Fails(ErrorCode.CommandRefused, refused)).Reason);

        Check.Fails(ErrorCode.TooLarge, commands.Forge(RelicsMetal.Gold, name: "far too long"));
        Check.Fails(ErrorCode.InvalidArgument, commands.Forge(RelicsMetal.Gold, weight: double.NaN));
        Check.Fails(ErrorCode.InvalidArgument, commands.Forge((RelicsMetal)9));
        Operation<long>[] waiting = Enumerable.Range(0, 33).Select(_ => commands.Rest()).ToArray();
        Check.Fails(ErrorCode.RateLimited, waiting[32]);
        worker.Match.Close();
        Check.That(!waiting[0].IsCompleted, "a continuation waits for a poll");
        worker.Run(5);
        Check.Fails(ErrorCode.Disconnected, waiting[0]);
    }

    public static void AfterAKilledWorkerItAsksTheGatewayAndSendsAgainWhatWasMissed()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        var statuses = new List<ConnectionStatus>();
        match.StatusChanged += (status, _) => statuses.Add(status);
        match.SetViewport(1.5, 0, 2, 2);
        worker.Play(6);
        worker.Acknowledges = false;
        Operation<long> rest = match.Commands.Rest();
        worker.Play(3);
        uint last = worker.Inputs.Last().Sequence;
        worker.Move(lastInput: last - 2);
        worker.Heard.Clear();
        worker.RunUntilConnected();

        JoinMatch join = worker.Last<JoinMatch>();
        Check.Equal(
            ("ticket2", 1UL, 9u, 1UL, 1u),
            (join.Ticket, join.Epoch, join.LastTick, join.LastEvent, join.OldestUnanswered));
        Check.Equal(last - 1, worker.Heard.OfType<Input>().First().Sequence);
        Check.Equal(
            (1u, 98304L, 2L),
            (worker.Heard.OfType<SendCommand>().Single().Sequence, worker.Last<Viewport>().X, match.Epoch));
        Check.Equal("Reconnecting Connected", string.Join(" ", statuses));
        worker.Push(new CommandReply { Sequence = 1, Tick = 8 });
        worker.Push(new CommandReply { Sequence = 1, Tick = 9 });
        worker.Play(1);
        Check.Equal(8, rest.Result);

        worker.Cut();
        worker.RunUntilConnected();
        Check.Equal(("resume2", 2UL), (worker.Last<JoinMatch>().Ticket, worker.Last<JoinMatch>().Epoch));
        worker.Epoch++;
        match.Follow(worker.Ticket());
        worker.RunUntilConnected();
        Check.Equal(3, match.Epoch);
    }

    public static void ItGivesUpInRunningTimeOrWhenTheGatewaySaysThatTheMatchIsGone()
    {
        var worker = new ScriptedWorker { IsDown = true };
        Operation<MatchResult> finished = worker.Match.Finished();
        worker.Cut();
        worker.Run(600_000, stepMs: 100_000);
        Check.Equal(ConnectionStatus.Reconnecting, worker.Match.Status);
        worker.Run(70_000, stepMs: 100);
        Check.Fails(ErrorCode.Disconnected, finished);

        var refusal = new TickwrightException(ErrorCode.NotInRoom, "out");
        worker = new ScriptedWorker { IsDown = true, GatewayRefusal = refusal };
        worker.Cut();
        worker.Run(1000);
        Check.Equal(ErrorCode.NotInRoom, worker.Match.Failure?.Code);
    }

    public static void APaceThatWaitedThroughALongLoadDoesNotLeaveTheClockBehind()
    {
        var worker = new ScriptedWorker();
        worker.PushPace();
        for (int tick = 0; tick < 150; tick++)
        {
            worker.PushTick();
        }
        worker.NowMs += 150 * ScriptedWorker.TickMs;
        worker.Play(5);
        Check.That(worker.Inputs.Last().Tick >= worker.Tick, $"input is for tick {worker.Inputs.Last().Tick}");
        Check.That(worker.Match.DrawnTick > worker.Tick - 4, $"tick {worker.Match.DrawnTick} is drawn");
    }

    public static void AJoinThatWasAnsweredDuringALongLoadDoesNotLeaveTheClockBehind()
    {
        var worker = new ScriptedWorker();
        worker.Cut();
        worker.Heard.Clear();
        while (!worker.Heard.OfType<JoinMatch>().Any())
        {
            worker.Run(5);
        }
        for (int tick = 0; tick < 150; tick++)
        {
            worker.PushTick();
        }
        worker.NowMs += 150 * ScriptedWorker.TickMs;
        worker.Play(5);
        Check.That(worker.Inputs.Last().Tick >= worker.Tick, $"input is for tick {worker.Inputs.Last().Tick}");
    }

    public static void AGameThatClosesTheMatchInAHandlerHearsOnlyThatItIsClosed()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        var told = new List<string>();
        match.Sparks.Added += _ => match.Close();
        match.OnFlared += _ => told.Add("flared");
        match.StatusChanged += (status, _) => told.Add(status.ToString());
        worker.Play(12);
        Check.Equal(("Closed", 1), (string.Join(" ", told), match.Sparks.Drawn.Count));
    }

    public static void TheResultComesAfterTheLastStateAndEvents()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        var told = new List<string>();
        match.OnFlared += flared => told.Add($"flared@{flared.Tick}");
        match.Sparks.Added += _ => told.Add("added");
        match.Ended += result => told.Add($"ended@{match.DrawnTick}");
        match.StatusChanged += (status, _) => told.Add(status.ToString());
        Operation<MatchResult> finished = match.Finished();
        worker.Play(4);
        Operation<long> late = match.Commands.Rest();
        match.Settle(new MatchResult { MatchId = "m", Epoch = 1, Ticks = 5 });
        worker.PushTick();
        worker.Push(new MatchResult { MatchId = "m", Epoch = 1, Ticks = 5 });
        worker.Run(5);
        Check.Equal("added flared@5 ended@5 Closed", string.Join(" ", told));
        Check.Equal(5u, finished.Result.Ticks);
        Check.Fails(ErrorCode.MatchEnded, late);
        Check.Fails(ErrorCode.MatchEnded, match.Commands.Rest());
    }

    public static void AStoredResultWaitsFiveSecondsForAReplyThatIsInDoubt()
    {
        var worker = new ScriptedWorker { IsDown = true };
        Operation<long> move = worker.Match.Commands.Rest();
        worker.Cut();
        worker.Run(5);
        worker.Match.Settle(new MatchResult { MatchId = "m", Epoch = 1 });
        worker.Run(4900, stepMs: 100);
        Check.That(worker.Match.Result == null, "it still tries the worker");
        worker.Run(200, stepMs: 100);
        Check.That(worker.Match.Result != null, "it has ended");
        Check.Fails(ErrorCode.Disconnected, move);
    }

    public static void AMalformedStateClosesTheMatchWithItsLastRowsKept()
    {
        var worker = new ScriptedWorker();
        worker.Push(new State { Tick = 1, Back = 1 });
        worker.Run(10);
        Check.That(
            worker.Match.Failure is ProtocolException && worker.Match.Seekers.Drawn.Count == 2, "it closed cleanly");
        Check.Equal("", string.Join(" ", worker.Unhandled));
    }

    public static void AnEventDrivenMatchSendsOnlyChangesAndKeepsTime()
    {
        var worker = new ScriptedWorker(edit: joined => joined.EventDriven = true);
        RelicsMatch match = worker.Match;
        int choices = 0;
        match.BeforeInput += () => choices++;
        worker.Run(1000);
        Check.Equal((0, 1, 0L, 50L), (worker.Inputs.Count, choices, match.ConfirmedTick, match.PresentTick));
        match.Input.Move = 1;
        worker.PushTick();
        worker.Run(200);
        Check.Equal(
            (0u, "1 0 0 0", 2, 1.0), (worker.Inputs.Single().Tick, Values(worker.Inputs[0]), choices, match.DrawnTick));
        worker.Cut();
        worker.RunUntilConnected();
        Check.Equal((2, "1 0 0 0"), (worker.Inputs.Count, Values(worker.Inputs[1])));
    }

    public static void ASpectatorSendsAndPredictsNothing()
    {
        var worker = new ScriptedWorker(edit: joined => joined.Seat = -1);
        RelicsMatch match = worker.Match;
        worker.Push(new Occupant { SinceTick = 0, Member = new Member { Seat = 1, Name = "ada" } });
        worker.Push(new Occupant { SinceTick = 9, Member = new Member { Seat = 1, Name = "bo" } });
        worker.Play(10);
        Check.Equal((0, -1L, false), (worker.Inputs.Count, match.PredictedTick, match.Seekers.Drawn.Mine.HasValue));
        Check.Equal(("ada", "bo"), (match.Occupant(1)?.Name, match.OccupantAt(1, 10)?.Name));
        Check.Fails(ErrorCode.NotAllowed, match.Commands.Rest());
        Check.Throws(ErrorCode.NotAllowed, () => match.Seek(1));
    }

    public static void ASeekGoesStraightToItsTick()
    {
        var worker = new ScriptedWorker(edit: joined => (joined.Seat, joined.ReplayTicks) = (-1, 100));
        worker.Play(30);
        worker.Match.Seek(7);
        worker.Run(5);
        worker.Tick = worker.Last<Seek>().Tick;
        worker.PushPace(paused: true);
        worker.Push(Fixtures.Message<State>(worker.Recording["full_states"][worker.Tick]));
        worker.Run(5);
        Check.Equal(
            (7.0, 7L, 20f), (worker.Match.DrawnTick, worker.Match.OldestTick, worker.Match.Sparks.Drawn.Single().X));
    }

    public static void PlayGoesOnWithoutADamagedProgramOrWithAHandwrittenPredictor()
    {
        var worker = new ScriptedWorker(edit: joined => joined.Schema!.Predictor.Add(0xFF));
        RelicsMatch match = worker.Match;
        var faults = new List<PredictionFault>();
        match.Warning += warning => faults.Add(((PredictionException)warning).Fault);
        match.Input.Move = 1;
        worker.Play(3);
        Check.Equal(0f, match.Seekers.Latest[0].X);

        match.UsePredictor(tick => tick.Set(match.Seekers.Latest[0].Untyped, "x", tick.Input("move") * (7 << 16)));
        worker.Play(3);
        worker.Run(15);
        Check.Equal(7f, match.Seekers.Latest[0].X);
        match.UsePredictor(tick => throw new FormatException());
        worker.Play(3);
        Check.Equal(("Damaged Handwritten", 0f), (string.Join(" ", faults), match.Seekers.Latest[0].X));
    }

    private static string Values(Input input) => string.Join(" ", input.Values);
}
