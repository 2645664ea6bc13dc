"""What a game must do without, if its world steps only when something happens."""

from typing import TYPE_CHECKING

from tickwright.sim.errors import RulesError

if TYPE_CHECKING:
    from tickwright.sim.game import Game

LEAST_TICK_HZ = 30
"""A world steps at most once a tick, so this bounds how long a move can wait."""


def check_event_driven(game: "Game") -> None:
    """Raise a RulesError if the game declares something that needs a step on every tick."""

    def need(holds: object, what: str) -> None:
        if not holds:
            raise RulesError(f"game {game.name} needs {what}")

    need(isinstance(game.event_driven, bool), "True or False for event_driven")
    if game.whose_turn is not None:
        need(callable(game.whose_turn), "a function for whose_turn")
        need(game.event_driven, "event_driven=True, to have whose_turn")
    if not game.event_driven:
        return
    because = "since it is event-driven"
    need(
        game.tick_hz >= LEAST_TICK_HZ,
        f"a tick_hz of at least {LEAST_TICK_HZ}, {because}: idle ticks cost nothing, "
        "and a move may wait for one",
    )
    need("framesync" not in game.modes, f"modes without framesync, {because}")
    need(not game.drop_in, f"no drop_in, {because}")
    need(not game.predictors, f"no predictors, {because}")
    need(not game.interest, f"no interest, {because}")
    for spec in (kind.__table__ for kind in game.tables):
        need(not spec.rewind, f"no rewind on {spec.name}, {because}")
