using Tickwright.CodeGen;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>
    /// One of the game's events, with fields that are read by name. It is good only during its callback.
    /// </summary>
    public readonly struct MatchEvent
    {
        private readonly RecordLayout _layout;
        private readonly long[] _cells;

        internal MatchEvent(RecordLayout layout, long[] cells, long tick)
        {
            _layout = layout;
            _cells = cells;
            Tick = tick;
        }

        /// <summary>The event's name in the schema.</summary>
        public string Name => _layout.Name;

        /// <summary>The tick on which the rules raised it.</summary>
        public long Tick { get; }

        /// <summary>For generated code: its fields by position.</summary>
        public Fields Fields => new Fields(_layout, _cells);

        /// <summary>A field in the game's own units.</summary>
        /// <exception cref="FieldException">There is no such field of numbers.</exception>
        public double Number(string field) => _layout.Column(field, isText: false).AsNumber(Raw(field));

        /// <summary>A field's exact cell. A <c>Fixed</c> one has 16 fractional bits.</summary>
        /// <exception cref="FieldException">There is no such field of numbers.</exception>
        public long Raw(string field) => _cells[_layout.Column(field, isText: false).Cell];

        /// <summary>A text field.</summary>
        /// <exception cref="FieldException">There is no such text field.</exception>
        public string Text(string field) => _layout.Column(field, isText: true).TextIn(_cells, 0);
    }
}
