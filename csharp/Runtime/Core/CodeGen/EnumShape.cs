using System.Collections.Generic;

namespace Tickwright.CodeGen
{
    /// <summary>
    /// For generated code: an enum's members as the game names them. They are matched to the server's by name,
    /// so a shipped app still reads and sends the right ones after they have been renumbered.
    /// </summary>
    public sealed class EnumShape
    {
        /// <summary>What a member reads as if the generated enum lacks it, and uses its number for another.</summary>
        public const int Unknown = int.MinValue;

        private readonly Dictionary<string, int> _values = new Dictionary<string, int>();
        private readonly Dictionary<int, string> _names = new Dictionary<int, string>();

        /// <summary>Describes an enum.</summary>
        public EnumShape(params (string Name, int Value)[] members)
        {
            foreach ((string name, int value) in members)
            {
                _values.Add(name, value);
                _names.Add(value, name);
            }
        }

        /// <summary>A generated enum's value, for a field. Null takes the field's default.</summary>
        public FieldValue Member(int? value)
        {
            if (value is not int number)
            {
                return default;
            }
            return _names.TryGetValue(number, out string? name) ? FieldValue.Member(name, number) : number;
        }

        /// <summary>A field's or an option's value, as that of the generated enum.</summary>
        public int ValueOf(FieldValue value)
        {
            int number = unchecked((int)value.Integer);
            if (value.Kind is not (FieldValueKind.Member or FieldValueKind.Text))
            {
                return number;
            }
            if (_values.TryGetValue(value.Text, out int own))
            {
                return own;
            }
            return _names.ContainsKey(number) ? Unknown : number;
        }
    }
}
