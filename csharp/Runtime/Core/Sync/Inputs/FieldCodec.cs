using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Tickwright.Sync
{
    /// <summary>
    /// Between the named values of an input or a command and its cells, with the checks that a server makes.
    /// </summary>
    internal static class FieldCodec
    {
        /// <summary>
        /// The cells of a command. A field that is left out takes its default, and one that only the generated code
        /// has is ignored.
        /// </summary>
        /// <exception cref="FieldException">There is no such field, or a value does not fit.</exception>
        public static long[] Cells(RecordLayout layout, IEnumerable<(string Name, FieldValue Value)> fields)
        {
            var given = new Dictionary<string, FieldValue>();
            foreach ((string name, FieldValue value) in fields)
            {
                if (value.Kind != FieldValueKind.Default && !layout.IsMissing(name))
                {
                    given[layout.Column(name).Name] = value;
                }
            }
            long[] cells = layout.Schema.Columns.Select(column => column.Default).ToArray();
            foreach (ColumnLayout column in layout.Columns)
            {
                given.TryGetValue(column.Name, out FieldValue value);
                if (!column.IsText)
                {
                    cells[column.Cell] = NumberCell(layout, column, value);
                }
                else if (value.Kind != FieldValueKind.Default)
                {
                    WriteText(layout, column, value, cells);
                }
            }
            return cells;
        }

        /// <exception cref="FieldException">The value does not fit.</exception>
        public static long NumberCell(RecordLayout layout, ColumnLayout column, FieldValue value) =>
            TryNumberCell(column, value, out long cell)
                ? cell
                : throw new FieldException(layout.Name, column.Name, WhyUnfit(column, value));

        public static bool TryNumberCell(ColumnLayout column, FieldValue value, out long cell)
        {
            if (!TryConvert(column, value, out cell))
            {
                return false;
            }
            bool isMember = !column.IsEnum || column.TryGetMemberName(cell, out _);
            bool isBoolean = !column.Schema.Boolean || cell is 0 or 1;
            return isMember && isBoolean && cell >= column.Schema.Low && cell <= column.Schema.High;
        }

        public static FieldValue ValueOf(ColumnLayout column, long[] cells) =>
            column.IsText ? column.TextIn(cells, 0) : column.ValueOf(cells[column.Cell]);

        /// <summary>
        /// A command's cells under new rules. Fields are matched by name, and one that has gone is left out.
        /// </summary>
        /// <exception cref="FieldException">A value no longer fits.</exception>
        public static long[] CarryCommand(RecordLayout former, long[] cells, RecordLayout layout) =>
            Cells(layout, former.Columns
                .Where(column => layout.Find(column.Name) != null)
                .Select(column => (column.Name, ValueOf(column, cells))));

        /// <summary>An input's cells under new rules. A field that is new, or cannot hold its value, is 0.</summary>
        public static long[] CarryInput(RecordLayout former, long[] cells, RecordLayout layout) =>
            layout.Columns
                .Select(column => former.Find(column.Name) is ColumnLayout old
                    && TryNumberCell(column, ValueOf(old, cells), out long cell) ? cell : 0)
                .ToArray();

        private static bool TryConvert(ColumnLayout column, FieldValue value, out long cell)
        {
            bool isFixed = column.Schema.Fixed;
            cell = column.Schema.Default;
            switch (value.Kind)
            {
                case FieldValueKind.Default:
                    return true;
                case FieldValueKind.Text:
                case FieldValueKind.Member when column.IsEnum:
                    return column.TryGetMemberValue(value.Text, out cell);
                case FieldValueKind.FixedPoint:
                    cell = isFixed ? value.Cell : value.Cell >> ColumnLayout.FractionBits;
                    return isFixed || value.Cell % ColumnLayout.FixedOne == 0;
                case FieldValueKind.Number:
                    double scaled = isFixed ? Math.Round(value.Number * ColumnLayout.FixedOne) : value.Number;
                    cell = unchecked((long)scaled);
                    return Math.Abs(scaled) < long.MaxValue && scaled == Math.Floor(scaled);
                default:
                    int shift = isFixed ? ColumnLayout.FractionBits : 0;
                    return ExactMath.ShiftLeft(value.Cell, shift, out cell) == PredictionFault.None;
            }
        }

        private static string WhyUnfit(ColumnLayout column, FieldValue value)
        {
            if (value.Kind == FieldValueKind.Default)
            {
                return "must be given";
            }
            if (column.IsEnum)
            {
                return $"cannot be {value}; it is one of {string.Join(", ", column.MemberNames)}";
            }
            if (column.Schema.Boolean)
            {
                return $"must be true or false, not {value}";
            }
            string kind = column.Schema.Fixed ? "a number" : "a whole number";
            FieldValue low = column.Schema.Fixed ? FieldValue.FixedPoint(column.Schema.Low) : column.Schema.Low;
            FieldValue high = column.Schema.Fixed ? FieldValue.FixedPoint(column.Schema.High) : column.Schema.High;
            return $"must be {kind} from {low} to {high}, not {value}";
        }

        private static void WriteText(RecordLayout layout, ColumnLayout column, FieldValue value, long[] cells)
        {
            FieldException Unfit(string why, ErrorCode code = ErrorCode.InvalidArgument) =>
                new FieldException(layout.Name, column.Name, why, code);

            int size = (int)column.Schema.TextBytes;
            if (value.Kind != FieldValueKind.Text)
            {
                throw Unfit($"must be text, not {value}");
            }
            int length = Encoding.UTF8.GetByteCount(value.Text);
            if (length > size)
            {
                throw Unfit($"holds {size} bytes of UTF-8, not {length}", ErrorCode.TooLarge);
            }
            byte[] utf8 = Encoding.UTF8.GetBytes(value.Text);
            if (Encoding.UTF8.GetString(utf8) != value.Text)
            {
                throw Unfit("cannot hold a lone surrogate");
            }
            if (Array.IndexOf(utf8, (byte)0) >= 0)
            {
                throw Unfit("cannot hold a NUL character");
            }
            Span<long> own = cells.AsSpan(column.Cell, TextCells.CellCount(size));
            own.Clear();
            TextCells.Pack(utf8, own);
        }
    }
}
