"""Players' requests for their wallets and for leaderboards. None of them changes anything."""

from typing import Any

from tickwright.gateway.services import Services
from tickwright.protocol import wire


async def _get_wallet(services: Services, user_id: str, _: wire.GetWallet) -> wire.Wallet:
    return wire.Wallet(balances=await services.wallets.balances(user_id))


async def _get_ledger(services: Services, user_id: str, request: wire.GetLedger) -> wire.Ledger:
    return await services.wallets.ledger(user_id, request.after, request.limit)


async def _list_leaderboards(
    services: Services, _user_id: str, _: wire.ListLeaderboards
) -> wire.LeaderboardList:
    return wire.LeaderboardList(leaderboards=services.leaderboards.declared())


async def _get_leaderboard(
    services: Services, _user_id: str, request: wire.GetLeaderboard
) -> wire.LeaderboardPage:
    return await services.leaderboards.page(
        request.name,
        periods_ago=request.periods_ago,
        limit=request.limit,
        after=request.after,
        around=request.around,
    )


ECONOMY_REQUESTS: dict[Any, Any] = {
    wire.GetWallet: _get_wallet,
    wire.GetLedger: _get_ledger,
    wire.ListLeaderboards: _list_leaderboards,
    wire.GetLeaderboard: _get_leaderboard,
}
