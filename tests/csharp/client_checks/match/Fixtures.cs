using System;
using System.Collections.Generic;
using System.IO;
using Tickwright;
using Tickwright.CodeGen;
using Tickwright.Sync;
using Tickwright.Wire;

/// <summary>The golden files, and the recordings that checks.py writes beside the program.</summary>
internal static class Fixtures
{
    private static readonly Dictionary<string, ContentValue> Loaded = new Dictionary<string, ContentValue>();

    public static ContentValue Recordings => Load("recordings.json");

    public static ContentValue Golden(string name) => Load($"../../../proto/golden_{name}.json");

    /// <summary>The tag and the uncompressed payload of each frame in some hex.</summary>
    public static List<(Tag Tag, byte[] Payload)> Frames(ContentValue hex)
    {
        var decoder = new FrameDecoder();
        decoder.Input.Write(Program.FromHex(hex.Text));
        var frames = new List<(Tag, byte[])>();
        while (decoder.TryRead(out Tag tag, out ReadOnlySpan<byte> payload))
        {
            frames.Add((tag, payload.ToArray()));
        }
        return frames;
    }

    public static T Message<T>(ContentValue hex)
        where T : WireMessage, new() => Read<T>(Frames(hex)[0].Payload);

    public static T Read<T>(byte[] payload)
        where T : WireMessage, new()
    {
        var message = new T();
        message.Read(payload);
        return message;
    }

    private static ContentValue Load(string path)
    {
        if (!Loaded.ContainsKey(path))
        {
            Loaded[path] = ContentValue.Parse(File.ReadAllText(Path.Combine(AppContext.BaseDirectory, path)));
        }
        return Loaded[path];
    }
}

/// <summary>
/// A match's session with no connection or poll around it, so that a script says when it ticks and draws.
/// </summary>
internal sealed class BareSession : IMessageSink
{
    public BareSession(MatchJoined joined, double? delayMs = null)
    {
        var options = new MatchOptions { InterpolationDelayMs = delayMs };
        Session = new MatchSession(joined, new GameShape(""), options, this, Views, Stats);
        Session.Connect(joined);
    }

    public MatchSession Session { get; }

    public MatchViews Views { get; } = new MatchViews();

    public MatchStats Stats { get; } = new MatchStats();

    public List<string> Sent { get; } = new List<string>();

    public bool IsConnected => true;

    public double RoundTripMs => 80;

    public void Send(WireMessage message) => Sent.Add(message.Tag.ToString());

    public void SendInput(WireMessage input)
    {
    }

    public void Receive(ContentValue hex, double now = 0)
    {
        foreach ((Tag tag, byte[] payload) in Fixtures.Frames(hex))
        {
            Session.Receive(tag, payload, now);
        }
    }

    /// <summary>Runs each of the player's ticks at the moment that it is due.</summary>
    public void RunUntil(double at)
    {
        while (Session.IsPlaying && Session.Player.NextTickAt is double due && due <= at)
        {
            Check.That(Session.Player.TryTakeTick(due, out long tick), "the tick is due");
            Session.Player.RunTick(tick, Session.Feed, due);
        }
    }

    public RowList<Row> Rows(View view, string table) => new RowList<Row>(new RowSource(view, table), row => row);

    public List<T> TakeEvents<T>(Func<MatchEvent, T> read)
    {
        var events = new List<T>();
        while (Session.Feed.Events.TryTake(double.MaxValue, out MatchEvent each))
        {
            events.Add(read(each));
        }
        return events;
    }
}
