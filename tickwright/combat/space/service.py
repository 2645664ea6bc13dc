"""The part that moves bodies, and the service through which rules push and steer them."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from tickwright.combat.space.bodies import Body, Group, Motion, Walls, Waypoint
from tickwright.combat.space.collision import Obstacle, slide
from tickwright.combat.space.landing import land
from tickwright.combat.space.navigation import Navigator, Route
from tickwright.combat.space.stepping import move_bodies, separate_bodies
from tickwright.sim import ONE, Fixed, Grid, Part, RulesError, Service, World

_TIDY_EVERY_TICKS = 32
_TIDY_ABOVE_WAYPOINTS = Waypoint.__table__.limit // 2


class Movement:
    """Pushes, teleports and paths. All that it starts is in tables, so it survives a restore."""

    def __init__(self, world: World, cell_size: Fixed, clearance: Fixed, separation: bool) -> None:
        self._world, self._tick_hz = world, world.game.tick_hz
        self._bodies, self._obstacles = world[Body], world[Obstacle]
        self._motions, self._waypoints = world[Motion], world[Waypoint]
        self._navigator = Navigator(self._obstacles, cell_size, clearance)
        self._crowd = Grid(2 * cell_size) if separation else None

    def on_restore(self) -> None:
        """There is nothing to rebuild: a navigation grid is looked up by its obstacles."""

    def push(
        self,
        body: Body,
        vx: Fixed,
        vy: Fixed,
        ticks: int,
        *,
        group: Group = Group.ABILITY,
        priority: int = 0,
        additive: bool = False,
        overrides: bool = True,
        walls: Walls = Walls.SLIDE,
    ) -> int:
        """Move a body at a velocity in units a second. Returns the id of the `Motion` row."""
        if ticks < 1:
            raise RulesError(f"a push must last at least 1 tick, not {ticks}")
        motion = Motion(
            body=body.id,
            vx=vx,
            vy=vy,
            ticks=ticks,
            group=Group(group),
            priority=priority,
            additive=additive,
            overrides=overrides,
            walls=Walls(walls),
            start_x=body.x,
            start_y=body.y,
        )
        return self._world.spawn(motion).id

    def cancel(self, motion_id: int) -> None:
        """End a push now, if it is still going. Its wall policy applies as at any other end."""
        if (motion := self._motions.get(motion_id)) is None:
            return
        body = self._bodies.get(motion.body)
        if body is not None and motion.walls > Walls.STAY:
            start = motion.start_x, motion.start_y
            body.x, body.y = self._landing(body, *start, body.x, body.y, motion.walls) or start
        self._motions.despawn(motion_id)

    def teleport(self, body: Body, x: Fixed, y: Fixed, walls: Walls = Walls.NEAREST_FREE) -> bool:
        """Move a body at once, and drop its path. Returns False if the move was refused."""
        place = self._landing(body, body.x, body.y, x, y, walls)
        if place is None:
            return False
        body.x, body.y = place
        body.waypoint, body.arrived = 0, False
        for motion in self._motions.where("body", body.id):
            motion.start_x, motion.start_y = place
        return True

    def find_path(
        self,
        x: Fixed,
        y: Fixed,
        to_x: Fixed,
        to_y: Fixed,
        *,
        radius: Fixed = 0,
        mask: int = 1,
        smooth: bool = True,
    ) -> Route:
        """A way for a circle round the obstacles on the layers of `mask`."""
        return self._navigator.route(x, y, to_x, to_y, radius, mask, smooth)

    def go_to(self, body: Body, x: Fixed, y: Fixed, *, smooth: bool = True) -> bool:
        """Find a path and follow it. Returns False if it only gets near the goal."""
        route = self._navigator.route(body.x, body.y, x, y, body.radius, body.blocked_by, smooth)
        self.follow(body, route.points)
        return route.complete

    def follow(self, body: Body, points: Sequence[tuple[Fixed, Fixed]]) -> None:
        """Walk through these points in turn, instead of any earlier path or chase."""
        self.stop(body)
        if len(self._waypoints) > _TIDY_ABOVE_WAYPOINTS:
            self._drop_spent_waypoints()
        if len(points):
            x, y = np.array(points).T
            body.waypoint = self._world.spawn_many(Waypoint, len(x), body=body.id, x=x, y=y)[0, 0]

    def stop(self, body: Body) -> None:
        """End a body's path and chase. Pushes and `walk_x` and `walk_y` are left alone."""
        body.waypoint, body.chasing, body.arrived = 0, False, False

    def is_travelling(self, body: Body) -> bool:
        """Whether it has a path to finish."""
        return body.waypoint != 0

    def forget(self, body_ids: Iterable[int]) -> None:
        """Drop the pushes and paths of bodies, as when they are despawned."""
        if not (len(self._motions) or len(self._waypoints)):
            return
        ids = [int(each) for each in body_ids]
        for body_id in ids:
            if (body := self._bodies.get(body_id)) is not None:
                body.waypoint = 0
        for table in (self._motions, self._waypoints):
            if ids and len(table):
                owners = table.column("body")
                table.despawn_where(owners == ids[0] if len(ids) == 1 else np.isin(owners, ids))

    def step(self) -> None:
        bodies, obstacles, motions = self._bodies, self._obstacles, self._motions
        if not (len(bodies) or len(motions) or len(self._waypoints)):
            return
        if self._crowd is not None:
            self._crowd.rebuild(bodies)
            found = np.empty(len(bodies), np.int64)
            separate_bodies(bodies, obstacles, self._crowd, found, self._tick_hz)
        tick, by_body = self._world.tick, motions.index("body")
        if move_bodies(bodies, obstacles, self._waypoints, motions, by_body, tick, self._tick_hz):
            landing = (motions.column("ticks") <= 0) & (motions.column("walls") > Walls.STAY.value)
            for motion_id in motions.column("id")[landing].tolist():
                self.cancel(motion_id)
            motions.despawn_where(motions.column("ticks") <= 0)
        if tick % _TIDY_EVERY_TICKS == 0 and len(self._waypoints):
            self._drop_spent_waypoints()

    def _landing(
        self, body: Body, from_x: Fixed, from_y: Fixed, x: Fixed, y: Fixed, walls: int
    ) -> tuple[Fixed, Fixed] | None:
        if walls == Walls.STAY:
            return x, y
        circle = body.radius, body.blocked_by, self._obstacles
        if walls == Walls.SLIDE:
            return slide(from_x, from_y, x - from_x, y - from_y, *circle)
        back_x, back_y = (from_x - x, from_y - y) if walls == Walls.LAST_VALID else (0, 0)
        found, free_x, free_y = land(x, y, back_x, back_y, *circle)
        if not found or (walls == Walls.REFUSE and (free_x, free_y) != (x, y)):
            return None
        return free_x, free_y

    def _drop_spent_waypoints(self) -> None:
        """Those that were passed or replaced, and those of bodies that are gone."""
        ids = np.append(self._bodies.column("id"), 0)
        heading = np.append(self._bodies.column("waypoint"), 0)
        owners = self._waypoints.column("body")
        places = np.searchsorted(ids[:-1], owners)
        ahead = (heading[places] != 0) & (self._waypoints.column("id") >= heading[places])
        self._waypoints.despawn_where(~(ahead & (ids[places] == owners)))


def move(movement: Movement) -> None:
    movement.step()


def movement_part(
    body: type[Body] = Body,
    obstacle: type[Obstacle] = Obstacle,
    cell_size: Fixed = 32 * ONE,
    clearance: Fixed = 0,
    *,
    separation: bool = False,
) -> Part:
    """Motion and navigation over a game's own body and obstacle tables.

    Paths keep `clearance`, or the body's radius if that is more, away from obstacles.
    `separation` eases overlapping bodies apart.
    """
    if cell_size < 2 or clearance < 0:
        raise RulesError(
            "movement needs a positive cell_size and a clearance of 0 or more, both fixed-point; "
            f"got {cell_size} and {clearance}"
        )
    if separation:
        separate_bodies.load()
    make = partial(Movement, cell_size=cell_size, clearance=clearance, separation=separation)
    return Part(
        systems=[move],
        tables=[body, obstacle, Motion, Waypoint],
        services=[Service(Movement, make)],
    )


movement = movement_part()
"""`movement_part` with its defaults."""
