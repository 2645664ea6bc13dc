using System;

namespace Tickwright
{
    /// <summary>Why a tick could not be predicted.</summary>
    public enum PredictionFault
    {
        /// <summary>Nothing went wrong.</summary>
        None,

        /// <summary>The game's Python would have raised an exception.</summary>
        Raised,

        /// <summary>A result needs more than 64 bits.</summary>
        Overflow,

        /// <summary>It divided by zero.</summary>
        Division,

        /// <summary>It shifted by a negative count, or took the root of a negative number.</summary>
        Negative,

        /// <summary>It used a row or an item that is not there.</summary>
        Missing,

        /// <summary>A column, an input or an option needs more than 53 bits.</summary>
        Inexact,

        /// <summary>One tick ran over 1,000,000 instructions. This is final.</summary>
        Endless,

        /// <summary>The program was refused as it loaded. This is final.</summary>
        Damaged,

        /// <summary>The program is of a version that this SDK cannot run. This is final.</summary>
        Version,

        /// <summary>The predicted rows have over 65,536 predicted cells. This is final.</summary>
        TooLarge,

        /// <summary>
        /// A predictor that was given to <see cref="Match.UsePredictor"/> threw an exception. This is final.
        /// </summary>
        Handwritten,
    }

    /// <summary>
    /// A game's predictors were refused, or met a fault. It is reported, and never thrown at your code.
    /// </summary>
    public sealed class PredictionException : TickwrightException
    {
        internal PredictionException(PredictionFault fault, string why, string place = "", Exception? cause = null)
            : base(CodeOf(fault), place.Length > 0 ? $"{place}: {why}" : why, default, cause)
        {
            Fault = fault;
            Place = place;
        }

        /// <summary>What went wrong.</summary>
        public PredictionFault Fault { get; }

        /// <summary>The file and line of the game's Python, or "".</summary>
        public string Place { get; }

        /// <summary>Whether play goes on without prediction. Any other fault costs only the tick that met it.</summary>
        public bool IsFinal => EndsPrediction(Fault);

        internal static bool EndsPrediction(PredictionFault fault) => fault >= PredictionFault.Endless;

        internal static PredictionException Damaged(string why) =>
            new PredictionException(PredictionFault.Damaged, $"the program is damaged: {why}");

        private static ErrorCode CodeOf(PredictionFault fault) => fault switch
        {
            PredictionFault.Damaged => ErrorCode.Malformed,
            PredictionFault.Version => ErrorCode.VersionMismatch,
            PredictionFault.TooLarge => ErrorCode.TooLarge,
            _ => ErrorCode.Internal,
        };
    }
}
