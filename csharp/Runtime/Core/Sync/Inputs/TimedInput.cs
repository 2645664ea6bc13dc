namespace Tickwright.Sync
{
    /// <summary>One input: its cells and, once it has been sent, its number and its ticks. It is used again.</summary>
    internal sealed class TimedInput
    {
        public TimedInput(int width) => Values = new long[width];

        public long[] Values { get; set; }

        public uint Sequence { get; set; }

        /// <summary>The tick at which it should apply, or 0 for as soon as it arrives.</summary>
        public uint Tick { get; set; }

        /// <summary>The tick that was being drawn, for lag compensation.</summary>
        public uint ViewTick { get; set; }
    }
}
