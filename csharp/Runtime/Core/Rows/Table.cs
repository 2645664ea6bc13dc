using System;
using System.Collections.Generic;
using Tickwright.Polling;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>
    /// One of a match's tables: its rows to draw, its newest rows, and the events that follow what is drawn.
    /// </summary>
    /// <remarks>
    /// In each poll, every table's <see cref="Added"/> comes first, then every <see cref="Changed"/>, then the game's
    /// own events, and last every <see cref="Removed"/>. All tables already show the new frame throughout.
    /// </remarks>
    /// <typeparam name="TRow">The type of its rows.</typeparam>
    public sealed class Table<TRow> : ITableCallbacks
        where TRow : struct
    {
        private readonly PollLoop _loop;
        private readonly Action<double> _drawPast;
        private readonly RowList<TRow> _before;
        private readonly RowList<TRow> _past;
        private readonly Handlers<TRow> _added = new Handlers<TRow>();
        private readonly Handlers<TRow, TRow> _changed = new Handlers<TRow, TRow>();
        private readonly Handlers<TRow> _removed = new Handlers<TRow>();

        // Handlers for Added that have yet to be told of the rows which were drawn before they came.
        private readonly List<Action<TRow>> _newcomers = new List<Action<TRow>>();

        internal Table(string name, Func<Row, TRow> wrap, PollLoop loop, MatchViews views, Action<double> drawPast)
        {
            _loop = loop;
            _drawPast = drawPast;
            Drawn = new RowList<TRow>(new RowSource(views.Drawn, name), wrap);
            Latest = new RowList<TRow>(new RowSource(views.Latest, name), wrap);
            _before = new RowList<TRow>(new RowSource(views.Before, name), wrap);
            _past = new RowList<TRow>(new RowSource(views.Past, name), wrap);
        }

        /// <summary>
        /// A row has entered <see cref="Drawn"/>, because it is new or has come into view. A new handler is first told
        /// of the rows that are there already: before this poll ends, or in the next if none is running.
        /// </summary>
        public event Action<TRow> Added
        {
            add
            {
                _newcomers.Add(value ?? throw new ArgumentNullException(nameof(value)));
                CatchUpSoon().Forget();
            }
            remove
            {
                if (!_newcomers.Remove(value))
                {
                    _added.Remove(value);
                }
            }
        }

        /// <summary>
        /// A drawn row has other exact values than in the last poll. It gives the row, and the row as it was, which is
        /// good until the next poll. Gliding between two ticks is no change.
        /// </summary>
        public event Action<TRow, TRow> Changed
        {
            add => _changed.Add(value);
            remove => _changed.Remove(value);
        }

        /// <summary>A row has left <see cref="Drawn"/>. It reads its last values until the next poll.</summary>
        public event Action<TRow> Removed
        {
            add => _removed.Add(value);
            remove => _removed.Remove(value);
        }

        /// <summary>The table's name in the schema.</summary>
        public string Name => Drawn.Source.Name;

        /// <summary>
        /// What to draw in this frame: the player's own and shared rows predicted, and the others interpolated.
        /// </summary>
        public RowList<TRow> Drawn { get; }

        /// <summary>
        /// The newest state, for game logic. The player's own and shared rows are predicted, and nothing is blended.
        /// </summary>
        public RowList<TRow> Latest { get; }

        /// <summary>
        /// The rows at a recent tick, which may be fractional, with nothing predicted. All the match's tables
        /// share one such view, so this list and its rows move to the tick of the next call.
        /// </summary>
        public RowList<TRow> At(double tick)
        {
            _drawPast(tick);
            return _past;
        }

        void ITableCallbacks.CatchUp() => CatchUp();

        void ITableCallbacks.RaiseAdded() => RaiseForEach(_added, Drawn.Source.Current, notIn: _before.Source.Current);

        void ITableCallbacks.RaiseRemoved() =>
            RaiseForEach(_removed, _before.Source.Current, notIn: Drawn.Source.Current);

        void ITableCallbacks.RaiseChanged()
        {
            if (_changed.IsEmpty || Drawn.Source.Current is not RowBuffer rows
                || _before.Source.Current is not RowBuffer before)
            {
                return;
            }
            int likely = 0;
            for (int row = 0; row < rows.Count; row++)
            {
                long id = rows.Ids[row];
                int old = before.IndexOf(id, likely);
                if (old < 0)
                {
                    continue;
                }
                likely = old + 1;

                // After an upgrade the cells cannot be compared, so every row counts as changed.
                if (rows.Layout != before.Layout || !rows.HasSameCells(row, before, old))
                {
                    _changed.Raise(_loop, Drawn.Handle(id, row), _before.Handle(id, old));
                }
            }
        }

        private async Operation CatchUpSoon()
        {
            // The condition fails when it is first tried, so the rest runs as a poll ends.
            bool hasReturned = false;
            Operation pollEnds = _loop.Until(() => hasReturned);
            hasReturned = true;
            await pollEnds;
            CatchUp();
        }

        private void CatchUp()
        {
            while (_newcomers.Count > 0)
            {
                var newcomer = new Handlers<TRow>();
                newcomer.Add(_newcomers[0]);
                _added.Add(_newcomers[0]);
                _newcomers.RemoveAt(0);
                RaiseForEach(newcomer, Drawn.Source.Current, notIn: null);
            }
        }

        private void RaiseForEach(Handlers<TRow> handlers, RowBuffer? rows, RowBuffer? notIn)
        {
            int likely = 0;
            for (int row = 0; !handlers.IsEmpty && row < rows?.Count; row++)
            {
                int other = notIn?.IndexOf(rows.Ids[row], likely) ?? -1;
                if (other >= 0)
                {
                    likely = other + 1;
                }
                else
                {
                    handlers.Raise(_loop, Drawn.Handle(rows.Ids[row], row));
                }
            }
        }
    }
}
