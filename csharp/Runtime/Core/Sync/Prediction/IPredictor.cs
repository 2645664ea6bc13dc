using System.Collections.Generic;

namespace Tickwright.Sync
{
    /// <summary>Moves what a seat owns, and what is shared, on by one tick.</summary>
    internal interface IPredictor
    {
        /// <summary>Predicts a tick. If it meets a fault, it leaves the view as it was and marks nothing.</summary>
        /// <param name="view">The rows to change.</param>
        /// <param name="tick">The tick that is being predicted.</param>
        /// <param name="seat">The player's seat.</param>
        /// <param name="input">The cells of that tick's input.</param>
        /// <param name="jumped">An empty list, which takes the id of each row that jumps.</param>
        PredictionFault Step(Snapshot view, long tick, int seat, long[] input, List<long> jumped);

        /// <summary>The error for the fault that the last step met.</summary>
        PredictionException Explain(PredictionFault fault);
    }
}
