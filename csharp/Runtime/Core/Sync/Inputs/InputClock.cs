using System;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>A client's clock, steered so that its inputs reach the server just before their ticks.</summary>
    internal sealed class InputClock
    {
        private const double MaxLeapMs = 250;
        private const double MaxCushionMs = 150;
        private const int ReportsKept = 20;
        private const double ShedShare = 0.1;
        private const double FarTooEarlyMs = 1000;
        private const int BadGuessTicks = 2;
        private const double SlackMs = 1;

        private readonly double _targetMarginMs;

        // How early recent inputs were, beyond the target, as if the clock had never been shifted.
        private readonly double[] _recentSparesMs = new double[ReportsKept];
        private long _reports;
        private double _shiftedMs;
        private int _speed = 1;
        private long _nextTick = 1;
        private uint _steeredAtSequence;

        // No margin has been reported since the clock was set from a Pace and a round trip.
        private bool _isGuess = true;

        // When the last tick to be taken early was due.
        private double _earlyUntil = double.NegativeInfinity;

        public InputClock(int tickHz, double targetMarginMs)
        {
            PeriodMs = 1000.0 / tickHz;
            _targetMarginMs = targetMarginMs;
        }

        public double PeriodMs { get; }

        /// <summary>When the next tick is due. It is infinite while the clock is stopped.</summary>
        public double NextAt { get; private set; } = double.PositiveInfinity;

        /// <summary>Sets the clock. The sequence is that of the last input sent.</summary>
        public void SetPace(MatchPace pace, double now, double roundTripMs, uint sequence)
        {
            _speed = pace.Speed;
            _steeredAtSequence = sequence;
            _isGuess = true;
            NextAt = double.PositiveInfinity;
            if (pace.IsPaused)
            {
                return;
            }
            double waitMs = pace.NextInMs - roundTripMs - _targetMarginMs;
            long tooLateFor = (long)Math.Ceiling(Math.Max(-waitMs / PeriodMs, 0));
            _nextTick = pace.NextTick + (tooLateFor * _speed);
            NextAt = now + waitMs + (tooLateFor * PeriodMs);
            _reports = 0;
        }

        /// <summary>
        /// Takes the tick that is due, if any. Those that were missed, as in a long frame, are skipped.
        /// </summary>
        public bool TryTakeDue(double now, out long tick)
        {
            double lateMs = now + SlackMs - NextAt;
            if (lateMs < 0)
            {
                tick = 0;
                return false;
            }
            long skipped = (long)(lateMs / PeriodMs);
            tick = _nextTick + (skipped * _speed);
            _nextTick = tick + _speed;
            NextAt += (skipped + 1) * PeriodMs;
            return true;
        }

        /// <summary>Takes the next tick, due or not, unless the last one that was taken early is not yet due.</summary>
        public bool TryTakeEarly(double now, out long tick)
        {
            if (double.IsInfinity(NextAt) || now + SlackMs < _earlyUntil)
            {
                tick = 0;
                return false;
            }
            _earlyUntil = NextAt;
            return TryTakeDue(Math.Max(now, NextAt), out tick);
        }

        /// <summary>Follows a reported margin: quick to run further ahead, and slow to fall back.</summary>
        public void Steer(InputAck ack, uint sequence)
        {
            // A report may measure inputs that were sent before the last correction.
            if (ack.MarginMs == null || ack.MarginFrom <= _steeredAtSequence)
            {
                return;
            }
            double spareMs = ack.MarginMs.Value - _targetMarginMs;
            double tooEarlyMs = _isGuess ? BadGuessTicks * PeriodMs : FarTooEarlyMs;
            _isGuess = false;
            if (spareMs >= tooEarlyMs)
            {
                // A stall made the round trip look long, say. Waiting out the lead would hold up input for
                // as long, so the clock goes back to earlier ticks.
                _nextTick = Math.Max(_nextTick - ((long)(spareMs / PeriodMs) * _speed), 1);
                _reports = 0;
                _steeredAtSequence = sequence;
                return;
            }
            _recentSparesMs[_reports++ % ReportsKept] = spareMs + _shiftedMs;
            double shiftMs = Math.Min(spareMs * ShedShare, PeriodMs / 4);
            if (spareMs < 0)
            {
                // A late input is only moved, so rare retransmissions are not worth delaying every input.
                shiftMs = Math.Max(Math.Max(spareMs, -MaxLeapMs), Math.Min(BestSpareMs() - MaxCushionMs, 0));
                _steeredAtSequence = sequence;
            }
            NextAt += shiftMs;
            _shiftedMs += shiftMs;
        }

        private double BestSpareMs()
        {
            double best = double.NegativeInfinity;
            for (int i = 0; i < Math.Min(_reports, ReportsKept); i++)
            {
                best = Math.Max(best, _recentSparesMs[i]);
            }
            return best - _shiftedMs;
        }
    }
}
