"""Paths round obstacles: a grid baked from them, A* across it, and smoothing.

A straight step costs 10 and a diagonal one 14, and no step cuts a corner. A cell is free only if
its centre is clear by the `clearance`, by half a cell, and by the body's radius rounded up to half
cells. Each process keeps the 32 grids that were used last, for all its matches.
"""

from functools import lru_cache
from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from tickwright.combat.space.bodies import Point
from tickwright.combat.space.collision import SKIN, Obstacle, first_block, overlaps
from tickwright.sim import MISS, Fixed, Ints, Table, kernel

MAX_SIDE = 512
"""A map wider or higher than this many cells gets cells twice the size, until it fits."""
_MARGIN = 3  # A free ring round the obstacles, and a blocked one so that no search leaves the grid.
_GRIDS_KEPT = 32
_FINER = 4
_STRAIGHT = 10
_DIAGONAL = 14
_EAST, _SOUTH = (1, 0, -1, 0, 1, -1, -1, 1), (0, 1, 0, -1, 1, 1, -1, -1)
# A step raises a cell's estimate by at most 28, so this many stacks serve as a priority queue.
_STACKS = 32


class Route(NamedTuple):
    """A path that `Movement.find_path` found."""

    points: list[Point]
    """Where to go, in order. The start is not among them."""
    complete: bool
    """False if the goal is blocked or cut off, and the route ends at the nearest cell to it."""


