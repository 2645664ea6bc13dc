using System;
using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>Runs a predictor that a game has written in C#, in place of the compiled ones.</summary>
    internal sealed class HandwrittenPredictor : IPredictor
    {
        private readonly Action<PredictedTick> _predict;
        private Exception? _thrown;

        public HandwrittenPredictor(Action<PredictedTick> predict) => _predict = predict;

        public PredictionFault Step(Snapshot view, long tick, int seat, long[] input, List<long> jumped)
        {
            try
            {
                _predict(new PredictedTick(view, tick, input, jumped));
                return PredictionFault.None;
            }
            catch (Exception error)
            {
                _thrown = error;
                return PredictionFault.Handwritten;
            }
        }

        public PredictionException Explain(PredictionFault fault) =>
            new PredictionException(fault, $"the predictor threw an exception: {_thrown?.Message}", cause: _thrown);
    }
}
