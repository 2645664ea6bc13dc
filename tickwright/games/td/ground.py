"""Lays copies of a map out in the world, and says where a tower may stand."""

from collections.abc import Iterator
from itertools import pairwise

from tickwright.combat import MapObject, Obstacle, is_free, overlaps
from tickwright.games.td.definitions import Battleground
from tickwright.games.td.tables import WORLD_SPAN, Leg, Plot, Reason, Tower
from tickwright.sim import ONE, Fixed, SetupError, View, World, fixed

PATH_HALF_WIDTH = 64 * ONE
BLOCKED = 1
PATH = 2
"""Obstacle layers."""

Point = tuple[Fixed, Fixed]


def lay_out(world: World, ground: Battleground, tiles: int) -> None:
    """The first copy is centred on the origin. The others go to its right, and then below."""
    across, down = WORLD_SPAN * ONE // ground.width, WORLD_SPAN * ONE // ground.height
    if tiles > across * down:
        raise SetupError(f"option tiles: {across * down} of {ground.name} fit, not {tiles}")
    half_width, half_height = ground.width // 2, ground.height // 2
    for tile in range(tiles):
        x, y = tile % across * ground.width, tile // across * ground.height
        world.spawn(Plot(x=x, y=y, half_width=half_width, half_height=half_height))
        left, top = x - half_width, y - half_height
        for path in ground.paths:
            _lay_path(world, [(left + across, top + down) for across, down in path.points])
        for obstacle in _obstacles(ground.blocked):
            obstacle.x += left
            obstacle.y += top
            world.spawn(obstacle)


def garrison_posts(ground: Battleground, spacing: Fixed) -> Iterator[Point]:
    """Grid points from the map's centre, box by box and column by column, unless blocked."""
    blocked = _obstacles(ground.blocked)
    for box in ground.of_kind("garrison"):
        left, top = box.x - box.width // 2, box.y - box.height // 2
        for x in range(left, left + box.width + 1, spacing):
            for y in range(top, top + box.height + 1, spacing):
                if not any(overlaps(x, y, 0, each) for each in blocked):
                    yield x - ground.width // 2, y - ground.height // 2


def placement_refusal(view: View, x: Fixed, y: Fixed, radius: Fixed) -> Reason | None:
    if not any(
        abs(x - plot.x) + radius <= plot.half_width and abs(y - plot.y) + radius <= plot.half_height
        for plot in view[Plot]
    ):
        return Reason.OFF_MAP
    if not is_free(x, y, radius, PATH, view[Obstacle]):
        return Reason.ON_PATH
    if not is_free(x, y, radius, BLOCKED, view[Obstacle]):
        return Reason.BLOCKED
    dx, dy = view[Tower].column("x") - x, view[Tower].column("y") - y
    return Reason.TOO_CLOSE if (dx * dx + dy * dy < 4 * radius * radius).any() else None


def _obstacles(regions: list[MapObject]) -> list[Obstacle]:
    return [each for region in regions for each in region.obstacles(Obstacle, layer=BLOCKED)]


def _lay_path(world: World, points: list[Point]) -> None:
    steps = [(x, y, x - from_x, y - from_y) for (from_x, from_y), (x, y) in pairwise(points)]
    beyond = sum(fixed.length(dx, dy) for _, _, dx, dy in steps)
    for place, (x, y, dx, dy) in enumerate(steps):
        length = fixed.length(dx, dy)
        angle = fixed.atan2(dy, dx)
        beyond -= length
        world.spawn(
            Leg(x=x, y=y, dx=dx, dy=dy, length=length, angle=angle, beyond=beyond, first=not place)
        )
        strip = Obstacle.box(x - dx // 2, y - dy // 2, length, 0, angle, layer=PATH)
        strip.radius = PATH_HALF_WIDTH
        world.spawn(strip)
