using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>The recent states, oldest first. Each new one takes over the arrays of one that is dropped.</summary>
    internal sealed class StateHistory
    {
        private const int LeastStates = 32;

        // Enough for the longest delay that jitter can call for.
        private const double KeptMs = 600;

        // States that a user asks for are kept within the first limit, and those that drawing needs within the second.
        private const long OptionalCells = 1 << 22;
        private const long MaxCells = 2L * DeltaDecoder.MaxCells;

        private readonly MatchRules _rules;
        private readonly int _needed;
        private readonly List<Snapshot> _states = new List<Snapshot>();
        private readonly Stack<Snapshot> _spare = new Stack<Snapshot>();

        public StateHistory(MatchRules rules, double fixedDelayMs)
        {
            _rules = rules;
            _needed = Math.Max((int)Math.Ceiling((KeptMs + fixedDelayMs) * rules.TickHz / 1000), LeastStates);
        }

        /// <summary>How many states to keep, if that is more than drawing needs, as far as memory allows.</summary>
        public int Wanted { get; set; }

        public int Count => _states.Count;

        public Snapshot Newest => _states[_states.Count - 1];

        public Snapshot this[int position] => _states[position];

        public void Clear()
        {
            while (Count > 0)
            {
                DropOldest();
            }
        }

        /// <summary>Keeps the state that a decoder has just reached.</summary>
        public void Add(DeltaDecoder decoder)
        {
            long cells = Math.Max(decoder.ReservedCells, _rules.Tables.Count + 1);
            long kept = Math.Min(Math.Max(_needed, Math.Min(Wanted, OptionalCells / cells)), MaxCells / cells);
            while (Count >= kept)
            {
                DropOldest();
            }
            Snapshot snapshot = _spare.Count > 0 ? _spare.Pop() : new Snapshot(_rules);
            decoder.CopyTo(snapshot);
            _states.Add(snapshot);
            while (Count + _spare.Count > kept)
            {
                _spare.Pop();
            }
        }

        /// <summary>The position of the last state at or before a tick, or 0 if all are later.</summary>
        public int PositionAt(double tick)
        {
            int position = Count - 1;
            while (position > 0 && _states[position].Tick > tick)
            {
                position--;
            }
            return position;
        }

        private void DropOldest()
        {
            _spare.Push(_states[0]);
            _states.RemoveAt(0);
        }
    }
}
