using System;

namespace Tickwright.Sync
{
    /// <summary>Arithmetic for smooth columns. A turn of 0 means that the column is no angle.</summary>
    internal static class Angles
    {
        /// <summary>A value, brought within one turn if it is an angle.</summary>
        public static double Wrap(double value, double turn) => turn > 0 ? ((value % turn) + turn) % turn : value;

        /// <summary>The end less the start, which for an angle is the short way round.</summary>
        public static double Change(double start, double end, double turn)
        {
            if (turn <= 0)
            {
                return end - start;
            }
            double half = Math.Floor(turn / 2);
            return Wrap(end - start + half, turn) - half;
        }
    }
}
