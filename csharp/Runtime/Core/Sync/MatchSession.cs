using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright.CodeGen;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// What a client knows of a match, across all its connections. It routes each of the worker's messages to
    /// the part that it concerns. It has no socket or clock of its own, and raises none of the game's events.
    /// </summary>
    internal sealed class MatchSession
    {
        private const uint MaxTickHz = 1000;
        private const int MaxWarnings = 64;

        // A state with no more than this many events, values in each, and jumps is read without allocating.
        private const int UsualCount = 64;

        private readonly GameShape _shape;
        private readonly IMessageSink _sink;
        private readonly MatchStats _stats;
        private readonly State _state = new State();
        private readonly InputAck _ack = new InputAck();
        private readonly Error _error = new Error();

        // The rules of the present connection. After an upgrade, the feed keeps the old ones until the next state.
        private MatchRules _joinedRules;

        // The epoch that last sent a state. Until then, what this client has is still the last owner's.
        private ulong _followedEpoch;
        private MatchNews _news;

        /// <exception cref="TickwrightException">The message is malformed, or lacks what the generated code
        /// needs.</exception>
        public MatchSession(
            MatchJoined joined,
            GameShape shape,
            MatchOptions options,
            IMessageSink sink,
            MatchViews views,
            MatchStats stats)
        {
            if (joined.TickHz is 0 or > MaxTickHz)
            {
                throw new ProtocolException($"a match cannot have {joined.TickHz} ticks a second");
            }
            _shape = shape;
            _sink = sink;
            _stats = stats;
            Joined = joined;
            _joinedRules = new MatchRules(joined, shape);
            if (_joinedRules.Missing.Length > 0 && !options.AllowMissing)
            {
                throw _joinedRules.MissingError();
            }
            Feed = new StateFeed(_joinedRules, options.InterpolationDelayMs, sink);
            Player = new LocalPlayer(_joinedRules, options, sink, views.Latest, stats, Warnings);
            Commands = new CommandOutbox(_joinedRules.Commands);
            Viewport = new ViewportSender(sink);
            Views = views;
            MakeRoomInState();
        }

        /// <summary>The answer to the latest join.</summary>
        public MatchJoined Joined { get; private set; }

        public StateFeed Feed { get; }

        public LocalPlayer Player { get; }

        public CommandOutbox Commands { get; }

        public ViewportSender Viewport { get; }

        public MatchViews Views { get; }

        public Occupancy Occupancy { get; } = new Occupancy();

        /// <summary>The failures that play goes on through, until the game is told.</summary>
        public Queue<TickwrightException> Warnings { get; } = new Queue<TickwrightException>();

        /// <summary>The result, once the worker has sent it. It comes after every other message.</summary>
        public MatchResult? WorkersResult { get; private set; }

        public bool HasState => Feed.Tick >= 0;

        /// <summary>Whether it can take another message before the game has been told of those so far.</summary>
        public bool CanReceive => WorkersResult == null && !Feed.Events.IsOverfull && Warnings.Count < MaxWarnings;

        /// <summary>Whether the player's ticks can run.</summary>
        public bool IsPlaying => Joined.Seat >= 0 && _sink.IsConnected && HasState && Feed.Rules == _joinedRules;

        public MatchNews TakeNews()
        {
            MatchNews news = _news;
            _news = MatchNews.None;
            return news;
        }

        public JoinMatch ResumeRequest() => !HasState ? new JoinMatch() : new JoinMatch
        {
            Epoch = _followedEpoch,
            LastTick = (uint)Feed.Tick,
            LastEvent = Feed.Events.LastSequence,
            OldestUnanswered = Commands.OldestUnanswered,
            RulesId = _joinedRules.Joined.RulesId,
        };

        /// <summary>A connection has joined, so all that the server may have missed goes again.</summary>
        /// <exception cref="TickwrightException">The message is malformed.</exception>
        public void Connect(MatchJoined joined)
        {
            NoteJoined(joined);
            Feed.Reconnect();
            Player.Reconnect(joined.LastInput);
            Commands.Reconnect(joined.LastCommand);
            Commands.SendUnsent(_sink);
            Viewport.Reconnect();
        }

        /// <exception cref="TickwrightException">The message is malformed. The session must not receive
        /// another.</exception>
        public void Receive(Tag tag, ReadOnlySpan<byte> payload, double now)
        {
            switch (tag)
            {
                case Tag.State:
                    TakeState(Read(_state, payload), now);
                    break;
                case Tag.InputAck:
                    Player.TakeAck(Read(_ack, payload));
                    break;
                case Tag.Pace:
                    TakePace(new MatchPace(Read(new Pace(), payload)), now);
                    break;
                case Tag.CommandReply:
                    Commands.Receive(Read(new CommandReply(), payload));
                    break;
                case Tag.Occupant:
                    Occupancy.Add(Read(new Occupant(), payload));
                    break;
                case Tag.MatchJoined: // A replay has crossed an upgrade.
                    NoteJoined(Read(new MatchJoined(), payload));
                    break;
                case Tag.MatchResult:
                    WorkersResult = Read(new MatchResult(), payload);
                    break;
                case Tag.Error:
                    TakeError(Read(_error, payload));
                    break;
            }
        }

        /// <summary>Queues the input whose once fields the game has set, if it has set any.</summary>
        public void QueueAction()
        {
            if (Player.Inputs.QueueAction() is TickwrightException dropped)
            {
                Warnings.Enqueue(dropped);
            }
        }

        /// <summary>Fills the drawn view for this moment, and returns its tick.</summary>
        public double Draw(double now)
        {
            Interpolator interpolator = Feed.Interpolator;
            double tick = interpolator.RenderTick(now);
            Snapshot drawn = Views.BeginFrame(Feed.Rules);
            interpolator.Draw(tick, drawn);
            Player.DrawPredicted(drawn, tick, now);
            _stats.InterpolationDelayMs = interpolator.Clock.DelayMs;
            return tick;
        }

        /// <summary>
        /// Nothing more will come, so the views go to the last state, and all that waited for a tick is let go.
        /// </summary>
        public void End(bool hasResult)
        {
            Feed.End();
            Player.End(Feed);
            Commands.Close(hasResult, hasAllReplies: WorkersResult != null);
        }

        private static T Read<T>(T message, ReadOnlySpan<byte> payload)
            where T : WireMessage
        {
            message.Read(payload);
            return message;
        }

        /// <summary>Fills the message that states are read into with spare parts, which each read uses again.</summary>
        private void MakeRoomInState()
        {
            int widest = _joinedRules.Schema.Events.Select(each => each.Columns.Count).DefaultIfEmpty().Max();
            var values = new long[Math.Min(widest, UsualCount)];
            for (int i = 0; i < UsualCount; i++)
            {
                _state.Events.AddNew(new WorldEvent()).Values.AddRange(values);
                _state.Jumps.Add(new Jump());
            }
        }

        /// <summary>What is sent must fit new rules at once. What is shown waits for their first state.</summary>
        private void NoteJoined(MatchJoined joined)
        {
            if (joined.TickHz != Joined.TickHz)
            {
                throw new ProtocolException("the match has changed its tick rate");
            }
            if (joined.RulesId != _joinedRules.Joined.RulesId)
            {
                _joinedRules = new MatchRules(joined, _shape);
                Player.Inputs.FollowUpgrade(_joinedRules.Input);
                Commands.FollowUpgrade(_joinedRules.Commands);
            }
            Joined = joined;
            Occupancy.AddAll(joined);
        }

        private void TakeState(State state, double now)
        {
            MatchRules shownRules = Feed.Rules;
            _followedEpoch = Joined.Epoch;
            _stats.EventGaps += state.EventGap ? 1 : 0;
            List<RowJump>? jumps = Feed.Take(state, _joinedRules, now);
            if (jumps == null)
            {
                return;
            }
            if (Feed.Rules != shownRules)
            {
                Player.ShowUpgrade(Feed.Rules);
                _news |= MatchNews.Upgrade;

                // A player is not thrown out of a match for what an upgrade has removed.
                if (Feed.Rules.Missing.Length > 0)
                {
                    Warnings.Enqueue(Feed.Rules.MissingError());
                }
            }
            Player.TakeState(Feed, jumps, now);
            _news |= MatchNews.State;
        }

        private void TakePace(MatchPace pace, double now)
        {
            Feed.SetPace(pace.Speed, pace.IsPaused || Joined.EventDriven);
            Player.SetPace(pace, Feed, now);
            _news |= MatchNews.Pace;
        }

        private void TakeError(Error error)
        {
            if (error.Code == ErrorCode.InputRefused)
            {
                Player.Inputs.NoteRefusal(error.Request);
            }
            else
            {
                Warnings.Enqueue(TickwrightException.From(error));
            }
        }
    }
}
