using System;
using System.Buffers.Binary;
using System.Security.Cryptography;
using System.Text;

namespace Tickwright.Transport
{
    /// <summary>
    /// WebSocket (RFC 6455) over TCP or TLS. ClientWebSocket is not used, because it allocates for each
    /// message and cannot be told which certificates to trust. Payloads are pieces of one stream, so they
    /// are passed on as they come, and no message is ever held whole.
    /// </summary>
    internal sealed class WebSocketTransport : ITransport
    {
        private const string AcceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
        private const int ReadBytes = 16 << 10;
        private const int MaxSentPayload = 32 << 10;
        private const int MaxControlPayload = 125;
        private const int MaxHeadersPerReceive = 1024;
        private const int FinalBit = 0x80;
        private const int ReservedBits = 0x70;
        private const int MaskBit = 0x80;
        private const int MaskBytes = 4;
        private const int TwoByteLength = 126;
        private const int EightByteLength = 127;

        private static readonly byte[] NormalClosure = { 0x03, 0xE8 };

        private readonly Func<ITransport> _openStream;
        private readonly ByteQueue _incoming = new ByteQueue(4 * ReadBytes);
        private readonly ByteQueue _outgoing = new ByteQueue(2 * MaxSentPayload);
        private readonly RandomNumberGenerator _random = RandomNumberGenerator.Create();
        private readonly byte[] _masks = new byte[256 * MaskBytes];
        private Endpoint _endpoint;
        private ITransport _stream;
        private string? _expectedAccept;
        private int _nextMask;
        private ulong _payloadLeft;

        public WebSocketTransport(Endpoint endpoint, Func<ITransport> openStream)
        {
            _endpoint = endpoint;
            _openStream = openStream;
            _stream = openStream();
        }

        private enum Opcode
        {
            Continuation = 0,
            Binary = 2,
            Close = 8,
            Ping = 9,
            Pong = 10,
        }

        public bool IsOpen { get; private set; }

        public void Update(double nowMs)
        {
            _stream.Update(nowMs);
            if (IsOpen || !_stream.IsOpen)
            {
                return;
            }
            _expectedAccept ??= SendRequest();
            while (_incoming.Fill(_stream, ReadBytes) > 0)
            {
                if (HttpHead.TryRead(_incoming) is not HttpHead response)
                {
                    continue;
                }
                TakeResponse(response);
                return;
            }
        }

        public void Send(ArraySegment<byte> bytes)
        {
            for (int start = 0; start < bytes.Count; start += MaxSentPayload)
            {
                SendFrame(Opcode.Binary, bytes.AsSpan(start, Math.Min(MaxSentPayload, bytes.Count - start)));
            }
        }

        public int Receive(ArraySegment<byte> buffer)
        {
            for (int steps = 0; steps < MaxHeadersPerReceive; steps++)
            {
                if (_payloadLeft > 0 && _incoming.Count > 0)
                {
                    int count = _incoming.Read(buffer.AsSpan(0, (int)Math.Min((ulong)buffer.Count, _payloadLeft)));
                    _payloadLeft -= (ulong)count;
                    return count;
                }
                if (!TryReadHeader() && _incoming.Fill(_stream, ReadBytes) == 0)
                {
                    break;
                }
            }
            return 0;
        }

        public void Dispose()
        {
            try
            {
                if (IsOpen)
                {
                    SendFrame(Opcode.Close, NormalClosure);
                }
            }
            catch (TickwrightException)
            {
                // The connection has failed already, so there is nobody to tell.
            }
            _stream.Dispose();
            _random.Dispose();
        }

        /// <summary>Returns the value with which the server must show that it understood.</summary>
        private string SendRequest()
        {
            byte[] nonce = new byte[16];
            _random.GetBytes(nonce);
            string key = Convert.ToBase64String(nonce);
            string request = $"GET {(_endpoint.Path.Length == 0 ? "/" : _endpoint.Path)} HTTP/1.1\r\n"
                + $"Host: {_endpoint.HostHeader}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                + $"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\r\n";
            _stream.Send(Encoding.ASCII.GetBytes(request));
#pragma warning disable CA5350 // The standard prescribes SHA-1 here, and not for security.
            using var sha1 = new SHA1Managed();
#pragma warning restore CA5350
            return Convert.ToBase64String(sha1.ComputeHash(Encoding.ASCII.GetBytes(key + AcceptSuffix)));
        }

