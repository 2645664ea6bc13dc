using System;

namespace Tickwright.Transport
{
    /// <summary>A bounded queue of bytes, kept in one piece. It allocates only to grow.</summary>
    internal sealed class ByteQueue
    {
        /// <summary>The limit of each queue of bytes that are waiting to be sent.</summary>
        public const int MaxUnsentBytes = 4 << 20;

        private readonly int _limit;
        private byte[] _bytes = Array.Empty<byte>();
        private int _start;

        public ByteQueue(int limit) => _limit = limit;

        public int Count { get; private set; }

        /// <summary>The queued bytes. They stay where they are until more are added.</summary>
        public Span<byte> Span => new Span<byte>(_bytes, _start, Count);

        public ArraySegment<byte> Segment => new ArraySegment<byte>(_bytes, _start, Count);

        /// <summary>Makes room after the queued bytes. Fill some of it, and then call Commit.</summary>
        /// <exception cref="TickwrightException">TooSlow, if the queue would pass its limit.</exception>
        public ArraySegment<byte> Reserve(int count)
        {
            if (count > _limit - Count)
            {
                throw new TickwrightException(ErrorCode.TooSlow, $"the connection is over {_limit} bytes behind");
            }
            int needed = Count + count;
            if (_start + needed > _bytes.Length)
            {
                byte[] target =
                    needed > _bytes.Length ? new byte[Math.Min(Math.Max(2 * needed, 4096), _limit)] : _bytes;
                Buffer.BlockCopy(_bytes, _start, target, 0, Count);
                _bytes = target;
                _start = 0;
            }
            return new ArraySegment<byte>(_bytes, _start + Count, count);
        }

        public void Commit(int count) => Count += count;

        public void Write(ReadOnlySpan<byte> bytes)
        {
            bytes.CopyTo(Reserve(bytes.Length));
            Commit(bytes.Length);
        }

        /// <summary>Moves as many bytes as fit out of the queue, and returns their number.</summary>
        public int Read(Span<byte> into)
        {
            int count = Math.Min(into.Length, Count);
            Span.Slice(0, count).CopyTo(into);
            Discard(count);
            return count;
        }

        /// <summary>Appends up to <paramref name="count"/> bytes that a transport has received.</summary>
        public int Fill(ITransport transport, int count)
        {
            int received = transport.Receive(Reserve(count));
            Commit(received);
            return received;
        }

        public void Discard(int count)
        {
            Count -= count;
            _start = Count == 0 ? 0 : _start + count;
        }
    }
}
