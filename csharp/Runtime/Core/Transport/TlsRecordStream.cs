using System;
using System.Buffers.Binary;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwright.Transport
{
    /// <summary>
    /// The stream beneath an SslStream: two queues that a poll fills and empties. It hands over whole
    /// records, one at a time. So a read that begins once HasRecord is true finishes at once, and nothing
    /// is left hidden inside the SslStream. The handshake calls it from the runtime's thread pool.
    /// </summary>
    internal sealed class TlsRecordStream : Stream
    {
        public const int MaxRecordBytes = 16 << 10;

        private const int HeaderBytes = 5;
        private const int MaxBufferedBytes = 128 << 10;
        private const byte FirstRecordType = 20;
        private const byte LastRecordType = 24;

        private readonly object _lock = new object();
        private readonly ByteQueue _incoming = new ByteQueue(MaxBufferedBytes);
        private readonly ByteQueue _outgoing = new ByteQueue(ByteQueue.MaxUnsentBytes);
        private int _leftOfRecord;
        private TaskCompletionSource<int>? _waitingRead;
        private Memory<byte> _waitingBuffer;

        public bool HasRecord
        {
            get
            {
                lock (_lock)
                {
                    return ReadableBytes() > 0;
                }
            }
        }

        /// <summary>Whether the SslStream can do nothing more until another record comes.</summary>
        public bool IsStarved
        {
            get
            {
                lock (_lock)
                {
                    return _waitingRead != null;
                }
            }
        }

        public override bool CanRead => true;

        public override bool CanWrite => true;

        public override bool CanSeek => false;

        public override long Length => throw new NotSupportedException();

        public override long Position
        {
            get => throw new NotSupportedException();
            set => throw new NotSupportedException();
        }

        /// <summary>Receives until there is a whole record, or nothing more has come.</summary>
        public void ReceiveFrom(ITransport socket)
        {
            lock (_lock)
            {
                while (ReadableBytes() == 0)
                {
                    if (_incoming.Count > 0 && _incoming.Span[0] is < FirstRecordType or > LastRecordType)
                    {
                        throw new DisconnectedException("it does not speak TLS");
                    }
                    if (_incoming.Fill(socket, MaxRecordBytes) == 0)
                    {
                        return;
                    }
                }
                _waitingRead?.SetResult(TakeBytes(_waitingBuffer.Span));
                _waitingRead = null;
            }
        }

        public void SendTo(ITransport socket)
        {
            lock (_lock)
            {
                ArraySegment<byte> bytes = _outgoing.Segment;
                _outgoing.Discard(bytes.Count);
                if (bytes.Count > 0)
                {
                    socket.Send(bytes);
                }
            }
        }

        public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellationToken = default)
        {
            lock (_lock)
            {
                if (ReadableBytes() > 0)
                {
                    return new ValueTask<int>(TakeBytes(buffer.Span));
                }
                // The thread pool carries on from here, so that checking a certificate never holds up a frame.
                _waitingRead = new TaskCompletionSource<int>(TaskCreationOptions.RunContinuationsAsynchronously);
                _waitingBuffer = buffer;
                return new ValueTask<int>(_waitingRead.Task);
            }
        }

        public override Task<int> ReadAsync(
            byte[] buffer, int offset, int count, CancellationToken cancellationToken) =>
            ReadAsync(buffer.AsMemory(offset, count), cancellationToken).AsTask();

        public override ValueTask WriteAsync(ReadOnlyMemory<byte> buffer, CancellationToken cancellationToken = default)
        {
            lock (_lock)
            {
                _outgoing.Write(buffer.Span);
            }
            return default;
        }

        public override Task WriteAsync(byte[] buffer, int offset, int count, CancellationToken cancellationToken)
        {
            Write(buffer, offset, count);
            return Task.CompletedTask;
        }

        public override void Write(byte[] buffer, int offset, int count)
        {
            lock (_lock)
            {
                _outgoing.Write(buffer.AsSpan(offset, count));
            }
        }

        public override Task FlushAsync(CancellationToken cancellationToken) => Task.CompletedTask;

        public override void Flush()
        {
        }

        public override int Read(byte[] buffer, int offset, int count) => throw new NotSupportedException();

        public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();

        public override void SetLength(long value) => throw new NotSupportedException();

        protected override void Dispose(bool disposing)
        {
            lock (_lock)
            {
                _waitingRead?.SetResult(0);
                _waitingRead = null;
            }
            base.Dispose(disposing);
        }

        /// <summary>The rest of the record that is being read, or else all of the next if it is whole.</summary>
        private int ReadableBytes()
        {
            if (_leftOfRecord > 0 || _incoming.Count < HeaderBytes)
            {
                return _leftOfRecord;
            }
            int size = HeaderBytes + BinaryPrimitives.ReadUInt16BigEndian(_incoming.Span.Slice(3));
            return size <= _incoming.Count ? size : 0;
        }

        private int TakeBytes(Span<byte> into)
        {
            int readable = ReadableBytes();
            int count = _incoming.Read(into.Slice(0, Math.Min(into.Length, readable)));
            _leftOfRecord = readable - count;
            return count;
        }
    }
}
