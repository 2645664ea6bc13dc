using System;

namespace Tickwright.Sync
{
    /// <summary>
    /// One table's rows in order of id, as flat arrays that are used again from tick to tick.
    /// Cells hold real values, with any dropped bits shifted back.
    /// </summary>
    internal sealed class RowBuffer
    {
        public RowBuffer(RecordLayout layout) => Layout = layout;

        public RecordLayout Layout { get; }

        public int Count { get; private set; }

        /// <summary>How many rows the arrays have room for.</summary>
        public int Capacity => Ids.Length;

        public long[] Ids { get; private set; } = Array.Empty<long>();

        /// <summary>The tick of each row's last update.</summary>
        public long[] AsOf { get; private set; } = Array.Empty<long>();

        /// <summary>Each row's cells, one row after another.</summary>
        public long[] Cells { get; private set; } = Array.Empty<long>();

        /// <summary>Each row's smooth columns as they are drawn. It is null unless the rows are blended.</summary>
        public double[]? Blended { get; private set; }

        public long Cell(int row, ColumnLayout column) => Cells[(row * Layout.Width) + column.Cell];

        /// <summary>A cell, or its drawn value if it has one.</summary>
        public double DrawnCell(int row, ColumnLayout column) =>
            Blended != null && column.SmoothIndex >= 0
                ? Blended[(row * Layout.Smooth.Length) + column.SmoothIndex]
                : Cell(row, column);

        public bool IsOwnedBy(int row, int seat) =>
            seat >= 0 && Layout.Owner != null && Cell(row, Layout.Owner) == seat;

        /// <summary>Sets the number of rows, whose contents the caller must then write.</summary>
        /// <param name="count">The number of rows.</param>
        /// <param name="capacity">The room to make, if there is less. It is at least <paramref name="count"/>.</param>
        public void Reset(int count, int capacity)
        {
            if (capacity > Capacity)
            {
                Ids = new long[capacity];
                AsOf = new long[capacity];
                Cells = new long[capacity * Layout.Width];
            }
            Count = count;
        }

        public void CopyFrom(RowBuffer other)
        {
            Reset(other.Count, other.Capacity);
            Array.Copy(other.Ids, Ids, Count);
            Array.Copy(other.AsOf, AsOf, Count);
            Array.Copy(other.Cells, Cells, Count * Layout.Width);
        }

        /// <summary>Makes room in <see cref="Blended"/> for every row, and returns it.</summary>
        public double[] PrepareBlended()
        {
            int length = Capacity * Layout.Smooth.Length;
            if (Blended == null || Blended.Length < length)
            {
                Blended = new double[length];
            }
            return Blended;
        }

        /// <summary>
        /// Copies a row over an earlier one, as a step in removing rows. <see cref="Truncate"/> is the last.
        /// </summary>
        public void MoveRow(int from, int to)
        {
            Ids[to] = Ids[from];
            AsOf[to] = AsOf[from];
            Array.Copy(Cells, from * Layout.Width, Cells, to * Layout.Width, Layout.Width);
            if (Blended != null)
            {
                int smooth = Layout.Smooth.Length;
                Array.Copy(Blended, from * smooth, Blended, to * smooth, smooth);
            }
        }

        public void Truncate(int count) => Count = count;

        /// <summary>The position of the row with an id, or -1. It looks at <paramref name="likely"/> first.</summary>
        public int IndexOf(long id, int likely = 0)
        {
            long[] ids = Ids;
            if ((uint)likely < (uint)Count && ids[likely] == id)
            {
                return likely;
            }
            return SortedSearch.IndexOf(ids, Count, id);
        }

        /// <summary>Whether a row has the same cells as one of another buffer with the same layout.</summary>
        public bool HasSameCells(int row, RowBuffer other, int otherRow)
        {
            int width = Layout.Width;
            for (int cell = 0; cell < width; cell++)
            {
                if (Cells[(row * width) + cell] != other.Cells[(otherRow * width) + cell])
                {
                    return false;
                }
            }
            return true;
        }
    }
}
