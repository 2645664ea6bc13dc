"""Checks on a frame's shape, seat changes and rows. `stepper.pyx` checks its inputs."""

from collections.abc import Iterable, Sequence
from operator import index as as_integer
from typing import Any

from tickwright.sim.errors import SetupError
from tickwright.sim.game import Game
from tickwright.sim.rows import Row
from tickwright.sim.schema import INT64_MAX, INT64_MIN
from tickwright.sim.seats import FrameRow, Presence, SeatChange


def check_frame(frame: object) -> None:
    if not (hasattr(frame, "inputs") and hasattr(frame, "changes")):
        wanted = "a Frame(inputs, changes), or inputs by seat"
        raise TypeError(f"a step takes {wanted}, not {frame!r:.80}")


def checked_changes(game: Game, seats: int, changes: Iterable[object]) -> tuple[SeatChange, ...]:
    """The seat changes of a frame or a roster, once each is known to fit the game."""
    if isinstance(changes, SeatChange) or not isinstance(changes, Iterable):
        raise TypeError(f"seat changes are a sequence of SeatChange, not {changes!r:.80}")
    return tuple(_checked(game, seats, each) for each in changes)


def checked_events(game: Game, rows: Iterable[object]) -> tuple[FrameRow, ...]:
    """A frame's external events, once each is known to fit the game."""
    return tuple(_checked_row(game.external_events, row, "external event") for row in rows)


def checked_commands(game: Game, seats: int, rows: Iterable[object]) -> tuple[FrameRow, ...]:
    """A frame's commands, once each is known to fit the game."""
    commands = tuple(_checked_row(game.commands, row, "command") for row in rows)
    for _, seat, *_ in commands:
        if not 0 <= seat < seats:
            raise SetupError(f"a command's seat must be from 0 to {seats - 1}, not {seat}")
    return commands


def _checked_row(kinds: Sequence[type[Row]], row: Any, what: str) -> FrameRow:
    try:
        place, *cells = map(as_integer, row)
    except (TypeError, ValueError):
        raise TypeError(f"a frame's {what} is a tuple (type, *cells), not {row!r:.80}") from None
    if not 0 <= place < len(kinds):
        raise SetupError(f"there is no {what} of type {place}; the game has {len(kinds)}")
    spec = kinds[place].__table__
    if len(cells) != spec.width - 1:
        raise SetupError(f"{what} {spec.name} has {spec.width - 1} cells, not {len(cells)}")
    if not all(INT64_MIN <= cell <= INT64_MAX for cell in cells):
        raise SetupError(f"each cell of {what} {spec.name} must be a 64-bit integer")
    if fault := spec.fault_in([0, *cells]):
        raise SetupError(fault)
    return (place, *cells)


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
