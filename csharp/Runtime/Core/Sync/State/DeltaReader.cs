using System;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// Reads a delta's numbers and lists. Each method throws a MALFORMED error rather than read past the end.
    /// </summary>
    internal ref struct DeltaReader
    {
        private ProtoReader _reader;

        public DeltaReader(ReadOnlySpan<byte> bytes) => _reader = new ProtoReader(bytes);

        public int Remaining => _reader.Remaining;

        public ulong Number() => _reader.ReadUInt64();

        public long Signed() => _reader.ReadSInt64();

        public ReadOnlySpan<byte> Take(int count) => _reader.Take(count);

        /// <summary>
        /// The length of a list, each of whose items takes at least this many of the remaining bytes.
        /// </summary>
        public int ListLength(int bytesPerItem = 1)
        {
            ulong length = Number();
            return length <= (ulong)(Remaining / bytesPerItem)
                ? (int)length
                : throw new ProtocolException("a delta has a list that runs past its end");
        }

        /// <summary>A list's next item, which must be below <paramref name="limit"/>. The first follows -1.</summary>
        public long ItemAfter(long previous, long limit)
        {
            ulong gap = Number();
            if (gap >= (ulong)(limit - (previous + 1)))
            {
                throw new ProtocolException("a delta has a position that is past the end of its table");
            }
            return previous + 1 + (long)gap;
        }
    }
}
