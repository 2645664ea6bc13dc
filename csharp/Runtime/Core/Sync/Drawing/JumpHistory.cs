using System;
using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Says that a row got to its values at a tick without passing through those in between.</summary>
    internal readonly struct RowJump
    {
        /// <summary>In place of an id, this says that any row may have jumped. No row has it.</summary>
        public const long AnyRow = 0;

        public RowJump(long id, long tick)
        {
            Id = id;
            Tick = tick;
        }

        public long Id { get; }

        public long Tick { get; }
    }

    /// <summary>The jumps that the server has reported, for as long as the states around them are kept.</summary>
    internal sealed class JumpHistory
    {
        public const long Never = long.MaxValue;

        // A row that is seldom updated is older than the state that has it, so jumps are kept longer.
        private const int SpareTicks = 128;
        private const int MaxJumps = 16384;
        private const int MaxGaps = 256;
        private const int UsualJumps = 256;

        // In order of id, and then of tick.
        private readonly List<RowJump> _jumps = new List<RowJump>(UsualJumps);

        // The spans of ticks in which any row may have jumped, oldest first.
        private readonly List<(long First, long Last)> _gaps = new List<(long, long)>(MaxGaps);
        private long _forgottenThrough = -1;

        /// <summary>The jumps that were new in the last state.</summary>
        public List<RowJump> News { get; } = new List<RowJump>(UsualJumps);

        public void Clear()
        {
            _jumps.Clear();
            _gaps.Clear();
            _forgottenThrough = -1;
        }

        /// <summary>Takes the jumps of a state that follows the one of <paramref name="previousTick"/>.</summary>
        public void Add(State state, long previousTick)
        {
            News.Clear();
            if (_jumps.Count + state.Jumps.Count > MaxJumps)
            {
                Add(new RowJump(RowJump.AnyRow, state.Tick), previousTick);
                return;
            }
            if (state.Back == 0)
            {
                Add(new RowJump(RowJump.AnyRow, (long)state.Tick - state.JumpHistory), previousTick);
            }
            for (int i = 0; i < state.Jumps.Count; i++)
            {
                Jump jump = state.Jumps[i];
                Add(new RowJump(unchecked((long)jump.Id), (long)state.Tick - jump.Age), previousTick);
            }
        }

        public void ForgetBefore(long oldestStateTick)
        {
            long oldest = oldestStateTick - SpareTicks;
            int kept = 0;
            for (int i = 0; i < _jumps.Count; i++)
            {
                RowJump jump = _jumps[i];
                if (jump.Tick >= oldest)
                {
                    _jumps[kept++] = jump;
                }
                else
                {
                    _forgottenThrough = Math.Max(_forgottenThrough, jump.Tick);
                }
            }
            _jumps.RemoveRange(kept, _jumps.Count - kept);
            while (_gaps.Count > 0 && _gaps[0].Last < oldest)
            {
                ForgetOldestGap();
            }
        }

        public bool HasAnyAt(long tick)
        {
            foreach ((long first, long last) in _gaps)
            {
                if (first <= tick && tick <= last)
                {
                    return true;
                }
            }
            foreach (RowJump jump in _jumps)
            {
                if (jump.Tick == tick)
                {
                    return true;
                }
            }
            return false;
        }

        /// <summary>
        /// The first tick after <paramref name="tick"/> at which a row may have jumped, or <see cref="Never"/>.
        /// </summary>
        public long FirstAfter(long id, long tick)
        {
            if (tick < _forgottenThrough)
            {
                return tick + 1;
            }
            int position = PositionAfter(id, tick);
            long found = position < _jumps.Count && _jumps[position].Id == id ? _jumps[position].Tick : Never;
            for (int i = 0; i < _gaps.Count; i++)
            {
                if (tick < _gaps[i].Last)
                {
                    found = Math.Min(found, Math.Max(tick + 1, _gaps[i].First));
                }
            }
            return found;
        }

        private void Add(RowJump jump, long previousTick)
        {
            if (jump.Tick <= previousTick)
            {
                return;
            }
            News.Add(jump);
            if (jump.Id != RowJump.AnyRow)
            {
                _jumps.Insert(PositionAfter(jump.Id, jump.Tick), jump);
                return;
            }
            if (_gaps.Count == MaxGaps)
            {
                ForgetOldestGap();
            }
            _gaps.Add((previousTick + 1, jump.Tick));
        }

        private void ForgetOldestGap()
        {
            _forgottenThrough = Math.Max(_forgottenThrough, _gaps[0].Last);
            _gaps.RemoveAt(0);
        }

        private int PositionAfter(long id, long tick)
        {
            int low = 0;
            int high = _jumps.Count;
            while (low < high)
            {
                int middle = (low + high) >> 1;
                RowJump jump = _jumps[middle];
                if (jump.Id < id || (jump.Id == id && jump.Tick <= tick))
                {
                    low = middle + 1;
                }
                else
                {
                    high = middle;
                }
            }
            return low;
        }
    }
}
