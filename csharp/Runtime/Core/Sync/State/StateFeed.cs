using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>The server's states and events, across missed states, moves and upgrades.</summary>
    internal sealed class StateFeed
    {
        private readonly double? _fixedDelayMs;
        private readonly IMessageSink _sink;
        private bool _awaitsFullState;
        private int _speed = 1;
        private bool _drawsNewest;

        public StateFeed(MatchRules rules, double? fixedDelayMs, IMessageSink sink)
        {
            _fixedDelayMs = fixedDelayMs;
            _sink = sink;
            Rules = rules;
            Decoder = new DeltaDecoder(rules);
            Interpolator = new Interpolator(rules, fixedDelayMs);
        }

        /// <summary>The rules of the newest state.</summary>
        public MatchRules Rules { get; private set; }

        public DeltaDecoder Decoder { get; private set; }

        public Interpolator Interpolator { get; private set; }

        public EventQueue Events { get; } = new EventQueue();

        /// <summary>The tick of the newest state, or -1 before the first.</summary>
        public long Tick => Decoder.Tick;

        public Snapshot Newest => Interpolator.History.Newest;

        /// <summary>A new connection has not been asked for a full state.</summary>
        public void Reconnect() => _awaitsFullState = false;

        public void SetPace(int speed, bool drawsNewest)
        {
            _speed = speed;
            _drawsNewest = drawsNewest;
            ForgetArrivals();
        }

        /// <summary>Leaves the states so far out of the measure of jitter.</summary>
        public void ForgetArrivals() => Interpolator.Clock.SetPace(_speed, _drawsNewest);

        public void End()
        {
            SetPace(_speed, drawsNewest: true);
            Events.ReleaseAll();
        }

        /// <summary>
        /// Takes a state that was sent under these rules. Its events are kept even if its delta cannot be used.
        /// </summary>
        /// <returns>Its new jumps, or null if it applies to a state that this client lacks.</returns>
        /// <exception cref="TickwrightException">The state is malformed. The last good one can still be
        /// drawn.</exception>
        public List<RowJump>? Take(State state, MatchRules rules, double now)
        {
            bool isFull = state.Back == 0;
            if (!isFull && (rules != Rules || Tick < 0 || (long)state.Tick - state.Back != Tick))
            {
                Events.Add(state, rules);
                AskForFullState();
                return null;
            }
            _awaitsFullState = false;
            DeltaDecoder decoder = rules == Rules ? Decoder : new DeltaDecoder(rules);

            // After a seek, or a move that lost some ticks, there is nothing to glide from.
            bool startsAfresh = state.Tick <= Tick || (isFull && rules.Joined.ReplayTicks > 0);
            decoder.Apply(state.Tick, isFull, state.Delta.AsSpan());
            if (rules != Rules)
            {
                Upgrade(rules, decoder);
            }
            else if (startsAfresh)
            {
                Interpolator.Restart();
                Events.ReleaseAll();
            }
            List<RowJump> jumps = Interpolator.Add(decoder, state, now);
            Events.Add(state, rules);
            return jumps;
        }

        private void AskForFullState()
        {
            if (!_awaitsFullState)
            {
                _sink.Send(new NeedFullState());
            }
            _awaitsFullState = true;
        }

        private void Upgrade(MatchRules rules, DeltaDecoder decoder)
        {
            int wantedStates = Interpolator.History.Wanted;
            Rules = rules;
            Decoder = decoder;
            Interpolator = new Interpolator(rules, _fixedDelayMs);
            Interpolator.History.Wanted = wantedStates;
            ForgetArrivals();
            Events.ReleaseAll();
        }
    }
}
