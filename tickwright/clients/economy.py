"""`client.wallet` and `client.leaderboards`. A player can only read them."""

import builtins
from collections import Counter
from collections.abc import Callable

from tickwright.clients.gateway_link import GatewayLink
from tickwright.protocol import wire


class Wallet:
    """Reads your own wallet, as `client.wallet`. Each method raises TickwrightError if refused."""

    def __init__(self, link: GatewayLink) -> None:
        self._link = link

    async def balances(self) -> Counter[str]:
        """Your balances by currency. One that you have never had reads as 0."""
        reply = await self._link.request(wire.GetWallet())
        return Counter(dict(sorted(reply.balances.items())))

    async def ledger(self, *, after: str = "", limit: int = 0) -> wire.Ledger:
        """Your changes, newest first: 20, or up to 100. `after` is an earlier page's `next`."""
        reply: wire.Ledger = await self._link.request(wire.GetLedger(after=after, limit=limit))
        return reply


class Leaderboards:
    """Reads leaderboards, as `client.leaderboards`. Each method raises TickwrightError if refused.

    A page has 20 entries, or a `limit` of up to 100.
    """

    def __init__(self, link: GatewayLink, own_id: Callable[[], str]) -> None:
        self._link = link
        self._own_id = own_id

    async def list(self) -> builtins.list[wire.LeaderboardInfo]:
        """Every board, in order of name."""
        return [*(await self._link.request(wire.ListLeaderboards())).leaderboards]

    async def top(
        self, name: str, *, limit: int = 0, after: str = "", periods_ago: int = 0
    ) -> wire.LeaderboardPage:
        """A page of a board's best entries, or of those `after` an earlier page's `next`.

        `periods_ago` chooses an earlier day, week or other period of the board.
        """
        request = wire.GetLeaderboard(name=name, limit=limit, after=after, periods_ago=periods_ago)
        page: wire.LeaderboardPage = await self._link.request(request)
        return page

    async def around(
        self, name: str, user_id: str = "", *, limit: int = 0, periods_ago: int = 0
    ) -> wire.LeaderboardPage:
        """Your entry, or another player's, among its neighbours. With no entry, it is empty."""
        request = wire.GetLeaderboard(
            name=name, around=user_id or self._own_id(), limit=limit, periods_ago=periods_ago
        )
        page: wire.LeaderboardPage = await self._link.request(request)
        return page
