using System;
using System.Buffers.Binary;

namespace Tickwright.Transport
{
    internal enum KcpCommand : byte
    {
        Push = 81,
        Ack = 82,
        AskWindow = 83,
        TellWindow = 84,
    }

    /// <summary>
    /// The 24 bytes before each KCP segment, little-endian. A datagram holds one or more segments.
    /// <code>conv:4 command:1 fragment:1 window:2 timestamp:4 sn:4 una:4 length:4</code>
    /// Messages are joined into one stream, so the fragment count is ignored, and is sent as 0.
    /// </summary>
    internal struct KcpHeader
    {
        public const int Bytes = 24;

        public uint Conversation;
        public KcpCommand Command;
        public ushort Window;
        public uint Timestamp;
        public uint Sequence;

        /// <summary>KCP's "una": the sender has received every segment before this one.</summary>
        public uint NextExpected;

        public uint Length;

        public static KcpHeader Read(ReadOnlySpan<byte> bytes) => new KcpHeader
        {
            Conversation = BinaryPrimitives.ReadUInt32LittleEndian(bytes),
            Command = (KcpCommand)bytes[4],
            Window = BinaryPrimitives.ReadUInt16LittleEndian(bytes.Slice(6)),
            Timestamp = BinaryPrimitives.ReadUInt32LittleEndian(bytes.Slice(8)),
            Sequence = BinaryPrimitives.ReadUInt32LittleEndian(bytes.Slice(12)),
            NextExpected = BinaryPrimitives.ReadUInt32LittleEndian(bytes.Slice(16)),
            Length = BinaryPrimitives.ReadUInt32LittleEndian(bytes.Slice(20)),
        };

        public readonly void Write(Span<byte> bytes)
        {
            BinaryPrimitives.WriteUInt32LittleEndian(bytes, Conversation);
            bytes[4] = (byte)Command;
            bytes[5] = 0;
            BinaryPrimitives.WriteUInt16LittleEndian(bytes.Slice(6), Window);
            BinaryPrimitives.WriteUInt32LittleEndian(bytes.Slice(8), Timestamp);
            BinaryPrimitives.WriteUInt32LittleEndian(bytes.Slice(12), Sequence);
            BinaryPrimitives.WriteUInt32LittleEndian(bytes.Slice(16), NextExpected);
            BinaryPrimitives.WriteUInt32LittleEndian(bytes.Slice(20), Length);
        }
    }
}
