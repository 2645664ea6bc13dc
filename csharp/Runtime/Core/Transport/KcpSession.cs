using System;

namespace Tickwright.Transport
{
    /// <summary>
    /// The client's side of KCP, which makes an ordered, reliable stream of datagrams. It has no socket and
    /// no clock. Each window is a ring of 128 segments, which is allocated once. Sequence numbers and times
    /// wrap round, so they are compared by their signed difference.
    /// </summary>
    internal sealed class KcpSession
    {
        public const int MaxReceivedDatagram = 1400;

        private const int MaxSentDatagram = 1200;
        private const int Window = 128;
        private const int MaxSentPayload = MaxSentDatagram - KcpHeader.Bytes;
        private const int MaxReceivedPayload = MaxReceivedDatagram - KcpHeader.Bytes;
        private const int MaxUnreadBytes = 256 << 10;
        private const int AckDelayMs = 10;
        private const int AcksWorthADatagram = 16;
        private const int ResendAfterSkips = 2;
        private const int FirstTimeoutMs = 200;
        private const int MinTimeoutMs = 30;
        private const int MaxTimeoutMs = 1500;

        // On a path that loses datagrams, each new message also carries copies of the last few that are
        // unacknowledged. A loss then costs one tick, where a timeout costs a round trip.
        private const int MaxRepeats = 3;
        private const int MaxRepeatedBytes = 360;
        private const int RepeatForMessages = 150;

        private readonly uint _conversation;
        private readonly Action<ArraySegment<byte>> _output;
        private readonly ByteQueue _unsent = new ByteQueue(ByteQueue.MaxUnsentBytes);
        private readonly ByteQueue _unread = new ByteQueue(2 * MaxUnreadBytes);
        private readonly SentSegment[] _sent = new SentSegment[Window];
        private readonly byte[] _sentPayloads = new byte[Window * MaxSentPayload];
        private readonly int?[] _earlyLengths = new int?[Window];
        private readonly byte[] _earlyPayloads = new byte[Window * MaxReceivedPayload];

        /// <summary>The datagram being built. Acknowledgements wait here a moment, for data to ride with.</summary>
        private readonly byte[] _datagram = new byte[MaxSentDatagram];
        private int _datagramBytes;
        private uint _datagramBegunAt;

        private uint _oldestUnacknowledged;
        private uint _nextToSend;
        private uint _nextExpected;
        private int _peerWindow = Window;
        private int _messagesToRepeat;
        private int _promptAnswersLeft = 8;
        private int _smoothedRoundTripMs = -1;
        private int _roundTripVariationMs;
        private int _timeoutMs = FirstTimeoutMs;

        /// <param name="conversation">KCP's "conv": a random number that names the session.</param>
        /// <param name="output">Sends a datagram.</param>
        public KcpSession(uint conversation, Action<ArraySegment<byte>> output)
        {
            _conversation = conversation;
            _output = output;
        }

        /// <summary>Whether it has room for what another datagram may deliver. If not, read first.</summary>
        public bool CanTakeDatagram => _unread.Count < MaxUnreadBytes;

        /// <summary>Whether the server has said that it does not know this session.</summary>
        public bool WasReset { get; private set; }

        public int Read(Span<byte> into) => _unread.Read(into);

        /// <summary>Adds bytes to the stream, and sends as many as the window allows.</summary>
        public void Write(ReadOnlySpan<byte> bytes, uint nowMs)
        {
            _unsent.Write(bytes);
            uint first = _nextToSend;
            if (!SendNew(nowMs))
            {
                return;
            }
            if (_messagesToRepeat > 0)
            {
                AddRepeats(first, nowMs);
            }
            SendDatagram();
        }

        /// <summary>Sends what is due: lost segments, data that the window now allows, and acknowledgements.</summary>
        public void Update(uint nowMs)
        {
            bool hasData = ResendLost(nowMs) | SendNew(nowMs);
            bool areAcksDue = Since(_datagramBegunAt, nowMs) >= AckDelayMs
                || _datagramBytes >= AcksWorthADatagram * KcpHeader.Bytes;
            if (hasData || areAcksDue)
            {
                SendDatagram();
            }
        }

