"""Tries an upgrade on a world, as a worker would on a running match."""

from tickwright.battle.upgrading import upgraded_setup
from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.sim import Game, World
from tickwright.sim.errors import UpgradeError
from tickwright.sim.preconditions import check_instance
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.state_schema import as_old_world, described


def upgraded(world: World, game: Game) -> World:
    """Return a new world that has this world's state under the rules of `game`.

    The old world is not changed. Raises `UpgradeError` if a match could not move to those rules,
    and whatever the game's `upgrade` raises.
    """
    check_instance(world, World, "world")
    check_instance(game, Game, "game")
    if (version := world.game.version) not in game.upgrades_from:
        raise UpgradeError(f"version {game.version} does not have {version} in upgrades_from")
    new = World(game, upgraded_setup(game, described(world, JournalHeader())))
    upgrade = Upgrade(new, as_old_world(world))
    while upgrade.run_further():
        pass
    return new
