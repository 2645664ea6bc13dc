using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>
    /// Predicts a seat's own rows and the shared ones: the newest state, with the later inputs replayed on top.
    /// </summary>
    internal sealed class Prediction
    {
        private readonly IPredictor _predictor;
        private readonly int _seat;
        private readonly Smoother _smoother;
        private readonly List<long> _jumped = new List<long>(16);
        private PredictedPaths _paths = new PredictedPaths();
        private PredictedPaths _earlierPaths = new PredictedPaths();
        private Snapshot? _view;

        public Prediction(IPredictor predictor, int seat, int tickHz)
        {
            _predictor = predictor;
            _seat = seat;
            _smoother = new Smoother(tickHz);
        }

        /// <summary>The first fault that left a tick unpredicted.</summary>
        public PredictionException? FirstFault { get; private set; }

        /// <summary>
        /// The tick that predicted rows are gliding to, or -1 if nothing has been predicted since a pause.
        /// </summary>
        public long Tick => _paths.LastTick;

        public void SetPace(int speed, bool isPaused)
        {
            _smoother.Speed = speed;
            if (isPaused)
            {
                // What was predicted for later ticks rested on a schedule that no longer holds.
                _paths.Clear();
            }
        }

        public void NoteJumps(List<RowJump> jumps)
        {
            foreach (RowJump jump in jumps)
            {
                _smoother.NoteJump(jump.Id, jump.Tick);
            }
        }

        /// <summary>
        /// Moves a view that is fresh from the server on to the client's tick, and starts its rows gliding.
        /// </summary>
        /// <returns>Whether the server had disagreed with what was predicted for the view's tick.</returns>
        /// <exception cref="PredictionException">The fault is final.</exception>
        public bool Run(Snapshot view, InputOutbox inputs, long localTick, double dueAt, double now)
        {
            (_paths, _earlierPaths) = (_earlierPaths, _paths);
            _view = view;
            _paths.Begin(view, _seat);
            InputOutbox.Replay replay = inputs.BeginReplay();
            long lastTick = Math.Min(localTick, view.Tick + PredictedPaths.MaxTicks);
            for (long tick = view.Tick + 1; tick <= lastTick; tick++)
            {
                PredictTick(view, tick, replay.InputFor(tick));
                _paths.Record(tick);
            }
            _smoother.BeginTick(_paths, _earlierPaths, dueAt, now);
            return _paths.Corrects(_earlierPaths);
        }

        /// <summary>Puts the predicted rows, as they should look now, into an interpolated snapshot.</summary>
        public void Draw(Snapshot drawn, double drawnTick, double now)
        {
            if (_view == null || Tick < 0)
            {
                return;
            }
            for (int table = 0; table < drawn.Tables.Length; table++)
            {
                RowBuffer rows = drawn.Tables[table];
                if (rows.Layout.Predicted.Length == 0)
                {
                    continue;
                }
                if (drawnTick < _paths.ServerTick)
                {
                    DropGoneRows(rows, _view.Tables[table]);
                }
                for (int row = 0; row < rows.Count; row++)
                {
                    if (_paths.TryFind(rows.Ids[row], out PredictedRow predicted)
                        && predicted.Rows.Layout == rows.Layout)
                    {
                        DrawRow(rows, row, predicted, now);
                    }
                }
            }
        }

        /// <summary>A tick that meets a fault changes nothing, and the next may well succeed.</summary>
        private void PredictTick(Snapshot view, long tick, long[] input)
        {
            _jumped.Clear();
            PredictionFault fault = _predictor.Step(view, tick, _seat, input, _jumped);
            if (PredictionException.EndsPrediction(fault))
            {
                throw _predictor.Explain(fault);
            }
            if (fault != PredictionFault.None)
            {
                FirstFault ??= _predictor.Explain(fault);
            }
            foreach (long id in _jumped)
            {
                _smoother.NoteJump(id, tick);
            }
        }

        /// <summary>
        /// Predicted rows that the server has removed would otherwise fall back to their interpolated places.
        /// </summary>
        private void DropGoneRows(RowBuffer rows, RowBuffer newest)
        {
            int kept = 0;
            for (int row = 0; row < rows.Count; row++)
            {
                if (PredictedPaths.IsPredicted(rows, row, _seat) && newest.IndexOf(rows.Ids[row], kept) < 0)
                {
                    continue;
                }
                if (kept < row)
                {
                    rows.MoveRow(row, kept);
                }
                kept++;
            }
            rows.Truncate(kept);
        }

        private void DrawRow(RowBuffer rows, int row, PredictedRow predicted, double now)
        {
            RecordLayout layout = rows.Layout;
            for (int i = 0; i < layout.Predicted.Length; i++)
            {
                ColumnLayout column = layout.Predicted[i];
                rows.Cells[(row * layout.Width) + column.Cell] = _paths.ValueAt(Tick, predicted.Offset + i);
                if (column.SmoothIndex >= 0)
                {
                    rows.Blended![(row * layout.Smooth.Length) + column.SmoothIndex] =
                        _smoother.ValueAt(predicted, i, now);
                }
            }
        }
    }
}
