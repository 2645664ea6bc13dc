using System;
using System.Buffers.Binary;
using Tickwright.Transport;

namespace Tickwright.Wire
{
    /// <summary>Splits a byte stream into frames, however it was cut up on the way, and decompresses them.</summary>
    internal sealed class FrameDecoder
    {
        public const int HeaderBytes = 5;
        public const int MaxFrameBytes = 64 << 20;

        private const int CompressedBit = 0x80;

        private byte[] _plain = Array.Empty<byte>();

        /// <summary>Put the stream's bytes here. It grows with what arrives, not with what a header claims.</summary>
        public ByteQueue Input { get; } = new ByteQueue(MaxFrameBytes + (1 << 20));

        /// <summary>Takes the next whole frame. The payload is valid until this decoder is next used.</summary>
        /// <exception cref="ProtocolException">The frame is too large, or does not decompress.</exception>
        public bool TryRead(out Tag tag, out ReadOnlySpan<byte> payload)
        {
            tag = Tag.None;
            payload = default;
            ReadOnlySpan<byte> bytes = Input.Span;
            if (bytes.Length < HeaderBytes)
            {
                return false;
            }
            int size = CheckedSize(BinaryPrimitives.ReadUInt32BigEndian(bytes.Slice(1)));
            if (bytes.Length < HeaderBytes + size)
            {
                return false;
            }

            Input.Discard(HeaderBytes + size);
            tag = (Tag)(bytes[0] & ~CompressedBit);
            payload = bytes.Slice(HeaderBytes, size);
            if ((bytes[0] & CompressedBit) != 0)
            {
                payload = Decompress(payload);
            }
            return true;
        }

        private static int CheckedSize(uint size) => size <= MaxFrameBytes
            ? (int)size
            : throw new ProtocolException(
                $"a frame of {size} bytes is over the limit of {MaxFrameBytes}", ErrorCode.TooLarge);

        private ReadOnlySpan<byte> Decompress(ReadOnlySpan<byte> payload)
        {
            if (payload.Length < 4)
            {
                throw Lz4.Invalid();
            }
            int size = CheckedSize(BinaryPrimitives.ReadUInt32LittleEndian(payload));
            if (size > (long)payload.Length * Lz4.MaxRatio)
            {
                throw Lz4.Invalid();
            }
            if (size > _plain.Length)
            {
                _plain = new byte[Math.Min(Math.Max(2 * size, 4096), MaxFrameBytes)];
            }
            Span<byte> plain = _plain.AsSpan(0, size);
            Lz4.Decompress(payload.Slice(4), plain);
            return plain;
        }
    }
}
