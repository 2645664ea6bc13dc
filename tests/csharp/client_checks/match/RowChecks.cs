using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.Games.Relics;
using Tickwright.Wire;

/// <summary>What a game sees of a match through generated code: rows, events, content and upgrades.</summary>
internal static class RowChecks
{
    public static void GeneratedTypesReadColumnsOptionsAndContent()
    {
        RelicsMatch match = new ScriptedWorker().Match;
        SeekerRow mine = match.Seekers.Drawn.Mine!.Value;
        Check.Equal((0L, 50L, 3L, RelicsMetal.Gold, "é世界"), (mine.Seat, mine.Mana, mine.Coins, mine.Metal, mine.Title));
        Check.Equal("True False", string.Join(" ", match.Seekers.Latest.Select(seeker => seeker.IsMine)));
        Check.Equal(
            (true, false, false),
            (mine.HasTag(RelicsContent.Tags.StateArmed), mine.HasTag("asleep"), mine.HasTag("?")));
        Check.Equal((5L, RelicsSky.Rain), (match.Options.Goal, match.Options.Sky));
        ContentValue ruby = match.Content["gems"].WithId(RelicsContent.Gems.Ruby);
        Check.Equal(("ruby", 1.5, false), (ruby.Name, ruby["cost"].Number, ruby["colour"]["red"].Exists));
        Check.Equal(50.0, match.Table("seeker").Drawn[0].Number("mana"));
        Check.Throws(ErrorCode.NotFound, () => match.Table("ghost"));
        Check.Throws(ErrorCode.InvalidArgument, () => mine.Untyped.Number("title"));
        RoomSettings settings = RelicsGame.Settings(goal: 7, sky: RelicsSky.Sun);
        Check.Equal("relics [goal, 7] [sky, sun]", $"{settings.Game} {string.Join(" ", settings.Options)}");
    }

