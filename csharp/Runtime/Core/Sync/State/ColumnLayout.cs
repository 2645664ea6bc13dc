using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>One named column of a table, an event, a command or the input, and where its cells are.</summary>
    internal sealed class ColumnLayout
    {
        public const int FractionBits = 16;
        public const long FixedOne = 1L << FractionBits;

        private readonly Dictionary<long, string> _memberNames = new Dictionary<long, string>();
        private readonly Dictionary<string, long> _memberValues = new Dictionary<string, long>();
        private TextCache? _texts;

        public ColumnLayout(ColumnSchema schema, int cell, int smoothIndex)
        {
            Schema = schema;
            Cell = cell;
            SmoothIndex = smoothIndex;
            if (schema.Enumeration == null)
            {
                return;
            }
            foreach (EnumMember member in schema.Enumeration.Members)
            {
                _memberNames.TryAdd(member.Value, member.Name);
                _memberValues.TryAdd(member.Name, member.Value);
            }
        }

        public ColumnSchema Schema { get; }

        /// <summary>The position of the column's first cell in a row.</summary>
        public int Cell { get; }

        /// <summary>The column's position among its table's smooth columns, or -1.</summary>
        public int SmoothIndex { get; }

        public string Name => Schema.Name;

        public bool IsText => Schema.TextBytes > 0;

        public bool IsEnum => _memberValues.Count > 0;

        /// <summary>The value of a whole turn if the column is an angle, and otherwise 0.</summary>
        public double Turn => Schema.Turn;

        public IEnumerable<string> MemberNames => _memberValues.Keys;

        public bool TryGetMemberName(long cell, out string name) => _memberNames.TryGetValue(cell, out name!);

        public bool TryGetMemberValue(string name, out long cell) => _memberValues.TryGetValue(name, out cell);

        /// <summary>A cell as a whole number. A fixed-point one is rounded down.</summary>
        public long AsInteger(long cell) => Schema.Fixed ? cell >> FractionBits : cell;

        /// <summary>A cell with 16 fractional bits.</summary>
        public long AsFixedPoint(long cell) => Schema.Fixed ? cell : cell << FractionBits;

        /// <summary>A cell, or a blend of two, in the game's own units.</summary>
        public double AsNumber(double cell) => Schema.Fixed ? cell / FixedOne : cell;

        /// <summary>
        /// A cell in terms that outlast an upgrade: an enum's member by name, and a number in the game's units.
        /// </summary>
        public FieldValue ValueOf(long cell)
        {
            if (TryGetMemberName(cell, out string name))
            {
                return FieldValue.Member(name, cell);
            }
            return Schema.Fixed ? FieldValue.FixedPoint(cell) : cell;
        }

        /// <summary>The column's text in the row that begins at <paramref name="rowStart"/>.</summary>
        public string TextIn(long[] cells, int rowStart)
        {
            _texts ??= new TextCache((int)Schema.TextBytes);
            return _texts.Read(cells, rowStart + Cell);
        }
    }
}
