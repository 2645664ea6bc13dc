using System.Diagnostics.CodeAnalysis;
using System.Globalization;
using Tickwright.Sync;

namespace Tickwright
{
    internal enum FieldValueKind
    {
        Default,
        Integer,
        Number,
        FixedPoint,
        Text,
        Member,
    }

    /// <summary>
    /// A value for a field of an input or a command. Numbers, booleans and strings convert to it. A number is in
    /// the game's own units, a string may name an enum's member, and <c>default</c> takes the field's default.
    /// </summary>
    public readonly struct FieldValue
    {
        private const int ShownChars = 50;

        private readonly string? _text;

        private FieldValue(FieldValueKind kind, long integer = 0, double number = 0, string? text = null)
        {
            Kind = kind;
            Cell = integer;
            Number = kind switch
            {
                FieldValueKind.Number => number,
                FieldValueKind.FixedPoint => (double)integer / ColumnLayout.FixedOne,
                _ => integer,
            };
            _text = text;
        }

        /// <summary>It as a number in the game's own units.</summary>
        public double Number { get; }

        /// <summary>It as a whole number, rounded down.</summary>
        [SuppressMessage("Naming", "CA1720", Justification = "It is the plain word, and no type in C#.")]
        public long Integer =>
            Kind is FieldValueKind.Integer or FieldValueKind.Member ? Cell : (long)System.Math.Floor(Number);

        /// <summary>Its text, or the name of its enum's member, or "".</summary>
        public string Text => _text ?? "";

        internal FieldValueKind Kind { get; }

        /// <summary>The whole number, the member's value or the fixed-point integer that it was made from.</summary>
        internal long Cell { get; }

        /// <summary>A whole number.</summary>
        public static implicit operator FieldValue(long value) => new FieldValue(FieldValueKind.Integer, value);

        /// <summary>A number, which a <c>Fixed</c> field rounds to 16 fractional bits.</summary>
        public static implicit operator FieldValue(double value) =>
            new FieldValue(FieldValueKind.Number, number: value);

        /// <summary>A boolean, which is 1 or 0.</summary>
        public static implicit operator FieldValue(bool value) => new FieldValue(FieldValueKind.Integer, value ? 1 : 0);

        /// <summary>Text, or the name of an enum's member. Null takes the field's default.</summary>
        public static implicit operator FieldValue(string? value) =>
            value == null ? default : new FieldValue(FieldValueKind.Text, text: value);

        /// <summary>A number given exactly, as an integer with 16 fractional bits.</summary>
        public static FieldValue FixedPoint(long raw) => new FieldValue(FieldValueKind.FixedPoint, raw);

        /// <summary>It as an error's message shows it.</summary>
        public override string ToString() => Kind switch
        {
            FieldValueKind.Default => "the default",
            FieldValueKind.Integer => Cell.ToString(CultureInfo.InvariantCulture),
            FieldValueKind.Member => Text,
            FieldValueKind.Text => $"\"{(Text.Length > ShownChars ? Text.Substring(0, ShownChars) : Text)}\"",
            _ => Number.ToString(CultureInfo.InvariantCulture),
        };

        /// <summary>An enum's member. A field that is an enum takes it by name, and any other by value.</summary>
        internal static FieldValue Member(string name, long value) =>
            new FieldValue(FieldValueKind.Member, value, text: name);
    }
}
