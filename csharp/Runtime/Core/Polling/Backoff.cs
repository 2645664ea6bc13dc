using System;
using System.Threading;

namespace Tickwright.Polling
{
    /// <summary>
    /// One run of tries: when the next is made, and when to give up, by the protocol's rules. All its
    /// times are running time, so a suspended app does not use up its tries.
    /// </summary>
    internal sealed class Backoff
    {
        public const double UsualGiveUpAfterMs = 60_000;

        private const double FirstStepMs = 100;
        private const double UsualLongestStepMs = 4000;
        private const double UrgentStepMs = 500;
        private const double SpreadMs = 250;
        private const double UrgentSpreadMs = 50;
        private const double LongestRetryAfterMs = 300_000;

        private readonly PollLoop _loop;
        private readonly CancellationToken _cancellation;
        private double _countedFromMs;

        public Backoff(PollLoop loop, CancellationToken cancellation = default)
        {
            _loop = loop;
            _cancellation = cancellation;
            _countedFromMs = loop.RunningMs;
        }

        public double GiveUpAfterMs { get; set; } = UsualGiveUpAfterMs;

        /// <summary>Waits grow to 4 s, or to this if it is more.</summary>
        public double LongestStepMs { get; set; }

        /// <summary>While it holds, tries come often.</summary>
        public Func<bool> IsUrgent { get; set; } = () => false;

        /// <summary>While it holds, there is no giving up.</summary>
        public Func<bool> MustKeepTrying { get; set; } = () => false;

        /// <summary>Which failures are tried again.</summary>
        public Func<TickwrightException, bool> Retries { get; set; } = error => error.IsTransient;

        public Action<Waiting>? OnWait { get; set; }

        /// <summary>The server has answered "later", so the time to give up is counted afresh.</summary>
        public void Extend(double waitMs = 0) => _countedFromMs = _loop.RunningMs + waitMs;

        /// <summary>Waits before the first try, for as long as the server asked or else for a moment.</summary>
        public Operation PauseAfterDrop(TickwrightException drop) =>
            Pause(drop, _loop.Jitter(0, IsUrgent() ? UrgentSpreadMs : SpreadMs));

        /// <summary>Calls <paramref name="attempt"/> until it works, fails for good, or is cancelled.</summary>
        public async Operation<T> Run<T>(Func<Operation<T>> attempt)
        {
            for (double stepMs = FirstStepMs; ; stepMs *= 2)
            {
                _cancellation.ThrowIfCancellationRequested();
                try
                {
                    return await attempt();
                }
                catch (TickwrightException error)
                {
                    bool isLate = _loop.RunningMs > _countedFromMs + GiveUpAfterMs;
                    bool mustGiveUp = isLate && error.RetryAfter == TimeSpan.Zero && !MustKeepTrying();
                    if (mustGiveUp || !Retries(error))
                    {
                        throw;
                    }
                    stepMs = Math.Min(stepMs, IsUrgent() ? UrgentStepMs : Math.Max(LongestStepMs, UsualLongestStepMs));
                    await Pause(error, _loop.Jitter(stepMs / 2, stepMs));
                }
            }
        }

        private Operation Pause(TickwrightException error, double waitMs)
        {
            // A server that turns a connection away cannot know yet that it is a player's.
            double askedMs =
                Math.Min(error.RetryAfter.TotalMilliseconds, IsUrgent() ? UrgentStepMs : LongestRetryAfterMs);
            if (askedMs > 0)
            {
                waitMs = Math.Max(waitMs, askedMs + _loop.Jitter(0, Math.Min(askedMs / 4, 1000)));
                Extend(waitMs);
            }
            if (!_cancellation.IsCancellationRequested)
            {
                OnWait?.Invoke(new Waiting(error.Message, TimeSpan.FromMilliseconds(waitMs), askedMs > 0, ahead: 0));
            }
            return _loop.Delay(waitMs, _cancellation);
        }
    }
}
