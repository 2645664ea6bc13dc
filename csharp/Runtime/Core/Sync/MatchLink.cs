using System;
using System.Collections.Generic;
using Tickwright.CodeGen;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// A match's life cycle: it owns the connection to the worker, resumes after a drop, and decides when it is over.
    /// </summary>
    /// <remarks>
    /// Connecting leads to Connected, which alternates with Reconnecting. Any of them may lead to Closed,
    /// with a result, with a failure, or with neither if the game closed it.
    /// </remarks>
    internal sealed class MatchLink : IMessageSink
    {
        private const double LastReplyWaitMs = 5000;

        private readonly PollLoop _loop;
        private readonly MatchConnector _connector;
        private readonly MatchContext _context;
        private Connection? _connection;
        private long _earlierBytesIn;
        private long _earlierBytesOut;
        private double _suspendedMsSeen;

        // Whether the game had stopped polling before the present poll, as during a scene load.
        private bool _hasStalled;

        // The result as the gateway stored it, and the running time at which it is taken without the worker's word.
        private MatchResult? _storedResult;
        private double _takeStoredResultAt = double.PositiveInfinity;

        public MatchLink(MatchContext context)
        {
            _context = context;
            _loop = context.Loop;
            _connector = context.Connector;
            _suspendedMsSeen = _loop.SuspendedMs;
        }

        public ConnectionStatus Status { get; private set; } = ConnectionStatus.Connecting;

        /// <summary>The changes of status that the game has yet to be told of.</summary>
        public Queue<(ConnectionStatus Status, TickwrightException? Cause)> Changes { get; } =
            new Queue<(ConnectionStatus, TickwrightException?)>();

        /// <summary>It is null until the first connection has joined.</summary>
        public MatchSession? Session { get; private set; }

        public MatchResult? Result { get; private set; }

        public TickwrightException? Failure { get; private set; }

        public bool IsConnected => _connection != null;

        public double RoundTripMs => _connection?.RoundTripMs ?? 0;

        public void Send(WireMessage message) => _connection?.Send(message);

        public void SendInput(WireMessage input) => _connection?.SendInput(input);

        public void Start() => Join(drop: null).Forget();

        /// <summary>Takes what the worker has sent.</summary>
        public void Poll()
        {
            _hasStalled = _loop.SuspendedMs > _suspendedMsSeen;
            _suspendedMsSeen = _loop.SuspendedMs;
            Receive();
            if (_loop.RunningMs >= _takeStoredResultAt)
            {
                Close(_storedResult, failure: null);
            }
        }

        /// <summary>The gateway has sent a ticket, which may be for a new owner of the match.</summary>
        public void Follow(Ticket ticket)
        {
            if (_connector.Offer(ticket) && Status == ConnectionStatus.Connected)
            {
                Resume(drop: null);
            }
        }

        /// <summary>
        /// The gateway has the result. While the worker that ended the match is connected, its last ticks come first.
        /// </summary>
        public void Settle(MatchResult result)
        {
            _storedResult = result;
            if (Status != ConnectionStatus.Connected || result.Epoch != Session!.Joined.Epoch)
            {
                TakeStoredResultOnceAnswered();
            }
        }

        /// <summary>
        /// A suspended app says nothing, so the server would apply its held input until the connection timed out.
        /// </summary>
        public void DisconnectIfInBackground()
        {
            if (_loop.IsInBackground && Status == ConnectionStatus.Connected)
            {
                Resume(drop: null);
            }
        }

        /// <summary>Closes it for good. Only the first call counts.</summary>
        public void Close(MatchResult? result, TickwrightException? failure)
        {
            if (Status == ConnectionStatus.Closed)
            {
                return;
            }
            Result = result ?? _storedResult;
            Failure = Result == null ? failure : null;
            Disconnect();
            _connector.Stop(new DisconnectedException("the match was closed"));
            Session?.End(hasResult: Result != null);
            SetStatus(ConnectionStatus.Closed, Failure);
        }

        private async Operation Join(TickwrightException? drop)
        {
            await _loop.Until(() => !_loop.IsInBackground || Status == ConnectionStatus.Closed);
            try
            {
                (Connection connection, MatchJoined joined) =
                    await _connector.Join(Session?.ResumeRequest() ?? new JoinMatch(), drop);
                _connection = connection;
                Session ??= new MatchSession(
                    joined, _context.Shape, _context.Options, this, _context.Views, _context.Stats);
                Session.Connect(joined);
            }
            catch (TickwrightException error)
            {
                Close(result: null, error);
                return;
            }
            _context.Stats.Reconnects += Status == ConnectionStatus.Reconnecting ? 1 : 0;
            SetStatus(ConnectionStatus.Connected, cause: null);

            // The pace has probably come too, and the clock is set from the time at which it is read.
            Receive();
            DisconnectIfInBackground();
        }

        private void Receive()
        {
            if (_connection is not Connection connection || Session is not MatchSession session)
            {
                return;
            }
            try
            {
                while (session.CanReceive && connection.TryReceive(out Tag tag, out ReadOnlySpan<byte> payload))
                {
                    session.Receive(tag, payload, _loop.NowMs);
                }
                if (!session.CanReceive && !session.HasState && session.WorkersResult == null)
                {
                    throw new ProtocolException("the worker sent too much before its first state", ErrorCode.TooLarge);
                }
            }
            catch (TickwrightException error)
            {
                connection.Fail(error);
            }
            if (_hasStalled)
            {
                // The states waited to be read, so their times of arrival say nothing of the network.
                session.Feed.ForgetArrivals();
            }
            _context.Stats.RoundTripMs = connection.RoundTripMs;
            CountBytes(connection);
            if (session.WorkersResult != null)
            {
                Close(session.WorkersResult, failure: null);
            }
            else if (connection.Failure is { IsTransient: true })
            {
                Resume(connection.Failure);
            }
            else if (connection.Failure != null)
            {
                Close(result: null, connection.Failure);
            }
        }

        private void Resume(TickwrightException? drop)
        {
            Disconnect();
            SetStatus(ConnectionStatus.Reconnecting, drop);
            TakeStoredResultOnceAnswered();
            if (Status != ConnectionStatus.Closed)
            {
                Join(drop).Forget();
            }
        }

        /// <summary>
        /// A worker keeps an ended match for a while, so its last state, or the reply to a winning move, can be
        /// fetched.
        /// </summary>
        private void TakeStoredResultOnceAnswered()
        {
            if (_storedResult == null)
            {
                return;
            }
            if (Session is { HasState: true } && !Session.Commands.IsInDoubt)
            {
                Close(_storedResult, failure: null);
            }
            _takeStoredResultAt = Math.Min(_takeStoredResultAt, _loop.RunningMs + LastReplyWaitMs);
        }

        private void Disconnect()
        {
            if (_connection == null)
            {
                return;
            }
            _connection.Dispose();
            CountBytes(_connection);
            _earlierBytesIn = _context.Stats.BytesIn;
            _earlierBytesOut = _context.Stats.BytesOut;
            _connection = null;
        }

        private void CountBytes(Connection connection)
        {
            _context.Stats.BytesIn = _earlierBytesIn + connection.BytesIn;
            _context.Stats.BytesOut = _earlierBytesOut + connection.BytesOut;
        }

        private void SetStatus(ConnectionStatus status, TickwrightException? cause)
        {
            Status = status;
            Changes.Enqueue((status, cause));
        }
    }
}
