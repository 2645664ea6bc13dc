using System.Collections.Generic;
using Tickwright.Sync;

namespace Tickwright
{
    /// <summary>
    /// One tick for a predictor of your own to run. Read rows from each table's <c>Latest</c>, and change
    /// them through this. It is good only during the call.
    /// </summary>
    public readonly struct PredictedTick
    {
        private readonly Snapshot _view;
        private readonly long[] _input;
        private readonly List<long> _jumped;

        internal PredictedTick(Snapshot view, long tick, long[] input, List<long> jumped)
        {
            _view = view;
            Tick = tick;
            _input = input;
            _jumped = jumped;
        }

        /// <summary>The tick that is being predicted.</summary>
        public long Tick { get; }

        /// <summary>A field of the input that the server will apply on this tick, as its raw cell.</summary>
        /// <exception cref="FieldException">There is no such field.</exception>
        public long Input(string field) => _input[_view.Rules.Input.Column(field).Cell];

        /// <summary>
        /// Sets a column of a row to a raw cell, which for a <c>Fixed</c> column has 16 fractional bits.
        /// </summary>
        /// <exception cref="TickwrightException">There is no such row, or no such column of numbers.</exception>
        public void Set(Row row, string column, long cell)
        {
            RowBuffer? rows = _view.Find(row.TableName);
            int index = rows?.IndexOf(row.Id) ?? -1;
            if (index < 0)
            {
                throw row.Gone();
            }
            rows!.Cells[(index * rows.Layout.Width) + rows.Layout.Column(column, isText: false).Cell] = cell;
        }

        /// <summary>Says that a row got to its values without passing through those in between.</summary>
        public void MarkJump(Row row) => _jumped.Add(row.Id);
    }
}