    public static void CallbacksKeepAGamesObjectsInStepWithWhatIsDrawn()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        worker.Play(12);
        var ages = new Dictionary<long, long>();
        int flares = 0;
        match.Sparks.Added += spark => ages.Add(spark.Id, spark.Age);
        match.Sparks.Changed += (spark, before) =>
        {
            Check.Equal((ages[spark.Id], before.Age + 1), (before.Age, spark.Age));
            ages[spark.Id] = spark.Age;
        };
        match.OnFlared += flared =>
        {
            flares++;
            Check.That(ages.ContainsKey(flared.Spark), "an event's row has been added, and not yet removed");
            Check.Equal(flared.IsLit, match.Sparks.Drawn.TryGet(flared.Spark, out _));
        };
        match.Sparks.Removed += spark =>
            Check.That(spark.Age == 7 && !spark.Exists && ages.Remove(spark.Id), "it is gone");
        Check.Equal(0, ages.Count);
        worker.Frame = () =>
            Check.Equal(
                string.Join(" ", ages.Keys.OrderBy(id => id)),
                string.Join(" ", match.Sparks.Drawn.Select(it => it.Id)));
        worker.Play(40);
        Check.That(flares >= 14, $"{flares} events came");
        Check.Equal("", string.Join(" ", worker.Unhandled));
    }

    public static void AHandlerThatIsAddedInAPollHearsOfPresentRowsInThatPoll()
    {
        var worker = new ScriptedWorker();
        int added = 0;
        worker.Match.StateReceived += _ => worker.Match.Seekers.Added += _ => added++;
        worker.PushTick();
        worker.Run(5);
        Check.Equal(2, added);
        worker.Run(50);
        Check.Equal(2, added);
    }

    public static void HandlersThatAreAddedInMidFrameHearOfNoRowBeforeItIsAdded()
    {
        // The first of the events tells of a spark that comes in that frame, and the second of one that goes.
        foreach (bool isLit in new[] { true, false })
        {
            var worker = new ScriptedWorker();
            RelicsMatch match = worker.Match;
            worker.Play(9);
            var known = new HashSet<long>();
            int removed = 0;
            void Subscribe(FlaredEvent flared)
            {
                if (flared.IsLit != isLit)
                {
                    return;
                }
                match.OnFlared -= Subscribe;
                match.Sparks.Removed += spark => Check.That(known.Remove(spark.Id) && ++removed > 0, "it was added");
                match.Sparks.Changed += (spark, _) => Check.That(known.Contains(spark.Id), "it was added");
                match.Sparks.Added += spark => Check.That(known.Add(spark.Id), "it is added once");
            }
            match.OnFlared += Subscribe;
            worker.Play(20);
            Check.Equal(("", match.Sparks.Drawn.Count), (string.Join(" ", worker.Unhandled), known.Count));
            Check.That(removed > 0, "rows were removed");
        }
    }

    public static void AHandlerThatLeavesOrClosesTheMatchHearsOfNoMoreRows()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        var told = new List<string>();
        void Once(SeekerRow seeker)
        {
            told.Add("once");
            match.Seekers.Added -= Once;
        }
        match.Seekers.Added += Once;
        match.Seekers.Added += _ =>
        {
            told.Add("closing");
            match.Close();
        };
        match.Seekers.Added += _ => told.Add("too late");
        worker.Play(1);
        Check.Equal("once closing", string.Join(" ", told));
    }

    public static void AHandlerThatThrowsSpoilsNothing()
    {
        var worker = new ScriptedWorker();
        int added = 0;
        worker.Match.Seekers.Added += _ => throw new FormatException();
        worker.Match.Seekers.Added += _ => added++;
        worker.Match.BeforeInput += () => throw new FormatException();
        worker.Play(5);
        Check.Equal((2, 5L), (added, worker.Match.ConfirmedTick));
        Check.That(worker.Inputs.Count >= 5 && worker.Unhandled.All(error => error is FormatException), "play went on");
    }

    public static void AKeptRowFollowsItsValuesUntilItIsGone()
    {
        var worker = new ScriptedWorker();
        worker.Play(10);
        SparkRow spark = worker.Match.Sparks.Drawn[0];
        var places = new List<float>();
        while (spark.Exists)
        {
            places.Add(spark.X);
            worker.Play(1);
        }
        Check.That(places.Any(x => x % 10 != 0), "it was drawn between ticks");
        Check.That(
            places.All(x => x <= 50 || x >= 1060) && places.Last() >= 1060, "nothing was blended across its jump");
        worker.Play(1);
        Check.Throws(ErrorCode.NotFound, () => _ = spark.X);
        Check.Equal(25f, worker.Match.Sparks.At(7.5)[0].X);
    }

    public static void AMissingColumnIsNamed()
    {
        var worker = new ScriptedWorker(version: "second");
        string message = Check.Fails(ErrorCode.RulesMismatch, worker.Opened).Message;
        const string Lacked =
            "column seeker.mana, column forge.weight, command rest, column input.aim, column input.slot";
        Check.Equal($"version 2 of relics lacks what the generated code uses: {Lacked}", message);

        RelicsMatch match = new ScriptedWorker(new MatchOptions { AllowMissing = true }, "second").Match;
        match.Input.Aim = 5;
        Check.Equal((0L, 0, "column seeker.mana"), (match.Seekers.Drawn[0].Mana, match.Input.Aim, match.Missing[0]));

        worker = new ScriptedWorker(new MatchOptions { AllowMissing = true }, "second");
        worker.Match.Commands.Forge(RelicsMetal.Iron, weight: 2, name: "a").Forget();
        worker.Run(5);
        Check.Equal("97 0 7", string.Join(" ", worker.Last<SendCommand>().Values));
        Check.Fails(ErrorCode.InvalidArgument, worker.Match.Command("forge", ("wieght", 2)));
    }

    public static void RowsHandlersInputsAndCommandsOutlastAnUpgrade()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        var told = new List<string>();
        SeekerRow mine = match.Seekers.Drawn.Mine!.Value;
        match.Seekers.Added += seeker => told.Add("added");
        match.Seekers.Removed += seeker => told.Add("removed");
        match.Upgraded += () => told.Add(mine.Title);
        match.Warning += warning => told.Add(warning.Code.ToString());
        match.Input.Move = 2;
        worker.Play(3);
        match.Input.Dash = 4;
        Operation<long> forge = match.Commands.Forge(RelicsMetal.Iron, name: "a");
        Operation<long> rest = match.Commands.Rest();
        worker.Acknowledges = false;
        worker.Play(1);

        string formerRules = match.RulesId;
        uint dashed = worker.Inputs.Single(input => input.Values[2] == 4).Sequence;
        worker.Recording = Fixtures.Recordings["second"];
        worker.Move(lastInput: dashed - 1);
        worker.Heard.Clear();
        worker.RunUntilConnected();
        Check.Equal(formerRules, worker.Last<JoinMatch>().RulesId);
        Check.Equal("added added upgraded RulesMismatch", string.Join(" ", told));
        Check.Equal((2, 0L, 3L, RelicsMetal.Gold), (match.Version, mine.Mana, mine.Coins, mine.Metal));
        Check.Equal("4 0", string.Join(" ", worker.Heard.OfType<Input>().First().Values));
        Check.Equal(
            $"0: 97 0 7, {uint.MaxValue}: ",
            string.Join(
                ", ", worker.Heard.OfType<SendCommand>().Select(it => $"{it.Type}: {string.Join(" ", it.Values)}")));

        worker.Push(new CommandReply { Sequence = 1, Tick = 4 });
        worker.Push(new CommandReply { Sequence = 2, Code = ErrorCode.InvalidArgument });
        match.Input.Move = 2; // It has narrowed, and the next has gone.
        match.Input.Aim = 9;
        Check.Equal(0, match.Input.Move);
        match.Input.Move = 1;
        int flares = 0;
        match.OnFlared += _ => flares++;
        worker.Acknowledges = true;
        worker.Play(8);
        Check.Equal(4, forge.Result);
        Check.That(
            Check.Fails(ErrorCode.InvalidArgument, rest).Message.Contains("no command rest"), "the reason is given");
        Check.That(
            match.Seekers.Latest.Mine!.Value.X >= 100 && flares > 0, "the new program predicts, and events come");
    }

    public static void ASteadyTickAllocatesNothing()
    {
        var worker = new ScriptedWorker();
        RelicsMatch match = worker.Match;
        double sum = 0;
        int flares = 0;
        match.Sparks.Added += spark => sum += spark.X;
        match.Sparks.Changed += (spark, before) => sum += spark.Age - before.Age;
        match.Sparks.Removed += spark => sum += spark.X;
        match.OnFlared += flared => flares += flared.Words.Length / 4;
        worker.Frame = () =>
        {
            match.Input.Move = (int)(worker.Tick / 7 % 3) - 1;
            match.Input.Dash = worker.NowMs % 100 < 5 ? 1 : 0;
            match.SetViewport(worker.NowMs, 0, 10, 10);
            match.FlushInput();
            foreach (SeekerRow seeker in match.Seekers.Drawn)
            {
                sum += seeker.X + seeker.Title.Length + (int)seeker.Metal + (seeker.HasTag("asleep") ? 1 : 0);
            }
            sum += match.Seekers.Latest.Mine!.Value.XRaw + match.Input.Move + (int)match.Options.Sky;
        };
        worker.Play(80);
        worker.Allocated = 0;
        flares = 0;
        worker.Play(200);
        Check.Equal((0L, 80), (worker.Allocated, flares));
        Check.That(match.Stats.Corrections > 0 && worker.Unhandled.Count == 0, "it was predicting");

        // Nor does a tick with more events than any before.
        WorldEvent flare = Fixtures.Message<State>(worker.Recording["deltas"][5]).Events[0];
        State busy = Fixtures.Message<State>(worker.Recording["deltas"][++worker.Tick]);
        for (int i = 0; i < 30; i++)
        {
            busy.Events.Add(flare);
        }
        worker.Push(busy);
        worker.Play(5);
        Check.Equal((0L, 112), (worker.Allocated, flares));

        // The control: the counter sees one small object in a handler.
        object? kept = null;
        match.OnFlared += _ => kept = new object();
        worker.Play(5);
        Check.That(kept != null && worker.Allocated > 0, "the counter works");
    }
}
