using System;

namespace Tickwright.Sync
{
    /// <summary>
    /// Says which tick to draw: far enough in the past that the state after it has nearly always arrived.
    /// </summary>
    /// <remarks>
    /// A state's transit is its time of arrival less its tick's time in the match. The two clocks share no
    /// origin, so only the differences between transits mean anything. Times are in milliseconds.
    /// </remarks>
    internal sealed class RenderClock
    {
        public const int MaxExtrapolationTicks = 3;
        private const double MaxJitterMs = 250;
        private const int WindowSeconds = 3;
        private const int LeastWindow = 16;
        private const int EnoughArrivals = 8;
        private const double AssumedJitterMs = 20;
        private const int CoveredPercent = 95;
        private const double MarginMs = 10;

        // Drawn time runs at most this much slow or fast while the delay changes.
        private const double Slowing = 0.1;
        private const double Hastening = 0.05;

        // A greater error would take too long to work off, so the clock is set instead.
        private const double ResetAboveMs = 300;

        // After this long with no state, those that were held up come in a burst.
        private const double StallMs = 1000;

        private readonly double _periodMs;
        private readonly double _updateMs;
        private readonly double? _fixedDelayMs;
        private readonly TransitWindow _transits;
        private double _jitterMs = AssumedJitterMs;
        private bool _isPaused;

        // The time now, less the time in the match that is drawn. It is null until it is next set.
        private double? _lagMs;
        private double _readAt;
        private double _drawnTick;
        private double _arrivedAt = double.NegativeInfinity;
        private bool _isInBurst;

        /// <param name="tickHz">The match's tick rate.</param>
        /// <param name="updatePeriod">The number of ticks between a row's updates that the delay covers.</param>
        /// <param name="fixedDelayMs">A delay to use in place of the measured one.</param>
        public RenderClock(int tickHz, int updatePeriod, double? fixedDelayMs)
        {
            _periodMs = 1000.0 / tickHz;
            _updateMs = updatePeriod * _periodMs;
            _fixedDelayMs = fixedDelayMs;
            _transits = new TransitWindow(Math.Max(WindowSeconds * tickHz, LeastWindow));
        }

        public int Speed { get; private set; } = 1;

        /// <summary>How long after its usual time of arrival a state is drawn.</summary>
        public double DelayMs => _fixedDelayMs ?? _updateMs + _jitterMs + MarginMs;

        /// <summary>The server's schedule has changed, so earlier transits no longer compare.</summary>
        public void SetPace(int speed, bool isPaused)
        {
            if (speed != Speed || isPaused != _isPaused)
            {
                _lagMs = null;
            }
            Speed = speed;
            _isPaused = isPaused;
            _transits.Clear();
            _arrivedAt = double.NegativeInfinity;
        }

        /// <summary>The match has gone to another tick, as on a seek, so drawn time may go back.</summary>
        public void Restart()
        {
            _transits.Clear();
            _lagMs = null;
            _drawnTick = 0;
        }

        public void NoteArrival(long tick, double now)
        {
            // The match itself stood still, as in a move, so the clock waits for it to pass.
            if (_transits.Count == 0 && _drawnTick >= tick)
            {
                _lagMs = null;
            }
            double gapMs = now - _arrivedAt;
            _arrivedAt = now;
            bool followsStall = gapMs > StallMs + _periodMs;
            _isInBurst = followsStall || (_isInBurst && gapMs < _periodMs / 2);
            if (_isInBurst)
            {
                // Only a burst's last state came on time.
                _transits.Clear();
            }
            _transits.Add(now - (tick * _periodMs / Speed));
        }

        /// <summary>The tick to draw. While the match runs it never goes back, nor far past the newest state.</summary>
        public double TickAt(double now, long oldest, long newest)
        {
            if (!_isPaused)
            {
                Steer(now);
            }
            if (_isPaused || _lagMs == null)
            {
                _drawnTick = newest;
                return _drawnTick;
            }

            // Rounding keeps floating-point noise from deciding which side of a whole tick this is.
            double wanted = Math.Round((now - _lagMs.Value) / _periodMs * Speed * 1e6) / 1e6;
            double furthest = newest + (MaxExtrapolationTicks * Speed);
            _drawnTick = Math.Max(Math.Max(_drawnTick, oldest), Math.Min(wanted, furthest));
            return _drawnTick;
        }

        /// <summary>Moves the lag towards what the transits call for, too slowly for the eye to notice.</summary>
        private void Steer(double now)
        {
            double passedMs = Math.Max(now - _readAt, 0);
            _readAt = now;
            if (_transits.Count == 0)
            {
                return;
            }
            double usualMs = _transits[_transits.Count / 2];
            if (_transits.Count >= EnoughArrivals)
            {
                // What is later than this was a stall, which no bearable delay would have hidden.
                int coverable = _transits.CountUpTo(usualMs + MaxJitterMs);
                _jitterMs = _transits[coverable * CoveredPercent / 100] - usualMs;
            }
            double wantedMs = usualMs + DelayMs;
            if (_lagMs == null || Math.Abs(wantedMs - _lagMs.Value) > ResetAboveMs)
            {
                _lagMs = wantedMs;
            }
            _lagMs += Math.Clamp(wantedMs - _lagMs.Value, -Hastening * passedMs, Slowing * passedMs);
        }
    }
}
