using System;

namespace Tickwright.Sync
{
    /// <summary>One table of the state feed, which each delta changes in place.</summary>
    /// <remarks>
    /// A table's part of a delta is its flags, and then these, each only if its flag is set:
    /// <code>
    /// removed   a list of positions in the old table
    /// held      one bit for each remaining row: 1 if the row is refreshed
    /// columns   { code, a list of positions among the refreshed rows, a residual for each }, 0
    /// added     a list of ids, and then each column's value for each id
    /// </code>
    /// A cell's motion is its change at the row's last update. Values and motions are kept with their
    /// dropped bits shifted back, which gives the same sums because the arithmetic wraps.
    /// </remarks>
    internal sealed class TableDecoder
    {
        private const ulong HasRemoved = 1;
        private const ulong HasHeld = 2;
        private const ulong HasColumns = 4;
        private const ulong HasAdded = 8;
        private const int CellsForIdAndAge = 2;
        private const int LeastCapacity = 16;

        private readonly RecordLayout _layout;
        private readonly int _width;
        private int _capacity;
        private long[] _ids = Array.Empty<long>();
        private long[] _asOf = Array.Empty<long>();
        private long[] _values = Array.Empty<long>();
        private long[] _motions = Array.Empty<long>();

        // Working space for one delta: the refreshed rows' positions, and the items of the latest list.
        private int[] _refreshed = Array.Empty<int>();
        private int _refreshedCount;
        private long[] _items = Array.Empty<long>();

        public TableDecoder(RecordLayout layout)
        {
            _layout = layout;
            _width = layout.Width;
        }

        public int Count { get; private set; }

        public long ReservedCells => (long)_capacity * (_width + CellsForIdAndAge);

        public long Motion(int row, int cell) => _motions[(row * _width) + cell];

        public void Apply(ref DeltaReader reader, long tick, bool isFull, long maxCells)
        {
            if (isFull)
            {
                Count = 0;
            }
            ulong flags = reader.Number();
            if ((flags & HasRemoved) != 0)
            {
                RemoveRows(ref reader);
            }
            bool hasHeld = (flags & HasHeld) != 0;
            RefreshRows(hasHeld ? reader.Take((Count + 7) / 8) : default, hasHeld, tick);
            int firstUnlisted = (flags & HasColumns) != 0 ? UpdateColumns(ref reader) : 0;
            ClearMotions(firstUnlisted, _width);
            if ((flags & HasAdded) != 0)
            {
                AddRows(ref reader, tick, isFull, maxCells);
            }
        }

        public void CopyTo(RowBuffer rows)
        {
            rows.Reset(Count, _capacity);
            Array.Copy(_ids, rows.Ids, Count);
            Array.Copy(_asOf, rows.AsOf, Count);
            Array.Copy(_values, rows.Cells, Count * _width);
        }

        private void RemoveRows(ref DeltaReader reader)
        {
            int removed = ReadPositions(ref reader, Count);
            int passed = 0;
            for (int row = 0; row < Count; row++)
            {
                if (passed < removed && _items[passed] == row)
                {
                    passed++;
                }
                else if (passed > 0)
                {
                    MoveRow(row, row - passed);
                }
            }
            Count -= removed;
        }

        private void RefreshRows(ReadOnlySpan<byte> bits, bool hasBits, long tick)
        {
            _refreshedCount = 0;
            for (int row = 0; row < Count; row++)
            {
                if (!hasBits || ((bits[row >> 3] >> (row & 7)) & 1) != 0)
                {
                    _refreshed[_refreshedCount++] = row;
                    _asOf[row] = tick;
                }
            }
        }

        /// <summary>Applies each listed column, and returns the one after the last.</summary>
        private int UpdateColumns(ref DeltaReader reader)
        {
            int next = 0;
            for (ulong code = reader.Number(); code != 0; code = reader.Number())
            {
                ulong listed = (code - 1) >> 1;
                if (listed < (ulong)next || listed >= (ulong)_width)
                {
                    throw new ProtocolException($"a delta has a column of {_layout.Name} out of order or past its end");
                }
                int cell = (int)listed;
                bool keepsMotion = ((code - 1) & 1) != 0;
                ClearMotions(next, keepsMotion ? cell : cell + 1);
                AddResiduals(ref reader, cell);
                for (int i = 0; i < _refreshedCount; i++)
                {
                    int at = (_refreshed[i] * _width) + cell;
                    _values[at] = unchecked(_values[at] + _motions[at]);
                }
                next = cell + 1;
            }
            return next;
        }

