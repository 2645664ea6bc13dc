from tickwright.sim.spatial import SpatialIndex

class Bvh(SpatialIndex):
    def __init__(self) -> None: ...

class Quadtree(SpatialIndex):
    def __init__(self) -> None: ...
