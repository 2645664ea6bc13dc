using System;
using Tickwright.CodeGen;
using Tickwright.Polling;
using Tickwright.Sync;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// Says which class a match is opened as. <c>tickwright generate</c> writes one for a game, and
    /// <see cref="Match.Untyped"/> serves any game.
    /// </summary>
    /// <typeparam name="TMatch">The class of the game's matches.</typeparam>
    public sealed class GameBinding<TMatch>
        where TMatch : Match
    {
        private readonly GameShape _shape;
        private readonly Func<MatchContext, TMatch> _create;

        /// <summary>For generated code: what it needs of a schema, and how to make its class.</summary>
        public GameBinding(GameShape shape, Func<MatchContext, TMatch> create)
        {
            _shape = shape;
            _create = create;
        }

        /// <summary>The name of the game that the code was generated from, or "" for an untyped match.</summary>
        public string Game => _shape.Name;

        /// <summary>Begins to join a match, which polls itself from now on. Await its <c>Opened</c>.</summary>
        internal TMatch Open(
            PollLoop loop, ITransportFactory transports, Ticket ticket, ITicketSource source, MatchOptions? options)
        {
            var connector = new MatchConnector(loop, transports, ticket, source);
            TMatch match = _create(
                new MatchContext(loop, connector, ticket.MatchId, _shape, options ?? new MatchOptions()));
            match.Start();
            return match;
        }
    }
}
