using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Globalization;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>The kinds of value in JSON.</summary>
    public enum ContentKind
    {
        /// <summary>There is no such member or item.</summary>
        Missing,

        /// <summary>A null.</summary>
        Null,

        /// <summary>True or false.</summary>
        Boolean,

        /// <summary>A number.</summary>
        Number,

        /// <summary>A string.</summary>
        Text,

        /// <summary>An array.</summary>
        List,

        /// <summary>An object.</summary>
        Map,
    }

    /// <summary>
    /// A read-only JSON value, such as a game's content. Content leaves out fields that have their defaults, so
    /// a member that is not there is a value too: it does not <see cref="Exists"/>, and reads 0, false or "".
    /// Nothing that reads one allocates or throws.
    /// </summary>
    public sealed class ContentValue
    {
        private static readonly ContentValue Absent = new ContentValue(ContentKind.Missing);

        private readonly IReadOnlyList<ContentValue> _items = Array.Empty<ContentValue>();
        private readonly Dictionary<string, ContentValue>? _members;

        internal ContentValue(ContentKind kind, bool boolean = false)
        {
            Kind = kind;
            Boolean = boolean;
        }

        internal ContentValue(string text)
            : this(ContentKind.Text) => Text = text;

        internal ContentValue(double number, long integer)
            : this(ContentKind.Number)
        {
            Number = number;
            Integer = integer;
        }

        internal ContentValue(ContentKind kind, List<ContentValue> items)
            : this(kind)
        {
            _items = items;
            if (kind != ContentKind.Map)
            {
                return;
            }
            _members = new Dictionary<string, ContentValue>(items.Count);
            foreach (ContentValue member in items)
            {
                _members[member.Name] = member;
            }
        }

        /// <summary>What kind of value it is.</summary>
        public ContentKind Kind { get; }

        /// <summary>Whether it is there, and is not null.</summary>
        public bool Exists => Kind > ContentKind.Null;

        /// <summary>Its name in the object that it is a member of, or "".</summary>
        public string Name { get; internal set; } = "";

        /// <summary>A string's text, or "".</summary>
        public string Text { get; } = "";

        /// <summary>A number, or 0.</summary>
        public double Number { get; }

        /// <summary>A number rounded towards zero, or 0. It is exact for every integer of 64 bits.</summary>
        [SuppressMessage("Naming", "CA1720", Justification = "It is the plain word, and no type in C#.")]
        public long Integer { get; }

        /// <summary>Whether it is the value true.</summary>
        public bool Boolean { get; }

        /// <summary>The number of an array's items or an object's members, or 0.</summary>
        public int Count => _items.Count;

        /// <summary>An array's items, or an object's members, each of which has its <see cref="Name"/>.</summary>
        public IReadOnlyList<ContentValue> Items => _items;

        /// <summary>An object's member.</summary>
        public ContentValue this[string name] =>
            _members != null && _members.TryGetValue(name, out ContentValue? member) ? member : Absent;

        /// <summary>An array's item, or an object's member, by position.</summary>
        public ContentValue this[long index] => index >= 0 && index < Count ? _items[(int)index] : Absent;

        /// <summary>Reads JSON of up to 128 levels and 2,097,152 values.</summary>
        /// <exception cref="ProtocolException">It is not JSON, or is past those limits.</exception>
        public static ContentValue Parse(string json) => new JsonParser(json).ReadDocument();

        /// <summary>
        /// In a section of the combat toolkit's content, the definition with the id that a row has as its
        /// <c>kind</c>.
        /// </summary>
        public ContentValue WithId(long id)
        {
            for (int i = 0; i < Count; i++)
            {
                if (_items[i]["id"] is { Kind: ContentKind.Number } own && own.Integer == id)
                {
                    return _items[i];
                }
            }
            return Absent;
        }

        /// <summary>A string's text, a number, a boolean, or else its kind.</summary>
        public override string ToString() => Kind switch
        {
            ContentKind.Text => Text,
            ContentKind.Number => Number.ToString(CultureInfo.InvariantCulture),
            ContentKind.Boolean => Boolean ? "true" : "false",
            _ => Kind.ToString(),
        };
    }
}