@kernel
def _bake(
    regions: Ints,
    stack: Ints,
    across: int,
    left: Fixed,
    top: Fixed,
    size: Fixed,
    clearance: Fixed,
    mask: int,
    obstacles: Table[Obstacle],
) -> None:
    """Turn cells of -1 into 0 if they are blocked, or else the number of their connected region."""
    down = len(regions) // across
    for shape in obstacles:
        if shape.layer & mask:
            wide, high = _extent(shape)
            wide, high = wide + clearance, high + clearance
            first = max((shape.x - wide - left) // size, 0)
            end = min((shape.x + wide - left) // size + 2, across)
            row = max((shape.y - high - top) // size, 0)
            while row < min((shape.y + high - top) // size + 2, down):
                for column in range(first, end):
                    if overlaps(left + column * size, top + row * size, clearance, shape):
                        regions[row * across + column] = 0
                row += 1
    for seed in range(len(regions)):
        if regions[seed] < 0:
            regions[seed] = seed
            stack[0] = seed
            waiting = 1
            while waiting:
                waiting -= 1
                cell = stack[waiting]
                for way in range(4):
                    beside = cell + _EAST[way] + _SOUTH[way] * across
                    if regions[beside] < 0:
                        regions[beside] = seed
                        stack[waiting] = beside
                        waiting += 1


def _extent(shape: Obstacle) -> tuple[Fixed, Fixed]:
    cos, sin = abs(shape.axis_x), abs(shape.axis_y)
    return (
        ((shape.half_width * cos + shape.half_height * sin) >> 16) + shape.radius,
        ((shape.half_width * sin + shape.half_height * cos) >> 16) + shape.radius,
    )


def _estimate(columns: int, rows: int) -> int:
    columns, rows = abs(columns), abs(rows)
    return _STRAIGHT * max(columns, rows) + (_DIAGONAL - _STRAIGHT) * min(columns, rows)


@kernel
def _search(regions: Ints, across: int, start: int, goal: int, costs: Ints, links: Ints) -> int:
    """A* between two cells of one region. Leaves the cells in `links`, and returns how many.

    `costs` starts as zeros. It holds eight times a cell's cost plus the way it was entered by,
    and is negated once that is final. A queue entry is eight times a cell, plus that way.
    """
    goal_row, goal_column = goal // across, goal % across
    stacks = len(links) - _STACKS
    for stack in range(stacks, len(links)):
        links[stack] = -1
    level = _STRAIGHT + _estimate(start % across - goal_column, start // across - goal_row)
    costs[start] = 8 * _STRAIGHT
    links[stacks + level % _STACKS] = 8 * start
    links[8 * start] = -1
    while costs[goal] >= 0:
        entry = links[stacks + level % _STACKS]
        if entry < 0:
            level += 1
            continue
        links[stacks + level % _STACKS] = links[entry]
        cell = entry >> 3
        if costs[cell] < 0:
            continue
        spent = costs[cell] >> 3
        costs[cell] = -costs[cell]
        row = cell // across
        columns, rows = cell - row * across - goal_column, row - goal_row
        for way in range(8):
            east, south = _EAST[way], _SOUTH[way]
            beside = cell + east + south * across
            cost = spent + (_STRAIGHT if way < 4 else _DIAGONAL)
            better = costs[beside] == 0 or cost < costs[beside] >> 3
            if better and regions[beside] and regions[cell + east] and regions[beside - east]:
                stack = stacks + (cost + _estimate(columns + east, rows + south)) % _STACKS
                costs[beside] = 8 * cost + way
                links[8 * beside + way], links[stack] = links[stack], 8 * beside + way
    links[0] = goal
    count = 1
    while goal != start:
        way = -costs[goal] & 7
        goal -= _EAST[way] + _SOUTH[way] * across
        links[count] = goal
        count += 1
    return count


@kernel
def _straighten(points: Ints, radius: Fixed, mask: int, obstacles: Table[Obstacle]) -> int:
    """Drop each (x, y) that a circle can skip. Returns how many numbers are left, or 0 if the
    very first leg is blocked.
    """
    kept = 0
    for place in range(2, len(points), 2):
        x, y = points[kept], points[kept + 1]
        dx, dy = points[place] - x, points[place + 1] - y
        if first_block(x, y, dx, dy, radius, mask, obstacles)[0] != MISS:
            if len(points) == 4:
                return 0
            kept += 2 if place > 2 else 0
        points[kept + 2], points[kept + 3] = points[place], points[place + 1]
    return kept + 4


class NavGrid:
    """Cells over the obstacles' bounds. It does not change once baked, so matches can share it."""

    def __init__(
        self, obstacles: Table[Obstacle], mask: int, size: Fixed, radius: Fixed, *, strict: bool
    ) -> None:
        """In a `strict` grid the circle fits all the way between free cells that are neighbours."""
        shapes = [(each.x, each.y, *_extent(each)) for each in obstacles if each.layer & mask]
        x, y, wide, high = np.array(shapes or [(0, 0, 0, 0)], np.int64).T
        left, right = int((x - wide).min()) - radius, int((x + wide).max()) + radius
        top, bottom = int((y - high).min()) - radius, int((y + high).max()) + radius
        while max(right - left, bottom - top) > MAX_SIDE * size:
            size *= 2
        self.size = size
        self.across = right // size - left // size + 1 + 2 * _MARGIN
        self.down = bottom // size - top // size + 1 + 2 * _MARGIN
        self.left = (left // size - _MARGIN) * size + size // 2
        self.top = (top // size - _MARGIN) * size + size // 2
        cells = np.zeros((self.down, self.across), np.int64)
        cells[1:-1, 1:-1] = -1
        self.regions = cells.reshape(-1)
        # With less than half a cell of clearance, a thin wall could pass between two free cells.
        clearance = max(radius, size // 2)
        if strict:
            clearance = isqrt(radius**2 + (size // 2) ** 2) + SKIN
        geometry = self.across, self.left, self.top, size, clearance
        _bake(self.regions, np.empty_like(self.regions), *geometry, mask, obstacles)

    def cell_at(self, x: Fixed, y: Fixed) -> int:
        """The number of the cell at a point, or of the nearest that is inside the border."""
        column = min(max((x - self.left + self.size // 2) // self.size, 1), self.across - 2)
        row = min(max((y - self.top + self.size // 2) // self.size, 1), self.down - 2)
        return row * self.across + column

    def centre(self, cell: int) -> tuple[Fixed, Fixed]:
        """The position of a cell's centre."""
        row, column = divmod(cell, self.across)
        return self.left + column * self.size, self.top + row * self.size

    def nearest(self, x: Fixed, y: Fixed, region: int, count: int) -> list[int]:
        """Up to `count` cells of a region, or of any if it is 0, nearest to a point first."""
        row, column = divmod(self.cell_at(x, y), self.across)
        reach = 4
        while True:
            top, left = max(row - reach, 0), max(column - reach, 0)
            cells = self.regions.reshape(self.down, self.across)
            window = cells[top : row + reach + 1, left : column + reach + 1]
            rows, columns = np.nonzero(window == region if region else window)
            rows, columns = rows + top, columns + left
            dx, dy = self.left + columns * self.size - x, self.top + rows * self.size - y
            squares = dx * dx + dy * dy
            whole = window.size == cells.size
            if whole or (len(rows) and int(squares.min()) <= (reach * self.size) ** 2):
                order = (
                    np.argsort(squares, kind="stable")[:count] if count > 1 else [squares.argmin()]
                )
                found: list[int] = (rows[order] * self.across + columns[order]).tolist()
                return found
            reach *= 3

    def centres_between(self, start: int, goal: int) -> Ints:
        """The shortest way between two cells of one region, as x, y, x, y and so on."""
        links = np.empty(8 * len(self.regions) + _STACKS, np.int64)
        count = _search(self.regions, self.across, start, goal, np.zeros_like(self.regions), links)
        rows, columns = np.divmod(links[:count][::-1], self.across)
        points = np.empty(2 * count, np.int64)
        points[::2], points[1::2] = self.left + columns * self.size, self.top + rows * self.size
        return points


@lru_cache(maxsize=_GRIDS_KEPT)
def _grid_slot(shapes: bytes, mask: int, size: Fixed, radius: Fixed, strict: bool) -> list[NavGrid]:
    """The place for the one grid that these determine."""
    return []


class Navigator:
    """Finds paths among a world's obstacles, on grids that it bakes as they are needed."""

    def __init__(self, obstacles: Table[Obstacle], cell_size: Fixed, clearance: Fixed) -> None:
        self._obstacles = obstacles
        self._cell_size = cell_size
        self._clearance = clearance

    def route(
        self, x: Fixed, y: Fixed, to_x: Fixed, to_y: Fixed, radius: Fixed, mask: int, smooth: bool
    ) -> Route:
        """A path for a circle to a goal, or to the nearest place that can be reached."""
        radius = max(radius, self._clearance)
        if smooth and self.is_clear(x, y, to_x, to_y, radius, mask):
            return Route([(to_x, to_y)], True)
        grid = self._grid(radius, mask)
        start = self._start_cell(grid, x, y, mask)
        region = int(grid.regions[start])
        goal = grid.cell_at(to_x, to_y)
        if grid.regions[goal] != region:
            goal = grid.nearest(to_x, to_y, region, 1)[0]
        centres = grid.centres_between(start, goal)
        complete = self.is_clear(*grid.centre(goal), to_x, to_y, radius, mask)
        points = np.concatenate(((x, y), centres, (to_x, to_y) if complete else centres[:0]))
        if smooth and len(points) > 4:
            points = points[: _straighten(points, radius, mask, self._obstacles)]
        pairs = list(zip(points[::2].tolist(), points[1::2].tolist(), strict=True))
        return Route([b for a, b in pairwise(pairs) if a != b] or pairs[:1], complete)

    def layout(self) -> bytes:
        """The obstacles' shapes and layers, which are all that a grid depends on."""
        return self._obstacles.matrix()[:, 1 : Obstacle.__table__.width].tobytes()

    def fine_grid(self, radius: Fixed, mask: int) -> NavGrid:
        """A grid whose regions say where a circle can walk, through narrower gaps than a path's."""
        return self._baked(max(self._cell_size // _FINER, 2), radius, mask, strict=True)

    def _grid(self, radius: Fixed, mask: int) -> NavGrid:
        # Radii are rounded up to half cells, so that bodies of many sizes share a few grids.
        half = max(self._cell_size // 2, 1)
        if radius > self._clearance:
            radius = -(-radius // half) * half
        return self._baked(self._cell_size, radius, mask, strict=False)

    def _baked(self, size: Fixed, radius: Fixed, mask: int, *, strict: bool) -> NavGrid:
        slot = _grid_slot(self.layout(), mask, size, radius, strict)
        if not slot:
            slot.append(NavGrid(self._obstacles, mask, size, radius, strict=strict))
        return slot[0]

    def _start_cell(self, grid: NavGrid, x: Fixed, y: Fixed, mask: int) -> int:
        """The free cell to start from. The nearest one can be on the far side of a thin wall."""
        own = grid.cell_at(x, y)
        if grid.regions[own] and self.is_clear(x, y, *grid.centre(own), 0, mask):
            return own
        cells = grid.nearest(x, y, 0, 24)
        seen = (cell for cell in cells if self.is_clear(x, y, *grid.centre(cell), 0, mask))
        return next(seen, cells[0])

    def is_clear(
        self, x: Fixed, y: Fixed, to_x: Fixed, to_y: Fixed, radius: Fixed, mask: int
    ) -> bool:
        """Whether a circle can go straight from one point to another."""
        points = np.array((x, y, to_x, to_y), np.int64)
        return _straighten(points, radius, mask, self._obstacles) > 0
