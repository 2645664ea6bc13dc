using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>The strings that one text column has held, so that reading one again allocates nothing.</summary>
    internal sealed class TextCache
    {
        private const int MaxEntries = 4096;
        private const long HashMultiplier = 0x5851F42D4C957F2D;

        private readonly Dictionary<long, Entry> _entries = new Dictionary<long, Entry>();
        private readonly int _size;

        public TextCache(int size) => _size = size;

        public string Read(long[] row, int firstCell)
        {
            var cells = new ReadOnlySpan<long>(row, firstCell, TextCells.CellCount(_size));
            long hash = 0;
            foreach (long cell in cells)
            {
                hash = unchecked((hash ^ cell ^ (hash >> 32)) * HashMultiplier);
            }
            if (_entries.TryGetValue(hash, out Entry? known) && known.Holds(cells))
            {
                return known.Text;
            }
            if (_entries.Count >= MaxEntries)
            {
                _entries.Clear();
            }
            var entry = new Entry(cells.ToArray(), TextCells.Unpack(cells, _size));
            _entries[hash] = entry;
            return entry.Text;
        }

        private sealed class Entry
        {
            private readonly long[] _cells;

            public Entry(long[] cells, string text)
            {
                _cells = cells;
                Text = text;
            }

            public string Text { get; }

            public bool Holds(ReadOnlySpan<long> cells) => cells.SequenceEqual(_cells);
        }
    }
}
