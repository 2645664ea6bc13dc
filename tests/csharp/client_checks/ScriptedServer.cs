using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.Transport;
using Tickwright.Wire;

/// <summary>A transport whose other end is a test.</summary>
internal sealed class Pipe : ITransport
{
    public ByteQueue ToClient { get; } = new ByteQueue(32 << 20);

    public List<byte> FromClient { get; } = new List<byte>();

    public Action<byte[]>? OnSend { get; set; }

    public int MostBytesAtOnce { get; set; } = int.MaxValue;

    public bool IsCut { get; set; }

    public bool IsDisposed { get; private set; }

    public bool IsOpen => true;

    public void Update(double nowMs)
    {
    }

    public void Send(ArraySegment<byte> bytes)
    {
        FromClient.AddRange(bytes);
        OnSend?.Invoke(bytes.ToArray());
    }

    public int Receive(ArraySegment<byte> buffer) => IsCut && ToClient.Count == 0
        ? throw new DisconnectedException("cut")
        : ToClient.Read(buffer.AsSpan(0, Math.Min(buffer.Count, MostBytesAtOnce)));

    public void Dispose() => IsDisposed = true;
}

/// <summary>A client on a virtual clock, and a gateway that welcomes it and says what a test tells it to.</summary>
internal sealed class ScriptedServer : ITransportFactory, ILoginStore
{
    public ScriptedServer(string url = "tls://example.test", bool waitIfBusy = false)
    {
        var options = new ClientOptions { Transports = this, Store = this, WaitIfBusy = waitIfBusy };
        options.Clock = () => NowMs;
        Client = new Client(url, options);
        Client.UnhandledException += Unhandled.Add;
        OnLogin = login => Push(Admission(login));
    }

    public Client Client { get; }

    public double NowMs { get; set; }

    public bool IsDown { get; set; }

    public bool IsSilent { get; set; }

    public Action<Login> OnLogin { get; set; }

    /// <summary>The room that the next login is told of.</summary>
    public RoomState? KeptRoom { get; set; }

    public Pipe Gateway { get; private set; } = new Pipe();

    public List<(double AtMs, Endpoint Endpoint)> Opened { get; } = new List<(double, Endpoint)>();

    public List<WireMessage> Heard { get; } = new List<WireMessage>();

    public List<Exception> Unhandled { get; } = new List<Exception>();

    public Dictionary<string, string> Stored { get; } = new Dictionary<string, string>();

    public static ScriptedServer LoggedIn(string url = "tls://example.test")
    {
        var server = new ScriptedServer(url);
        Operation login = server.Client.LoginGuest("ada");
        server.Run(50);
        Check.Succeeded(login);
        return server;
    }

    public static RoomState RoomIn(Phase phase, uint generation = 0, string matchId = "") =>
        new() { Id = "r", Code = "ABC", Revision = 1, Phase = phase, Generation = generation, MatchId = matchId };

    public LoggedIn Admission(Login login) => new LoggedIn
    {
        Request = login.Request,
        UserId = "u",
        Name = "ada",
        Token = $"token{Heard.Count}",
        LoginMs = 77,
        MaxDocumentBytes = 100,
        Room = KeptRoom,
    };

    public void Run(double ms, double stepMs = 10)
    {
        for (double end = NowMs + ms; NowMs < end;)
        {
            NowMs += stepMs;
            Client.Poll();
        }
    }

    public void Push(WireMessage message) => Gateway.ToClient.Write(Program.Frame(message));

    /// <summary>
    /// Pushes these, then answers the last request of a type with Done, and lets the client take it all.
    /// </summary>
    public void Accept<T>(params WireMessage[] pushes)
        where T : WireMessage
    {
        foreach (WireMessage each in pushes)
        {
            Push(each);
        }
        Push(new Done { Request = Last<T>().Request });
        Run(20);
    }

    public Room EnterRoom(RoomState state)
    {
        Push(state);
        Run(10);
        return Client.Room!;
    }

    public T Last<T>() => Heard.OfType<T>().Last();

    public int Count<T>() => Heard.OfType<T>().Count();

    public bool Supports(Endpoint endpoint) => true;

    /// <summary>Only the gateway's host ever answers.</summary>
    public ITransport Open(Endpoint endpoint)
    {
        Opened.Add((NowMs, endpoint));
        if (IsDown || endpoint.Port != Opened[0].Endpoint.Port)
        {
            return new Pipe { IsCut = true };
        }
        var decoder = new FrameDecoder();
        return Gateway = new Pipe { OnSend = bytes => Hear(decoder, bytes) };
    }

    public string? Load(string key) => Stored.GetValueOrDefault(key);

    public void Save(string key, string value) => Stored[key] = value;

    private void Hear(FrameDecoder decoder, byte[] bytes)
    {
        decoder.Input.Write(bytes);
        while (decoder.TryRead(out Tag tag, out ReadOnlySpan<byte> payload))
        {
            WireMessage message = Messages.Create(tag)!;
            message.Read(payload);
            Heard.Add(message);
            if (IsSilent)
            {
                continue;
            }
            if (message is Hello)
            {
                Push(new Welcome { Version = 1, IdleTimeoutMs = 15_000 });
            }
            if (message is Ping)
            {
                Push(new Pong());
            }
            if (message is Login login)
            {
                OnLogin(login);
            }
        }
    }
}
