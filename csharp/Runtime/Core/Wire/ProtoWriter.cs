using System;
using System.Buffers.Binary;
using System.Text;

namespace Tickwright.Wire
{
    /// <summary>Writes frames of protobuf into a buffer that it reuses.</summary>
    internal sealed class ProtoWriter
    {
        private byte[] _bytes = new byte[256];

        public int Length { get; private set; }

        public ArraySegment<byte> Written => new ArraySegment<byte>(_bytes, 0, Length);

        public void Clear() => Length = 0;

        /// <summary>Appends a message with its frame's header.</summary>
        public void WriteFrame(WireMessage message)
        {
            Extend(FrameDecoder.HeaderBytes)[0] = (byte)message.Tag;
            int start = Length;
            message.WriteFields(this);
            BinaryPrimitives.WriteInt32BigEndian(_bytes.AsSpan(start - 4), Length - start);
        }

        /// <summary>Writes a field's number and wire type. Its value comes next.</summary>
        public ProtoWriter Key(uint key)
        {
            WriteUInt64(key);
            return this;
        }

        public void WriteUInt64(ulong value) => PutVarint(Extend(VarintBytes(value)), value);

        public void WriteSInt64(long value) => WriteUInt64((ulong)(value << 1 ^ value >> 63));

        public void WriteUInt32(uint value) => WriteUInt64(value);

        public void WriteSInt32(int value) => WriteSInt64(value);

        public void WriteEnum(int value) => WriteUInt64((ulong)(long)value);

        public void WriteBool(bool value) => WriteUInt64(value ? 1u : 0u);

        public void WriteFixed64(ulong value) => BinaryPrimitives.WriteUInt64LittleEndian(Extend(8), value);

        public void WriteString(string value)
        {
            int length = Encoding.UTF8.GetByteCount(value);
            WriteUInt64((ulong)length);
            Extend(length);
            Encoding.UTF8.GetBytes(value, 0, value.Length, _bytes, Length - length);
        }

        public void WriteBytes(ReadOnlySpan<byte> value)
        {
            WriteUInt64((ulong)value.Length);
            value.CopyTo(Extend(value.Length));
        }

        public void WriteMessage(WireMessage message)
        {
            int start = BeginDelimited();
            message.WriteFields(this);
            EndDelimited(start);
        }

        public void WriteEntry(string name, string value)
        {
            int start = BeginEntry(name);
            Key(2 << 3 | 2).WriteString(value);
            EndDelimited(start);
        }

        public void WriteEntry(string name, long value)
        {
            int start = BeginEntry(name);
            Key(2 << 3).WriteSInt64(value);
            EndDelimited(start);
        }

        public void WriteEntry(string name, uint value)
        {
            int start = BeginEntry(name);
            Key(2 << 3).WriteUInt32(value);
            EndDelimited(start);
        }

        /// <summary>Begins a value whose length is not known yet. Pass the result to EndDelimited.</summary>
        public int BeginDelimited() => Length;

        /// <summary>Moves the value up, and puts its length before it.</summary>
        public void EndDelimited(int start)
        {
            int length = Length - start;
            int prefix = VarintBytes((ulong)length);
            Extend(prefix);
            Buffer.BlockCopy(_bytes, start, _bytes, start + prefix, length);
            PutVarint(_bytes.AsSpan(start, prefix), (ulong)length);
        }

        private static int VarintBytes(ulong value)
        {
            int count = 1;
            for (; value >= 0x80; value >>= 7)
            {
                count++;
            }
            return count;
        }

        private static void PutVarint(Span<byte> into, ulong value)
        {
            for (int i = 0; i < into.Length - 1; i++, value >>= 7)
            {
                into[i] = (byte)(value | 0x80);
            }
            into[into.Length - 1] = (byte)value;
        }

        private int BeginEntry(string name)
        {
            int start = BeginDelimited();
            Key(1 << 3 | 2).WriteString(name);
            return start;
        }

        private Span<byte> Extend(int count)
        {
            if (Length + count > _bytes.Length)
            {
                Array.Resize(ref _bytes, Math.Max(Length + count, 2 * _bytes.Length));
            }
            Length += count;
            return _bytes.AsSpan(Length - count, count);
        }
    }
}
