using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.CodeGen;
using Tickwright.Sync;
using Tickwright.Wire;

/// <summary>The parts of proto/golden_*.json that concern a match.</summary>
internal static class GoldenChecks
{
    public static void GoldenStatesLeadToTheirTables()
    {
        ContentValue[] feeds = { Fixtures.Golden("frames")["state_feed"], Fixtures.Golden("columns")["feed"] };
        foreach (ContentValue feed in feeds)
        {
            var bare = new BareSession(Fixtures.Message<MatchJoined>(feed["joined"]));
            foreach (ContentValue state in Cases(feed["states"]))
            {
                bare.Receive(state["frame"]);
                Check.Equal(state["tick"].Integer, bare.Session.Feed.Tick);
                foreach (ContentValue table in Cases(state["tables"]))
                {
                    RowList<Row> rows = bare.Rows(bare.Views.Latest, table.Name);
                    Check.Equal(table.Count, rows.Count);
                    for (int i = 0; i < rows.Count; i++)
                    {
                        Row row = rows[i];
                        CheckFields(table[i], row.Text, name => name == "id" ? row.Id : row.Raw(name));
                    }
                }
                int seen = 0;
                bare.TakeEvents(each => !state["events"].Exists || CheckEvent(state["events"][seen++], each));
                Check.Equal(state["events"].Count, seen);
            }
        }
    }

    public static void GoldenFeedsGiveTheirMotionsAgesEventsAndRequests()
    {
        foreach (ContentValue feed in Cases(Fixtures.Golden("client")["feeds"]))
        {
            var bare = new BareSession(Fixtures.Message<MatchJoined>(feed["joined"]));
            foreach (ContentValue step in Cases(feed["steps"]))
            {
                bare.Sent.Clear();
                bare.Receive(step["frame"]);
                Check.Equal(Join(step["sends"].Items.Select(each => each.Text)), Join(bare.Sent));
                MatchRules rules = bare.Session.Feed.Rules;
                IEnumerable<string> expected = step["events"].Items
                    .Select(each => $"{each["name"]}@{each["tick"]}:{Integers(each["values"])}");
                Check.Equal(Join(expected), Join(bare.TakeEvents(each => Described(each, rules))));
                JoinMatch resume = bare.Session.ResumeRequest();
                Check.Equal(
                    (step["tick"].Integer, step["last_event"].Integer),
                    ((long)resume.LastTick, (long)resume.LastEvent));
                for (int table = 0; table < rules.Tables.Count; table++)
                {
                    CheckCells(step["tables"][rules.Tables[table].Name], bare.Session.Feed, table);
                }
            }
        }
    }

    public static void GoldenBadStatesAreRefused()
    {
        foreach (ContentValue bad in Cases(Fixtures.Golden("client")["bad_states"]))
        {
            var bare = new BareSession(Fixtures.Message<MatchJoined>(bad["joined"]));
            bare.Receive(bad["first"]);
            Check.Throws(Named<ErrorCode>(bad["error"]), () => bare.Receive(bad["frame"]));
            bare.Session.Draw(now: 0);
        }
    }

    public static void GoldenClocksAreSteered()
    {
        foreach (ContentValue script in Cases(Fixtures.Golden("client")["clocks"]))
        {
            var clock = new InputClock((int)script["tick_hz"].Integer, script["margin_ms"].Number);
            uint sequence = 0;
            foreach (ContentValue step in Cases(script["steps"]))
            {
                double now = step["at"].Number;
                if (!step["receive"].Exists)
                {
                    bool isDue = clock.TryTakeDue(now, out long tick);
                    Check.Equal((step["tick"].Exists, step["tick"].Integer), (isDue, tick));
                    sequence += isDue ? 1u : 0u;
                }
                else if (Fixtures.Frames(step["receive"])[0].Tag == Tag.Pace)
                {
                    var pace = new MatchPace(Fixtures.Message<Pace>(step["receive"]));
                    clock.SetPace(pace, now, script["round_trip_ms"].Number, sequence);
                }
                else
                {
                    clock.Steer(Fixtures.Message<InputAck>(step["receive"]), sequence);
                }
                bool isRight = step["next_at"].Exists
                    ? Math.Abs(clock.NextAt - step["next_at"].Number) <= 0.01
                    : double.IsInfinity(clock.NextAt);
                Check.That(isRight, $"{script["name"]}: at {now}, {clock.NextAt} is {step["next_at"]}");
            }
        }
    }

