"""The game's server. A world has no result for months, so players are paid as they leave."""

from my_game.rules import Departed

from tickwright.server import Leaderboard, LiveMatch, Server

MASS_A_COIN = 10

server = Server(game=["my_game:game"])
server.leaderboards.declare(Leaderboard("biggest"))


@server.on_event(Departed)
async def settle_up(match: LiveMatch, event: Departed, key: str) -> None:
    """This may be called twice for one departure. The key makes it count once."""
    player = match.leavers[event.seat]
    if not player.bot:
        await server.wallet.change(player.user_id, {"coins": event.best // MASS_A_COIN}, key=key)
        await server.leaderboards.submit("biggest", player.user_id, event.best, key=key)


if __name__ == "__main__":
    server.run()
