using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright.CodeGen;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>A schema's tables, events or commands, by position and by name.</summary>
    internal sealed class RecordSet
    {
        private readonly RecordLayout[] _layouts;
        private readonly Dictionary<string, int> _positions = new Dictionary<string, int>();

        /// <exception cref="TickwrightException">A schema contradicts itself, or two have one name.</exception>
        public RecordSet(IEnumerable<TableSchema> schemas, RecordShape[] shapes)
        {
            _layouts = schemas
                .Select(schema => new RecordLayout(schema, Array.Find(shapes, shape => shape.Name == schema.Name)))
                .ToArray();
            foreach (RecordLayout layout in _layouts)
            {
                if (!_positions.TryAdd(layout.Name, _positions.Count))
                {
                    throw new ProtocolException($"the schema is unusable: {layout.Name} is listed twice");
                }
            }
        }

        public int Count => _layouts.Length;

        /// <summary>Every name, for an error's message.</summary>
        public string Names => Count == 0 ? "none" : string.Join(", ", _layouts.Select(layout => layout.Name));

        public RecordLayout this[int position] => _layouts[position];

        /// <summary>The position of the record with this name, or -1.</summary>
        public int IndexOf(string name) => _positions.TryGetValue(name, out int position) ? position : -1;

        public RecordLayout? Find(string name)
        {
            int position = IndexOf(name);
            return position < 0 ? null : _layouts[position];
        }
    }
}