        /// <summary>Takes a datagram. From its first segment that is not this session's, it is ignored.</summary>
        public void Receive(ReadOnlySpan<byte> datagram, uint nowMs)
        {
            if (datagram.Length > MaxReceivedDatagram)
            {
                return;
            }
            uint? newestAcknowledged = null;
            while (datagram.Length >= KcpHeader.Bytes)
            {
                KcpHeader header = KcpHeader.Read(datagram);
                datagram = datagram.Slice(KcpHeader.Bytes);
                if (header.Conversation != _conversation || header.Length > datagram.Length)
                {
                    break;
                }
                if (header.Command is < KcpCommand.Push or > KcpCommand.TellWindow)
                {
                    break;
                }
                _peerWindow = header.Window;
                switch (header.Command)
                {
                    case KcpCommand.Push:
                        TakePush(header, datagram.Slice(0, (int)header.Length), nowMs);
                        break;
                    case KcpCommand.Ack when IsInFlight(header.Sequence):
                        TakeAck(header, nowMs);
                        newestAcknowledged = header.Sequence;
                        break;
                    case KcpCommand.AskWindow:
                        Append(KcpCommand.TellWindow, 0, nowMs, default, nowMs);
                        break;
                    case KcpCommand.TellWindow:
                        WasReset |= header.Sequence == uint.MaxValue;
                        break;
                }
                AcknowledgeAllBefore(header.NextExpected);
                datagram = datagram.Slice((int)header.Length);
            }
            while (IsInFlight(_oldestUnacknowledged) && _sent[_oldestUnacknowledged % Window].IsAcknowledged)
            {
                _oldestUnacknowledged++;
            }
            if (newestAcknowledged is uint newest)
            {
                CountSkips(newest);
            }
        }

        private static int Since(uint earlier, uint later) => (int)(later - earlier);

        private bool IsInFlight(uint sequence) =>
            sequence - _oldestUnacknowledged < _nextToSend - _oldestUnacknowledged;

        private void AcknowledgeAllBefore(uint sequence)
        {
            for (uint each = _oldestUnacknowledged; IsInFlight(each) && Since(each, sequence) > 0; each++)
            {
                _sent[each % Window].IsAcknowledged = true;
            }
        }

        private void TakePush(in KcpHeader header, ReadOnlySpan<byte> payload, uint nowMs)
        {
            int ahead = Since(_nextExpected, header.Sequence);
            if (ahead >= Window)
            {
                return;
            }
            if (ahead >= 0)
            {
                int slot = (int)(header.Sequence % Window);
                payload.CopyTo(_earlyPayloads.AsSpan(slot * MaxReceivedPayload));
                _earlyLengths[slot] = payload.Length;
                DeliverInOrder();
            }
            Append(KcpCommand.Ack, header.Sequence, header.Timestamp, default, nowMs);

            bool isChallenge = ahead < 0 && _nextExpected == 0 && payload.IsEmpty;
            if (isChallenge && IsInFlight(0) && _promptAnswersLeft > 0)
            {
                // The acknowledgement proves our address. The server may have kept nothing of the first
                // push, which must begin a datagram of its own.
                _promptAnswersLeft--;
                SendDatagram();
                Transmit(0, nowMs);
                SendDatagram();
            }
        }

        private void DeliverInOrder()
        {
            while (_earlyLengths[_nextExpected % Window] is int length)
            {
                int slot = (int)(_nextExpected % Window);
                _unread.Write(_earlyPayloads.AsSpan(slot * MaxReceivedPayload, length));
                _earlyLengths[slot] = null;
                _nextExpected++;
            }
        }

        /// <summary>An acknowledgement echoes its segment's timestamp, which gives a round trip (RFC 6298).</summary>
        private void TakeAck(in KcpHeader header, uint nowMs)
        {
            _sent[header.Sequence % Window].IsAcknowledged = true;
            int roundTripMs = Since(header.Timestamp, nowMs);
            if (roundTripMs is < 0 or > MaxTimeoutMs)
            {
                return;
            }
            if (_smoothedRoundTripMs < 0)
            {
                _smoothedRoundTripMs = roundTripMs;
                _roundTripVariationMs = roundTripMs / 2;
            }
            _roundTripVariationMs = ((3 * _roundTripVariationMs) + Math.Abs(roundTripMs - _smoothedRoundTripMs)) / 4;
            _smoothedRoundTripMs = ((7 * _smoothedRoundTripMs) + roundTripMs) / 8;
            // In a match, the server's acknowledgements wait for a tick. Missing one is not a loss.
            int slackMs = Math.Max(4 * _roundTripVariationMs, MinTimeoutMs);
            _timeoutMs = Math.Min(_smoothedRoundTripMs + slackMs, MaxTimeoutMs);
        }

