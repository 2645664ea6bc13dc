using System;

namespace Tickwright.Sync
{
    /// <summary>The latest states' transit times, kept both in order of arrival and sorted.</summary>
    internal sealed class TransitWindow
    {
        private readonly double[] _byArrival;
        private readonly double[] _sorted;
        private int _next;

        public TransitWindow(int size)
        {
            _byArrival = new double[size];
            _sorted = new double[size];
        }

        public int Count { get; private set; }

        /// <summary>The transit at a rank, the shortest first.</summary>
        public double this[int rank] => _sorted[rank];

        public void Clear() => Count = 0;

        public void Add(double transitMs)
        {
            if (Count == _sorted.Length)
            {
                int oldest = CountUpTo(_byArrival[_next]) - 1;
                Count--;
                Array.Copy(_sorted, oldest + 1, _sorted, oldest, Count - oldest);
            }
            int rank = CountUpTo(transitMs);
            Array.Copy(_sorted, rank, _sorted, rank + 1, Count - rank);
            _sorted[rank] = transitMs;
            Count++;
            _byArrival[_next] = transitMs;
            _next = (_next + 1) % _byArrival.Length;
        }

        /// <summary>How many transits are no longer than this.</summary>
        public int CountUpTo(double transitMs)
        {
            int count = Count;
            while (count > 0 && _sorted[count - 1] > transitMs)
            {
                count--;
            }
            return count;
        }
    }
}
