"""Remembers what each path is for, and finds another when a body can no longer follow it."""

from zlib import crc32

import numpy as np

from tickwright.combat.space.bodies import Body, Journey, Point, Waypoint
from tickwright.combat.space.navigation import Navigator
from tickwright.sim import World

MAX_RETRIES = 8
"""New paths among the same obstacles, after which a body that is still stuck gives up."""
_RETRIES_A_SECOND = 4


class Journeys:
    """Keeps the `Journey` of each body that has a path, and plans new paths from it."""

    def __init__(self, world: World, navigator: Navigator) -> None:
        self._world = world
        self._navigator = navigator
        self._table = world[Journey]
        self._waypoints = world[Waypoint]

    def begin(self, body: Body, goal: Point | None, smooth: bool) -> None:
        """Note the path that a body has just been given. With no goal, every point matters."""
        journey = self.of(body) or self._world.spawn(Journey(body=body.id))
        journey.first_waypoint = body.waypoint
        journey.has_goal = goal is not None
        journey.goal_x, journey.goal_y = goal or (0, 0)
        journey.smooth = smooth
        journey.retries = journey.retry_at = 0

    def of(self, body: Body) -> Journey | None:
        """A body's journey, or None."""
        return next(iter(self._table.where("body", body.id)), None)

    def after_push(self, body: Body) -> list[Point] | None:
        """The way to its goal from where a push has left a body, or None to keep its path."""
        journey = self.of(body)
        if journey is None or not journey.has_goal:
            return None
        journey.retries = 0
        return self._new_path(body, journey)

    def after_stall(self, body: Body) -> list[Point] | None:
        """A new path for a body that a wall holds up: [] to give up, or None to keep trying."""
        journey = self.of(body)
        tick = self._world.tick
        if journey is None or tick < journey.retry_at:
            return None
        layout = crc32(self._navigator.layout())
        journey.retries = journey.retries + 1 if layout == journey.layout else 1
        journey.layout = layout
        journey.retry_at = tick + max(self._world.game.tick_hz // _RETRIES_A_SECOND, 1)
        return self._new_path(body, journey) if journey.retries <= MAX_RETRIES else []

    def drop_finished(self) -> None:
        """Remove the journeys of bodies that no longer have a path."""
        if len(self._table):
            bodies = self._world[Body]
            travelling = bodies.column("id")[bodies.column("waypoint") != 0]
            self._table.despawn_where(~np.isin(self._table.column("body"), travelling))

    def _new_path(self, body: Body, journey: Journey) -> list[Point]:
        goal = journey.goal_x, journey.goal_y
        stops = [goal] if journey.has_goal else self._points_ahead(body)
        circle = body.radius, body.blocked_by
        route = self._navigator.route(body.x, body.y, *stops[0], *circle, journey.smooth)
        return route.points + stops[1:]

    def _points_ahead(self, body: Body) -> list[Point]:
        column = self._waypoints.column
        ahead = (column("body") == body.id) & (column("id") >= body.waypoint)
        return list(zip(column("x")[ahead].tolist(), column("y")[ahead].tolist(), strict=True))