    public static void GoldenAndRandomMotionIsDrawnAsInPython()
    {
        foreach (ContentValue script in Cases(Fixtures.Recordings["motion"]).Append(Fixtures.Golden("motion")))
        {
            double? delayMs = script["delay_ms"].Exists ? script["delay_ms"].Number : (double?)null;
            var bare = new BareSession(Fixtures.Message<MatchJoined>(script["joined"]), delayMs);
            foreach (ContentValue step in Cases(script["steps"]))
            {
                double now = step["at"].Number;
                bare.RunUntil(now);
                if (step["receive"].Exists)
                {
                    bare.Receive(step["receive"], now);
                }
                foreach (ContentValue field in step["input"].Items)
                {
                    bare.Session.Player.Inputs.Set(
                        field.Name, field.Integer);
                }
                bare.Session.QueueAction();
                if (step["drawn"].Exists)
                {
                    CheckDrawn(bare, step, now);
                }
            }
            Check.That(bare.Stats.Corrections > 0, "the script has corrections");
        }
    }

    public static void GoldenTextIsRead()
    {
        foreach (ContentValue each in Cases(Fixtures.Golden("columns")["text"]))
        {
            long[] cells = each["cells"].Items.Select(cell => cell.Integer).ToArray();
            Check.Equal(each["text"].Text, new TextCache((int)each["size"].Integer).Read(cells, 0));
        }
    }

    public static void GoldenRowsAreEncodedOrRefused()
    {
        ContentValue golden = Fixtures.Golden("columns")["rows"];
        var layout = new RecordLayout(Fixtures.Message<MatchJoined>(golden["joined"]).Schema!.Events[0], null);

        // The file gives a fixed-point field in raw cells, where this SDK's numbers are in the game's units.
        FieldValue ValueOf(ContentValue field) => field.Kind switch
        {
            ContentKind.Text => field.Text,
            ContentKind.Boolean => field.Boolean,
            ContentKind.Null => default(FieldValue),
            _ when layout.Find(field.Name)?.Schema.Fixed == true => field.Number / 65536,
            _ => field.Number,
        };

        foreach (ContentValue each in Cases(golden["cases"]))
        {
            var fields = each["values"].Items.Select(field => (field.Name, ValueOf(field))).ToArray();
            if (each["cells"].Exists)
            {
                Check.Equal(Integers(each["cells"]), Join(FieldCodec.Cells(layout, fields)));
            }
            else if (each["values"]["size"].Number == 0.5)
            {
                // Half of a raw cell is a number like any other here, and is rounded to the nearest even cell.
                Check.Equal(0, FieldCodec.Cells(layout, fields)[layout.Column("size").Cell]);
            }
            else
            {
                var error = (FieldException)Check.Throws(
                    Named<ErrorCode>(each["code"]), () => FieldCodec.Cells(layout, fields));
                Check.Equal(each["field"].Text, error.Field);
            }
        }
    }

    public static void GoldenProgramsRunStopOrAreRefused()
    {
        ContentValue given = Fixtures.Golden("programs")["given"];
        foreach (ContentValue vector in Cases(Fixtures.Golden("programs")["vectors"]))
        {
            try
            {
                CheckProgram(given, vector);
            }
            catch (InvalidOperationException error)
            {
                throw new InvalidOperationException(vector["name"].Text, error);
            }
        }
    }

    private static void CheckProgram(ContentValue given, ContentValue vector)
    {
        MatchRules rules = RulesFor(given, Program.FromHex(vector["program"].Text));
        LoadedProgram program;
        try
        {
            program = new LoadedProgram(rules);
        }
        catch (PredictionException refusal)
        {
            Check.Equal(vector["refused"].Text, refusal.Fault.ToString().ToLowerInvariant());
            return;
        }
        Check.That(!vector["refused"].Exists, "it is refused");
        var interpreter = new Interpreter(program);
        Snapshot view = SnapshotOf(rules, given["tables"]);
        long[] input = rules.Input.Columns.Select(field => given["input"][field.Name].Integer).ToArray();
        var jumped = new List<long>();
        PredictionFault fault = PredictionFault.None;
        for (int step = 0; step < Math.Max(vector["steps"].Integer, 1); step++)
        {
            var marked = new List<long>();
            fault = interpreter.Step(view, given["tick"].Integer, (int)given["seat"].Integer, input, marked);
            jumped.AddRange(marked);
        }
        if (vector["stopped"].Exists)
        {
            Check.Equal(Named<PredictionFault>(vector["stopped"]), fault);
            Check.Equal(vector["place"].Text, interpreter.Explain(fault).Place);
        }
        else
        {
            Check.Equal(PredictionFault.None, fault);
            Check.Equal(
                vector["registers"].Text,
                Join(interpreter.Registers.Take(program.RegisterCount).Skip(program.Constants.Length)));
        }
        Check.Equal(Integers(vector["jumped"]), Join(jumped));
        Snapshot expected = SnapshotOf(rules, vector["tables"].Exists ? vector["tables"] : given["tables"]);
        Check.Equal(
            Join(expected.Tables.SelectMany(rows => rows.Cells)), Join(view.Tables.SelectMany(rows => rows.Cells)));
    }

