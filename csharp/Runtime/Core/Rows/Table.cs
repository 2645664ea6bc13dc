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
    /// A handler that is added meanwhile begins after that frame, so none hears of a row before <see cref="Added"/>
    /// has told of it.
    /// </remarks>
    /// <typeparam name="TRow">The type of its rows.</typeparam>
    public sealed class Table<TRow> : ITableCallbacks
        where TRow : struct
    {
        private readonly PollLoop _loop;
        private readonly MatchCallbacks _callbacks;
        private readonly Action<double> _drawPast;
        private readonly RowList<TRow> _before;
        private readonly RowList<TRow> _past;
        private readonly Handlers<TRow> _added = new Handlers<TRow>();
        private readonly Handlers<TRow, TRow> _changed = new Handlers<TRow, TRow>();
        private readonly Handlers<TRow> _removed = new Handlers<TRow>();

        // Handlers that have been added, and begin between two frames.
        private readonly List<Action<TRow>> _newAdded = new List<Action<TRow>>();
        private readonly List<Action<TRow, TRow>> _newChanged = new List<Action<TRow, TRow>>();
        private readonly List<Action<TRow>> _newRemoved = new List<Action<TRow>>();

        // The new handler for Added that is being told of the rows which were drawn before it came.
        private readonly Handlers<TRow> _catchingUp = new Handlers<TRow>();

        internal Table(
            string name,
            Func<Row, TRow> wrap,
            PollLoop loop,
            MatchCallbacks callbacks,
            MatchViews views,
            Action<double> drawPast)
        {
            _loop = loop;
            _callbacks = callbacks;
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
                _newAdded.Add(value ?? throw new ArgumentNullException(nameof(value)));
                CatchUpSoon().Forget();
            }
            remove
            {
                _catchingUp.Remove(value);
                Remove(value, _newAdded, _added);
            }
        }

        /// <summary>
        /// A drawn row has other exact values than in the last poll. It gives the row, and the row as it was, which is
        /// good until the next poll. Gliding between two ticks is no change.
        /// </summary>
        public event Action<TRow, TRow> Changed
        {
            add => _newChanged.Add(value);
            remove => Remove(value, _newChanged, _changed);
        }

        /// <summary>A row has left <see cref="Drawn"/>. It reads its last values until the next poll.</summary>
        public event Action<TRow> Removed
        {
            add => _newRemoved.Add(value);
            remove => Remove(value, _newRemoved, _removed);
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

        bool ITableCallbacks.StartNewHandlers()
        {
            bool hasNew = _newAdded.Count + _newChanged.Count + _newRemoved.Count > 0;
            while (_newAdded.Count > 0)
            {
                Action<TRow> handler = _newAdded[0];
                _newAdded.RemoveAt(0);
                _added.Add(handler);
                _catchingUp.Add(handler);
                RaiseForEach(_catchingUp, Drawn.Source.Current, notIn: null);
                _catchingUp.Remove(handler);
            }
            Start(_newChanged, _changed);
            Start(_newRemoved, _removed);
            return hasNew;
        }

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
            for (int row = 0; row < rows.Count && !_callbacks.IsMuted; row++)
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

        private static void Start<THandler>(List<THandler> waiting, HandlerList<THandler> started)
            where THandler : Delegate
        {
            foreach (THandler handler in waiting)
            {
                started.Add(handler);
            }
            waiting.Clear();
        }

        private static void Remove<THandler>(THandler handler, List<THandler> waiting, HandlerList<THandler> started)
            where THandler : Delegate
        {
            if (!waiting.Remove(handler))
            {
                started.Remove(handler);
            }
        }

        private async Operation CatchUpSoon()
        {
            // The condition fails when it is first tried, so the rest runs as a poll ends.
            bool hasReturned = false;
            Operation pollEnds = _loop.Until(() => hasReturned);
            hasReturned = true;
            await pollEnds;
            _callbacks.StartNewHandlers();
        }

        private void RaiseForEach(Handlers<TRow> handlers, RowBuffer? rows, RowBuffer? notIn)
        {
            int likely = 0;
            for (int row = 0; !handlers.IsEmpty && !_callbacks.IsMuted && row < rows?.Count; row++)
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
