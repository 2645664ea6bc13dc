using System;

namespace Tickwright.Wire
{
    /// <summary>Reads LZ4's block format: runs of literal bytes, each followed by a copy of earlier output.</summary>
    internal static class Lz4
    {
        /// <summary>No byte of a block stands for more than this many.</summary>
        public const int MaxRatio = 255;

        private const int MinMatch = 4;

        /// <exception cref="ProtocolException">The block is invalid, or does not fill the output exactly.</exception>
        public static void Decompress(ReadOnlySpan<byte> block, Span<byte> output)
        {
            int read = 0;
            int written = 0;
            while (true)
            {
                int token = Next(block, ref read);
                int literals = Length(token >> 4, block, ref read);
                if (literals > block.Length - read || literals > output.Length - written)
                {
                    throw Invalid();
                }
                block.Slice(read, literals).CopyTo(output.Slice(written));
                read += literals;
                written += literals;
                if (read == block.Length)
                {
                    break;
                }

                int distance = Next(block, ref read) | Next(block, ref read) << 8;
                int end = written + Length(token & 15, block, ref read) + MinMatch;
                if (distance == 0 || distance > written || end > output.Length)
                {
                    throw Invalid();
                }
                // A byte at a time, because a copy may overlap its own output.
                for (; written < end; written++)
                {
                    output[written] = output[written - distance];
                }
            }
            if (written != output.Length)
            {
                throw Invalid();
            }
        }

        public static ProtocolException Invalid() => new ProtocolException("a compressed frame is not valid LZ4");

        private static int Next(ReadOnlySpan<byte> block, ref int read) =>
            read < block.Length ? block[read++] : throw Invalid();

        /// <summary>A nibble of 15 is continued by the bytes after it, for as long as they are 255.</summary>
        private static int Length(int nibble, ReadOnlySpan<byte> block, ref int read)
        {
            int length = nibble;
            for (int more = nibble == 15 ? 255 : 0; more == 255; length += more)
            {
                more = Next(block, ref read);
                if (length > FrameDecoder.MaxFrameBytes)
                {
                    throw Invalid();
                }
            }
            return length;
        }
    }
}
