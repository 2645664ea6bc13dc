"""What a game declares about who sees what. Both apply to `Audience.VIEWERS` tables and events."""

from dataclasses import dataclass

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import ONE, Fixed
from tickwright.sim.preconditions import check_declared_list, check_declared_number, is_subclass
from tickwright.sim.rays import Box
from tickwright.sim.rows import Row

# Squared distances must fit in 64 bits.
MAX_REACH = 16_384 * ONE


@dataclass(frozen=True, kw_only=True)
class Interest:
    """Limits what each seat is sent to the area around its own row, or to its viewport.

    Give one to `Game.interest`. It applies to tables and events for `Audience.VIEWERS`. Between two
    positions of three columns the area is a sphere, and a viewport takes in every height. Raises
    RulesError for a negative number, or a reach beyond 16,384 units.
    """

    follow: type[Row] | None
    """The table whose first row of a seat is the centre. With None, only viewports move it."""
    radius: Fixed
    """The distance at which a row comes into view."""
    margin: Fixed
    """How much farther out a row leaves the view, so that one on the edge does not flicker."""
    max_viewport: Fixed = 0
    """The largest half-width and half-height a player may ask for; 0 ignores their viewports."""
    periods: tuple[int, int, int] = (1, 1, 1)
    """Ticks between updates of rows in the near, middle and far thirds of the reach."""
    budget_bytes: int = 0
    """What these rows may cost one client in one update; 0 is no limit."""

    def __post_init__(self) -> None:
        if not (self.follow is None or is_subclass(self.follow, Row)):
            raise RulesError(f"interest's follow must be a Row class, not {self.follow!r:.60}")
        for name in ("radius", "margin", "max_viewport", "budget_bytes"):
            check_declared_number(getattr(self, name), f"interest's {name}")
        check_declared_list(self.periods, "interest's periods")
        for period in self.periods:
            check_declared_number(period, "each of interest's periods")
        if self.radius < 1 or min(self.margin, self.max_viewport, self.budget_bytes) < 0:
            raise RulesError("interest needs a positive radius, and nothing negative")
        if max(self.radius, self.max_viewport) + self.margin > MAX_REACH:
            raise RulesError(f"interest cannot reach beyond {MAX_REACH // ONE} units")
        if len(self.periods) != 3 or min(self.periods) < 1:
            raise RulesError("interest needs three periods, each of at least one tick")


@dataclass(frozen=True, kw_only=True)
class Vision:
    """Fog of war: each team is sent only what one of its rows has in `sight`.

    Give one to `Game.vision`. It applies to tables and events for `Audience.VIEWERS`. It is planar:
    of a position with three columns, it reads the first two. Raises RulesError unless `obstacles`
    is a table of boxes.
    """

    obstacles: type[Box] | None = None
    """The table of boxes that block sight, if any do."""

    def __post_init__(self) -> None:
        kind = self.obstacles
        if kind is None:
            return
        if not is_subclass(kind, Row) or kind.__table__.width < Box.__table__.width:
            raise RulesError(f"vision's obstacles must be a subclass of Box, not {kind!r:.60}")
