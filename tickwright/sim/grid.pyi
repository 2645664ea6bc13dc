from tickwright.sim.fixed import Fixed
from tickwright.sim.spatial import SpatialIndex

class Grid(SpatialIndex):
    def __init__(self, cell_size: Fixed) -> None: ...
