using System;
using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>The game's events, from their arrival until the tick that is drawn reaches theirs.</summary>
    internal sealed class EventQueue
    {
        private const int MaxWaitingCells = 1 << 18;
        private const int UsualEvents = 256;

        private readonly Queue<Waiting> _events = new Queue<Waiting>(UsualEvents);
        private readonly Queue<long> _cells = new Queue<long>(8 * UsualEvents);
        private long[] _taken = new long[TextCells.MaxBytes / 4];

        // This many of the oldest events are due whatever their ticks.
        private int _released;

        /// <summary>The sequence of the last event that has arrived, from which to resume.</summary>
        public ulong LastSequence { get; private set; }

        /// <summary>Whether so many wait that they should be delivered now, ahead of their ticks.</summary>
        public bool IsOverfull => _events.Count + _cells.Count > MaxWaitingCells;

        /// <exception cref="TickwrightException">An event does not fit the schema.</exception>
        public void Add(State state, MatchRules rules)
        {
            for (int i = 0; i < state.Events.Count; i++)
            {
                WorldEvent each = state.Events[i];
                RecordLayout? layout = each.Type < rules.Events.Count ? rules.Events[(int)each.Type] : null;
                if (layout == null || layout.Width != each.Values.Count)
                {
                    throw new ProtocolException("an event does not fit the schema");
                }
                _events.Enqueue(new Waiting(layout, each.Tick));
                for (int cell = 0; cell < layout.Width; cell++)
                {
                    _cells.Enqueue(each.Values[cell]);
                }
            }
            if (state.FirstEvent != 0)
            {
                LastSequence = unchecked(state.FirstEvent + (ulong)state.Events.Count - 1);
            }
        }

        /// <summary>Makes every waiting event due, since the drawn tick may never reach it.</summary>
        public void ReleaseAll() => _released = _events.Count;

        /// <summary>Takes the oldest event if it is due. What it gives is good until the next call.</summary>
        public bool TryTake(double drawnTick, out MatchEvent taken)
        {
            if (_events.Count == 0 || (_released == 0 && _events.Peek().Tick > drawnTick))
            {
                taken = default;
                return false;
            }
            _released = Math.Max(_released - 1, 0);
            Waiting next = _events.Dequeue();
            if (_taken.Length < next.Layout.Width)
            {
                _taken = new long[next.Layout.Width];
            }
            for (int cell = 0; cell < next.Layout.Width; cell++)
            {
                _taken[cell] = _cells.Dequeue();
            }
            taken = new MatchEvent(next.Layout, _taken, next.Tick);
            return true;
        }

        private readonly struct Waiting
        {
            public Waiting(RecordLayout layout, long tick)
            {
                Layout = layout;
                Tick = tick;
            }

            public RecordLayout Layout { get; }

            public long Tick { get; }
        }
    }
}
