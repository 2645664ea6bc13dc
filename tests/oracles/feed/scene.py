"""Everything in a world that might be sent, gathered once a tick for every viewer."""

import numpy as np

from tests.oracles.feed.audience import NONE
from tests.oracles.feed.schema import schema_of
from tests.oracles.rays import MISS, ray_box
from tests.oracles.spatial import Grid
from tickwright.sim import Audience

MAX_REACH = 16_384 << 16


# A row holds these, then the columns sent. NEXT_OWNED chains each seat's positioned rows.
ID, X, Y, OWNER, TEAM, SIGHT, NEXT_OWNED, VALUES = range(8)
# `Scene.by_seat` has these. The last two are scene rows.
SEAT_TEAM, FIRST_OWNED, FOLLOWED = range(3)

_DEFAULT_CELL = 1 << 22


def _roles(spec):
    """Where a table keeps each of a scene's leading columns."""
    x, y = spec.position or (None, None)
    names = ["id", x, y, spec.owner, spec.team, spec.sight]
    return np.array([spec.index[name] if name else NONE for name in names], np.int64)


def _read_seats(seats, by_seat):
    for seat in range(len(seats)):
        by_seat[seat, SEAT_TEAM] = seats[seat].team
        by_seat[seat, FIRST_OWNED] = by_seat[seat, FOLLOWED] = NONE


def _capture(
    source,
    roles,
    plan,
    chained,
    followed,
    by_seat,
    scene,
    start,
):
    # Backwards, so that each seat's chain starts at its first row.
    for place in range(len(source) - 1, -1, -1):
        row = start + place
        scene[row, ID] = source[place, 0]
        for role in range(X, NEXT_OWNED):
            scene[row, role] = NONE if roles[role] == NONE else source[place, roles[role]]
        owner = scene[row, OWNER]
        if 0 <= owner < len(by_seat):
            if roles[TEAM] == NONE:
                scene[row, TEAM] = by_seat[owner, SEAT_TEAM]
            if chained:
                scene[row, NEXT_OWNED] = by_seat[owner, FIRST_OWNED]
                by_seat[owner, FIRST_OWNED] = row
            if followed:
                by_seat[owner, FOLLOWED] = row
        for column in range(len(plan)):
            scene[row, VALUES + column] = source[place, plan[column, 0]] >> plan[column, 1]


def _in_line_of_sight(x, y, to_x, to_y, boxes):
    return all(ray_box(x, y, to_x - x, to_y - y, box) == MISS for box in boxes)


def _reveal(scene, team, grid, boxes, found, seen):
    for row in range(len(scene)):
        seen[row] = team != NONE and scene[row, TEAM] == team
    for eye in range(len(scene)):
        if team == NONE or scene[eye, TEAM] != team or scene[eye, SIGHT] <= 0:
            continue
        x, y = scene[eye, X], scene[eye, Y]
        for place in range(grid.in_circle(x, y, min(scene[eye, SIGHT], MAX_REACH), found)):
            row = found[place]
            if not seen[row]:
                seen[row] = _in_line_of_sight(x, y, scene[row, X], scene[row, Y], boxes)


def _sees_point(scene, team, boxes, x, y):
    for eye in range(len(scene)):
        sight = min(scene[eye, SIGHT], MAX_REACH)
        dx, dy = abs(scene[eye, X] - x), abs(scene[eye, Y] - y)
        if team == NONE or scene[eye, TEAM] != team or sight <= 0 or max(dx, dy) > sight:
            continue
        if dx * dx + dy * dy <= sight * sight and _in_line_of_sight(
            scene[eye, X], scene[eye, Y], x, y, boxes
        ):
            return True
    return False


class Scene:
    def __init__(self, world):
        game = world.game
        self.world = world
        self.schema = schema = schema_of(game)
        self.tick = -1
        self.starts = np.zeros(len(schema.tables) + 1, np.int64)
        self.rows = self._buffer = np.zeros((0, VALUES + schema.max_width), np.int64)
        self.by_seat = np.zeros((world.setup.seats, 3), np.int64)
        self.first_positioned = 0
        """The first row whose audience depends on where it is."""
        self.grid = Grid(max(game.interest.radius // 2, 1) if game.interest else _DEFAULT_CELL)
        followed = world[game.interest.follow] if game.interest and game.interest.follow else None
        self._tables = [world[kind] for kind in schema.tables]
        self._seats = world.seats
        self._recipes = [
            (
                n,
                _roles(it.spec),
                schema.plans[n],
                it.spec.audience is Audience.VIEWERS,
                it is followed,
            )
            for n, it in reversed(list(enumerate(self._tables)))
        ]
        self._boxes = []
        self._seen = {}
        self.found = np.zeros(0, np.int64)
        """Scratch space, with room for every row twice."""

    def refresh(self):
        """Catch up with the world. After restoring the world, set `tick` to -1 first."""
        world, tick = self.world, self.world.tick
        if self.tick == tick:
            return
        self.tick = tick
        sources = [table.matrix() for table in self._tables]
        end = self.first_positioned = sum(map(len, sources))
        if len(self.rows) != end:
            if len(self._buffer) < end:
                self._buffer = np.zeros((2 * end, self._buffer.shape[1]), np.int64)
                self.found = np.zeros(4 * end, np.int64)
            self.rows = self._buffer[:end]
        rows, starts, by_seat = self.rows, self.starts.data, self.by_seat
        _read_seats(self._seats, by_seat)
        for place, roles, plan, positioned, followed in self._recipes:
            starts[place + 1] = end
            if count := len(sources[place]):
                end -= count
                _capture(sources[place], roles, plan, positioned, followed, by_seat, rows, end)
            if positioned:
                self.first_positioned = end
        vision = world.game.vision
        if vision or world.game.interest:
            self.grid.index_rows(self.rows, self.first_positioned, X, Y)
        if vision and vision.obstacles:
            self._boxes = list(world[vision.obstacles])
        self._seen.clear()

    def seen_by(self, team):
        """For each row, whether this team's vision reaches it."""
        if team not in self._seen:
            seen = self._seen[team] = np.empty(len(self.rows), np.uint8)
            _reveal(self.rows, team, self.grid, self._boxes, self.found, seen)
        return self._seen[team]

    def sees_point(self, team, x, y):
        return _sees_point(self.rows, team, self._boxes, x, y)
