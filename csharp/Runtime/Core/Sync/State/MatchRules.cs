using System.Collections.Generic;
using System.Linq;
using Tickwright.CodeGen;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>All that an upgrade can replace: a match's checked schema, its content and its options.</summary>
    internal sealed class MatchRules
    {
        private const int MaxRecords = 4096;
        private const int MaxColumns = 65536;
        private const int MaxInputFields = 4096;
        private const int TagsPerWord = 48;

        private ContentValue? _content;
        private Dictionary<string, int>? _tagBits;

        /// <exception cref="TickwrightException">The schema is missing, too large or contradicts itself.</exception>
        public MatchRules(MatchJoined joined, GameShape shape)
        {
            Joined = joined;
            Schema = joined.Schema ?? throw new ProtocolException("the match has no schema");
            CheckSize(Schema);
            Setup = joined.Setup ?? new MatchSetup();
            Tables = new RecordSet(Schema.Tables, shape.Tables);
            Events = new RecordSet(Schema.Events, shape.Events);
            Commands = new RecordSet(Schema.Commands, shape.Commands);
            var input = new TableSchema { Name = "input" };
            input.Columns.AddRange(Schema.Input.AsSpan());
            Input = new RecordLayout(input, shape.Input);
            if (Input.Width > MaxInputFields || Input.Columns.Any(column => column.IsText))
            {
                throw new ProtocolException("the schema is unusable: its input has text, or too many fields");
            }
            Missing = FindMissing(shape).ToArray();

            // The tables that interest management applies to come last.
            TableSchema? placed = Schema.Tables.LastOrDefault(table => table.Position.Count > 0);
            HasFixedPositions = placed != null
                && Tables.Find(placed.Name)!.Find(placed.Position[0])?.Schema.Fixed == true;
        }

        /// <summary>The message that first described these rules.</summary>
        public MatchJoined Joined { get; }

        public int TickHz => (int)Joined.TickHz;

        public Schema Schema { get; }

        /// <summary>Whether positions, and so a viewport's coordinates, are fixed-point numbers.</summary>
        public bool HasFixedPositions { get; }

        public MatchSetup Setup { get; }

        public RecordSet Tables { get; }

        public RecordSet Events { get; }

        public RecordSet Commands { get; }

        public RecordLayout Input { get; }

        /// <summary>What the generated code uses and these rules lack, such as <c>column hero.mana</c>.</summary>
        public string[] Missing { get; }

        /// <summary>The content, which is parsed when it is first read.</summary>
        public ContentValue Content =>
            _content ??= ContentValue.Parse(Joined.ContentJson.Length == 0 ? "{}" : Joined.ContentJson);

        /// <summary>The error that names all that is <see cref="Missing"/>.</summary>
        public TickwrightException MissingError() => new TickwrightException(
            ErrorCode.RulesMismatch,
            $"version {Joined.GameVersion} of {Joined.Game} lacks what the generated code uses: "
                + string.Join(", ", Missing));

        /// <summary>Whether a row of the combat toolkit's has one of the content's tags.</summary>
        public bool HasTag(RowBuffer rows, int row, string tag)
        {
            _tagBits ??= NumberTags();
            ColumnLayout[] words = rows.Layout.TagWords;
            if (!_tagBits.TryGetValue(tag, out int bit) || bit / TagsPerWord >= words.Length)
            {
                return false;
            }
            return ((rows.Cell(row, words[bit / TagsPerWord]) >> (bit % TagsPerWord)) & 1) != 0;
        }

        private static void CheckSize(Schema schema)
        {
            List<TableSchema> records = schema.Tables.Concat(schema.Events).Concat(schema.Commands).ToList();
            if (records.Count > MaxRecords || schema.Input.Count + records.Sum(each => each.Columns.Count) > MaxColumns)
            {
                throw new ProtocolException(
                    $"the schema has over {MaxRecords} tables, events and commands, or over {MaxColumns} columns",
                    ErrorCode.TooLarge);
            }
        }

        private static IEnumerable<string> MissingFrom(RecordSet records, RecordShape[] shapes, string kind) =>
            shapes.SelectMany(shape => records.Find(shape.Name) is RecordLayout layout
                ? MissingFrom(layout)
                : new[] { $"{kind} {shape.Name}" });

        private static IEnumerable<string> MissingFrom(RecordLayout layout) =>
            layout.Fields
                .Where((field, position) => layout.Bound[position] == null)
                .Select(field => $"{(field.IsText ? "text column" : "column")} {layout.Name}.{field.Name}");

        private IEnumerable<string> FindMissing(GameShape shape) =>
            MissingFrom(Tables, shape.Tables, "table")
                .Concat(MissingFrom(Events, shape.Events, "event"))
                .Concat(MissingFrom(Commands, shape.Commands, "command"))
                .Concat(MissingFrom(Input))
                .Concat(shape.Options.Where(option => !HasOption(option)).Select(option => $"option {option.Name}"));

        private bool HasOption(Field option) =>
            option.IsText ? Setup.Choices.ContainsKey(option.Name) : Setup.Numbers.ContainsKey(option.Name);

        private Dictionary<string, int> NumberTags()
        {
            var bits = new Dictionary<string, int>();
            ContentValue tags = Content["tags"];
            for (int bit = 0; bit < tags.Count; bit++)
            {
                bits.TryAdd(tags[bit].Text, bit);
            }
            return bits;
        }
    }
}
