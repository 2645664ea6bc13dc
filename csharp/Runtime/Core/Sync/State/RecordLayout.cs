using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright.CodeGen;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>The checked schema of a table, an event, a command or the input.</summary>
    internal sealed class RecordLayout
    {
        private const int MaxDropBits = 63;
        private const ulong MaxTurn = 1UL << 48;

        private readonly Dictionary<string, ColumnLayout> _byName = new Dictionary<string, ColumnLayout>();

        /// <param name="schema">The record as the server describes it.</param>
        /// <param name="shape">The record as generated code expects it, if there is any.</param>
        /// <exception cref="TickwrightException">The schema contradicts itself.</exception>
        public RecordLayout(TableSchema schema, RecordShape? shape)
        {
            Schema = schema;
            Width = schema.Columns.Count;
            Columns = ReadColumns();
            Smooth = Columns.Where(column => column.SmoothIndex >= 0).ToArray();
            Predicted = Columns.Where(column => column.Schema.Predicted && !column.IsText).ToArray();
            Owner = Find(schema.Owner);
            Fields = shape?.Fields ?? Array.Empty<Field>();
            Bound = Fields.Select(field => Find(field.Name, field.IsText)).ToArray();
            TagWords = Enumerable.Range(0, Width)
                .Select(word => Find(FormattableString.Invariant($"tags{word}")))
                .TakeWhile(column => column != null)
                .ToArray()!;
        }

        public TableSchema Schema { get; }

        public string Name => Schema.Name;

        /// <summary>The number of cells in a row. Text takes several.</summary>
        public int Width { get; }

        /// <summary>The named columns, which leaves out the further cells of text.</summary>
        public ColumnLayout[] Columns { get; }

        /// <summary>The columns that are drawn between their values: the position, angles and smooth ones.</summary>
        public ColumnLayout[] Smooth { get; }

        public ColumnLayout[] Predicted { get; }

        /// <summary>The column that holds the seat which owns a row.</summary>
        public ColumnLayout? Owner { get; }

        /// <summary>The columns that hold the combat toolkit's tags.</summary>
        public ColumnLayout[] TagWords { get; }

        /// <summary>The fields that generated code reads, which it refers to by position.</summary>
        public Field[] Fields { get; }

        /// <summary>The column for each of <see cref="Fields"/>, or null where the server lacks it.</summary>
        public ColumnLayout?[] Bound { get; }

        public ColumnLayout? Find(string name) => _byName.TryGetValue(name, out ColumnLayout? found) ? found : null;

        /// <summary>The column of that name, if it is text when text is wanted, and a number otherwise.</summary>
        public ColumnLayout? Find(string name, bool isText)
        {
            ColumnLayout? column = Find(name);
            return column != null && column.IsText == isText ? column : null;
        }

        /// <summary>Whether the generated code has a field of this name, which the server lacks.</summary>
        public bool IsMissing(string name)
        {
            int position = Array.FindIndex(Fields, field => field.Name == name);
            return position >= 0 && Bound[position] == null;
        }

        /// <exception cref="FieldException">There is no such column.</exception>
        public ColumnLayout Column(string name) =>
            Find(name) ?? throw new FieldException(
                Name, name, $"is not a field; there are {string.Join(", ", Columns.Select(each => each.Name))}");

        /// <exception cref="FieldException">There is no such column, or it is of the other kind.</exception>
        public ColumnLayout Column(string name, bool isText)
        {
            ColumnLayout column = Column(name);
            return column.IsText == isText
                ? column
                : throw new FieldException(Name, name, isText ? "is not text" : "is text");
        }

        private ColumnLayout[] ReadColumns()
        {
            var columns = new List<ColumnLayout>();
            var position = new HashSet<string>(Schema.Position);
            int smoothCount = 0;
            int cell = 0;
            while (cell < Width)
            {
                ColumnSchema column = Schema.Columns[cell];
                int cells = CheckCells(column, cell);
                bool isSmooth = column.TextBytes == 0
                    && (column.Smooth || column.Turn > 0 || position.Contains(column.Name));
                var layout = new ColumnLayout(column, cell, isSmooth ? smoothCount++ : -1);
                Require(_byName.TryAdd(column.Name, layout), column, "is listed twice");
                columns.Add(layout);
                cell += cells;
            }
            return columns.ToArray();
        }

        /// <summary>Checks the column that begins at a cell, and returns how many cells it has.</summary>
        private int CheckCells(ColumnSchema column, int first)
        {
            Require(column.TextPart == 0, column, "continues a text that has not begun");
            Require(column.TextBytes <= TextCells.MaxBytes, column, "is too long a text");
            Require(column.Turn <= MaxTurn, column, "has too large a turn");
            int cells = Math.Max(TextCells.CellCount((int)column.TextBytes), 1);
            Require(first + cells <= Width, column, "lacks some of its cells");
            for (int part = 0; part < cells; part++)
            {
                ColumnSchema cell = Schema.Columns[first + part];
                Require(cell.TextPart == part, column, "lacks some of its cells");
                Require(cell.DropBits <= MaxDropBits, column, "drops more bits than it has");
            }
            return cells;
        }

        private void Require(bool holds, ColumnSchema column, string otherwise)
        {
            if (!holds)
            {
                throw new ProtocolException($"the schema is unusable: {Name}.{column.Name} {otherwise}");
            }
        }
    }
}
