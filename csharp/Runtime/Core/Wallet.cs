using System.Collections.Generic;
using System.Threading;
using Tickwright.Gateway;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>Your own wallet. A player can only read it.</summary>
    public sealed class Wallet
    {
        private readonly Requests _requests;

        internal Wallet(Requests requests) => _requests = requests;

        /// <summary>Your balances by currency. One that you have never had is left out.</summary>
        public async Operation<IReadOnlyDictionary<string, long>> GetBalances(
            CancellationToken cancellation = default) =>
            (await _requests.Ask<Wire.Wallet>(new GetWallet(), cancellation)).Balances;

        /// <summary>
        /// Your changes, newest first: 20, or up to 100. To go on, pass the page's <c>Next</c> as <c>after</c>.
        /// </summary>
        public Operation<Ledger> GetLedger(
            string after = "", int limit = 0, CancellationToken cancellation = default) =>
            _requests.Ask<Ledger>(new GetLedger { After = after, Limit = (uint)limit }, cancellation);
    }
}
