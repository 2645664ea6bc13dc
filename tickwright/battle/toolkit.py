"""Whether a game uses the combat toolkit, found without importing it."""

import sys

from tickwright.sim import Game


def uses_toolkit(game: Game) -> bool:
    """Whether a game uses the combat toolkit. Such a game has already imported it."""
    toolkit = sys.modules.get("tickwright.combat")
    return toolkit is not None and any(each.kind is toolkit.Combat for each in game.services)
