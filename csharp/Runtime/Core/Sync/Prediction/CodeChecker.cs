using System.Linq;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Checks that every instruction of a program refers only to things that exist.</summary>
    internal sealed class CodeChecker
    {
        public const int MaxListLength = 4096;
        private const int WordsPerInstruction = 4;
        private const int MaxInstructions = 1 << 15;
        private const int MaxRegisters = 1 << 16;

        private readonly Program _program;
        private readonly int _count;

        private CodeChecker(Program program)
        {
            _program = program;
            _count = program.Code.Count / WordsPerInstruction;
        }

        private enum Operand
        {
            Unused,
            Read,
            Write,
            Target,
            Table,
            Column,
            Input,
            Option,
            Array,
        }

        /// <exception cref="PredictionException">The program is damaged.</exception>
        public static Instruction[] CheckedCode(Program program) => new CodeChecker(program).Check();

        private static (Operand A, Operand B, Operand C) OperandsOf(Opcode opcode) => opcode switch
        {
            Opcode.Stop or Opcode.Fail => (Operand.Unused, Operand.Unused, Operand.Unused),
            Opcode.Move or Opcode.Abs or Opcode.Sqrt => (Operand.Write, Operand.Read, Operand.Unused),
            Opcode.Jump => (Operand.Target, Operand.Unused, Operand.Unused),
            >= Opcode.JumpIfEqual and <= Opcode.JumpIfNotLess => (Operand.Target, Operand.Read, Operand.Read),
            Opcode.Tick or Opcode.Seat => (Operand.Write, Operand.Unused, Operand.Unused),
            Opcode.Input => (Operand.Write, Operand.Unused, Operand.Input),
            Opcode.Option => (Operand.Write, Operand.Unused, Operand.Option),
            Opcode.Count => (Operand.Write, Operand.Unused, Operand.Table),
            Opcode.Find => (Operand.Write, Operand.Read, Operand.Table),
            Opcode.Load => (Operand.Write, Operand.Read, Operand.Column),
            Opcode.Store => (Operand.Read, Operand.Read, Operand.Column),
            Opcode.MarkJump => (Operand.Unused, Operand.Read, Operand.Table),
            Opcode.Pick or Opcode.Search => (Operand.Write, Operand.Read, Operand.Array),
            _ => (Operand.Write, Operand.Read, Operand.Read),
        };

        private static bool IsAscending(ProgramArray array) =>
            array.Values.Zip(array.Values.Skip(1), (earlier, later) => earlier < later).All(holds => holds);

        private Instruction[] Check()
        {
            CheckSizes();
            bool[] isAscending = _program.Arrays.Select(IsAscending).ToArray();
            var code = new Instruction[_count];
            for (int number = 0; number < _count; number++)
            {
                Instruction instruction = Read(number);
                if (instruction.Opcode == Opcode.Store && _program.Columns[instruction.C].Name == "id")
                {
                    throw PredictionException.Damaged($"instruction {number} writes an id");
                }
                if (instruction.Opcode == Opcode.Search && !isAscending[instruction.C])
                {
                    throw PredictionException.Damaged($"instruction {number} searches an unsorted array");
                }
                code[number] = instruction;
            }
            bool ends = code[_count - 1].Opcode is Opcode.Stop or Opcode.Fail or Opcode.Jump;
            return ends ? code : throw PredictionException.Damaged("its code runs past its end");
        }

        private void CheckSizes()
        {
            if (_program.Code.Count % WordsPerInstruction != 0 || _count < 1 || _count > MaxInstructions)
            {
                throw PredictionException.Damaged("its code has a bad length");
            }
            if (_program.Registers < _program.Constants.Count || _program.Registers > MaxRegisters)
            {
                throw PredictionException.Damaged("it has a bad number of registers");
            }
            int[] lengths =
            {
                _program.Arrays.Count, _program.Tables.Count, _program.Columns.Count,
                _program.Inputs.Count, _program.Options.Count,
            };
            if (lengths.Max() > MaxListLength)
            {
                throw PredictionException.Damaged("one of its lists is too long");
            }
        }

        private Instruction Read(int number)
        {
            var words = _program.Code.AsSpan().Slice(number * WordsPerInstruction, WordsPerInstruction);
            if (words[0] > (uint)Opcode.Search)
            {
                throw PredictionException.Damaged($"instruction {number} has no such opcode");
            }
            var opcode = (Opcode)words[0];
            (Operand a, Operand b, Operand c) = OperandsOf(opcode);
            if (!(Fits(a, words[1]) && Fits(b, words[2]) && Fits(c, words[3])))
            {
                throw PredictionException.Damaged($"instruction {number} has a bad operand");
            }
            return new Instruction(opcode, (int)words[1], (int)words[2], (int)words[3]);
        }

        private bool Fits(Operand operand, uint word) => operand switch
        {
            Operand.Read => word < _program.Registers,
            Operand.Write => word >= _program.Constants.Count && word < _program.Registers,
            Operand.Target => word < _count,
            Operand.Table => word < _program.Tables.Count,
            Operand.Column => word < _program.Columns.Count,
            Operand.Input => word < _program.Inputs.Count,
            Operand.Option => word < _program.Options.Count,
            Operand.Array => word < _program.Arrays.Count,
            _ => word == 0,
        };
    }
}
