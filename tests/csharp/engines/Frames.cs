using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Threading;
using Tickwright;

/// <summary>An engine's main loop. Like both engines, it continues tasks on the main thread, once a frame.</summary>
internal sealed class Frames : SynchronizationContext
{
    private readonly ConcurrentQueue<Action> _posted = new ConcurrentQueue<Action>();
    private readonly Action _runFrame;

    public Frames(Action runFrame)
    {
        _runFrame = runFrame;
        SetSynchronizationContext(this);
    }

    public static void Check(bool holds, string what)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"it is not so that {what}");
        }
    }

    public override void Post(SendOrPostCallback callback, object? state) => _posted.Enqueue(() => callback(state));

    /// <summary>Runs frames until something holds. An exception from an async void method ends the test.</summary>
    public void Until(string what, Func<bool> holds)
    {
        var watch = Stopwatch.StartNew();
        do
        {
            Check(watch.Elapsed.TotalSeconds < 60, what);
            _runFrame();
            while (_posted.TryDequeue(out Action? posted))
            {
                posted();
            }
            Thread.Sleep(10);
        }
        while (!holds());
    }

    public void Await(Operation operation)
    {
        Until("an operation completes", () => operation.IsCompleted);
        operation.GetAwaiter().GetResult();
    }

    public T Await<T>(Operation<T> operation)
    {
        Await((Operation)operation);
        return operation.Result;
    }
}
