from typing import Final

MISS: Final[int]
"""What a ray cast or a sweep returns if it touches nothing.

It is larger than any hit, so `min` finds the nearest.
"""

def slab_test(
    x: int, y: int, dx: int, dy: int, left: int, top: int, right: int, bottom: int
) -> int: ...
