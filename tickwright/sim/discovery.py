"""Finds games by entry point name or as `module:object`."""

import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from tickwright.sim.errors import SetupError
from tickwright.sim.game import Game

_GROUP = "tickwright.games"


def installed_games() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def find_game(reference: str) -> Game:
    """Load an installed game by name, or `module:object` from the path or the current folder."""
    if ":" in reference:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
    elif reference in installed_games():
        reference = entry_points(group=_GROUP)[reference].value
    else:
        raise SetupError(
            f"there is no game {reference!r}; use one of {', '.join(installed_games())}, "
            "or module:object"
        )
    try:
        game = EntryPoint(reference, reference, _GROUP).load()
    except (ImportError, AttributeError, AssertionError, ValueError) as error:
        raise SetupError(f"cannot load game {reference!r}: {error}") from error
    if not isinstance(game, Game):
        raise SetupError(f"{reference} is a {type(game).__name__}, not a tickwright.sim.Game")
    return game
