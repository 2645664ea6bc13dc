"""The two ways in which a game says how clients on the state feed predict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tickwright.sim.rows import Row
from tickwright.sim.view import View


@dataclass(frozen=True)
class EntityPredictor:
    """Predicts a player's own rows on the state feed, one row at a time.

    In a shared table with no owner it predicts every row, with the seat's own input.
    """

    table: type[Row]
    """The table whose rows are predicted."""
    step: Callable[[View, Any, Any], None]
    """`step(view, row, input)` moves one row on by a tick, and writes only `predicted` columns."""


@dataclass(frozen=True)
class GlobalPredictor:
    """Predicts all that a player owns, and all that is shared, in one call on the state feed."""

    step: Callable[[View, int, Any], None]
    """`step(view, seat, input)` runs one tick, and writes only `predicted` columns."""
