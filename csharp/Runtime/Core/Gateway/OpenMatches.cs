using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright.Gateway
{
    /// <summary>Opens a client's matches, and passes on to each what the gateway says about it.</summary>
    internal sealed class OpenMatches
    {
        private readonly GatewayLink _link;
        private readonly Requests _requests;
        private readonly List<(string Id, Match Match)> _open = new List<(string, Match)>();

        public OpenMatches(GatewayLink link, Requests requests)
        {
            _link = link;
            _requests = requests;
        }

        /// <summary>Joins the ticket's match, and completes once there is a state to show.</summary>
        /// <param name="binding">Makes the game's kind of match.</param>
        /// <param name="ticket">The ticket with which to join first.</param>
        /// <param name="ticketRequest">Makes the request for another ticket. It is null for a replay.</param>
        /// <param name="options">The match's options.</param>
        /// <param name="cancellation">Gives up joining.</param>
        public async Operation<TMatch> Open<TMatch>(
            GameBinding<TMatch> binding,
            Ticket ticket,
            Func<WireMessage>? ticketRequest,
            MatchOptions? options,
            CancellationToken cancellation)
            where TMatch : Match
        {
            if (_link.Failure != null)
            {
                throw _link.Failure;
            }
            var source = new TicketSource(_link, _requests, ticket, ticketRequest);
            TMatch match = binding.Open(_link.Loop, _link.Transports, ticket, source, options);
            _open.RemoveAll(each => each.Match.Status == ConnectionStatus.Closed);
            _open.Add((ticket.MatchId, match));
            try
            {
                Operation opened = match.Opened;
                await _link.Loop.Until(() => opened.IsCompleted, cancellation);
                await opened;
                return match;
            }
            catch
            {
                match.Close();
                throw;
            }
        }

        public void Follow(Ticket ticket)
        {
            foreach (Match match in WithId(ticket.MatchId))
            {
                match.Follow(ticket);
            }
        }

        public void Settle(MatchResult result)
        {
            foreach (Match match in WithId(result.MatchId))
            {
                match.Settle(result);
            }
        }

        public void Close(string matchId)
        {
            foreach (Match match in WithId(matchId))
            {
                match.Close();
            }
        }

        public void DisconnectIfInBackground()
        {
            foreach ((_, Match match) in _open.ToArray())
            {
                match.DisconnectIfInBackground();
            }
        }

        public void CloseAll()
        {
            foreach ((_, Match match) in _open.ToArray())
            {
                match.Close();
            }
            _open.Clear();
        }

        private Match[] WithId(string id) => _open
            .Where(each => each.Id == id && each.Match.Status != ConnectionStatus.Closed)
            .Select(each => each.Match)
            .ToArray();
    }

    /// <summary>Tells one match where its worker is.</summary>
    internal sealed class TicketSource : ITicketSource
    {
        private readonly GatewayLink _link;
        private readonly Requests _requests;
        private readonly Ticket _first;
        private readonly Func<WireMessage>? _ticketRequest;

        public TicketSource(GatewayLink link, Requests requests, Ticket first, Func<WireMessage>? ticketRequest)
        {
            _link = link;
            _requests = requests;
            _first = first;
            _ticketRequest = ticketRequest;
        }

        public bool IsOpen => _ticketRequest != null && _link.Failure == null;

        public async Operation<Ticket> Ask()
        {
            try
            {
                return await _requests.Ask<Ticket>(_ticketRequest!());
            }
            catch (TickwrightException error) when (error.Code == ErrorCode.NotInRoom && _first.KeepsSeat)
            {
                // During a long drop the match may have gone to sleep, and its room with it.
                try
                {
                    await _requests.Ask(new ReturnToMatch { MatchId = _first.MatchId });
                }
                catch (TickwrightException refusal) when (!refusal.IsTransient)
                {
                    throw new TickwrightException(error.Code, error.Message, default, refusal);
                }
                return await _requests.Ask<Ticket>(_ticketRequest!());
            }
        }

        /// <summary>
        /// One address for each transport, the gateway's own first. After an encrypted login, none is plain.
        /// </summary>
        public IReadOnlyList<Endpoint> EndpointsOf(Ticket ticket)
        {
            Endpoint gateway = _link.Endpoint;
            Endpoint[] usable = ticket.Urls
                .Select(Endpoint.TryParse)
                .OfType<Endpoint>()
                .Where(each => (each.IsEncrypted || !gateway.IsEncrypted) && _link.Transports.Supports(each))
                .OrderBy(each => each.Kind != gateway.Kind)
                .ThenBy(each => each.IsEncrypted != gateway.IsEncrypted)
                .GroupBy(each => each.Kind, (_, sameKind) => sameKind.First())
                .Select(each => each.Host is "0.0.0.0" or "::" ? each.WithHost(gateway.Host) : each)
                .ToArray();
            if (usable.Length > 0)
            {
                return usable;
            }
            string kind = gateway.IsEncrypted ? "encrypted address" : "address";
            throw new TickwrightException(ErrorCode.NotAllowed, $"the match has no {kind} that this client can use");
        }
    }
}
