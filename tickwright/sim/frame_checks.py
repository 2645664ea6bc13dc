"""Checks on a frame's shape and its seat changes. `stepper.pyx` checks its inputs."""

from collections.abc import Iterable

from tickwright.sim.errors import SetupError
from tickwright.sim.game import Game
from tickwright.sim.schema import INT64_MAX
from tickwright.sim.seats import Presence, SeatChange


def check_frame(frame: object) -> None:
    if not (hasattr(frame, "inputs") and hasattr(frame, "changes")):
        raise TypeError(f"a step takes a Frame(inputs, changes), not {frame!r:.80}")


def checked_changes(game: Game, seats: int, changes: Iterable[object]) -> tuple[SeatChange, ...]:
    """The seat changes of a frame or a roster, once each is known to fit the game."""
    if isinstance(changes, SeatChange) or not isinstance(changes, Iterable):
        raise TypeError(f"seat changes are a sequence of SeatChange, not {changes!r:.80}")
    return tuple(_checked(game, seats, each) for each in changes)


def _checked(game: Game, seats: int, change: object) -> SeatChange:
    if not isinstance(change, SeatChange):
        raise TypeError(f"a seat change is a SeatChange, not {change!r:.80}")
    for name, value in change._asdict().items():
        if not hasattr(value, "__index__") or abs(value) > INT64_MAX:
            raise TypeError(f"a seat change's {name} must be a 64-bit integer, not {value!r:.80}")
    if not 0 <= change.seat < seats:
        raise SetupError(f"there is no seat {change.seat} among {seats}")
    if not Presence.EMPTY <= change.presence <= Presence.LEFT:
        raise SetupError(f"seat {change.seat} cannot have the presence {change.presence}")
    if change.presence == Presence.JOINED:
        if game.teams and not 0 <= change.team < game.teams:
            raise SetupError(f"{game.name} has teams 0 to {game.teams - 1}, not {change.team}")
        if game.picks and not 0 <= change.pick < len(game.picks):
            raise SetupError(f"{game.name} has picks 0 to {len(game.picks) - 1}, not {change.pick}")
    return change
