using System;

namespace Tickwright.Polling
{
    /// <summary>Changes an array by copying it, so that a loop over the old one is not disturbed.</summary>
    internal static class CopyOnWrite
    {
        public static T[] With<T>(T[] items, T item)
        {
            Array.Resize(ref items, items.Length + 1);
            items[items.Length - 1] = item;
            return items;
        }

        public static T[] Without<T>(T[] items, T item)
        {
            int index = Array.LastIndexOf(items, item);
            if (index < 0)
            {
                return items;
            }
            var rest = new T[items.Length - 1];
            Array.Copy(items, rest, index);
            Array.Copy(items, index + 1, rest, index, rest.Length - index);
            return rest;
        }
    }

    /// <summary>
    /// The game's handlers for one event. Raising it allocates nothing. If a handler throws, the
    /// exception is reported and the others still run, which a multicast delegate would not allow.
    /// </summary>
    internal abstract class HandlerList<THandler>
        where THandler : Delegate
    {
        public bool IsEmpty => All.Length == 0;

        protected THandler[] All { get; private set; } = Array.Empty<THandler>();

        public void Add(THandler? handler)
        {
            if (handler != null)
            {
                All = CopyOnWrite.With(All, handler);
            }
        }

        public void Remove(THandler? handler)
        {
            if (handler != null)
            {
                All = CopyOnWrite.Without(All, handler);
            }
        }
    }

    internal sealed class Handlers : HandlerList<Action>
    {
        public void Raise(PollLoop loop)
        {
            foreach (Action handler in All)
            {
                try
                {
                    handler();
                }
                catch (Exception error)
                {
                    loop.Report(error);
                }
            }
        }
    }

    internal sealed class Handlers<T> : HandlerList<Action<T>>
    {
        public void Raise(PollLoop loop, T value)
        {
            foreach (Action<T> handler in All)
            {
                try
                {
                    handler(value);
                }
                catch (Exception error)
                {
                    loop.Report(error);
                }
            }
        }
    }

    internal sealed class Handlers<T1, T2> : HandlerList<Action<T1, T2>>
    {
        public void Raise(PollLoop loop, T1 first, T2 second)
        {
            foreach (Action<T1, T2> handler in All)
            {
                try
                {
                    handler(first, second);
                }
                catch (Exception error)
                {
                    loop.Report(error);
                }
            }
        }
    }
}
