using System.Diagnostics.CodeAnalysis;
using Tickwright.Sync;

namespace Tickwright.CodeGen
{
    /// <summary>
    /// For generated code: reads a row's or an event's fields by their positions in its <see cref="RecordShape"/>.
    /// A field that the server lacks reads 0, and one that has changed between a whole and a fixed-point
    /// number is converted.
    /// </summary>
    public readonly ref struct Fields
    {
        private readonly RecordLayout _layout;
        private readonly long[] _cells;
        private readonly RowBuffer? _rows;
        private readonly int _row;

        internal Fields(RowBuffer rows, int row)
        {
            _layout = rows.Layout;
            _cells = rows.Cells;
            _rows = rows;
            _row = row;
        }

        internal Fields(RecordLayout layout, long[] cells)
        {
            _layout = layout;
            _cells = cells;
            _rows = null;
            _row = 0;
        }

        /// <summary>A field as an exact whole number.</summary>
        [SuppressMessage("Naming", "CA1720", Justification = "It is the plain word, and no type in C#.")]
        public long Integer(int field) =>
            _layout.Bound[field] is ColumnLayout column ? column.AsInteger(Cell(column)) : 0;

        /// <summary>A field as an exact integer with 16 fractional bits.</summary>
        public long FixedPoint(int field) =>
            _layout.Bound[field] is ColumnLayout column ? column.AsFixedPoint(Cell(column)) : 0;

        /// <summary>A field in the game's own units, as it is drawn.</summary>
        public float Number(int field) =>
            _layout.Bound[field] is ColumnLayout column
                ? (float)column.AsNumber(_rows?.DrawnCell(_row, column) ?? Cell(column))
                : 0;

        /// <summary>A field as a boolean.</summary>
        public bool Boolean(int field) => _layout.Bound[field] is ColumnLayout column && Cell(column) != 0;

        /// <summary>A text field.</summary>
        public string Text(int field) => _layout.Bound[field]?.TextIn(_cells, _row * _layout.Width) ?? "";

        /// <summary>A field as a value of a generated enum, whose members are matched by name.</summary>
        public int Member(int field, EnumShape shape) =>
            _layout.Bound[field] is ColumnLayout column ? shape.ValueOf(column.ValueOf(Cell(column))) : 0;

        private long Cell(ColumnLayout column) => _cells[(_row * _layout.Width) + column.Cell];
    }
}
