using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>Runs a game's compiled predictors. docs/bytecode.md specifies each instruction.</summary>
    internal sealed class Interpreter : IPredictor
    {
        private const int MaxSteps = 1_000_000;
        private const int UsualStores = 256;

        // Every SDK has this limit on what enters or leaves a program, so that all agree with JavaScript's.
        private const long MaxExact = (1L << 53) - 1;

        private readonly LoadedProgram _program;

        // What the step has overwritten, and its scratch cells by column and row. MaxSteps bounds both.
        private readonly List<(long[] Cells, int At, long Value)> _undo = new List<(long[], int, long)>(UsualStores);
        private readonly Dictionary<long, long> _scratch = new Dictionary<long, long>(UsualStores);
        private int _failedAt;

        public Interpreter(LoadedProgram program)
        {
            _program = program;

            // An unused operand is register 0, which is read even if the program has none.
            Registers = new long[Math.Max(program.RegisterCount, 1)];
            program.Constants.CopyTo(Registers, 0);
        }

        public long[] Registers { get; }

        public PredictionFault Step(Snapshot view, long tick, int seat, long[] input, List<long> jumped)
        {
            int constants = _program.Constants.Length;
            Array.Clear(Registers, constants, Registers.Length - constants);
            _scratch.Clear();
            _undo.Clear();
            PredictionFault fault = Run(view.Tables, tick, seat, input, jumped);
            if (fault != PredictionFault.None)
            {
                for (int i = _undo.Count - 1; i >= 0; i--)
                {
                    _undo[i].Cells[_undo[i].At] = _undo[i].Value;
                }
                jumped.Clear();
            }
            return fault;
        }

        public PredictionException Explain(PredictionFault fault)
        {
            string why = fault switch
            {
                PredictionFault.Overflow => "a result does not fit in 64 bits",
                PredictionFault.Division => "it divided by zero",
                PredictionFault.Negative => "it shifted by a negative count, or took the root of a negative number",
                PredictionFault.Missing => "it used a row or an item that is not there",
                PredictionFault.Inexact => "a column, an input or an option does not fit in 53 bits",
                PredictionFault.Endless => "it ran over 1,000,000 instructions in one tick",
                _ => "it raised an exception",
            };
            return new PredictionException(fault, why, _program.PlaceOf(_failedAt));
        }

        private static PredictionFault Exact(long value, out long result)
        {
            result = value;
            return value is >= -MaxExact and <= MaxExact ? PredictionFault.None : PredictionFault.Inexact;
        }

        private static bool HasRow(RowBuffer rows, long number) => number >= 1 && number <= rows.Count;

        private static long ScratchKey(int column, long number) => (number * CodeChecker.MaxListLength) + column;

        private static long Search(long[] array, long value) => SortedSearch.IndexOf(array, array.Length, value) + 1;

        private static PredictionFault Pick(long[] array, long position, out long result)
        {
            bool isThere = position >= 0 && position < array.Length;
            result = isThere ? array[position] : 0;
            return isThere ? PredictionFault.None : PredictionFault.Missing;
        }

        private static PredictionFault MarkJump(RowBuffer rows, long number, List<long> jumped)
        {
            if (!HasRow(rows, number))
            {
                return PredictionFault.Missing;
            }
            jumped.Add(rows.Ids[number - 1]);
            return PredictionFault.None;
        }

        private PredictionFault Run(RowBuffer[] tables, long tick, int seat, long[] input, List<long> jumped)
        {
            Instruction[] code = _program.Code;
            long[] r = Registers;
            int at = 0;
            int next = 0;
            PredictionFault fault = PredictionFault.None;
            for (int steps = 0; steps < MaxSteps && fault == PredictionFault.None; steps++)
            {
                at = next++;
                int a = code[at].A;
                long x = r[code[at].B];
                int c = code[at].C;
                switch (code[at].Opcode)
                {
                    case Opcode.Stop:
                        return PredictionFault.None;
                    case Opcode.Fail:
                        fault = PredictionFault.Raised;
                        break;
                    case Opcode.Move:
                        r[a] = x;
                        break;
                    case Opcode.Add:
                        fault = ExactMath.Add(x, r[c], out r[a]);
                        break;
                    case Opcode.Subtract:
                        fault = ExactMath.Subtract(x, r[c], out r[a]);
                        break;
                    case Opcode.Multiply:
                        fault = ExactMath.Multiply(x, r[c], out r[a]);
                        break;
                    case Opcode.Divide:
                        fault = ExactMath.Divide(x, r[c], out r[a]);
                        break;
                    case Opcode.Modulo:
                        fault = ExactMath.Modulo(x, r[c], out r[a]);
                        break;
                    case Opcode.And:
                        r[a] = x & r[c];
                        break;
                    case Opcode.Or:
                        r[a] = x | r[c];
                        break;
                    case Opcode.Xor:
                        r[a] = x ^ r[c];
                        break;
                    case Opcode.ShiftLeft:
                        fault = ExactMath.ShiftLeft(x, r[c], out r[a]);
                        break;
                    case Opcode.ShiftRight:
                        fault = ExactMath.ShiftRight(x, r[c], out r[a]);
                        break;
                    case Opcode.Min:
                        r[a] = Math.Min(x, r[c]);
                        break;
                    case Opcode.Max:
                        r[a] = Math.Max(x, r[c]);
                        break;
                    case Opcode.Abs:
                        fault = ExactMath.Abs(x, out r[a]);
                        break;
                    case Opcode.Sqrt:
                        fault = ExactMath.Sqrt(x, out r[a]);
                        break;
                    case Opcode.Jump:
                        next = a;
                        break;
                    case Opcode.JumpIfEqual:
                        next = x == r[c] ? a : next;
                        break;
                    case Opcode.JumpIfNotEqual:
                        next = x != r[c] ? a : next;
                        break;
                    case Opcode.JumpIfLess:
                        next = x < r[c] ? a : next;
                        break;
                    case Opcode.JumpIfNotLess:
                        next = x >= r[c] ? a : next;
                        break;
                    case Opcode.Tick:
                        r[a] = tick;
                        break;
                    case Opcode.Seat:
                        r[a] = seat;
                        break;
                    case Opcode.Input:
                        fault = Exact(input[_program.Inputs[c]], out r[a]);
                        break;
                    case Opcode.Option:
                        fault = Exact(_program.Options[c], out r[a]);
                        break;
                    case Opcode.Count:
                        r[a] = tables[_program.Tables[c]].Count;
                        break;
                    case Opcode.Find:
                        r[a] = tables[_program.Tables[c]].IndexOf(x) + 1;
                        break;
                    case Opcode.Load:
                        fault = Load(tables, c, x, out r[a]);
                        break;
                    case Opcode.Store:
                        fault = Store(tables, c, x, r[a]);
                        break;
                    case Opcode.MarkJump:
                        fault = MarkJump(tables[_program.Tables[c]], x, jumped);
                        break;
                    case Opcode.Pick:
                        fault = Pick(_program.Arrays[c], x, out r[a]);
                        break;
                    case Opcode.Search:
                        r[a] = Search(_program.Arrays[c], x);
                        break;
                }
            }
            _failedAt = at;
            return fault == PredictionFault.None ? PredictionFault.Endless : fault;
        }

        private PredictionFault Load(RowBuffer[] tables, int column, long number, out long result)
        {
            (int table, int cell) = _program.Columns[column];
            RowBuffer rows = tables[table];
            if (!HasRow(rows, number))
            {
                result = 0;
                return PredictionFault.Missing;
            }
            if (cell == LoadedProgram.ScratchCell)
            {
                _scratch.TryGetValue(ScratchKey(column, number), out result);
                return PredictionFault.None;
            }
            long row = number - 1;
            long value = cell == LoadedProgram.IdCell ? rows.Ids[row] : rows.Cells[(row * rows.Layout.Width) + cell];
            return Exact(value, out result);
        }

        private PredictionFault Store(RowBuffer[] tables, int column, long number, long value)
        {
            (int table, int cell) = _program.Columns[column];
            RowBuffer rows = tables[table];
            if (!HasRow(rows, number))
            {
                return PredictionFault.Missing;
            }
            if (Exact(value, out _) != PredictionFault.None)
            {
                return PredictionFault.Inexact;
            }
            if (cell == LoadedProgram.ScratchCell)
            {
                _scratch[ScratchKey(column, number)] = value;
                return PredictionFault.None;
            }
            int at = ((int)(number - 1) * rows.Layout.Width) + cell;
            if (rows.Cells[at] != value)
            {
                _undo.Add((rows.Cells, at, rows.Cells[at]));
                rows.Cells[at] = value;
            }
            return PredictionFault.None;
        }
    }
}
