from typing import Any, Final

from tickwright.sim.arguments import Packed
from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Ints
from tickwright.sim.table import Table

NO_ROOM: Final[str]

class SpatialIndex(Packed):
    """Finds the rows of a table that are near a point.

    Use one of its kinds: `Grid`, `Bvh`, `Quadtree` or `SweepAndPrune`. An index is a cache and not
    state, so `rebuild` it after rows have moved, spawned or despawned. A kernel's parameter that is
    annotated with this class takes any kind.

    Unlike a table, an index can be copied and pickled.
    """

    def __init__(self) -> None: ...
    def __setstate__(self, state: dict[str, Any]) -> None: ...
    def rebuild(self, table: Table[Any]) -> None:
        """Index a table's rows by the first two columns of its `position`.

        Raises RulesError if the table declares no position.
        """
    def near(self, x: Fixed, y: Fixed, radius: Fixed) -> list[int]:
        """The ids of the rows within `radius` of a point, lowest first.

        A kernel uses `in_circle`.
        """
    def in_circle(self, x: Fixed, y: Fixed, radius: Fixed, found: Ints) -> int:
        """Write the table positions of the rows in a circle to `found`, and return how many.

        Their order is repeatable, but differs between kinds of index. Raises IndexError if `found`
        is too short; one as long as the table never is.
        """
    def in_box(self, x: Fixed, y: Fixed, half_width: Fixed, half_height: Fixed, found: Ints) -> int:
        """As `in_circle`, for an upright box that is centred on the point."""

class SweepAndPrune(SpatialIndex):
    """A spatial index of points sorted by x.

    It suits a world that is much wider than it is high.
    """
