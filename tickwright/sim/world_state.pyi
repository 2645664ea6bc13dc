from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.rows import Event, Row
from tickwright.sim.view import View

_R = TypeVar("_R", bound=Row)

class WorldState(View):
    """The native base of `World`: its tables, its ids and its tick."""

    announced: list[Event]
    """Copies of the last tick's events whose audience is not `NOBODY`, in the order handled.

    This is output and not state: a snapshot leaves it out.
    """
    def __init__(self, kinds: Iterable[type[Row]], options: Mapping[str, int | str]) -> None: ...
    @property
    def tick(self) -> int:
        """The tick that is being run, or else the last one that was; 0 during the setup."""
    @property
    def over(self) -> bool:
        """Whether the match has ended, or will when this tick is done."""
    def finish(self) -> None:
        """End the match when this tick is done. The game's `result` then gives its outcome."""
    def new_id(self) -> int:
        """Take an id that no row has had or will have."""
    def spawn(self, row: _R) -> _R:
        """Add a loose row to its table under a new id, and return that row.

        Raises RulesError if the game has no such table, the table is full, or the row is already in
        a world.
        """
    def emit(self, event: Event) -> None:
        """Raise an event. Its handlers run later in this tick, after the systems.

        Raises RulesError if its class is not among the game's `events`, or too many are pending.
        """
    def spawn_many(
        self, kind: type[Row], count: int, /, **columns: int | NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Spawn `count` rows, or raise that many events, and return them as a matrix.

        Each of `columns` is one value for all, or an array of `count`. Text is one `str` or a list
        of them. The new ids are in column 0 of the result. Raises RulesError for an unknown column
        or a full table, and ValueError for an array of another length.
        """
    def despawn(self, row: Row) -> None:
        """Remove a row from its table, if it is still there.

        The object that is passed keeps its last values, and any other for that row raises
        RulesError when it is used. Raises RulesError for an event, a seat or an input.
        """
    def _fix_rows(self, kind: type[Row]) -> None: ...
    def _dump_tables(self) -> tuple[bytes, ...]: ...
    def _load_tables(self, dumped: Iterable[bytes]) -> None: ...
