using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>Draws predicted rows smoothly between the client's ticks, with corrections fading.</summary>
    /// <remarks>
    /// During each tick, a row glides from its last tick's value to its newest. If the new glide does not
    /// begin where the last has got to, as after a correction, the row is still drawn there, and the
    /// difference fades away. Neither happens across a jump.
    /// </remarks>
    internal sealed class Smoother
    {
        private const double FadeMs = 200;

        // A row glides on for this long past its latest tick, in case the next is late.
        private const double LateTickMs = 8;
        private const double Negligible = 0.01;
        private const int MaxJumps = 4096;
        private const int UsualJumps = 256;

        private readonly double _periodMs;

        // By id, the latest tick at which the server or any prediction has had a row jump.
        private readonly Dictionary<long, long> _jumpedAt = new Dictionary<long, long>(UsualJumps);
        private readonly List<long> _confirmedJumps = new List<long>(UsualJumps);
        private long _latestJump = -1;

        // One for each value of the present run of prediction, and of the one before.
        private Glide[] _glides = Array.Empty<Glide>();
        private Glide[] _earlierGlides = Array.Empty<Glide>();
        private long _tick = -1;
        private double _beganAt;
        private double _drawnAt = double.NegativeInfinity;

        public Smoother(int tickHz) => _periodMs = 1000.0 / tickHz;

        public int Speed { get; set; } = 1;

        public void NoteJump(long id, long tick)
        {
            _latestJump = Math.Max(_latestJump, tick);
            _jumpedAt[id] = Math.Max(tick, JumpedAt(id));
            if (_jumpedAt.Count > MaxJumps)
            {
                _jumpedAt.Clear();
                _jumpedAt[RowJump.AnyRow] = _latestJump;
            }
        }

        /// <summary>
        /// Starts each row gliding to the end of its path, in a tick that was due at <paramref name="dueAt"/>.
        /// </summary>
        public void BeginTick(PredictedPaths paths, PredictedPaths earlier, double dueAt, double now)
        {
            (_glides, _earlierGlides) = (_earlierGlides, _glides);
            if (_glides.Length < paths.Width)
            {
                _glides = new Glide[2 * paths.Width];
            }
            long tick = paths.LastTick;
            long startTick = Math.Max(Math.Max(tick - Speed, Math.Min(_tick, tick)), paths.ServerTick);

            // A tick runs in the first poll after it is due, and a slow frame skips some. That is no error, so the
            // glides are compared at the time due, and the old one is taken to go on unless it was seen to stop.
            double meetAt = Math.Min(now, Math.Max(dueAt, _drawnAt));
            bool wasSeenToStop = _drawnAt - _beganAt > _periodMs + LateTickMs;
            bool isContinuous = wasSeenToStop || meetAt - _beganAt < _periodMs + FadeMs;
            double earlierShare = wasSeenToStop ? Share(meetAt) : (meetAt - _beganAt) / _periodMs;
            _tick = tick;
            _beganAt = dueAt;
            foreach (PredictedRow row in paths.Rows)
            {
                long jumpedAt = Math.Max(JumpedAt(row.Id), JumpedAt(RowJump.AnyRow));
                BeginGlides(row, paths, jumpedAt > startTick ? tick : startTick);
                bool mayFade = isContinuous && jumpedAt < 0;
                if (mayFade && earlier.TryFind(row.Id, out PredictedRow old) && old.Rows == row.Rows)
                {
                    CarryErrors(row, old.Offset, earlierShare, Share(meetAt), now);
                }
            }
            ForgetJumpsThrough(paths.ServerTick);
        }

        /// <summary>The value to draw now for one of a row's predicted columns, which must be smooth.</summary>
        public double ValueAt(PredictedRow row, int column, double now)
        {
            _drawnAt = now;
            Glide glide = _glides[row.Offset + column];
            return Angles.Wrap(glide.PathAt(Share(now)) + glide.ErrorLeft(now), row.Columns[column].Turn);
        }

        private long JumpedAt(long id) => _jumpedAt.TryGetValue(id, out long tick) ? tick : -1;

        private double Share(double now) => Math.Min(now - _beganAt, _periodMs + LateTickMs) / _periodMs;

        private void BeginGlides(PredictedRow row, PredictedPaths paths, long startTick)
        {
            for (int i = 0; i < row.Columns.Length; i++)
            {
                double start = paths.ValueAt(startTick, row.Offset + i);
                double end = paths.ValueAt(paths.LastTick, row.Offset + i);
                _glides[row.Offset + i] =
                    new Glide { End = end, Change = Angles.Change(start, end, row.Columns[i].Turn) };
            }
        }

        /// <summary>Gives a row's new glides the errors that keep it where its old ones have it now.</summary>
        private void CarryErrors(PredictedRow row, int earlierOffset, double earlierShare, double share, double now)
        {
            bool hasGap = false;
            for (int i = 0; i < row.Columns.Length; i++)
            {
                Glide old = _earlierGlides[earlierOffset + i];
                ref Glide glide = ref _glides[row.Offset + i];
                double gap = Angles.Change(glide.PathAt(share), old.PathAt(earlierShare), row.Columns[i].Turn);
                hasGap |= row.Columns[i].SmoothIndex >= 0 && Math.Abs(gap) > Negligible;
                glide.Error = old.ErrorLeft(now) + gap;
                glide.ErrorAt = now;
            }

            // With no new gap, an earlier error carries on fading, so that it ends on time.
            for (int i = 0; !hasGap && i < row.Columns.Length; i++)
            {
                _glides[row.Offset + i].Error = _earlierGlides[earlierOffset + i].Error;
                _glides[row.Offset + i].ErrorAt = _earlierGlides[earlierOffset + i].ErrorAt;
            }
        }

        private void ForgetJumpsThrough(long confirmedTick)
        {
            _confirmedJumps.Clear();
            foreach (KeyValuePair<long, long> jump in _jumpedAt)
            {
                if (jump.Value <= confirmedTick)
                {
                    _confirmedJumps.Add(jump.Key);
                }
            }
            foreach (long id in _confirmedJumps)
            {
                _jumpedAt.Remove(id);
            }
        }

        /// <summary>How one column of one row is drawn during one of the client's ticks.</summary>
        private struct Glide
        {
            public double End;

            // From where the column begins the tick to its end.
            public double Change;

            // How far from its path the column was drawn at the time ErrorAt.
            public double Error;
            public double ErrorAt;

            public readonly double PathAt(double share) => End + (Change * (share - 1));

            public readonly double ErrorLeft(double now)
            {
                double left = Math.Clamp(1 - ((now - ErrorAt) / FadeMs), 0, 1);
                return Error * left * left;
            }
        }
    }
}