        /// <summary>A segment is probably lost once others that were sent after it have arrived.</summary>
        private void CountSkips(uint acknowledged)
        {
            uint sentAt = _sent[acknowledged % Window].SentAtMs;
            for (uint each = _oldestUnacknowledged; Since(each, acknowledged) > 0; each++)
            {
                ref SentSegment segment = ref _sent[each % Window];
                if (Since(segment.SentAtMs, sentAt) >= 0)
                {
                    segment.Skips++;
                }
            }
        }

        private bool ResendLost(uint nowMs)
        {
            bool hasResent = false;
            for (uint each = _oldestUnacknowledged; each != _nextToSend; each++)
            {
                ref SentSegment segment = ref _sent[each % Window];
                bool hasTimedOut = Since(segment.SentAtMs, nowMs) >= segment.TimeoutMs;
                if (segment.IsAcknowledged || !(hasTimedOut || segment.Skips >= ResendAfterSkips))
                {
                    continue;
                }
                if (hasTimedOut)
                {
                    segment.TimeoutMs = Math.Min(segment.TimeoutMs * 3 / 2, MaxTimeoutMs);
                }
                Transmit(each, nowMs);
                _messagesToRepeat = RepeatForMessages;
                hasResent = true;
            }
            return hasResent;
        }

        private bool SendNew(uint nowMs)
        {
            // One segment may always be in flight. It finds out when a closed window has opened.
            int window = Math.Clamp(_peerWindow, 1, Window);
            uint first = _nextToSend;
            while (_unsent.Count > 0 && Since(_oldestUnacknowledged, _nextToSend) < window)
            {
                int slot = (int)(_nextToSend % Window);
                int length = _unsent.Read(_sentPayloads.AsSpan(slot * MaxSentPayload, MaxSentPayload));
                _sent[slot] = new SentSegment { Length = length, TimeoutMs = _timeoutMs };
                Transmit(_nextToSend++, nowMs);
            }
            return _nextToSend != first;
        }

        private void AddRepeats(uint newest, uint nowMs)
        {
            _messagesToRepeat--;
            for (uint each = newest - 1; IsInFlight(each) && Since(each, newest) <= MaxRepeats; each--)
            {
                SentSegment segment = _sent[each % Window];
                bool fits = _datagramBytes + KcpHeader.Bytes + segment.Length <= MaxSentDatagram;
                if (fits && !segment.IsAcknowledged && segment.Length <= MaxRepeatedBytes)
                {
                    AppendPush(each, nowMs);
                }
            }
        }

        private void Transmit(uint sequence, uint nowMs)
        {
            ref SentSegment segment = ref _sent[sequence % Window];
            segment.SentAtMs = nowMs;
            segment.Skips = 0;
            AppendPush(sequence, nowMs);
        }

        private void AppendPush(uint sequence, uint nowMs)
        {
            int slot = (int)(sequence % Window);
            Span<byte> payload = _sentPayloads.AsSpan(slot * MaxSentPayload, _sent[slot].Length);
            Append(KcpCommand.Push, sequence, nowMs, payload, nowMs);
        }

        private void Append(KcpCommand command, uint sequence, uint timestamp, ReadOnlySpan<byte> payload, uint nowMs)
        {
            if (_datagramBytes + KcpHeader.Bytes + payload.Length > MaxSentDatagram)
            {
                SendDatagram();
            }
            if (_datagramBytes == 0)
            {
                _datagramBegunAt = nowMs;
            }
            var header = new KcpHeader
            {
                Conversation = _conversation,
                Command = command,
                Window = Window,
                Timestamp = timestamp,
                Sequence = sequence,
                NextExpected = _nextExpected,
                Length = (uint)payload.Length,
            };
            header.Write(_datagram.AsSpan(_datagramBytes));
            payload.CopyTo(_datagram.AsSpan(_datagramBytes + KcpHeader.Bytes));
            _datagramBytes += KcpHeader.Bytes + payload.Length;
        }

        private void SendDatagram()
        {
            if (_datagramBytes > 0)
            {
                _output(new ArraySegment<byte>(_datagram, 0, _datagramBytes));
            }
            _datagramBytes = 0;
        }

        private struct SentSegment
        {
            public int Length;
            public uint SentAtMs;
            public int TimeoutMs;
            public int Skips;
            public bool IsAcknowledged;
        }
    }
}
