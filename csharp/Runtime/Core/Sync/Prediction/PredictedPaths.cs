using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>A row that the client predicts, and where its predicted columns are among each tick's values.</summary>
    internal readonly struct PredictedRow
    {
        public PredictedRow(RowBuffer rows, int row, int offset, bool isOwn)
        {
            Rows = rows;
            Row = row;
            Id = rows.Ids[row];
            Offset = offset;
            IsOwn = isOwn;
        }

        public RowBuffer Rows { get; }

        public int Row { get; }

        public long Id { get; }

        public int Offset { get; }

        public bool IsOwn { get; }

        public ColumnLayout[] Columns => Rows.Layout.Predicted;
    }

    /// <summary>One run of prediction: the predicted columns at the server's tick, and at each tick after it.</summary>
    internal sealed class PredictedPaths
    {
        public const int MaxTicks = 60;
        private const int MaxWidth = 1 << 16;

        private readonly Dictionary<long, int> _positions = new Dictionary<long, int>();
        private long[] _values = Array.Empty<long>();

        public List<PredictedRow> Rows { get; } = new List<PredictedRow>();

        /// <summary>The number of values for each tick.</summary>
        public int Width { get; private set; }

        public long ServerTick { get; private set; } = -1;

        public long LastTick { get; private set; } = -1;

        public static bool IsPredicted(RowBuffer rows, int row, int seat) =>
            rows.Layout.Predicted.Length > 0 && (rows.Layout.Schema.Shared || rows.IsOwnedBy(row, seat));

        public long ValueAt(long tick, int offset) => _values[((tick - ServerTick) * Width) + offset];

        public bool TryFind(long id, out PredictedRow row)
        {
            bool isThere = _positions.TryGetValue(id, out int position);
            row = isThere ? Rows[position] : default;
            return isThere;
        }

        public void Clear()
        {
            Rows.Clear();
            _positions.Clear();
            Width = 0;
            ServerTick = -1;
            LastTick = -1;
        }

        /// <summary>Finds a seat's predicted rows in a view that is fresh from the server, and records them.</summary>
        /// <exception cref="PredictionException">They have too many cells.</exception>
        public void Begin(Snapshot view, int seat)
        {
            Clear();
            foreach (RowBuffer rows in view.Tables)
            {
                for (int row = 0; rows.Layout.Predicted.Length > 0 && row < rows.Count; row++)
                {
                    if (IsPredicted(rows, row, seat))
                    {
                        Add(new PredictedRow(rows, row, Width, rows.IsOwnedBy(row, seat)));
                    }
                }
            }
            if (_values.Length < Width * (MaxTicks + 1))
            {
                _values = new long[Math.Min(2 * Width, MaxWidth) * (MaxTicks + 1)];
            }
            ServerTick = view.Tick;
            Record(ServerTick);
        }

        /// <summary>Records the view's present values as those of a tick.</summary>
        public void Record(long tick)
        {
            LastTick = tick;
            long at = (tick - ServerTick) * Width;
            foreach (PredictedRow row in Rows)
            {
                foreach (ColumnLayout column in row.Columns)
                {
                    _values[at++] = row.Rows.Cell(row.Row, column);
                }
            }
        }

        /// <summary>Whether the server's state differs from what an earlier run predicted for its tick.</summary>
        public bool Corrects(PredictedPaths earlier)
        {
            if (ServerTick < earlier.ServerTick || ServerTick > earlier.LastTick)
            {
                return false;
            }
            foreach (PredictedRow row in Rows)
            {
                if (!earlier.TryFind(row.Id, out PredictedRow guess) || guess.Rows != row.Rows)
                {
                    continue;
                }
                for (int i = 0; i < row.Columns.Length; i++)
                {
                    // Another seat's private columns may read 0 whatever they hold, so they do not count.
                    bool counts = row.IsOwn || row.Columns[i].Schema.Audience == Wire.Audience.Everyone;
                    if (counts && earlier.ValueAt(ServerTick, guess.Offset + i) != ValueAt(ServerTick, row.Offset + i))
                    {
                        return true;
                    }
                }
            }
            return false;
        }

        private void Add(PredictedRow row)
        {
            Width += row.Columns.Length;
            if (Width > MaxWidth)
            {
                throw new PredictionException(PredictionFault.TooLarge, $"there are over {MaxWidth} cells to predict");
            }
            _positions[row.Id] = Rows.Count;
            Rows.Add(row);
        }
    }
}
