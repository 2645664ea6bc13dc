using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Tickwright.Sync
{
    /// <summary>Reads JSON, for which netstandard2.1 has no library, and a package may not bring one.</summary>
    internal sealed class JsonParser
    {
        private const int MaxDepth = 128;
        private const int MaxValues = 1 << 21;
        private const string Escapes = "\"\\/bfnrt";
        private const string Escaped = "\"\\/\b\f\n\r\t";

        private readonly string _text;
        private readonly StringBuilder _string = new StringBuilder();
        private int _at;
        private int _values;

        public JsonParser(string text) => _text = text;

        /// <exception cref="ProtocolException">The text is not JSON, or is too deep or too large.</exception>
        public ContentValue ReadDocument()
        {
            ContentValue value = ReadValue(depth: 0);
            SkipSpace();
            return _at == _text.Length ? value : throw Unexpected();
        }

        private ContentValue ReadValue(int depth)
        {
            if (depth > MaxDepth || ++_values > MaxValues)
            {
                throw new ProtocolException(
                    $"the JSON has over {MaxDepth} levels or {MaxValues} values", ErrorCode.TooLarge);
            }
            if (Take("{"))
            {
                return ReadItems(ContentKind.Map, "}", depth);
            }
            if (Take("["))
            {
                return ReadItems(ContentKind.List, "]", depth);
            }
            if (Take("\""))
            {
                return new ContentValue(ReadRestOfString());
            }
            if (Take("null"))
            {
                return new ContentValue(ContentKind.Null);
            }
            bool isTrue = Take("true");
            return isTrue || Take("false") ? new ContentValue(ContentKind.Boolean, isTrue) : ReadNumber();
        }

        private ContentValue ReadItems(ContentKind kind, string end, int depth)
        {
            var items = new List<ContentValue>();
            while (!Take(end))
            {
                if (items.Count > 0)
                {
                    Expect(",");
                }
                string name = "";
                if (kind == ContentKind.Map)
                {
                    Expect("\"");
                    name = ReadRestOfString();
                    Expect(":");
                }
                ContentValue item = ReadValue(depth + 1);
                item.Name = name;
                items.Add(item);
            }
            return new ContentValue(kind, items);
        }

        private ContentValue ReadNumber()
        {
            // Python writes these for floats that JSON has no form for.
            double? special = Take("NaN") ? double.NaN
                : Take("Infinity") ? double.PositiveInfinity
                : Take("-Infinity") ? double.NegativeInfinity
                : (double?)null;
            if (special != null)
            {
                return new ContentValue(special.Value, integer: 0);
            }
            int start = _at;
            while (_at < _text.Length && _text[_at] is (>= '0' and <= '9') or '-' or '+' or '.' or 'e' or 'E')
            {
                _at++;
            }
            ReadOnlySpan<char> digits = _text.AsSpan(start, _at - start);
            if (long.TryParse(digits, NumberStyles.AllowLeadingSign, CultureInfo.InvariantCulture, out long integer))
            {
                return new ContentValue(integer, integer);
            }
            return double.TryParse(digits, NumberStyles.Float, CultureInfo.InvariantCulture, out double number)
                ? new ContentValue(number, Math.Abs(number) < long.MaxValue ? (long)number : 0)
                : throw Unexpected();
        }

        private string ReadRestOfString()
        {
            _string.Clear();
            for (char next = Next(); next != '"'; next = Next())
            {
                _string.Append(next == '\\' ? ReadEscape() : next);
            }
            return _string.ToString();
        }

        private char ReadEscape()
        {
            char letter = Next();
            int known = Escapes.IndexOf(letter);
            if (known >= 0)
            {
                return Escaped[known];
            }
            ReadOnlySpan<char> digits = letter == 'u' && _at + 4 <= _text.Length ? _text.AsSpan(_at, 4) : default;
            if (!ushort.TryParse(digits, NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out ushort unit))
            {
                throw Unexpected();
            }
            _at += 4;
            return (char)unit;
        }

        private char Next() => _at < _text.Length ? _text[_at++] : throw Unexpected();

        /// <summary>Passes over white space, and then over a token if it is next.</summary>
        private bool Take(string token)
        {
            SkipSpace();
            bool isNext = string.CompareOrdinal(_text, _at, token, 0, token.Length) == 0;
            _at += isNext ? token.Length : 0;
            return isNext;
        }

        private void Expect(string token)
        {
            if (!Take(token))
            {
                throw Unexpected();
            }
        }

        private void SkipSpace()
        {
            while (_at < _text.Length && _text[_at] is ' ' or '\t' or '\n' or '\r')
            {
                _at++;
            }
        }

        private ProtocolException Unexpected() => new ProtocolException($"the JSON is malformed at character {_at}");
    }
}
