using System;
using System.Globalization;
using System.Text;

namespace Tickwright.Transport
{
    /// <summary>Reads one HTTP/1.1 response from a transport, a little in each poll.</summary>
    internal sealed class HttpResponse
    {
        private const int MaxBytes = 16 << 20;
        private const int ReadBytes = 16 << 10;
        private const int MaxReadsPerPoll = 64;

        private readonly bool _expectsBody;
        private readonly ByteQueue _received = new ByteQueue(MaxBytes + ReadBytes);
        private readonly ByteQueue _body = new ByteQueue(MaxBytes + ReadBytes);

        /// <param name="expectsBody">It is false for the answer to a HEAD.</param>
        public HttpResponse(bool expectsBody) => _expectsBody = expectsBody;

        public HttpHead? Head { get; private set; }

        public string Text => Encoding.UTF8.GetString(_body.Span);

        private bool IsChunked => Head!["Transfer-Encoding"].Equals("chunked", StringComparison.OrdinalIgnoreCase);

        /// <summary>Takes what has arrived, and returns whether the response is now whole.</summary>
        public bool ReceiveFrom(ITransport stream)
        {
            try
            {
                for (int reads = 0; reads < MaxReadsPerPoll && _received.Fill(stream, ReadBytes) > 0; reads++)
                {
                    if (_received.Count + _body.Count > MaxBytes)
                    {
                        throw new ProtocolException($"the answer is over {MaxBytes} bytes", ErrorCode.TooLarge);
                    }
                    Head ??= HttpHead.TryRead(_received);
                    if (Head != null && ReadBody(Head))
                    {
                        return true;
                    }
                }
                return false;
            }
            catch (DisconnectedException) when (Head != null && !IsChunked && Head["Content-Length"].Length == 0)
            {
                return true; // A body of no stated length ends with the connection.
            }
        }

        private bool ReadBody(HttpHead head)
        {
            if (!_expectsBody || head.Status is 204 or 304)
            {
                return true;
            }
            if (IsChunked)
            {
                return ReadChunks();
            }
            MoveToBody(_received.Count);
            return _body.Count >= head.ContentLength;
        }

        /// <summary>
        /// Each chunk is its size in hex on a line, then its bytes and a line break. An empty one is last.
        /// </summary>
        private bool ReadChunks()
        {
            while (_received.Span.IndexOf((byte)'\n') is int lineEnd and >= 0)
            {
                string digits = Encoding.ASCII.GetString(_received.Span.Slice(0, lineEnd)).Split(';')[0];
                if (!uint.TryParse(digits, NumberStyles.HexNumber, CultureInfo.InvariantCulture, out uint size))
                {
                    throw new ProtocolException("a chunk of the answer has no size");
                }
                if (size == 0)
                {
                    return true;
                }
                if (_received.Count < lineEnd + 1L + size + 2)
                {
                    break;
                }
                _received.Discard(lineEnd + 1);
                MoveToBody((int)size);
                _received.Discard(2);
            }
            return false;
        }

        private void MoveToBody(int count)
        {
            _body.Write(_received.Span.Slice(0, count));
            _received.Discard(count);
        }
    }
}
