using System;
using System.Threading;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright.Transport
{
    /// <summary>
    /// One connection to a server: frames, version agreement, pings and the round trip. In each poll its
    /// owner calls TryReceive until that returns false, and then looks at Failure.
    /// </summary>
    internal sealed class Connection : IDisposable
    {
        private const uint ProtocolVersion = 1;
        private const int ReadBytes = 16 << 10;
        private const int MaxBytesPerPoll = 1 << 20;
        private const double SilenceLimitMs = 6000;
        private const double ConnectLimitMs = 10_000;
        private const double FirstPingsEveryMs = 1000;
        private const double PingEveryMs = 3000;
        private const int FirstPings = 3;
        private const double StreamingMs = 250;

        private readonly PollLoop _loop;
        private readonly ITransport _transport;
        private readonly FrameDecoder _decoder = new FrameDecoder();
        private readonly ProtoWriter _writer = new ProtoWriter();
        private readonly Ping _ping = new Ping();
        private readonly Pong _pong = new Pong();
        private readonly Error _error = new Error();

        private bool _hasSentHello;
        private bool _isReceiving;
        private int _bytesThisPoll;
        private int _answers;
        private double _heardAtRunningMs;
        private double _wroteAtMs;
        private double _askedAtMs;
        private double _askedAtSuspendedMs;
        private double _pingDueAtMs = double.PositiveInfinity;
        private double _streamedAtMs = double.NegativeInfinity;

        /// <summary>A failed write. It is reported after what the server said first, which may say why.</summary>
        private TickwrightException? _writeFailure;

        public Connection(PollLoop loop, Endpoint endpoint, ITransport transport)
        {
            _loop = loop;
            Endpoint = endpoint;
            _transport = transport;
            _heardAtRunningMs = loop.RunningMs;
        }

        public Endpoint Endpoint { get; }

        /// <summary>The server's answer to Hello, once it has come.</summary>
        public Welcome? Welcome { get; private set; }

        /// <summary>Why it dropped. It stays null if this side closed it.</summary>
        public TickwrightException? Failure { get; private set; }

        public bool IsClosed { get; private set; }

        /// <summary>
        /// Whether it has sent nothing for so long that the server has closed it, as in a long scene load. Its
        /// next poll takes what had arrived, and then fails without waiting to hear that.
        /// </summary>
        public bool HasLapsed => Welcome?.IdleTimeoutMs > 0 && _loop.ReadClock() - _wroteAtMs > Welcome.IdleTimeoutMs;

        public double RoundTripMs { get; private set; }

        public long BytesIn { get; private set; }

        public long BytesOut { get; private set; }

        /// <summary>Connects, and completes once the server has sent its Welcome.</summary>
        /// <exception cref="TickwrightException">It cannot connect, or the server refused.</exception>
        public static async Operation<Connection> Open(
            PollLoop loop, ITransportFactory transports, Endpoint endpoint, CancellationToken cancellation = default)
        {
            cancellation.ThrowIfCancellationRequested();
            var connection = new Connection(loop, endpoint, transports.Open(endpoint));
            try
            {
                await loop.Until(connection.ReceiveWelcome, cancellation);
                return connection;
            }
            catch (Exception error)
            {
                connection.Dispose();
                if (error is ProtocolException unreadable)
                {
                    string hint = $"{endpoint} does not speak this protocol, so check its scheme and port";
                    throw new ProtocolException($"{hint}: {unreadable.Message}", unreadable.Code);
                }
                if (error is not DisconnectedException lost)
                {
                    throw;
                }
                string why = $"cannot connect to {endpoint}: {lost.Message}";
                throw new DisconnectedException(why, lost.InnerException, lost.RetryAfter);
            }
        }

        /// <summary>Sends a message now. It never throws: a failure shows when frames are next received.</summary>
        public void Send(WireMessage message)
        {
            _writer.Clear();
            _writer.WriteFrame(message);
            Write();
        }

        /// <summary>Sends a tick's input. A ping that is due goes with it, as a server times each read once.</summary>
        public void SendInput(WireMessage input)
        {
            _streamedAtMs = _loop.NowMs;
            _writer.Clear();
            _writer.WriteFrame(input);
            if (_loop.NowMs >= _pingDueAtMs)
            {
                AddPing();
            }
            Write();
        }

        /// <summary>
        /// Takes the next frame, whose payload is valid until the next call. Pong, Goodbye and a
        /// fatal Error are dealt with here. Skip tags that you do not know. It never throws.
        /// </summary>
        public bool TryReceive(out Tag tag, out ReadOnlySpan<byte> payload)
        {
            tag = Tag.None;
            payload = default;
            if (IsClosed)
            {
                return false;
            }
            try
            {
                if (!_isReceiving)
                {
                    BeginReceiving();
                }
                do
                {
                    while (_decoder.TryRead(out tag, out payload))
                    {
                        if (!Handle(tag, payload))
                        {
                            return true;
                        }
                    }
                }
                while (ReadMore());
                EndReceiving();
            }
            catch (Exception error)
            {
                Fail(AsFailure(error));
            }
            return false;
        }

        /// <summary>Closes it with a reason, as when its owner cannot read a message.</summary>
        public void Fail(TickwrightException error)
        {
            if (IsClosed)
            {
                return;
            }
            IsClosed = true;
            Failure = error;
            _transport.Dispose();
        }

        /// <summary>Says goodbye, and closes it.</summary>
        public void Dispose()
        {
            if (IsClosed)
            {
                return;
            }
            if (Welcome != null)
            {
                Send(new Goodbye());
            }
            IsClosed = true;
            _transport.Dispose();
        }

        /// <summary>A platform's socket can throw anything, as when iOS has closed it behind a suspended app.</summary>
        private static TickwrightException AsFailure(Exception error) =>
            error as TickwrightException ?? new DisconnectedException($"the transport failed: {error.Message}", error);

        private bool ReceiveWelcome()
        {
            while (Welcome == null && TryReceive(out Tag tag, out _))
            {
                // A newer server may have more to say, so other frames are skipped.
                if (tag == Tag.Error)
                {
                    Fail(TickwrightException.From(_error));
                }
            }
            return Failure == null ? Welcome != null : throw Failure;
        }

        private void BeginReceiving()
        {
            _isReceiving = true;
            _bytesThisPoll = 0;
            UpdateTransport();
            if (_hasSentHello || !_transport.IsOpen)
            {
                return;
            }
            _hasSentHello = true;
            NoteAsked();
            Send(new Hello { MinVersion = ProtocolVersion, MaxVersion = ProtocolVersion });
        }

        private bool ReadMore()
        {
            if (!_hasSentHello || _bytesThisPoll >= MaxBytesPerPoll)
            {
                return false;
            }
            int count = _decoder.Input.Fill(_transport, ReadBytes);
            if (count == 0)
            {
                return false;
            }
            _bytesThisPoll += count;
            BytesIn += count;
            _heardAtRunningMs = _loop.RunningMs;
            return true;
        }

        private void EndReceiving()
        {
            _isReceiving = false;
            if (_writeFailure != null)
            {
                throw _writeFailure;
            }
            if (HasLapsed)
            {
                throw new TickwrightException(ErrorCode.TimedOut, "the game did not poll for too long");
            }
            if (_loop.RunningMs - _heardAtRunningMs > (Welcome == null ? ConnectLimitMs : SilenceLimitMs))
            {
                throw new DisconnectedException(Welcome == null ? "there was no answer" : "the server has gone silent");
            }
            bool isStreaming = _loop.NowMs - _streamedAtMs < StreamingMs;
            if (_loop.NowMs >= _pingDueAtMs + (isStreaming ? StreamingMs : 0))
            {
                _writer.Clear();
                AddPing();
                Write();
            }
            UpdateTransport();
        }

        private void UpdateTransport()
        {
            try
            {
                if (_writeFailure == null)
                {
                    _transport.Update(_loop.NowMs);
                }
            }
            catch (Exception error) when (_hasSentHello)
            {
                _writeFailure = AsFailure(error);
            }
        }

        /// <summary>Returns whether the frame is the connection's own business.</summary>
        private bool Handle(Tag tag, ReadOnlySpan<byte> payload)
        {
            switch (tag)
            {
                case Tag.Welcome:
                    Welcome = new Welcome();
                    Welcome.Read(payload);
                    NoteAnswered(heldMs: 0);
                    return false; // Opening stops here, and leaves later frames to the owner.
                case Tag.Pong:
                    _pong.Read(payload);
                    NoteAnswered(_pong.HeldUs / 1000.0);
                    return true;
                case Tag.Goodbye:
                    throw new DisconnectedException("the server closed the connection");
                case Tag.Error:
                    _error.Read(payload);
                    return _error.Fatal ? throw TickwrightException.From(_error) : false;
                default:
                    return false;
            }
        }

        private void AddPing()
        {
            _pingDueAtMs = double.PositiveInfinity;
            NoteAsked();
            _writer.WriteFrame(_ping);
        }

        private void NoteAsked()
        {
            _askedAtMs = _loop.NowMs;
            _askedAtSuspendedMs = _loop.SuspendedMs;
        }

        private void NoteAnswered(double heldMs)
        {
            // An answer that waited while the game was not polling says nothing about the network.
            if (_loop.SuspendedMs == _askedAtSuspendedMs)
            {
                double tookMs = Math.Max(_loop.NowMs - _askedAtMs - heldMs, 0);
                RoundTripMs += (tookMs - RoundTripMs) / (_answers > 1 ? 2 : 1);
                _answers++;
            }
            bool pingsOften = _answers <= FirstPings || Welcome?.IdleTimeoutMs < 3 * PingEveryMs;
            _pingDueAtMs = _loop.NowMs + (pingsOften ? FirstPingsEveryMs : PingEveryMs);
        }

        private void Write()
        {
            if (IsClosed || _writeFailure != null || HasLapsed)
            {
                return;
            }
            _wroteAtMs = _loop.ReadClock();
            try
            {
                _transport.Send(_writer.Written);
                BytesOut += _writer.Length;
            }
            catch (Exception error)
            {
                _writeFailure = AsFailure(error);
            }
        }
    }
}
