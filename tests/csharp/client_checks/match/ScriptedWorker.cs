using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright;
using Tickwright.Games.Relics;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

/// <summary>
/// A match of relics on a virtual clock, whose worker plays back a recording, and whose gateway is a field.
/// </summary>
internal sealed class ScriptedWorker : ITransportFactory, ITicketSource
{
    public const double TickMs = 20;

    private Link _link = new Link();
    private uint _lastInput;

    public ScriptedWorker(MatchOptions? options = null, string version = "first", Action<MatchJoined>? edit = null)
    {
        Recording = Fixtures.Recordings[version];
        EditJoined = edit;
        Loop = new PollLoop(() => NowMs);
        Loop.UnhandledException += Unhandled.Add;
        Match = RelicsGame.Binding.Open(Loop, this, Ticket(), this, options);
        Opened = Match.Opened;
        for (int poll = 0; poll < 20 && !Opened.IsCompleted; poll++)
        {
            Run(1, stepMs: 1);
        }
    }

    public PollLoop Loop { get; }

    public RelicsMatch Match { get; }

    public Operation Opened { get; }

    public ContentValue Recording { get; set; }

    public Action<MatchJoined>? EditJoined { get; set; }

    public double NowMs { get; set; }

    public uint Tick { get; set; }

    public ulong Epoch { get; set; } = 1;

    public bool IsDown { get; set; }

    public bool Acknowledges { get; set; } = true;

    public TickwrightException? GatewayRefusal { get; set; }

    public List<WireMessage> Heard { get; } = new List<WireMessage>();

    /// <summary>Every input heard, with each InputAgain written out.</summary>
    public List<Input> Inputs { get; } = new List<Input>();

    public List<Exception> Unhandled { get; } = new List<Exception>();

    /// <summary>The bytes allocated inside Poll, and by <see cref="Frame"/>.</summary>
    public long Allocated { get; set; }

    /// <summary>What the game does after each poll.</summary>
    public Action? Frame { get; set; }

    public bool IsOpen => true;

    public Ticket Ticket() => new Ticket { MatchId = "m", Epoch = Epoch, Value = $"ticket{Epoch}" };

    public Operation<Ticket> Ask()
    {
        var answer = new Operation<Ticket>();
        if (GatewayRefusal == null)
        {
            answer.Succeed(Ticket());
        }
        else
        {
            answer.Finish(GatewayRefusal);
        }
        return answer;
    }

    public IReadOnlyList<Endpoint> EndpointsOf(Ticket ticket) =>
        new[] { Endpoint.Parse($"tcp://worker.test:{ticket.Epoch}") };

    public bool Supports(Endpoint endpoint) => true;

    public ITransport Open(Endpoint endpoint) =>
        IsDown || endpoint.Port != (int)Epoch ? new Link { IsCut = true } : _link = new Link();

    public void Cut() => _link.IsCut = true;

    /// <summary>The worker is killed. Another takes the match, having had none of the unacknowledged inputs.</summary>
    public void Move(uint lastInput)
    {
        Cut();
        Epoch++;
        _lastInput = lastInput;
    }

    public void Push(WireMessage message) => _link.ToClient.Write(Program.Frame(message));

    public void PushPace(bool paused = false) =>
        Push(new Pace { NextTick = Tick + 1, NextInUs = 20_000, Speed = 1, Paused = paused });

    /// <summary>Sends the next tick's state, and does not poll.</summary>
    public void PushTick()
    {
        Tick++;
        if (Acknowledges)
        {
            Push(
                new InputAck { Sequence = Inputs.LastOrDefault(input => input.Tick <= Tick)?.Sequence ?? 0 });
        }
        _link.ToClient.Write(Program.FromHex(Recording["deltas"][Tick].Text));
    }

    public void Play(int ticks)
    {
        for (; ticks > 0; ticks--)
        {
            Run(TickMs - 5);
            PushTick();
            Run(5);
        }
    }

    public void Run(double ms, double stepMs = 5)
    {
        for (double end = NowMs + ms; NowMs < end;)
        {
            NowMs += stepMs;
            long before = GC.GetAllocatedBytesForCurrentThread();
            Loop.Poll();
            Frame?.Invoke();
            Allocated += GC.GetAllocatedBytesForCurrentThread() - before;
            Hear();
        }
    }

    public void RunUntilConnected()
    {
        long reconnects = Match.Stats.Reconnects;
        for (int poll = 0; poll < 2000 && Match.Stats.Reconnects == reconnects; poll++)
        {
            Run(5);
        }
        Run(5);
        Check.Equal(ConnectionStatus.Connected, Match.Status);
    }

    public T Last<T>() => Heard.OfType<T>().Last();

    private void Hear()
    {
        while (!_link.IsCut && _link.FromClient.TryRead(out Tag tag, out ReadOnlySpan<byte> payload))
        {
            WireMessage message = Messages.Create(tag)!;
            message.Read(payload);
            Heard.Add(message);
            if (message is Hello)
            {
                Push(new Welcome { Version = 1, IdleTimeoutMs = 15_000 });
            }
            if (message is Ping)
            {
                Push(new Pong());
            }
            if (message is JoinMatch)
            {
                Admit();
            }
            if (message is Input or InputAgain)
            {
                HearInput(message as Input ?? Again(Inputs.Last()));
            }
        }
    }

    private static Input Again(Input last)
    {
        var input = new Input { Sequence = last.Sequence + 1, Tick = last.Tick + 1 };
        input.Values.AddRange(last.Values.AsSpan());
        return input;
    }

    private void HearInput(Input input)
    {
        Inputs.Add(input);
        _lastInput = input.Sequence;
    }

    private void Admit()
    {
        MatchJoined joined = Fixtures.Message<MatchJoined>(Recording["joined"]);
        joined.Epoch = Epoch;
        joined.LastInput = _lastInput;
        joined.ResumeTicket = $"resume{Epoch}";
        EditJoined?.Invoke(joined);
        Push(joined);
        PushPace();
        _link.ToClient.Write(Program.FromHex(Recording["full_states"][Tick].Text));
    }

    /// <summary>A transport that allocates nothing once it is warm.</summary>
    private sealed class Link : ITransport
    {
        public ByteQueue ToClient { get; } = new ByteQueue(1 << 20);

        public FrameDecoder FromClient { get; } = new FrameDecoder();

        public bool IsCut { get; set; }

        public bool IsOpen => true;

        public void Update(double nowMs)
        {
        }

        public void Send(ArraySegment<byte> bytes) => FromClient.Input.Write(bytes);

        public int Receive(ArraySegment<byte> buffer) =>
            IsCut ? throw new DisconnectedException("cut") : ToClient.Read(buffer);

        public void Dispose() => IsCut = true;
    }
}
