"""Whether a game uses the combat toolkit, found without importing it."""

import sys

from tickwright.sim import Game


def uses_toolkit(game: Game) -> bool:
    """A game that does has imported it already."""
    toolkit = sys.modules.get("tickwright.combat")
    return toolkit is not None and any(each.kind is toolkit.Combat for each in game.services)
