// What the compiler needs in order to await an Operation, and to return one from an async method.
// No game calls these types itself, and their members are those that the language prescribes.
#pragma warning disable CS1591, CA1000, CA1815, CA1822

using System;
using System.ComponentModel;
using System.Runtime.CompilerServices;

namespace Tickwright.Polling
{
    internal interface IOperationAwaiter
    {
        Operation Operation { get; }
    }

    [EditorBrowsable(EditorBrowsableState.Never)]
    public readonly struct OperationAwaiter : INotifyCompletion, IOperationAwaiter
    {
        private readonly Operation _operation;

        internal OperationAwaiter(Operation operation) => _operation = operation;

        public bool IsCompleted => _operation.IsCompleted;

        Operation IOperationAwaiter.Operation => _operation;

        public void OnCompleted(Action continuation) => _operation.OnCompleted(continuation);

        public void GetResult() => _operation.ThrowUnlessSucceeded();
    }

    [EditorBrowsable(EditorBrowsableState.Never)]
    public readonly struct OperationAwaiter<T> : INotifyCompletion, IOperationAwaiter
    {
        private readonly Operation<T> _operation;

        internal OperationAwaiter(Operation<T> operation) => _operation = operation;

        public bool IsCompleted => _operation.IsCompleted;

        Operation IOperationAwaiter.Operation => _operation;

        public void OnCompleted(Action continuation) => _operation.OnCompleted(continuation);

        public T GetResult() => _operation.Result;
    }

    [EditorBrowsable(EditorBrowsableState.Never)]
    public readonly struct OperationBuilder
    {
        internal OperationBuilder(Operation operation) => Task = operation;

        public Operation Task { get; }

        public static OperationBuilder Create() => new OperationBuilder(new Operation());

        public void Start<TMachine>(ref TMachine machine)
            where TMachine : IAsyncStateMachine => machine.MoveNext();

        public void SetStateMachine(IAsyncStateMachine machine)
        {
        }

        public void SetResult() => Task.Finish(null);

        public void SetException(Exception error) => Task.Finish(error);

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion
            where TMachine : IAsyncStateMachine
        {
            if (awaiter is IOperationAwaiter awaited)
            {
                Task.Loop ??= awaited.Operation.Loop;
            }
            // The method continues in a boxed copy of its state, which shares this builder's operation.
            IAsyncStateMachine suspended = machine;
            awaiter.OnCompleted(suspended.MoveNext);
        }

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion
            where TMachine : IAsyncStateMachine => AwaitOnCompleted(ref awaiter, ref machine);
    }

    [EditorBrowsable(EditorBrowsableState.Never)]
    public readonly struct OperationBuilder<T>
    {
        private OperationBuilder(Operation<T> operation) => Task = operation;

        public Operation<T> Task { get; }

        public static OperationBuilder<T> Create() => new OperationBuilder<T>(new Operation<T>());

        public void Start<TMachine>(ref TMachine machine)
            where TMachine : IAsyncStateMachine => machine.MoveNext();

        public void SetStateMachine(IAsyncStateMachine machine)
        {
        }

        public void SetResult(T result) => Task.Succeed(result);

        public void SetException(Exception error) => Task.Finish(error);

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion
            where TMachine : IAsyncStateMachine =>
                new OperationBuilder(Task).AwaitOnCompleted(ref awaiter, ref machine);

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion
            where TMachine : IAsyncStateMachine => AwaitOnCompleted(ref awaiter, ref machine);
    }
}
