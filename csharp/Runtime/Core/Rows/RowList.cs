using System;
using System.Collections;
using System.Collections.Generic;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>
    /// A table's rows in one view, in order of id. Each poll changes it, and <c>foreach</c> allocates nothing.
    /// </summary>
    /// <typeparam name="TRow">The type of the table's rows.</typeparam>
    public sealed class RowList<TRow> : IReadOnlyList<TRow>
        where TRow : struct
    {
        private readonly Func<Row, TRow> _wrap;

        internal RowList(RowSource source, Func<Row, TRow> wrap)
        {
            Source = source;
            _wrap = wrap;
        }

        /// <summary>The number of rows.</summary>
        public int Count => Source.Current?.Count ?? 0;

        /// <summary>The first row that the player's seat owns, or null.</summary>
        public TRow? Mine
        {
            get
            {
                RowBuffer? rows = Source.Current;
                for (int row = 0; row < rows?.Count; row++)
                {
                    if (rows.IsOwnedBy(row, Source.Rules.Joined.Seat))
                    {
                        return Handle(rows.Ids[row], row);
                    }
                }
                return null;
            }
        }

        internal RowSource Source { get; }

        /// <summary>The row at a position, which is not its id.</summary>
        /// <exception cref="ArgumentOutOfRangeException">There is no such position.</exception>
        public TRow this[int index] =>
            Source.Current is RowBuffer rows && (uint)index < (uint)rows.Count
                ? Handle(rows.Ids[index], index)
                : throw new ArgumentOutOfRangeException(nameof(index), index, $"{Source.Name} has {Count} rows");

        /// <summary>Finds a row by its id.</summary>
        public bool TryGet(long id, out TRow row)
        {
            int index = Source.Current?.IndexOf(id) ?? -1;
            row = index < 0 ? default : Handle(id, index);
            return index >= 0;
        }

        /// <summary>Lets <c>foreach</c> go through the rows.</summary>
        public Enumerator GetEnumerator() => new Enumerator(this);

        IEnumerator<TRow> IEnumerable<TRow>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        internal TRow Handle(long id, int index) => _wrap(new Row(Source, id, index));

        /// <summary>Goes through a list of rows.</summary>
        public struct Enumerator : IEnumerator<TRow>
        {
            private readonly RowList<TRow> _list;
            private int _index;

            internal Enumerator(RowList<TRow> list)
            {
                _list = list;
                _index = -1;
            }

            /// <inheritdoc/>
            public readonly TRow Current => _list[_index];

            readonly object IEnumerator.Current => Current;

            /// <inheritdoc/>
            public bool MoveNext() => ++_index < _list.Count;

            /// <inheritdoc/>
            public void Reset() => _index = -1;

            /// <inheritdoc/>
            public readonly void Dispose()
            {
            }
        }
    }
}
