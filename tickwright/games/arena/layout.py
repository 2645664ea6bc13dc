"""The arena's map, in whole units. It is the same when turned half a circle, so no side is best."""

WIDTH, HEIGHT = 1280, 800

_BORDER = [
    (-40, -40, WIDTH + 40, 0),
    (-40, HEIGHT, WIDTH + 40, HEIGHT + 40),
    (-40, 0, 0, HEIGHT),
    (WIDTH, 0, WIDTH + 40, HEIGHT),
]
_COVER = [(200, 160, 360, 200), (200, 500, 240, 660), (460, 330, 500, 470), (600, 140, 680, 220)]

WALLS = [
    *_BORDER,
    *_COVER,
    *((WIDTH - x1, HEIGHT - y1, WIDTH - x0, HEIGHT - y0) for x0, y0, x1, y1 in _COVER),
]
"""(left, top, right, bottom)"""

SPAWNS = [
    point
    for x, y in [(90, 90), (90, 710), (90, 400), (480, 70)]
    for point in [(x, y), (WIDTH - x, HEIGHT - y)]
]
MEDKITS = [(WIDTH // 2, 70), (WIDTH // 2, HEIGHT - 70)]
OVERDRIVES = [(WIDTH // 2, HEIGHT // 2)]
