using System.Collections.Generic;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>What a match needs from the gateway that gave out its ticket.</summary>
    internal interface ITicketSource
    {
        /// <summary>Whether there is a gateway to ask, now or once it has reconnected.</summary>
        bool IsOpen { get; }

        /// <summary>Asks where the match is now. The answer may be for another match, if this one is over.</summary>
        Operation<Ticket> Ask();

        /// <summary>The ticket's addresses that this client may use, best first. There is at least one.</summary>
        /// <exception cref="TickwrightException">It may use none.</exception>
        IReadOnlyList<Endpoint> EndpointsOf(Ticket ticket);
    }
}
