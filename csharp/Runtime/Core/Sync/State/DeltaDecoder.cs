using System;

namespace Tickwright.Sync
{
    /// <summary>
    /// Follows the state feed: applies each delta to the tables that the last one led to. Nothing in a
    /// delta is trusted. After one that is malformed, the decoder must not be used again.
    /// </summary>
    internal sealed class DeltaDecoder
    {
        /// <summary>
        /// The most cells, counting two for each row's id and age, that all tables may make room for.
        /// </summary>
        public const int MaxCells = 1 << 23;

        private readonly TableDecoder[] _tables;

        public DeltaDecoder(MatchRules rules)
        {
            _tables = new TableDecoder[rules.Tables.Count];
            for (int table = 0; table < _tables.Length; table++)
            {
                _tables[table] = new TableDecoder(rules.Tables[table]);
            }
        }

        /// <summary>The tick of the last state, or -1 before the first.</summary>
        public long Tick { get; private set; } = -1;

        /// <summary>How many cells the tables have made room for. A snapshot of them takes as many.</summary>
        public long ReservedCells { get; private set; }

        public TableDecoder Table(int position) => _tables[position];

        /// <exception cref="TickwrightException">The delta is malformed, or leads to too large a state.</exception>
        public void Apply(long tick, bool isFull, ReadOnlySpan<byte> delta)
        {
            var reader = new DeltaReader(delta);
            ulong claimedRows = reader.Number();
            ulong rows = 0;
            foreach (TableDecoder table in _tables)
            {
                long othersCells = ReservedCells - table.ReservedCells;
                table.Apply(ref reader, tick, isFull, MaxCells - othersCells);
                ReservedCells = othersCells + table.ReservedCells;
                rows += (ulong)table.Count;
            }
            if (reader.Remaining > 0 || rows != claimedRows)
            {
                throw new ProtocolException($"the delta of tick {tick} has a length that does not match its contents");
            }
            Tick = tick;
        }

        public void CopyTo(Snapshot snapshot)
        {
            snapshot.Tick = Tick;
            for (int table = 0; table < _tables.Length; table++)
            {
                _tables[table].CopyTo(snapshot.Tables[table]);
            }
        }
    }
}
