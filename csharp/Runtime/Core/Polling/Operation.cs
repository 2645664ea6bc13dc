using System;
using System.Collections;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Threading.Tasks;
using Tickwright.Polling;

namespace Tickwright
{
    /// <summary>
    /// Work that finishes during a later <c>Poll</c>. Await it as you would a task. Unlike a task, it always
    /// continues your method inside <c>Poll</c>, on that thread, whatever the synchronization context.
    /// </summary>
    [AsyncMethodBuilder(typeof(OperationBuilder))]
    public class Operation
    {
        private Action? _continuations;

        internal Operation()
        {
        }

        /// <summary>Whether it has succeeded, failed or been cancelled.</summary>
        public bool IsCompleted { get; private set; }

        /// <summary>What awaiting it throws, or null if it is unfinished or has succeeded.</summary>
        public Exception? Exception { get; private set; }

        /// <summary>The loop that will finish it. An async method has that of the operation that it awaits.</summary>
        internal PollLoop? Loop { get; set; }

        /// <summary>Lets it be awaited.</summary>
        public OperationAwaiter GetAwaiter() => new OperationAwaiter(this);

        /// <summary>A task with the same outcome, as for <c>Task.WhenAll</c>. Never block on it.</summary>
        public async Task AsTask() => await this;

        /// <summary>
        /// For a coroutine to yield. It ends with the operation; then look at <see cref="Exception"/>.
        /// </summary>
        public IEnumerator AsCoroutine()
        {
            while (!IsCompleted)
            {
                yield return null;
            }
        }

        /// <summary>
        /// Lets it run without being awaited. A later failure goes to the client's <c>UnhandledException</c>,
        /// and one that has already happened is thrown here. Cancellation is not a failure.
        /// </summary>
        public void Forget() => OnCompleted(() =>
        {
            if (Exception is null or OperationCanceledException)
            {
                return;
            }
            if (Loop is { IsPolling: true })
            {
                Loop.Report(Exception);
            }
            else
            {
                ThrowUnlessSucceeded();
            }
        });

        internal void OnCompleted(Action continuation)
        {
            if (IsCompleted)
            {
                continuation();
            }
            else
            {
                _continuations += continuation;
            }
        }

        internal void Finish(Exception? failure)
        {
            IsCompleted = true;
            Exception = failure;
            Action? continuations = _continuations;
            _continuations = null;
            continuations?.Invoke();
        }

        internal void ThrowUnlessSucceeded()
        {
            if (!IsCompleted)
            {
                throw new InvalidOperationException("the operation is unfinished: await it, and keep polling");
            }
            if (Exception != null)
            {
                ExceptionDispatchInfo.Capture(Exception).Throw();
            }
        }
    }

    /// <summary>An <see cref="Operation"/> that has a result.</summary>
    [AsyncMethodBuilder(typeof(OperationBuilder<>))]
    public sealed class Operation<T> : Operation
    {
        private T _result = default!;

        internal Operation()
        {
        }

        /// <summary>Its result. This never blocks, and throws the operation's exception if it failed.</summary>
        /// <exception cref="InvalidOperationException">It has not completed.</exception>
        public T Result
        {
            get
            {
                ThrowUnlessSucceeded();
                return _result;
            }
        }

        /// <summary>Lets it be awaited.</summary>
        public new OperationAwaiter<T> GetAwaiter() => new OperationAwaiter<T>(this);

        /// <summary>A task with the same outcome, as for <c>Task.WhenAll</c>. Never block on it.</summary>
        public new async Task<T> AsTask() => await this;

        internal void Succeed(T result)
        {
            _result = result;
            Finish(null);
        }
    }
}
