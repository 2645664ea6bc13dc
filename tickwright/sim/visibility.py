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
    """Send each seat only what is around its own row, or inside the viewport it asks for.

    A row enters at `radius` and leaves `margin` farther out, so one on the edge does not flicker.
    Between two positions of three columns the reach is a sphere. A viewport takes in every height.
    """

    follow: type[Row] | None
    """The table whose first row of a seat is the centre. With None, only viewports move it."""
    radius: Fixed
    margin: Fixed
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
    """Send each team only what is within the `sight` of one of its rows and not in a shadow.

    It is planar: of a position with three columns, it reads the first two.
    """

    obstacles: type[Box] | None = None

    def __post_init__(self) -> None:
        kind = self.obstacles
        if kind is None:
            return
        if not is_subclass(kind, Row) or kind.__table__.width < Box.__table__.width:
            raise RulesError(f"vision's obstacles must be a subclass of Box, not {kind!r:.60}")
