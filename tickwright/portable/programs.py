"""The compiled predictors of each build of a game, made once and kept for as long as the build."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from tickwright.sim import Game
from tickwright.sim.problems import Problem


class Compiled(NamedTuple):
    """A game's predictors as bytecode, and why any of them did not compile."""

    program: bytes = b""
    """An encoded `wire.Program`. It lacks each predictor with a problem, so it may be empty."""
    problems: tuple[Problem, ...] = ()


_compiled: WeakKeyDictionary[Game, Compiled] = WeakKeyDictionary()


def compiled_predictors(game: Game) -> Compiled:
    """Compile a game's predictors, or recall them. The first call is too slow for a tick."""
    if not game.predictors:
        return Compiled()
    if game not in _compiled:
        # A client, or a server whose games predict nothing, never imports the compiler.
        from tickwright.portable.compiler import compile_predictors

        _compiled[game] = Compiled(*compile_predictors(game))
    return _compiled[game]
