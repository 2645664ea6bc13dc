using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwright.Polling
{
    /// <summary>Something that has work to do in every poll.</summary>
    internal interface IPolled
    {
        void Poll();
    }

    /// <summary>
    /// What a client has in place of threads and timers: two clocks, the parts to poll, and the
    /// conditions that suspended methods wait for.
    /// </summary>
    internal sealed class PollLoop
    {
        /// <summary>Of a longer gap between polls, only this much counts as running time.</summary>
        private const double LongestStepMs = 250;

        private readonly Func<double> _clock;
        private readonly Random _random = new Random(Guid.NewGuid().GetHashCode());
        private readonly List<Wait> _waits = new List<Wait>();
        private readonly Handlers<Exception> _unhandled = new Handlers<Exception>();
        private IPolled[] _parts = Array.Empty<IPolled>();
        private bool _isReporting;
        private bool _isShutDown;

        /// <param name="clock">Gives a monotonic time in milliseconds. The default is the system's.</param>
        public PollLoop(Func<double>? clock = null)
        {
            _clock = clock ?? new SystemClock().Read;
            NowMs = _clock();
        }

        public event Action<Exception> UnhandledException
        {
            add => _unhandled.Add(value);
            remove => _unhandled.Remove(value);
        }

        /// <summary>The time at which the latest poll began.</summary>
        public double NowMs { get; private set; }

        /// <summary>How long the game has been polling. Timeouts and retries are counted in this.</summary>
        public double RunningMs { get; private set; }

        /// <summary>The rest of the time, as during a scene load or while the app was suspended.</summary>
        public double SuspendedMs { get; private set; }

        public bool IsPolling { get; private set; }

        /// <summary>Whether the player has put the app away. Matches stay disconnected meanwhile.</summary>
        public bool IsInBackground { get; set; }

        /// <summary>The time at this instant, which is later than NowMs.</summary>
        public double ReadClock() => _clock();

        public void Add(IPolled part) => _parts = CopyOnWrite.With(_parts, part);

        /// <summary>A part that is removed during a poll may still be polled in that one.</summary>
        public void Remove(IPolled part) => _parts = CopyOnWrite.Without(_parts, part);

        public void Poll()
        {
            if (IsPolling)
            {
                throw new InvalidOperationException("Poll was called from inside Poll, or from two threads");
            }
            IsPolling = true;
            try
            {
                AdvanceClocks();
                foreach (IPolled part in _parts)
                {
                    try
                    {
                        part.Poll();
                    }
                    catch (Exception error)
                    {
                        Report(error);
                    }
                }
                ResumeWaits();
            }
            finally
            {
                IsPolling = false;
            }
        }

        /// <summary>
        /// Cancels every wait, and closes a client as if in a poll, since none may follow. From then on, a wait
        /// that is not over at once is cancelled too.
        /// </summary>
        public void Shutdown(Action close)
        {
            _isShutDown = true;
            bool wasPolling = IsPolling;
            IsPolling = true;
            try
            {
                close();
                if (!wasPolling)
                {
                    ResumeWaits();
                }
            }
            finally
            {
                IsPolling = wasPolling;
            }
        }

        /// <summary>
        /// Continues each method whose condition now holds. Every poll ends with this. A part may also call
        /// it between messages, so that the game sees one message's effect before the next.
        /// </summary>
        public void ResumeWaits()
        {
            for (int i = 0; i < _waits.Count; i++)
            {
                Wait wait = _waits[i];
                Exception? failure = _isShutDown ? Disposed() : null;
                if (failure == null && !wait.IsOver(out failure))
                {
                    continue;
                }
                _waits.RemoveAt(i);
                try
                {
                    wait.Operation.Finish(failure);
                }
                catch (Exception error)
                {
                    Report(error);
                }
                i = -1; // What has just run may have met an earlier condition.
            }
        }

        /// <summary>
        /// Completes once the condition holds, which may be at once, and fails with whatever the condition
        /// throws. A token may be cancelled on any thread, so it is polled too.
        /// </summary>
        public Operation Until(Func<bool> condition, CancellationToken cancellation = default)
        {
            var wait = new Wait(new Operation { Loop = this }, condition, cancellation);
            if (wait.IsOver(out Exception? failure))
            {
                wait.Operation.Finish(failure);
            }
            else if (_isShutDown)
            {
                wait.Operation.Finish(Disposed());
            }
            else
            {
                _waits.Add(wait);
            }
            return wait.Operation;
        }

        /// <summary>Completes after this much running time.</summary>
        public Operation Delay(double ms, CancellationToken cancellation = default)
        {
            double dueMs = RunningMs + ms;
            return Until(() => RunningMs > dueMs, cancellation);
        }

        /// <summary>Waits for a task of the game's, and continues inside a poll, whichever thread ended it.</summary>
        public async Operation WaitFor(Task task, CancellationToken cancellation = default)
        {
            await Until(() => task.IsCompleted, cancellation);
            task.GetAwaiter().GetResult();
        }

        /// <summary>A random time, so that a crowd that was dropped together does not come back together.</summary>
        public double Jitter(double lowMs, double highMs) => lowMs + (_random.NextDouble() * (highMs - lowMs));

        /// <summary>Tells the game of an exception that no caller can catch. It never throws.</summary>
        public void Report(Exception error)
        {
            if (_unhandled.IsEmpty || _isReporting)
            {
                Console.Error.WriteLine($"Tickwright: unhandled exception: {error}");
                return;
            }
            _isReporting = true;
            _unhandled.Raise(this, error);
            _isReporting = false;
        }

        private static OperationCanceledException Disposed() =>
            new OperationCanceledException("the client was disposed");

        private void AdvanceClocks()
        {
            double stepMs = Math.Max(_clock() - NowMs, 0);
            NowMs += stepMs;
            RunningMs += Math.Min(stepMs, LongestStepMs);
            SuspendedMs += Math.Max(stepMs - LongestStepMs, 0);
        }

        private readonly struct Wait
        {
            private readonly Func<bool> _condition;
            private readonly CancellationToken _cancellation;

            public Wait(Operation operation, Func<bool> condition, CancellationToken cancellation)
            {
                Operation = operation;
                _condition = condition;
                _cancellation = cancellation;
            }

            public Operation Operation { get; }

            public bool IsOver(out Exception? failure)
            {
                failure = null;
                try
                {
                    _cancellation.ThrowIfCancellationRequested();
                    return _condition();
                }
                catch (Exception error)
                {
                    failure = error;
                    return true;
                }
            }
        }
    }
}
