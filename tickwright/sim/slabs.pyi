from typing import Final

MISS: Final[int]

def slab_test(
    x: int, y: int, dx: int, dy: int, left: int, top: int, right: int, bottom: int
) -> int: ...
