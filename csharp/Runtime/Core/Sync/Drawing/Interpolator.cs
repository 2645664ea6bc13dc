using System;
using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Draws the state feed a little in the past, between two states that have both arrived.</summary>
    internal sealed class Interpolator
    {
        private const uint MaxUpdatePeriod = 3;

        // How many states to search for a row that is updated less often than every tick.
        private const int SampleReach = 32;

        private readonly JumpHistory _jumps = new JumpHistory();

        public Interpolator(MatchRules rules, double? fixedDelayMs)
        {
            int updatePeriod = (int)Math.Clamp(rules.Schema.UpdatePeriod, 1, MaxUpdatePeriod);
            Clock = new RenderClock(rules.TickHz, updatePeriod, fixedDelayMs);
            History = new StateHistory(rules, fixedDelayMs ?? 0);
        }

        public RenderClock Clock { get; }

        public StateHistory History { get; }

        /// <summary>Forgets every state, so that nothing glides from one of them to the next that comes.</summary>
        public void Restart()
        {
            History.Clear();
            _jumps.Clear();
            Clock.Restart();
        }

        /// <summary>Keeps what a state led to, and returns its new jumps, which are good until the next call.</summary>
        public List<RowJump> Add(DeltaDecoder decoder, State state, double now)
        {
            long previousTick = History.Count > 0 ? History.Newest.Tick : -1;
            History.Add(decoder);
            Clock.NoteArrival(decoder.Tick, now);
            _jumps.Add(state, previousTick);
            _jumps.ForgetBefore(History[0].Tick);
            return _jumps.News;
        }

        public double RenderTick(double now) => Clock.TickAt(now, History[0].Tick, History.Newest.Tick);

        /// <summary>The whole tick nearest to what is drawn, which is never one whose jump is yet to show.</summary>
        public long ViewTick(double now)
        {
            double drawn = RenderTick(now);
            long nearest = (long)Math.Floor(drawn + 0.5);
            return nearest > drawn && _jumps.HasAnyAt(nearest) ? nearest - 1 : nearest;
        }

        /// <summary>Fills a snapshot with the rows as they were at a tick, which may be fractional.</summary>
        public void Draw(double tick, Snapshot drawn)
        {
            int state = History.PositionAt(tick);
            drawn.CopyFrom(History[state]);
            for (int table = 0; table < drawn.Tables.Length; table++)
            {
                RowBuffer rows = drawn.Tables[table];
                if (rows.Layout.Smooth.Length == 0)
                {
                    continue;
                }
                double[] blended = rows.PrepareBlended();
                for (int row = 0; row < rows.Count; row++)
                {
                    Blend(new Sample(rows, row), state, table, tick, blended);
                }
            }
        }

        private void Blend(Sample row, int state, int table, double tick, double[] blended)
        {
            long jumpsAt = _jumps.FirstAfter(row.Id, row.AsOf);
            Sample other = SampleToBlendWith(row, state, table, jumpsAt);

            // A row that is about to jump or to go stays where it had got to.
            bool isAboutToGo = state + 1 < History.Count
                && History[state + 1].Tables[table].IndexOf(row.Id, row.Row) < 0;
            double until = Math.Min(isAboutToGo ? Math.Min(tick, History[state].Tick) : tick, jumpsAt - 1.0);
            double span = (double)other.AsOf - row.AsOf;
            double reach = Math.Max(Math.Abs(span), RenderClock.MaxExtrapolationTicks * Clock.Speed);
            double share = span == 0 ? 0 : Math.Clamp(until - row.AsOf, 0, reach) / span;

            ColumnLayout[] smooth = row.Rows.Layout.Smooth;
            for (int i = 0; i < smooth.Length; i++)
            {
                double turn = smooth[i].Turn;
                double start = row.Cell(smooth[i]);
                double change = Angles.Change(start, other.Cell(smooth[i]), turn);
                blended[(row.Row * smooth.Length) + i] = Angles.Wrap(start + (change * share), turn);
            }
        }

        /// <summary>A row's next update, or else its last, or else itself. None is across a jump.</summary>
        private Sample SampleToBlendWith(Sample row, int state, int table, long jumpsAt)
        {
            if (TryFindUpdate(row, state, table, direction: 1, out Sample next) && next.AsOf < jumpsAt)
            {
                return next;
            }
            bool hasLast = TryFindUpdate(row, state, table, direction: -1, out Sample last);
            return hasLast && _jumps.FirstAfter(row.Id, last.AsOf) > row.AsOf ? last : row;
        }

        /// <summary>
        /// Finds a row's nearest other update in later or in earlier states. Rows may update at different rates.
        /// </summary>
        private bool TryFindUpdate(Sample row, int state, int table, int direction, out Sample found)
        {
            found = row;
            for (int distance = 1; distance <= SampleReach; distance++)
            {
                int position = state + (direction * distance);
                if (position < 0 || position >= History.Count)
                {
                    return false;
                }
                RowBuffer rows = History[position].Tables[table];
                found = new Sample(rows, rows.IndexOf(row.Id, found.Row));
                if (found.Row < 0)
                {
                    return false;
                }
                if (found.AsOf != row.AsOf)
                {
                    return true;
                }
            }
            return false;
        }

        /// <summary>One row of one state.</summary>
        private readonly struct Sample
        {
            public Sample(RowBuffer rows, int row)
            {
                Rows = rows;
                Row = row;
            }

            public RowBuffer Rows { get; }

            public int Row { get; }

            public long Id => Rows.Ids[Row];

            public long AsOf => Rows.AsOf[Row];

            public long Cell(ColumnLayout column) => Rows.Cell(Row, column);
        }
    }
}
