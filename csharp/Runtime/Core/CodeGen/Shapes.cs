using System;

namespace Tickwright.CodeGen
{
    /// <summary>For generated code: a column, a field or an option that it uses, which is found by name.</summary>
    public sealed class Field
    {
        /// <summary>Describes a field that is a number, or else one that is text.</summary>
        public Field(string name, bool isText = false)
        {
            Name = name;
            IsText = isText;
        }

        internal string Name { get; }

        internal bool IsText { get; }
    }

    /// <summary>For generated code: a table, an event, a command or the input, and the fields that it uses.</summary>
    public sealed class RecordShape
    {
        /// <summary>Describes a record by its name in the schema.</summary>
        public RecordShape(string name, params Field[] fields)
        {
            Name = name;
            Fields = fields;
        }

        internal string Name { get; }

        internal Field[] Fields { get; }
    }

    /// <summary>For generated code: all that it uses of a game's schema.</summary>
    public sealed class GameShape
    {
        /// <summary>Describes a game. What is left out is not used.</summary>
        public GameShape(
            string name,
            RecordShape[]? tables = null,
            RecordShape[]? events = null,
            RecordShape[]? commands = null,
            RecordShape? input = null,
            Field[]? options = null)
        {
            Name = name;
            Tables = tables ?? Array.Empty<RecordShape>();
            Events = events ?? Array.Empty<RecordShape>();
            Commands = commands ?? Array.Empty<RecordShape>();
            Input = input;
            Options = options ?? Array.Empty<Field>();
        }

        internal string Name { get; }

        internal RecordShape[] Tables { get; }

        internal RecordShape[] Events { get; }

        internal RecordShape[] Commands { get; }

        internal RecordShape? Input { get; }

        internal Field[] Options { get; }
    }
}