        private void TakeResponse(HttpHead response)
        {
            if (response.Status == 101)
            {
                IsOpen = response["Sec-WebSocket-Accept"] == _expectedAccept;
                if (!IsOpen)
                {
                    throw new DisconnectedException("it does not speak WebSocket");
                }
                return;
            }
            // A proxy that strips a path wants a slash after it. No other redirect is followed, since one
            // could lead from wss to ws.
            string path = _endpoint.Path;
            bool lacksSlash = path.Length > 0 && !path.EndsWith('/');
            if (lacksSlash && response["Location"].EndsWith(path + "/", StringComparison.Ordinal))
            {
                _endpoint = _endpoint.WithPath(path + "/");
                _stream.Dispose();
                _stream = _openStream();
                _incoming.Discard(_incoming.Count);
                _expectedAccept = null;
                return;
            }
            TimeSpan retryAfter = response.Status is 429 or 503 ? response.RetryAfter : default;
            throw new DisconnectedException($"it answered with HTTP status {response.Status}", null, retryAfter);
        }

        /// <summary>Takes a data frame's header, or a whole control frame, if that much has come.</summary>
        private bool TryReadHeader()
        {
            ReadOnlySpan<byte> bytes = _incoming.Span;
            if (bytes.Length < 2)
            {
                return false;
            }
            if ((bytes[0] & ReservedBits) != 0 || (bytes[1] & MaskBit) != 0)
            {
                throw new ProtocolException("a WebSocket frame is masked, or uses an extension");
            }
            int size = bytes[1] switch { TwoByteLength => 4, EightByteLength => 10, _ => 2 };
            if (bytes.Length < size)
            {
                return false;
            }
            ulong length = bytes[1] switch
            {
                TwoByteLength => BinaryPrimitives.ReadUInt16BigEndian(bytes.Slice(2)),
                EightByteLength => BinaryPrimitives.ReadUInt64BigEndian(bytes.Slice(2)),
                _ => bytes[1],
            };
            var opcode = (Opcode)(bytes[0] & 0x0F);
            if (opcode is Opcode.Binary or Opcode.Continuation)
            {
                _incoming.Discard(size);
                _payloadLeft = length;
                return true;
            }
            if (opcode == Opcode.Close)
            {
                throw new DisconnectedException("the server closed the connection");
            }
            if (opcode is not (Opcode.Ping or Opcode.Pong) || length > MaxControlPayload)
            {
                throw new ProtocolException("a WebSocket frame is neither binary nor a valid control frame");
            }
            if (bytes.Length < size + (int)length)
            {
                return false;
            }
            _incoming.Discard(size + (int)length);
            if (opcode == Opcode.Ping)
            {
                SendFrame(Opcode.Pong, bytes.Slice(size, (int)length));
            }
            return true;
        }

        private void SendFrame(Opcode opcode, ReadOnlySpan<byte> payload)
        {
            bool isShort = payload.Length < TwoByteLength;
            int headerBytes = isShort ? 2 : 4;
            ArraySegment<byte> frame = _outgoing.Reserve(headerBytes + MaskBytes + payload.Length);
            Span<byte> bytes = frame;
            bytes[0] = (byte)(FinalBit | (int)opcode);
            bytes[1] = (byte)(MaskBit | (isShort ? payload.Length : TwoByteLength));
            if (!isShort)
            {
                BinaryPrimitives.WriteUInt16BigEndian(bytes.Slice(2), (ushort)payload.Length);
            }

            if (_nextMask == 0)
            {
                _random.GetBytes(_masks);
            }
            ReadOnlySpan<byte> mask = _masks.AsSpan(_nextMask, MaskBytes);
            _nextMask = (_nextMask + MaskBytes) % _masks.Length;
            mask.CopyTo(bytes.Slice(headerBytes));
            Span<byte> masked = bytes.Slice(headerBytes + MaskBytes);
            for (int i = 0; i < payload.Length; i++)
            {
                masked[i] = (byte)(payload[i] ^ mask[i % MaskBytes]);
            }
            _stream.Send(frame);
        }
    }
}
