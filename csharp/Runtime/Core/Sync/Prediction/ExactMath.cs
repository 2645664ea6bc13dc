using System;

namespace Tickwright.Sync
{
    /// <summary>
    /// Python's integer arithmetic within 64 bits. Each method gives the exact result, or a fault.
    /// None throws, since a fault may recur on every tick and an exception would allocate.
    /// </summary>
    internal static class ExactMath
    {
        private const int Bits = 64;

        public static PredictionFault Add(long x, long y, out long result)
        {
            result = unchecked(x + y);
            return OverflowIf(((x ^ result) & (y ^ result)) < 0);
        }

        public static PredictionFault Subtract(long x, long y, out long result)
        {
            result = unchecked(x - y);
            return OverflowIf(((x ^ y) & (x ^ result)) < 0);
        }

        public static PredictionFault Multiply(long x, long y, out long result)
        {
            result = unchecked(x * y);
            bool areSmall = x == unchecked((int)x) && y == unchecked((int)y);
            if (areSmall || x == 0)
            {
                return PredictionFault.None;
            }
            return OverflowIf(x == -1 ? y == long.MinValue : result / x != y);
        }

        /// <summary>Rounds towards negative infinity, where C# rounds towards zero.</summary>
        public static PredictionFault Divide(long x, long y, out long result)
        {
            result = 0;
            if (y == 0)
            {
                return PredictionFault.Division;
            }
            if (y == -1)
            {
                return Subtract(0, x, out result);
            }
            result = x / y;
            if ((x ^ y) < 0 && result * y != x)
            {
                result--;
            }
            return PredictionFault.None;
        }

        /// <summary>The result has the sign of the divisor, where C#'s has that of the dividend.</summary>
        public static PredictionFault Modulo(long x, long y, out long result)
        {
            result = y is 0 or -1 ? 0 : x % y;
            if (result != 0 && (result ^ y) < 0)
            {
                result += y;
            }
            return y == 0 ? PredictionFault.Division : PredictionFault.None;
        }

        public static PredictionFault ShiftLeft(long x, long count, out long result)
        {
            result = 0;
            if (count < 0)
            {
                return PredictionFault.Negative;
            }
            if (count >= Bits)
            {
                return OverflowIf(x != 0);
            }
            result = x << (int)count;
            return OverflowIf(result >> (int)count != x);
        }

        public static PredictionFault ShiftRight(long x, long count, out long result)
        {
            result = x >> (int)Math.Clamp(count, 0, Bits - 1);
            return count < 0 ? PredictionFault.Negative : PredictionFault.None;
        }

        public static PredictionFault Abs(long x, out long result)
        {
            result = x < 0 ? unchecked(-x) : x;
            return OverflowIf(result < 0);
        }

        /// <summary>The largest integer whose square is at most x. A double's root may be one out either way.</summary>
        public static PredictionFault Sqrt(long x, out long result)
        {
            result = 0;
            if (x < 0)
            {
                return PredictionFault.Negative;
            }
            ulong root = (ulong)Math.Sqrt(x) + 1;
            while (root * root > (ulong)x)
            {
                root--;
            }
            result = (long)root;
            return PredictionFault.None;
        }

        private static PredictionFault OverflowIf(bool overflows) =>
            overflows ? PredictionFault.Overflow : PredictionFault.None;
    }
}
