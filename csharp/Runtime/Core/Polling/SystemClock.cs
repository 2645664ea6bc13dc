using System;
using System.Diagnostics;

namespace Tickwright.Polling
{
    /// <summary>
    /// A monotonic clock that also counts the time for which the device slept. On Android, iOS, Linux and
    /// macOS a Stopwatch stands still then, so a client would take its long-closed connections for live ones.
    /// </summary>
    internal sealed class SystemClock
    {
        // A shorter step of the calendar may be a correction of it, which must not disturb a match.
        // A gap of this length ends every connection, so that each match sets its clocks afresh.
        private const double ShortestSleepMs = 15_000;

        private double _stopwatchMs = StopwatchMs;
        private double _calendarMs = CalendarMs;
        private double _sleptMs;

        private static double StopwatchMs => Stopwatch.GetTimestamp() * (1000.0 / Stopwatch.Frequency);

        private static double CalendarMs => DateTime.UtcNow.Ticks / (double)TimeSpan.TicksPerMillisecond;

        public double Read() => Advance(StopwatchMs, CalendarMs);

        /// <summary>Takes a reading of both of the system's clocks, and gives the time.</summary>
        public double Advance(double stopwatchMs, double calendarMs)
        {
            double calendarStepMs = calendarMs - _calendarMs;
            if (calendarStepMs > ShortestSleepMs)
            {
                _sleptMs += Math.Max(calendarStepMs - (stopwatchMs - _stopwatchMs), 0);
            }
            _stopwatchMs = stopwatchMs;
            _calendarMs = calendarMs;
            return stopwatchMs + _sleptMs;
        }
    }
}
