using System;
using System.Collections.Generic;
using System.Threading;
using Tickwright.Gateway;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>The server's leaderboards. A page has 20 entries, or a limit of up to 100.</summary>
    public sealed class Leaderboards
    {
        private readonly Requests _requests;
        private readonly Func<string> _ownId;

        internal Leaderboards(Requests requests, Func<string> ownId)
        {
            _requests = requests;
            _ownId = ownId;
        }

        /// <summary>Every board, in order of name.</summary>
        public async Operation<IReadOnlyList<LeaderboardInfo>> List(CancellationToken cancellation = default) =>
            (await _requests.Ask<LeaderboardList>(new ListLeaderboards(), cancellation)).Leaderboards;

        /// <summary>The best entries, or those <c>after</c> an earlier page's <c>Next</c>.</summary>
        public Operation<LeaderboardPage> Top(
            string name, int limit = 0, string after = "", int periodsAgo = 0, CancellationToken cancellation = default)
        {
            var request = new GetLeaderboard { Name = name, After = after };
            return Page(request, limit, periodsAgo, cancellation);
        }

        /// <summary>Your entry, or another player's, among its neighbours. With no entry, the page is empty.</summary>
        public async Operation<LeaderboardPage> Around(
            string name,
            string userId = "",
            int limit = 0,
            int periodsAgo = 0,
            CancellationToken cancellation = default)
        {
            await _requests.Ready(cancellation); // The player's own id comes with the login.
            var request = new GetLeaderboard { Name = name, Around = string.IsNullOrEmpty(userId) ? _ownId() : userId };
            return await Page(request, limit, periodsAgo, cancellation);
        }

        private Operation<LeaderboardPage> Page(
            GetLeaderboard request, int limit, int periodsAgo, CancellationToken cancellation)
        {
            request.Limit = (uint)limit;
            request.PeriodsAgo = (uint)periodsAgo;
            return _requests.Ask<LeaderboardPage>(request, cancellation);
        }
    }
}