        private void AddResiduals(ref DeltaReader reader, int cell)
        {
            int count = ReadPositions(ref reader, _refreshedCount);
            int dropBits = DropBits(cell);
            for (int i = 0; i < count; i++)
            {
                int at = (_refreshed[_items[i]] * _width) + cell;
                _motions[at] = unchecked(_motions[at] + (reader.Signed() << dropBits));
            }
        }

        /// <summary>Sets the refreshed rows' motions to 0, from one cell up to another.</summary>
        private void ClearMotions(int from, int below)
        {
            for (int i = 0; from < below && i < _refreshedCount; i++)
            {
                int start = _refreshed[i] * _width;
                for (int cell = from; cell < below; cell++)
                {
                    _motions[start + cell] = 0;
                }
            }
        }

        private void AddRows(ref DeltaReader reader, long tick, bool isFull, long maxCells)
        {
            int added = reader.ListLength(bytesPerItem: 1 + _width);
            if ((long)Count + added > _layout.Schema.Limit)
            {
                throw new ProtocolException($"a delta takes {_layout.Name} over its limit");
            }
            Reserve(Count + added, maxCells);
            ReadItems(ref reader, added, long.MaxValue);
            InsertIds(added);

            // A full state also has each row's age and motions, so that the next shared delta applies.
            for (int i = 0; i < added; i++)
            {
                _asOf[_items[i]] = isFull ? unchecked(tick - reader.Signed()) : tick;
            }
            for (int cell = 0; cell < _width; cell++)
            {
                int dropBits = DropBits(cell);
                for (int i = 0; i < added; i++)
                {
                    _values[(_items[i] * _width) + cell] = reader.Signed() << dropBits;
                }
                for (int i = 0; i < added; i++)
                {
                    _motions[(_items[i] * _width) + cell] = isFull ? reader.Signed() << dropBits : 0;
                }
            }
        }

        /// <summary>
        /// Merges the listed ids into the table, from its end, and replaces each item with its row's position.
        /// </summary>
        private void InsertIds(int added)
        {
            int old = Count - 1;
            for (int i = added - 1; i >= 0; i--)
            {
                long id = _items[i];
                for (; old >= 0 && _ids[old] > id; old--)
                {
                    MoveRow(old, old + i + 1);
                }
                if (old >= 0 && _ids[old] == id)
                {
                    throw new ProtocolException($"a delta adds a row that {_layout.Name} already has");
                }
                _ids[old + i + 1] = id;
                _items[i] = old + i + 1;
            }
            Count += added;
        }

        private int ReadPositions(ref DeltaReader reader, int rows)
        {
            int count = reader.ListLength();
            ReadItems(ref reader, count, rows);
            return count;
        }

        /// <summary>
        /// The items ascend and are below the limit, so a list of positions always fits in the table's room.
        /// </summary>
        private void ReadItems(ref DeltaReader reader, int count, long limit)
        {
            long item = -1;
            for (int i = 0; i < count; i++)
            {
                item = reader.ItemAfter(item, limit);
                _items[i] = item;
            }
        }

        private void MoveRow(int from, int to)
        {
            _ids[to] = _ids[from];
            _asOf[to] = _asOf[from];
            Array.Copy(_values, from * _width, _values, to * _width, _width);
            Array.Copy(_motions, from * _width, _motions, to * _width, _width);
        }

        private void Reserve(int rows, long maxCells)
        {
            if (rows <= _capacity)
            {
                return;
            }
            long affordable = maxCells / (_width + CellsForIdAndAge);
            if (rows > affordable)
            {
                throw new ProtocolException(
                    $"{_layout.Name} takes the state over {DeltaDecoder.MaxCells} cells", ErrorCode.TooLarge);
            }
            long wanted = Math.Max(rows + (rows / 2), LeastCapacity);
            _capacity = (int)Math.Min(wanted, Math.Min(affordable, _layout.Schema.Limit));
            Array.Resize(ref _ids, _capacity);
            Array.Resize(ref _asOf, _capacity);
            Array.Resize(ref _values, _capacity * _width);
            Array.Resize(ref _motions, _capacity * _width);
            _refreshed = new int[_capacity];
            _items = new long[_capacity];
        }

        private int DropBits(int cell) => (int)_layout.Schema.Columns[cell].DropBits;
    }
}
