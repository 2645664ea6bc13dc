"""The part that moves bodies, and the service through which rules push and steer them."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from tickwright.combat.space.bodies import (
    REACHABLE,
    Body,
    Group,
    Journey,
    Motion,
    Point,
    Walls,
    Waypoint,
)
from tickwright.combat.space.collision import Obstacle
from tickwright.combat.space.journeys import Journeys
from tickwright.combat.space.landing import Landing
from tickwright.combat.space.navigation import Navigator, Route
from tickwright.combat.space.revisions import SECOND_REVISION
from tickwright.combat.space.stepping import (
    BODY,
    STALLED,
    STRIDE_WIDTH,
    move_bodies,
    separate_bodies,
)
from tickwright.sim import ONE, Fixed, Grid, Matrix, Part, RulesError, Service, World, mark_jump

_TIDY_EVERY_TICKS = 32
_TIDY_ABOVE_WAYPOINTS = Waypoint.__table__.limit // 2


class Movement:
    """The service that pushes, teleports and steers bodies.

    It is `combat.movement`, or `world.service(Movement)` in a game with only `movement_part`. All
    that it starts is kept in tables, so it survives a restore.
    """

    def __init__(self, world: World, cell_size: Fixed, clearance: Fixed, separation: bool) -> None:
        self._world = world
        self._tick_hz = world.game.tick_hz
        self._bodies = world[Body]
        self._obstacles = world[Obstacle]
        self._motions = world[Motion]
        self._waypoints = world[Waypoint]
        self._navigator = Navigator(self._obstacles, cell_size, clearance)
        self._crowd = Grid(2 * cell_size) if separation else None
        self._revised = SECOND_REVISION in world.game.revisions
        self._journeys = Journeys(world, self._navigator) if self._revised else None
        self._strides = np.zeros((0, STRIDE_WIDTH), np.int64)
        self._moved = 0

    def on_restore(self) -> None:
        """Do nothing, so that the service is kept after a restore. It has no stale cache."""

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
        reachable: bool = True,
    ) -> int:
        """Move a body at a velocity in units a second, and return the push's id for `cancel`.

        - `body`: The body to move.
        - `vx`: The velocity's x.
        - `vy`: The velocity's y.
        - `ticks`: How long the push lasts.
        - `group`: What the push comes from, which decides what it dominates.
        - `priority`: Among the pushes of one group that are not additive, the highest wins.
        - `additive`: Whether it adds to the other pushes of its group, rather than competing.
        - `overrides`: Whether, if it wins, it suppresses the groups that its own dominates.
        - `walls`: How it treats obstacles.
        - `reachable`: Whether a push through walls must end where the body could have walked to.

        Raises RulesError if `ticks` is below 1.
        """
        if ticks < 1:
            raise RulesError(f"a push must last at least 1 tick, not {ticks}")
        policy = int(Walls(walls))
        start = body.x, body.y
        if self._revised and policy > Walls.STAY:
            start = self._last_standing_place(body)
            policy |= REACHABLE if reachable else 0
        motion = Motion(
            body=body.id,
            vx=vx,
            vy=vy,
            ticks=ticks,
            group=Group(group),
            priority=priority,
            additive=additive,
            overrides=overrides,
            walls=policy,
            start_x=start[0],
            start_y=start[1],
        )
        return self._world.spawn(motion).id

    def cancel(self, motion_id: int) -> None:
        """End a push now, if it is still going. Its wall policy applies as at any other end."""
        if (motion := self._motions.get(motion_id)) is None:
            return
        body = self._bodies.get(motion.body)
        if body is not None and motion.walls > Walls.STAY:
            self._land(body, motion)
        self._motions.despawn(motion_id)
        if body is not None:
            self._resume_path(body)

    def teleport(
        self,
        body: Body,
        x: Fixed,
        y: Fixed,
        walls: Walls = Walls.NEAREST_FREE,
        *,
        reachable_from: Body | None = None,
    ) -> bool:
        """Move a body at once, and drop its path. Returns False if the move was refused.

        By default any free place will do, as for a portal. For a blink, give the body itself as
        `reachable_from`: then it lands only where it could have walked to from that one's place.
        """
        home = (
            self._last_standing_place(reachable_from) if reachable_from and self._revised else None
        )
        place = self._landing(body).place((body.x, body.y), (x, y), walls, home)
        if place is None:
            return False
        self._put(body, place)
        body.waypoint = 0
        body.arrived = False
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
        """Find a path for a circle round the obstacles on the layers of `mask`.

        With `smooth` it cuts every corner that it can; without, it goes from cell to cell of the
        grid.
        """
        return self._navigator.route(x, y, to_x, to_y, radius, mask, smooth)

    def go_to(self, body: Body, x: Fixed, y: Fixed, *, smooth: bool = True) -> bool:
        """Find a path and follow it. Returns False if it only gets near the goal."""
        route = self._navigator.route(body.x, body.y, x, y, body.radius, body.blocked_by, smooth)
        self._start_path(body, route.points, (x, y), smooth)
        return route.complete

    def follow(self, body: Body, points: Sequence[tuple[Fixed, Fixed]]) -> None:
        """Walk through these points in turn, instead of any earlier path or chase."""
        self._start_path(body, points, None, smooth=True)

    def stop(self, body: Body) -> None:
        """End a body's path and chase. Pushes and `walk_x` and `walk_y` are left alone."""
        body.waypoint = 0
        body.chasing = False
        body.arrived = False

    def is_travelling(self, body: Body) -> bool:
        """Whether a body has a path that it has not finished."""
        return body.waypoint != 0

    def path_id(self, body: Body) -> int:
        """An id that is above all that were taken before the body was given its path; or 0.

        Mending the path does not change that.
        """
        journey = self._journeys.of(body) if self._journeys and body.waypoint else None
        return journey.first_waypoint if journey else body.waypoint

    def strides(self) -> Matrix:
        """The moves of the last `step`, in order of id. `stepping.py` names the columns."""
        return self._strides[: self._moved]

    def forget(self, body_ids: Iterable[int]) -> None:
        """Drop the pushes and paths of bodies, as when they are despawned."""
        if not (len(self._motions) or len(self._waypoints)):
            return
        ids = [int(each) for each in body_ids]
        for body_id in ids:
            if (body := self._bodies.get(body_id)) is not None:
                body.waypoint = 0
                # A unit that dies half way through a wall may yet be revived where it lies.
                for motion in self._jumps(body)[:1] if self._revised else ():
                    self._land(body, motion)
        for table in (self._motions, self._waypoints):
            if ids and len(table):
                owners = table.column("body")
                table.despawn_where(owners == ids[0] if len(ids) == 1 else np.isin(owners, ids))

    def step(self) -> None:
        """Move every body by one tick. The system of `movement_part` calls it."""
        bodies = self._bodies
        obstacles = self._obstacles
        motions = self._motions
        self._moved = 0
        if not (len(bodies) or len(motions) or len(self._waypoints)):
            return
        if self._crowd is not None:
            self._crowd.rebuild(bodies)
            found = np.empty(len(bodies), np.int64)
            separate_bodies(bodies, obstacles, self._crowd, found, self._tick_hz)
        if len(self._strides) < len(bodies):
            self._strides = np.zeros((2 * len(bodies), STRIDE_WIDTH), np.int64)
        tick = self._world.tick
        self._moved, stalls, ended = move_bodies(
            bodies,
            obstacles,
            self._waypoints,
            motions,
            motions.index("body"),
            tick,
            self._tick_hz,
            self._strides,
            self._revised,
        )
        if stalls:
            self._mend_stalled_paths()
        if ended:
            self._end_pushes()
        if tick % _TIDY_EVERY_TICKS == 0:
            if len(self._waypoints):
                self._drop_spent_waypoints()
            if self._journeys:
                self._journeys.drop_finished()

    def _start_path(
        self, body: Body, points: Sequence[Point], goal: Point | None, smooth: bool
    ) -> None:
        self._set_waypoints(body, points)
        if self._journeys and body.waypoint:
            self._journeys.begin(body, goal, smooth)

    def _set_waypoints(self, body: Body, points: Sequence[Point]) -> None:
        self.stop(body)
        if len(self._waypoints) > _TIDY_ABOVE_WAYPOINTS:
            self._drop_spent_waypoints()
        if len(points):
            x, y = np.array(points).T
            body.waypoint = self._world.spawn_many(Waypoint, len(x), body=body.id, x=x, y=y)[0, 0]

    def _mend_stalled_paths(self) -> None:
        assert self._journeys
        strides = self.strides()
        for body_id in strides[strides[:, STALLED] != 0, BODY].tolist():
            body = self._bodies.get(body_id)
            if body is not None and (points := self._journeys.after_stall(body)) is not None:
                self._set_waypoints(body, points)

    def _resume_path(self, body: Body) -> None:
        """Once a body's last push is over, find the way to its goal from where it now is."""
        if not (self._journeys and body.waypoint) or body.chasing:
            return
        if not self._motions.where("body", body.id) and (points := self._journeys.after_push(body)):
            self._set_waypoints(body, points)

    def _end_pushes(self) -> None:
        motions = self._motions
        over = motions.column("ticks") <= 0
        jumps = motions.column("id")[over & (motions.column("walls") > Walls.STAY.value)].tolist()
        # A passive push is a wind or a conveyor, which a game may well renew on every tick.
        thrown = motions.column("body")[over & (motions.column("group") != Group.PASSIVE.value)]
        for motion in map(motions.get, jumps):
            if motion is not None and (body := self._bodies.get(motion.body)) is not None:
                self._land(body, motion)
        motions.despawn_where(over)
        for body in map(self._bodies.get, dict.fromkeys(thrown.tolist())):
            if body is not None:
                self._resume_path(body)

    def _jumps(self, body: Body) -> list[Motion]:
        """The pushes that are taking a body through walls to a free place, oldest first."""
        return [each for each in self._motions.where("body", body.id) if each.walls > Walls.STAY]

    def _last_standing_place(self, body: Body) -> Point:
        """Where a body last stood. In the middle of a jump it may be anywhere."""
        jumps = self._jumps(body)
        return (jumps[0].start_x, jumps[0].start_y) if jumps else (body.x, body.y)

    def _land(self, body: Body, motion: Motion) -> None:
        landing = self._landing(body)
        start = (motion.start_x, motion.start_y)
        home = start if motion.walls & REACHABLE else None
        place = landing.place(start, (body.x, body.y), motion.walls & ~REACHABLE, home)
        if place is None and self._revised:  # Something may have been built on its start since.
            place = landing.free_place(start)
        self._put(body, place or start)

    def _put(self, body: Body, place: Point) -> None:
        """Move a body at once, so that clients do not draw it on the way."""
        if place != (body.x, body.y):
            body.x, body.y = place
            mark_jump(self._world.jumps, body)

    def _landing(self, body: Body) -> Landing:
        return Landing(body, self._obstacles, self._navigator)

    def _drop_spent_waypoints(self) -> None:
        """Remove the waypoints that were passed or replaced, and those of bodies that are gone."""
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
    """Motion and navigation as a `Part`, for a game's `systems` or for `combat_part`.

    - `body`: The game's own subclass of `Body`.
    - `obstacle`: The game's own subclass of `Obstacle`.
    - `cell_size`: The side of a cell of the navigation grid. It is doubled until the map is at most
      512 cells each way.
    - `clearance`: How far paths keep from obstacles, if that is more than the body's radius.
    - `separation`: Whether bodies that overlap are eased apart.

    Raises RulesError if a size is out of range, or the body's position does not begin with x and y.
    """
    if cell_size < 2 or clearance < 0:
        raise RulesError(
            "movement needs a positive cell_size and a clearance of 0 or more, both fixed-point; "
            f"got {cell_size} and {clearance}"
        )
    position = body.__table__.position or ()
    if len(position) == 3 and tuple(position[:2]) != ("x", "y"):
        raise RulesError(
            f"movement is planar, so {body.__table__.name}'s position must begin with x and y, "
            f'as ("x", "y", "height") does; got {position}'
        )
    if separation:
        separate_bodies.require()
    make = partial(Movement, cell_size=cell_size, clearance=clearance, separation=separation)
    return Part(
        systems=[move],
        tables=[body, obstacle, Motion, Waypoint, Journey],
        services=[Service(Movement, make)],
        revisions=[SECOND_REVISION],
    )


movement = movement_part()
"""`movement_part` with its defaults."""
