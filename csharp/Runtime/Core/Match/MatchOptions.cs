using System;

namespace Tickwright
{
    /// <summary>How a client follows a match. It is read as the match opens.</summary>
    public sealed class MatchOptions
    {
        private const double MaxMs = 1000;

        private double _inputMarginMs = 10;
        private double? _interpolationDelayMs;

        /// <summary>
        /// Whether to predict the player's own rows and the shared ones. Otherwise they are interpolated.
        /// </summary>
        public bool Predict { get; set; } = true;

        /// <summary>
        /// Whether to join a match that lacks a table, a column, an event, a command or an option that the generated
        /// code has. A missing column then reads 0, and <see cref="Match.Missing"/> names it.
        /// </summary>
        public bool AllowMissing { get; set; }

        /// <summary>How early inputs should reach the server.</summary>
        /// <exception cref="ArgumentOutOfRangeException">It is not from 0 to 1,000.</exception>
        public double InputMarginMs
        {
            get => _inputMarginMs;
            set => _inputMarginMs = Checked(value, nameof(InputMarginMs));
        }

        /// <summary>How far behind the feed to draw. By default the delay follows the measured jitter.</summary>
        /// <exception cref="ArgumentOutOfRangeException">It is not from 0 to 1,000.</exception>
        public double? InterpolationDelayMs
        {
            get => _interpolationDelayMs;
            set => _interpolationDelayMs = value == null ? value : Checked(value.Value, nameof(InterpolationDelayMs));
        }

        private static double Checked(double ms, string name) =>
            ms is >= 0 and <= MaxMs
                ? ms
                : throw new ArgumentOutOfRangeException(name, ms, $"must be from 0 to {MaxMs}");
    }
}
