using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.Sync;
using Tickwright.Wire;

/// <summary>
/// Damaged states, schemas, programs and content give the SDK's own exceptions, and take little memory.
/// </summary>
internal static class MutationChecks
{
    private const int Trials = 600;
    private const long MostBytes = 4 << 20;

    private static ContentValue Recording => Fixtures.Recordings["first"];

    public static void DamagedDeltasAreRefusedOrDrawn() => Try(random =>
    {
        BareSession bare = Joined();
        int tick = random.Next(12);
        bare.Receive(Recording["full_states"][tick]);
        State state = Fixtures.Message<State>(Recording[random.Next(3) == 0 ? "full_states" : "deltas"][tick + 1]);
        Replace(state.Delta, Mutated(state.Delta.ToArray(), random));
        bare.Session.Receive(Tag.State, Payload(state), 0);
        Play(bare, tick + 2);
    });

    public static void DamagedStatesAreRefusedOrDrawn() => Try(random =>
    {
        BareSession bare = Joined();
        int tick = random.Next(10, 20);
        bare.Receive(Recording["full_states"][tick]);
        bare.Session.Receive(Tag.State, Mutated(Fixtures.Frames(Recording["deltas"][tick + 1])[0].Payload, random), 0);
        Play(bare, tick + 2);
    });

    public static void DamagedSchemasAreRefusedOrPlayed() => Try(random =>
    {
        MatchJoined joined = Fixtures.Message<MatchJoined>(Recording["joined"]);
        joined.Schema = Fixtures.Read<Schema>(Mutated(Payload(joined.Schema!), random));
        var bare = new BareSession(joined);
        bare.Receive(Recording["full_states"][4]);
        Play(bare, 5);
    });

    public static void DamagedProgramsAreRefusedOrRun() => Try(random =>
    {
        ContentValue motion = Fixtures.Golden("motion");
        MatchJoined joined = Fixtures.Message<MatchJoined>(motion["joined"]);
        Replace(joined.Schema!.Predictor, Mutated(joined.Schema.Predictor.ToArray(), random));
        var bare = new BareSession(joined);
        bare.Receive(motion["steps"][0]["receive"], 900);
        bare.RunUntil(1000);
        bare.Session.Draw(1000);
        Check.That(bare.Stats.InputsSent > 0, "play goes on");
        if (bare.Session.Player.PredictionFailure is PredictionException failure)
        {
            throw failure;
        }
    });

    public static void DamagedContentIsRefusedOrRead() => Try(random =>
    {
        byte[] json = System.Text.Encoding.UTF8.GetBytes(
            "{\"a\": [1, -2.5e3, true, null], \"b\\n\": {\"id\": \"\\u00e9\"}}");
        ContentValue.Parse(System.Text.Encoding.UTF8.GetString(Mutated(json, random))).WithId(1);
    });

    public static void HugeClaimsAreRefusedBeforeMemoryIsTaken()
    {
        Check.Throws(ErrorCode.TooLarge, () => ContentValue.Parse(new string('[', 100_000)));

        // Three million rows of one column, each of which is two bytes of the delta.
        var table = new TableSchema { Name = "dot", Limit = uint.MaxValue };
        table.Columns.Add(new ColumnSchema { Name = "x" });
        var joined = new MatchJoined { TickHz = 30, Schema = new Schema() };
        joined.Schema.Tables.Add(table);
        byte[] delta = new byte[6_000_020];
        new byte[] { 0xC0, 0x8D, 0xB7, 0x01, 8, 0xC0, 0x8D, 0xB7, 0x01 }.CopyTo(delta, 0);
        var decoder = new DeltaDecoder(new BareSession(joined).Session.Feed.Rules);
        long before = GC.GetAllocatedBytesForCurrentThread();
        Check.Throws(ErrorCode.TooLarge, () => decoder.Apply(1, isFull: true, delta));
        Check.That(GC.GetAllocatedBytesForCurrentThread() - before < MostBytes, "no room was made for them");
    }

    private static void Try(Action<Random> trial)
    {
        int refused = 0;
        Check.That(Recording.Exists && Fixtures.Golden("motion").Exists, "the files are read before memory is counted");
        for (int seed = 0; seed < Trials; seed++)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            try
            {
                trial(new Random(seed));
            }
            catch (TickwrightException)
            {
                refused++;
            }
            long taken = GC.GetAllocatedBytesForCurrentThread() - before;
            Check.That(taken < MostBytes, $"seed {seed} takes little memory, and not {taken} bytes");
        }
        Check.That(refused > Trials / 10 && refused < Trials, $"some but not all are refused, and not {refused}");
    }

    private static BareSession Joined() => new BareSession(Fixtures.Message<MatchJoined>(Recording["joined"]));

    /// <summary>Goes on for a few ticks, and reads every column.</summary>
    private static void Play(BareSession bare, int from)
    {
        bare.Session.Receive(Tag.Pace, Payload(new Pace { NextTick = (uint)from, Speed = 1 }), 0);
        for (int step = 0; step < 3; step++)
        {
            bare.Receive(Recording["deltas"][from + step], 20 * step);
            bare.RunUntil(20 * step);
            bare.Session.Draw(20 * step);
        }
        bare.TakeEvents(each => each.Name);
        foreach (RowBuffer table in bare.Views.Drawn.Current!.Tables)
        {
            foreach (Row row in bare.Rows(bare.Views.Drawn, table.Layout.Name))
            {
                foreach (ColumnLayout column in table.Layout.Columns)
                {
                    _ = column.IsText
                        ? row.Text(column.Name).Length
                        : row.Number(column.Name);
                }
            }
        }
    }

    private static byte[] Mutated(byte[] original, Random random)
    {
        var bytes = new List<byte>(original);
        for (int edits = random.Next(1, 4); edits > 0 && bytes.Count > 0; edits--)
        {
            int at = random.Next(bytes.Count);
            switch (random.Next(8))
            {
                case 0:
                    bytes.RemoveAt(at);
                    break;
                case 1:
                    bytes.InsertRange(at, Enumerable.Repeat((byte)0xFF, random.Next(1, 10)));
                    break;
                case 2:
                    bytes[at] = (byte)random.Next(256);
                    break;
                case 3:
                    bytes[at] = (byte)random.Next(8);
                    break;
                default:
                    bytes[at] ^= (byte)(1 << random.Next(7));
                    break;
            }
        }
        return bytes.ToArray();
    }

    private static void Replace(Repeated<byte> field, byte[] bytes)
    {
        field.Clear();
        field.AddRange(bytes);
    }

    private static byte[] Payload(WireMessage message)
    {
        var writer = new ProtoWriter();
        message.WriteFields(writer);
        return writer.Written.ToArray();
    }
}
