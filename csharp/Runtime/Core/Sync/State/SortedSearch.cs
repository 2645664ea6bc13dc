namespace Tickwright.Sync
{
    /// <summary>Binary search with no comparer, which would cost a virtual call for each step under Mono.</summary>
    internal static class SortedSearch
    {
        /// <summary>The position of a value among the first <paramref name="count"/>, which ascend, or -1.</summary>
        public static int IndexOf(long[] values, int count, long wanted)
        {
            int low = 0;
            int high = count;
            while (low < high)
            {
                int middle = (low + high) >> 1;
                if (values[middle] < wanted)
                {
                    low = middle + 1;
                }
                else
                {
                    high = middle;
                }
            }
            return low < count && values[low] == wanted ? low : -1;
        }
    }
}
