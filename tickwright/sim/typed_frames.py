"""Makes a frame from instances of a game's own classes, as a test of its rules does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tickwright.sim.errors import SetupError
from tickwright.sim.frame_checks import check_frame
from tickwright.sim.game import Game
from tickwright.sim.preconditions import check_instance, check_integer
from tickwright.sim.row_access import cells_of
from tickwright.sim.rows import INPUT_FIELDS_START, Row
from tickwright.sim.seats import Frame, FrameRow


def typed_frame(game: Game, given: Any, commands: Iterable[Row], events: Iterable[Row]) -> Frame:
    """`given`, which is a frame or a mapping from seats to inputs, with these rows added.

    Raises TypeError for a value of the wrong class, and SetupError for a row that the game does
    not declare. The world checks the ranges.
    """
    if isinstance(given, Mapping):
        given = Frame(tuple(_entry(game, seat, controls) for seat, controls in given.items()))
    check_frame(given)
    event_rows = _rows(game.external_events, events, "external events")
    command_rows = _rows(game.commands, commands, "commands")
    return Frame(given.inputs, given.changes).with_rows(
        (*getattr(given, "events", ()), *event_rows),
        (*getattr(given, "commands", ()), *command_rows),
    )


def frame_row(kinds: Sequence[type[Row]], row: Row, what: str) -> FrameRow:
    """A row as a frame has it. Raises SetupError unless it is of one of `kinds`, called `what`."""
    check_instance(row, Row, f"each of the {what}")
    if type(row) not in kinds:
        known = ", ".join(kind.__name__ for kind in kinds) or "none"
        raise SetupError(f"{type(row).__name__} is not among the game's {what}; it has {known}")
    return (kinds.index(type(row)), *cells_of(row)[1:])


def _rows(kinds: Sequence[type[Row]], rows: Iterable[Row], what: str) -> list[FrameRow]:
    if not isinstance(rows, Iterable):
        raise TypeError(f"a step's {what} are a list, not {rows!r:.80}")
    return [frame_row(kinds, row, what) for row in rows]


def _entry(game: Game, seat: int, controls: Any) -> tuple[int, ...]:
    check_integer(seat, "an input's seat")
    check_instance(controls, game.input, f"the input of seat {seat}")
    return (seat, controls.lag, *cells_of(controls)[INPUT_FIELDS_START:])
