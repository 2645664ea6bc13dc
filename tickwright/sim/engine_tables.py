"""The tables that the engine keeps in every world, beside the seats and the inputs.

Native code reads them by position, as `world_state.pxd` and `history.pyx` list their columns.
"""

from collections.abc import Iterable

from tickwright.sim.fixed import Fixed
from tickwright.sim.rows import Row
from tickwright.sim.schema import Audience

MAX_REWIND_MS = 400


class Past(Row, audience=Audience.NOBODY, limit=1 << 20, extensible=True):
    """Where a row of a `rewind` table was at the end of a recent tick."""

    tick: int
    entity: int
    x: Fixed
    y: Fixed


class Past3(Past, name="past"):
    """Takes the place of `Past` in a game that rewinds a position of three columns."""

    z: Fixed


class RngState(Row, name="rng", audience=Audience.NOBODY):
    """The four 32-bit words of one random stream."""

    a: int
    b: int
    c: int
    d: int


class Progress(Row, name="world", audience=Audience.NOBODY, limit=1):
    """The world's own counters."""

    tick: int = 0
    next_entity: int = 1
    next_event: int = 1
    finished: bool = False


def past_table(tables: Iterable[type[Row]]) -> type[Past]:
    """The kind of `Past` that a game with these tables needs."""
    specs = [kind.__table__ for kind in tables]
    has_third = any(spec.rewind and len(spec.position or ()) == 3 for spec in specs)
    return Past3 if has_third else Past


def max_lag_ticks(tick_hz: int) -> int:
    """How many ticks of `Past` a world keeps, and so the most lag that an input can have."""
    return MAX_REWIND_MS * tick_hz // 1000
