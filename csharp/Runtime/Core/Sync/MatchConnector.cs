using System;
using System.Collections.Generic;
using System.Threading;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// Knows where a match is, and connects there. While it cannot, it asks the gateway if the match has moved.
    /// </summary>
    internal sealed class MatchConnector
    {
        private const double AskEveryMs = 1000;
        private const int TriesPerEndpoint = 2;

        private readonly PollLoop _loop;
        private readonly ITransportFactory _transports;
        private readonly ITicketSource _source;
        private Ticket _ticket;

        // The worker's own ticket lasts, while the gateway's must be replaced as it ages.
        private string? _resumeTicket;
        private int _failedTries;

        // Until the gateway has said where the match is, a worker's silence is no reason to give up.
        private bool _awaitsGateway;

        // Cuts short the tries with the present ticket, for a later ticket or for good.
        private Action? _interrupt;
        private TickwrightException? _stoppedBy;

        public MatchConnector(PollLoop loop, ITransportFactory transports, Ticket ticket, ITicketSource source)
        {
            _loop = loop;
            _transports = transports;
            _ticket = ticket;
            _source = source;
        }

        /// <summary>Takes a ticket, and returns whether it leads to a later owner of the match.</summary>
        public bool Offer(Ticket ticket)
        {
            if (ticket.MatchId != _ticket.MatchId || ticket.Epoch < _ticket.Epoch)
            {
                return false;
            }
            bool isLater = ticket.Epoch > _ticket.Epoch;
            _ticket = ticket;
            if (isLater)
            {
                _resumeTicket = null;
                _interrupt?.Invoke();
            }
            return isLater;
        }

        /// <summary>Makes the present join, and any later one, fail with this error.</summary>
        public void Stop(TickwrightException reason)
        {
            _stoppedBy ??= reason;
            _interrupt?.Invoke();
        }

        /// <summary>Connects and joins, trying again for as long as that could help.</summary>
        /// <param name="request">Where to resume from. Its ticket is set here.</param>
        /// <param name="drop">What ended the last connection, if there was one.</param>
        /// <exception cref="TickwrightException">The match is gone, refuses this client, or stays out of
        /// reach.</exception>
        public async Operation<(Connection Connection, MatchJoined Joined)> Join(
            JoinMatch request, TickwrightException? drop)
        {
            using var asking = new CancellationTokenSource();
            KeepAsking(asking.Token).Forget();
            try
            {
                while (_stoppedBy == null)
                {
                    using var round = new CancellationTokenSource();
                    _interrupt = round.Cancel;
                    try
                    {
                        return await JoinPresentOwner(request, drop, round.Token);
                    }
                    catch (OperationCanceledException) when (round.IsCancellationRequested)
                    {
                        drop = null;
                    }
                }
                throw _stoppedBy;
            }
            finally
            {
                _interrupt = null;
                asking.Cancel();
            }
        }

        private static bool ReceiveJoined(Connection connection, MatchJoined joined)
        {
            while (connection.TryReceive(out Tag tag, out ReadOnlySpan<byte> payload))
            {
                if (tag == Tag.MatchJoined)
                {
                    joined.Read(payload);
                    return true;
                }
            }
            return connection.Failure == null ? false : throw connection.Failure;
        }

        private async Operation<(Connection, MatchJoined)> JoinPresentOwner(
            JoinMatch request, TickwrightException? drop, CancellationToken cancellation)
        {
            IReadOnlyList<Endpoint> endpoints = _source.EndpointsOf(_ticket);
            var backoff = new Backoff(_loop, cancellation) { MustKeepTrying = () => _awaitsGateway };
            if (drop != null)
            {
                await backoff.PauseAfterDrop(drop);
            }
            return await backoff.Run(() => TryOnce(endpoints, request, cancellation));
        }

        private async Operation<(Connection, MatchJoined)> TryOnce(
            IReadOnlyList<Endpoint> endpoints, JoinMatch request, CancellationToken cancellation)
        {
            Connection connection = await Open(endpoints, cancellation);
            try
            {
                var joined = new MatchJoined();
                request.Ticket = _resumeTicket ?? _ticket.Value;
                connection.Send(request);
                await _loop.Until(() => ReceiveJoined(connection, joined), cancellation);
                _resumeTicket = joined.ResumeTicket;
                return (connection, joined);
            }
            catch (TickwrightException error) when (error.Code is ErrorCode.BadTicket or ErrorCode.MatchNotFound)
            {
                // A world can outlast even the worker's ticket.
                if (error.Code == ErrorCode.BadTicket)
                {
                    _resumeTicket = null;
                }

                // Only the gateway can say whether the match is gone for good.
                throw _source.IsOpen ? new TickwrightException(ErrorCode.MatchMoved, error.Message) : error;
            }
            catch (Exception)
            {
                connection.Dispose();
                throw;
            }
        }

        /// <summary>Goes round the addresses, since a network may block one transport, such as UDP.</summary>
        private async Operation<Connection> Open(IReadOnlyList<Endpoint> endpoints, CancellationToken cancellation)
        {
            Endpoint endpoint = endpoints[_failedTries / TriesPerEndpoint % endpoints.Count];
            try
            {
                Connection connection = await Connection.Open(_loop, _transports, endpoint, cancellation);
                _failedTries = 0;
                return connection;
            }
            catch (DisconnectedException)
            {
                _failedTries++;
                throw;
            }
        }

        /// <summary>
        /// A player is also pushed a ticket when the match moves, but a spectator is not, and a push can be lost.
        /// </summary>
        private async Operation KeepAsking(CancellationToken cancellation)
        {
            _awaitsGateway = false;
            await _loop.Delay(_loop.Jitter(0.2, 0.3) * AskEveryMs, cancellation);
            while (_source.IsOpen)
            {
                try
                {
                    _awaitsGateway = true;
                    Ticket ticket = await _source.Ask();
                    cancellation.ThrowIfCancellationRequested();
                    _awaitsGateway = false;
                    Offer(ticket);
                }
                catch (TickwrightException error)
                {
                    cancellation.ThrowIfCancellationRequested();
                    _awaitsGateway = error.IsTransient;
                    if (error.Code is ErrorCode.NotInRoom or ErrorCode.RoomNotFound or ErrorCode.NotFound)
                    {
                        Stop(error);
                    }
                }
                await _loop.Delay(_loop.Jitter(0.75, 1.25) * AskEveryMs, cancellation);
            }
            _awaitsGateway = false;
        }
    }
}
