"""What a game must do without, if its world steps only when something happens."""

from typing import TYPE_CHECKING

from tickwright.sim.game_checks import require

if TYPE_CHECKING:
    from tickwright.sim.game import Game

LEAST_TICK_HZ = 30
"""A world steps at most once a tick, so this bounds how long a move can wait."""


def check_event_driven(game: "Game") -> None:
    """Raise a RulesError if the game declares something that needs a step on every tick."""
    require(game, isinstance(game.event_driven, bool), "True or False for event_driven")
    if game.whose_turn is not None:
        require(game, callable(game.whose_turn), "a function for whose_turn")
        require(game, game.event_driven, "event_driven=True, to have whose_turn")
    if not game.event_driven:
        return
    because = "since it is event-driven"
    require(
        game,
        game.tick_hz >= LEAST_TICK_HZ,
        f"a tick_hz of at least {LEAST_TICK_HZ}, {because}: idle ticks cost nothing, "
        "and a move may wait for one",
    )
    require(game, "framesync" not in game.modes, f"modes without framesync, {because}")
    require(game, not game.drop_in, f"no drop_in, {because}")
    require(game, not game.predictors, f"no predictors, {because}")
    require(game, not game.interest, f"no interest, {because}")
    for spec in (kind.__table__ for kind in game.tables):
        require(game, not spec.rewind, f"no rewind on {spec.name}, {because}")
