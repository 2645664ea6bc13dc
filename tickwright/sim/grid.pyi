from tickwright.sim.fixed import Fixed
from tickwright.sim.spatial import SpatialIndex

class Grid(SpatialIndex):
    """A spatial index of square cells. It is the quickest to rebuild, and the one to try first.

    `cell_size` is rounded down to a power of two. Half the usual search radius works well. Raises
    RulesError unless it is positive.
    """

    def __init__(self, cell_size: Fixed) -> None: ...
