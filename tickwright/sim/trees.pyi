from tickwright.sim.spatial import SpatialIndex

class Bvh(SpatialIndex):
    """A bounding volume hierarchy: a spatial index that suits rows in tight clusters."""

    def __init__(self) -> None: ...

class Quadtree(SpatialIndex):
    """A spatial index of squares split into quarters. It suits a large, mostly empty world."""

    def __init__(self) -> None: ...
