using System.Collections.Generic;
using System.Linq;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>A game's compiled predictors, checked, and with every name resolved against a match's rules.</summary>
    internal sealed class LoadedProgram
    {
        /// <summary>In place of a cell's position: the row's id.</summary>
        public const int IdCell = -1;

        /// <summary>
        /// In place of a cell's position: a column that lasts for one step, and is not in the schema.
        /// </summary>
        public const int ScratchCell = -2;

        private const uint Version = 1;
        private const int MaxBytes = 1 << 20;
        private const int WordsPerLine = 3;

        private readonly Program _program = new Program();
        private readonly MatchRules _rules;

        /// <exception cref="PredictionException">It is damaged, of another version, or names what the rules
        /// lack.</exception>
        public LoadedProgram(MatchRules rules)
        {
            _rules = rules;
            Decode();
            Code = CodeChecker.CheckedCode(_program);
            Constants = _program.Constants.ToArray();
            Arrays = _program.Arrays.Select(array => array.Values.ToArray()).ToArray();
            Tables = _program.Tables.Select(FindTable).ToArray();
            Columns = _program.Columns.Select(FindColumn).ToArray();
            Inputs = _program.Inputs.Select(FindInput).ToArray();
            Options = _program.Options.Select(ValueOf).ToArray();
            var listed = new HashSet<(int, string)>(_program.Columns.Select(each => (Tables[each.Table], each.Name)));
            if (listed.Count != Columns.Length)
            {
                throw PredictionException.Damaged("a column is listed twice");
            }
        }

        public Instruction[] Code { get; }

        public int RegisterCount => (int)_program.Registers;

        public long[] Constants { get; }

        public long[][] Arrays { get; }

        /// <summary>Each table's position in the schema.</summary>
        public int[] Tables { get; }

        /// <summary>Each column's table, as a position in the schema, and its cell in a row.</summary>
        public (int Table, int Cell)[] Columns { get; }

        /// <summary>Each input field's position in the schema.</summary>
        public int[] Inputs { get; }

        public long[] Options { get; }

        /// <summary>The file and line that an instruction came from, or "".</summary>
        public string PlaceOf(int instruction)
        {
            Repeated<uint> lines = _program.Lines;
            for (int entry = (lines.Count / WordsPerLine) - 1; entry >= 0; entry--)
            {
                int at = entry * WordsPerLine;
                if (lines[at] <= instruction && lines[at + 1] < _program.Files.Count)
                {
                    return $"{_program.Files[(int)lines[at + 1]]}, line {lines[at + 2]}";
                }
            }
            return "";
        }

        private void Decode()
        {
            if (_rules.Schema.Predictor.Count > MaxBytes)
            {
                throw PredictionException.Damaged("it is too large");
            }
            try
            {
                _program.Read(_rules.Schema.Predictor.AsSpan());
            }
            catch (ProtocolException)
            {
                throw PredictionException.Damaged("it cannot be decoded");
            }
            if (_program.Version != Version)
            {
                throw new PredictionException(
                    PredictionFault.Version, $"the program is of version {_program.Version}, not {Version}");
            }
        }

        private int FindTable(string name)
        {
            int position = _rules.Tables.IndexOf(name);
            return position >= 0 ? position : throw PredictionException.Damaged($"there is no table {name}");
        }

        private (int Table, int Cell) FindColumn(ProgramColumn column)
        {
            if (column.Table >= Tables.Length)
            {
                throw PredictionException.Damaged("a column has no table");
            }
            int table = Tables[column.Table];
            if (column.Scratch || column.Name == "id")
            {
                return (table, column.Scratch ? ScratchCell : IdCell);
            }
            ColumnLayout? found = _rules.Tables[table].Find(column.Name, isText: false);
            return (table, found?.Cell ?? throw PredictionException.Damaged($"there is no column {column.Name}"));
        }

        private int FindInput(string name) =>
            _rules.Input.Find(name)?.Cell ?? throw PredictionException.Damaged($"there is no input {name}");

        private long ValueOf(ProgramOption option)
        {
            if (option.Choices.Count == 0)
            {
                return _rules.Setup.Numbers.TryGetValue(option.Name, out long number)
                    ? number
                    : throw PredictionException.Damaged($"there is no numeric option {option.Name}");
            }
            _rules.Setup.Choices.TryGetValue(option.Name, out string? choice);
            int position = option.Choices.ToList().IndexOf(choice!);
            return position >= 0
                ? position
                : throw PredictionException.Damaged($"option {option.Name} has no known choice");
        }
    }
}