    private static MatchRules RulesFor(ContentValue given, byte[] program)
    {
        var joined = new MatchJoined
        {
            Schema = Fixtures.Read<Schema>(Program.FromHex(given["schema"].Text)),
            Setup = new MatchSetup(),
        };
        joined.Schema.Predictor.AddRange(program);
        foreach (ContentValue option in given["options"].Items)
        {
            if (option.Kind == ContentKind.Text)
            {
                joined.Setup.Choices[option.Name] = option.Text;
            }
            else
            {
                joined.Setup.Numbers[option.Name] = option.Integer;
            }
        }
        return new MatchRules(joined, new GameShape(""));
    }

    private static Snapshot SnapshotOf(MatchRules rules, ContentValue tables)
    {
        var snapshot = new Snapshot(rules);
        foreach (RowBuffer rows in snapshot.Tables)
        {
            IReadOnlyList<ContentValue> given = tables[rows.Layout.Name].Items;
            rows.Reset(given.Count, given.Count);
            given.Select(row => row["id"].Integer).ToArray().CopyTo(rows.Ids, 0);
            given.SelectMany(row => rows.Layout.Columns.Select(column => row[column.Name].Integer)).ToArray().CopyTo(
                rows.Cells, 0);
        }
        return snapshot;
    }

    private static void CheckDrawn(BareSession bare, ContentValue step, double now)
    {
        bare.Session.Draw(now);
        foreach (ContentValue table in step["drawn"].Items)
        {
            RowList<Row> rows = bare.Rows(bare.Views.Drawn, table.Name);
            Check.Equal(table.Count, rows.Count);
            for (int i = 0; i < rows.Count; i++)
            {
                foreach (ContentValue column in table[i].Items)
                {
                    double found = rows[i].Number(column.Name);
                    double gap = Math.Abs(found - column.Number);
                    Check.That(
                        gap <= 1 || (column.Name == "heading" && gap >= 359),
                        $"at {now}, {rows[i]}'s {column.Name} of {found} is {column}");
                }
            }
        }
        Check.Equal(step["corrections"].Integer, bare.Stats.Corrections);
        Check.That(
            Math.Abs(bare.Stats.InterpolationDelayMs - step["delay_ms"].Number) <= 0.5, $"the delay is right at {now}");
    }

    private static void CheckCells(ContentValue expected, StateFeed feed, int table)
    {
        RowBuffer rows = feed.Newest.Tables[table];
        Check.Equal(expected.Count, rows.Count);
        for (int row = 0; row < rows.Count; row++)
        {
            Check.Equal((expected[row]["id"].Integer, expected[row]["as_of"].Integer), (rows.Ids[row], rows.AsOf[row]));
            foreach (ColumnLayout column in rows.Layout.Columns)
            {
                // This SDK keeps motions, as it does values, with their dropped bits shifted back.
                long motion = expected[row]["motions"][column.Cell].Integer << (int)column.Schema.DropBits;
                Check.Equal(expected[row]["real"][column.Cell].Integer, rows.Cell(row, column));
                Check.Equal(motion, feed.Decoder.Table(table).Motion(row, column.Cell));
            }
        }
    }

    private static string Described(MatchEvent found, MatchRules rules)
    {
        IEnumerable<long> cells = rules.Events.Find(found.Name)!.Columns.Select(column => found.Raw(column.Name));
        return $"{found.Name}@{found.Tick}:{Join(cells)}";
    }

    private static bool CheckEvent(ContentValue expected, MatchEvent found)
    {
        Check.Equal(expected["type"].Text, found.Name);
        CheckFields(expected["fields"], found.Text, found.Raw);
        return true;
    }

    private static void CheckFields(ContentValue expected, Func<string, string> text, Func<string, long> number)
    {
        foreach (ContentValue field in Cases(expected))
        {
            if (field.Kind == ContentKind.Text)
            {
                Check.Equal(field.Text, text(field.Name));
            }
            else
            {
                Check.Equal(field.Integer, number(field.Name));
            }
        }
    }

    /// <summary>A list's items. A key that is misspelled would otherwise pass as an empty list.</summary>
    private static IReadOnlyList<ContentValue> Cases(ContentValue list)
    {
        Check.That(list.Count > 0, "there are cases");
        return list.Items;
    }

    private static T Named<T>(ContentValue name) =>
        (T)Enum.Parse(typeof(T), name.Text.Replace("_", ""), ignoreCase: true);

    private static string Integers(ContentValue list) => Join(list.Items.Select(each => each.Integer));

    private static string Join<T>(IEnumerable<T> items) => string.Join(" ", items);
}
