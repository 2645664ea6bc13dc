using System;
using Tickwright.CodeGen;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>
    /// A handle on one row of a table. Keep it for as long as you like: it always reads the row's present values
    /// in the list that it came from, also after a reconnection or an upgrade.
    /// </summary>
    /// <remarks>
    /// A drawn row that has been removed keeps its last values until the next poll. After that, as for any other
    /// row that is gone, reading a column throws a <see cref="TickwrightException"/> with the code <c>NotFound</c>.
    /// </remarks>
    public readonly struct Row : IEquatable<Row>
    {
        private readonly RowSource? _source;

        // Where the row was when this was made, which saves a search until rows come or go before it.
        private readonly int _index;

        internal Row(RowSource source, long id, int index)
        {
            _source = source;
            Id = id;
            _index = index;
        }

        /// <summary>
        /// The row's id, which no other row of the match ever has. Only the table of seats has ids of its own.
        /// </summary>
        public long Id { get; }

        /// <summary>Whether its list still has it.</summary>
        public bool Exists => _source?.Current?.IndexOf(Id, _index) >= 0;

        /// <summary>Whether the player's seat owns it.</summary>
        public bool IsMine => Locate(out int row).IsOwnedBy(row, _source!.Rules.Joined.Seat);

        /// <summary>For generated code: its columns by position.</summary>
        public Fields Fields
        {
            get
            {
                RowBuffer rows = Locate(out int row);
                return new Fields(rows, row);
            }
        }

        internal string TableName => _source?.Name ?? "row";

        /// <summary>Whether two handles are on the same row of the same list.</summary>
        public static bool operator ==(Row left, Row right) => left.Equals(right);

        /// <summary>Whether two handles differ in their rows or their lists.</summary>
        public static bool operator !=(Row left, Row right) => !left.Equals(right);

        /// <summary>A column in the game's own units. In a drawn row, a smooth one is between its values.</summary>
        /// <exception cref="FieldException">There is no such column of numbers.</exception>
        public double Number(string column)
        {
            RowBuffer rows = Locate(out int row);
            ColumnLayout layout = rows.Layout.Column(column, isText: false);
            return layout.AsNumber(rows.DrawnCell(row, layout));
        }

        /// <summary>A column's exact cell, with nothing blended. A <c>Fixed</c> one has 16 fractional bits.</summary>
        /// <exception cref="FieldException">There is no such column of numbers.</exception>
        public long Raw(string column)
        {
            RowBuffer rows = Locate(out int row);
            return rows.Cell(row, rows.Layout.Column(column, isText: false));
        }

        /// <summary>A text column. Reading a text that has been read before allocates nothing.</summary>
        /// <exception cref="FieldException">There is no such text column.</exception>
        public string Text(string column)
        {
            RowBuffer rows = Locate(out int row);
            return rows.Layout.Column(column, isText: true).TextIn(rows.Cells, row * rows.Layout.Width);
        }

        /// <summary>
        /// Whether a unit of the combat toolkit has one of the content's tags, such as <c>state.dead</c>.
        /// </summary>
        public bool HasTag(string tag)
        {
            RowBuffer rows = Locate(out int row);
            return _source!.Rules.HasTag(rows, row, tag);
        }

        /// <inheritdoc/>
        public bool Equals(Row other) => _source == other._source && Id == other.Id;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Row other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Id.GetHashCode();

        /// <summary>Its table and its id.</summary>
        public override string ToString() => $"{TableName} {Id}";

        internal TickwrightException Gone() =>
            new TickwrightException(
                ErrorCode.NotFound, $"{ToString()} is gone; test Exists, or let it go when it is removed");

        /// <exception cref="TickwrightException">The row is gone.</exception>
        internal RowBuffer Locate(out int row)
        {
            RowBuffer? rows = _source?.Current;
            row = rows?.IndexOf(Id, _index) ?? -1;
            if (row < 0)
            {
                rows = _source?.Previous;
                row = rows?.IndexOf(Id, _index) ?? -1;
            }
            return row >= 0 ? rows! : throw Gone();
        }
    }
}
