using System;

namespace Tickwright.Wire
{
    /// <summary>A message of the protocol. The subclasses are generated from wire.proto.</summary>
    public abstract class WireMessage
    {
        private protected WireMessage()
        {
        }

        /// <summary>The first byte of its frame, or None if it only travels inside other messages.</summary>
        internal virtual Tag Tag => Tag.None;

        /// <summary>The number that pairs a request with its reply. It is 0 in other messages.</summary>
        internal virtual uint Request
        {
            get => 0;
            set => throw new InvalidOperationException($"{Tag} is not a request");
        }

        /// <summary>
        /// Replaces the fields with those of a payload. Lists keep their memory, so reading into the
        /// same message again allocates only for strings, maps and single nested messages.
        /// </summary>
        /// <exception cref="ProtocolException">The payload is malformed, or holds too much.</exception>
        internal void Read(ReadOnlySpan<byte> payload)
        {
            Clear();
            var reader = new ProtoReader(payload);
            reader.ReadFields(this);
        }

        /// <summary>A copy that shares this message's lists, maps and nested messages.</summary>
        internal WireMessage ShallowCopy() => (WireMessage)MemberwiseClone();

        internal abstract void Clear();

        internal abstract void ReadField(ref ProtoReader reader, uint key);

        internal abstract void WriteFields(ProtoWriter writer);
    }
}
