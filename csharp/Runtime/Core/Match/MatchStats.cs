namespace Tickwright
{
    /// <summary>A match's live figures. The totals cover all its connections.</summary>
    public sealed class MatchStats
    {
        internal MatchStats()
        {
        }

        /// <summary>The round trip to the worker. It includes the wait for the next poll.</summary>
        public double RoundTripMs { get; internal set; }

        /// <summary>How early inputs reach the server. A negative margin is late.</summary>
        public int InputMarginMs { get; internal set; }

        /// <summary>How far behind the feed the interpolated rows are drawn.</summary>
        public double InterpolationDelayMs { get; internal set; }

        /// <summary>The times that the server disagreed with the prediction.</summary>
        public long Corrections { get; internal set; }

        /// <summary>The times that events were missed, because the client was too far behind.</summary>
        public long EventGaps { get; internal set; }

        /// <summary>The inputs sent, not counting those sent again after a drop.</summary>
        public long InputsSent { get; internal set; }

        /// <summary>The inputs that the server refused as mistimed.</summary>
        public long InputsRefused { get; internal set; }

        /// <summary>The times that the match has resumed.</summary>
        public long Reconnects { get; internal set; }

        /// <summary>The bytes of frames received.</summary>
        public long BytesIn { get; internal set; }

        /// <summary>The bytes of frames sent.</summary>
        public long BytesOut { get; internal set; }
    }
}
