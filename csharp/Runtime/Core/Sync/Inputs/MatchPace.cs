using System;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>The server's schedule of ticks, as its last Pace gave it.</summary>
    internal readonly struct MatchPace
    {
        public const int MaxSpeed = 16;

        public MatchPace(Pace pace)
            : this(pace.NextTick, pace.NextInUs / 1000.0, SpeedOf(pace), pace.Paused, pace.Gathering)
        {
        }

        public MatchPace(long nextTick, double nextInMs, int speed, bool isPaused = false, bool isGathering = false)
        {
            NextTick = nextTick;
            NextInMs = nextInMs;
            Speed = speed;
            IsPaused = isPaused;
            IsGathering = isGathering;
        }

        /// <summary>The pace to assume until the server has given one.</summary>
        public static MatchPace Unknown => new MatchPace(nextTick: 1, nextInMs: 0, speed: 1, isPaused: true);

        public long NextTick { get; }

        /// <summary>How long after the server sent this its next tick runs.</summary>
        public double NextInMs { get; }

        /// <summary>How many ticks run together.</summary>
        public int Speed { get; }

        public bool IsPaused { get; }

        public bool IsGathering { get; }

        /// <summary>The last tick that the server has run, this long after it sent the pace.</summary>
        public long TickAfter(double elapsedMs, double periodMs)
        {
            double steps = IsPaused ? 0 : Math.Floor((elapsedMs - NextInMs) / periodMs) + 1;
            return NextTick - 1 + ((long)Math.Max(steps, 0) * Speed);
        }

        private static int SpeedOf(Pace pace) => (int)Math.Clamp(pace.Speed, 1L, MaxSpeed);
    }
}
