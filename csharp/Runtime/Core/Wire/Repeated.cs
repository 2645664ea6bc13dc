using System;
using System.Collections;
using System.Collections.Generic;

namespace Tickwright.Wire
{
    /// <summary>A repeated field of a message: a list that keeps its memory when it is read into again.</summary>
    public sealed class Repeated<T> : IReadOnlyList<T>
    {
        private T[] _items = Array.Empty<T>();

        /// <summary>The number of items.</summary>
        public int Count { get; private set; }

        /// <summary>The item at a position.</summary>
        /// <exception cref="ArgumentOutOfRangeException">There is no such position.</exception>
        public T this[int index] =>
            (uint)index < (uint)Count ? _items[index] : throw new ArgumentOutOfRangeException(nameof(index));

        /// <summary>The items, without a copy.</summary>
        public ReadOnlySpan<T> AsSpan() => new ReadOnlySpan<T>(_items, 0, Count);

        /// <summary>Whether an item equals this one.</summary>
        public bool Contains(T item) => Array.IndexOf(_items, item, 0, Count) >= 0;

        /// <summary>Lets <c>foreach</c> go through the items without allocating.</summary>
        public ArraySegment<T>.Enumerator GetEnumerator() => new ArraySegment<T>(_items, 0, Count).GetEnumerator();

        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        internal void Add(T item)
        {
            Reserve(Count + 1);
            _items[Count++] = item;
        }

        internal void AddRange(ReadOnlySpan<T> items)
        {
            Reserve(Count + items.Length);
            items.CopyTo(new Span<T>(_items, Count, items.Length));
            Count += items.Length;
        }

        /// <summary>Empties the list. Its messages are kept as spares for the next read.</summary>
        internal void Clear() => Count = 0;

        /// <summary>Appends a cleared message from before the last Clear, or returns null if none is left.</summary>
        internal WireMessage? AddSpare()
        {
            if (Count == _items.Length || _items[Count] is not WireMessage spare)
            {
                return null;
            }
            spare.Clear();
            Count++;
            return spare;
        }

        internal T AddNew(T item)
        {
            Add(item);
            return item;
        }

        private void Reserve(int count)
        {
            if (count > _items.Length)
            {
                Array.Resize(ref _items, Math.Max(count, Math.Max(4, 2 * _items.Length)));
            }
        }
    }
}
