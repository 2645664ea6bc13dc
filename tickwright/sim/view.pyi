from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, overload

from tickwright.sim.rows import Row
from tickwright.sim.seats import Seat
from tickwright.sim.table import Table

_R = TypeVar("_R", bound=Row)

class View:
    """A set of tables: a whole world, or the part of one that a seat is sent.

    Bots, predictors and clients are given one. Find a table by its class or its name, as in
    `view[Hero]` or `view["hero"]`, which raises RulesError if there is no such table. Copying or
    pickling a view raises TypeError.
    """

    options: Mapping[str, int | str]
    """The value of each of the match's options, by name."""
    def __init__(self, kinds: Iterable[type[Row]], options: Mapping[str, int | str]) -> None: ...
    @overload
    def __getitem__(self, key: type[_R], /) -> Table[_R]: ...
    @overload
    def __getitem__(self, key: str, /) -> Table[Any]: ...
    @property
    def tables(self) -> tuple[Table[Any], ...]:
        """Every table, with the game's own first."""
    @property
    def tick(self) -> int:
        """The tick whose state the tables hold."""
    @property
    def seats(self) -> Table[Seat]:
        """The table of seats, in which seat n is at position n."""
    def option(self, name: str) -> int:
        """The value of a numeric option. For one with choices, read `options[name]`.

        Raises RulesError if there is no such numeric option.
        """
    def owned(self, kind: type[_R], seat: int) -> _R | None:
        """The seat's first row in a table that declares an `owner`, or None.

        Raises RulesError if the table declares no owner.
        """
    def mark_jump(self, row: Row) -> None:
        """Note that a row reached its new values in this tick without passing those in between.

        Call it after a teleport or a respawn. Clients then draw the row at one end or the other,
        rather than gliding. It changes no state, and so no hash. Raises RulesError for an event,
        and for a row that has not been spawned here.
        """
