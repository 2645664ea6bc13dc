namespace Tickwright.Sync
{
    /// <summary>The predictor bytecode's instructions, in order of number. docs/bytecode.md specifies each.</summary>
    internal enum Opcode
    {
        Stop,
        Fail,
        Move,
        Add,
        Subtract,
        Multiply,
        Divide,
        Modulo,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        Min,
        Max,
        Abs,
        Sqrt,
        Jump,
        JumpIfEqual,
        JumpIfNotEqual,
        JumpIfLess,
        JumpIfNotLess,
        Tick,
        Seat,
        Input,
        Option,
        Count,
        Find,
        Load,
        Store,
        MarkJump,
        Pick,
        Search,
    }

    /// <summary>An instruction whose operands have been checked.</summary>
    internal readonly struct Instruction
    {
        public Instruction(Opcode opcode, int a, int b, int c)
        {
            Opcode = opcode;
            A = a;
            B = b;
            C = c;
        }

        public Opcode Opcode { get; }

        public int A { get; }

        public int B { get; }

        public int C { get; }
    }
}
