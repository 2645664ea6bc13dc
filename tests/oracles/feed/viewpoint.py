"""One point of view on a world: a seat's, a team's or a spectator's."""

from dataclasses import replace

import numpy as np

from tests.oracles.feed import interest, scene
from tests.oracles.feed.audience import NONE, event_clearance
from tests.oracles.feed.picture import Picture
from tickwright.sim import Audience

_NO_FOG = np.zeros(0, np.uint8)
_NO_ROWS = np.zeros(0, np.int64)
_MAX_COORDINATE = 1 << 60


class Viewpoint:
    def __init__(
        self,
        source,
        *,
        seat=NONE,
        team=NONE,
        all_seeing=False,
        whole=False,
    ):
        """A seat's team is read from the world, so give `team` only without a seat.

        A `whole` view has no byte budget and, without a seat, reaches everywhere.
        """
        self.picture = Picture(source.schema)
        self.previous = Picture(source.schema)
        self._scene = source
        self._seat, self._team, self._all_seeing = seat, team, all_seeing
        self._interest = None if whole and seat == NONE else source.world.game.interest
        if whole and self._interest:
            self._interest = replace(self._interest, budget_bytes=0)
        self._fogged = source.world.game.vision is not None and not all_seeing
        self._picks = np.zeros((0, interest.PICK_WIDTH), np.int64)
        viewer = self._viewer = np.zeros(interest.VIEWER_SIZE, np.int64)
        viewer[[interest.SEAT, interest.TEAM, interest.ALL_SEEING]] = seat, team, all_seeing
        if self._interest:
            viewer[interest.MARGIN] = self._interest.margin
            viewer[interest.BUDGET] = self._interest.budget_bytes
            viewer[interest.PERIODS :] = self._interest.periods
        self.set_viewport(0, 0, 0, 0)

    def set_viewport(self, x, y, half_width, half_height):
        """With no width or height, go back to following the seat's own row."""
        self._following = True
        if self._interest is None:
            return
        largest, radius = self._interest.max_viewport, self._interest.radius
        if self._seat == NONE:  # A spectator has no row to follow.
            largest = max(largest, radius)
        self._following = not (largest and half_width and half_height)
        size = (min(half_width, largest), min(half_height, largest), False)
        shape = [interest.HALF_WIDTH, interest.HALF_HEIGHT, interest.CIRCLE]
        self._viewer[shape] = (radius, radius, True) if self._following else size
        if not self._following:
            centre = np.clip((x, y), -_MAX_COORDINATE, _MAX_COORDINATE)
            self._viewer[[interest.X, interest.Y]] = centre

    def look(self):
        """Take the next picture. The one before it stays in `previous`."""
        source, viewer = self._aim(), self._viewer
        last, new = self.picture, self.previous
        rows, layout, tick = source.rows, source.schema.layout, source.tick
        seen = source.seen_by(self._team) if self._fogged else _NO_FOG
        listed, nearby = len(rows), _NO_ROWS
        if self._interest:
            found = interest.gather(rows, source.by_seat, source.grid, viewer, source.found)
            listed, nearby = source.first_positioned, source.found[:found]
        if len(self._picks) < listed + len(nearby):
            self._picks = np.zeros((2 * (listed + len(nearby)), interest.PICK_WIDTH), np.int64)
        count = interest.choose(
            rows,
            source.starts,
            layout,
            listed,
            nearby,
            seen,
            viewer,
            last.rows,
            last.starts,
            tick,
            self._picks,
        )
        picks = self._picks[:count]
        if self._interest and self._interest.budget_bytes:
            interest.ration(rows, layout, viewer, last.rows, picks, source.found)
        new.reserve(count)
        new.tick = tick
        interest.compose(rows, layout, picks, last.rows, tick, new.rows, new.starts)
        self.picture, self.previous = new, last
        return new

    def hears(self, event):
        """This viewer's clearance for an event's columns, or None if it is not told at all."""
        spec, world = event.__table__, self._scene.world
        team = self._team if self._seat == NONE else world.seats[self._seat].team
        clearance = event_clearance(world, event, self._seat, team, self._all_seeing)
        if spec.audience is not Audience.VIEWERS or spec.position is None:
            return clearance if spec.audience <= clearance else None
        if self._seat != NONE and clearance == Audience.OWNER:
            return clearance
        source, viewer = self._aim(), self._viewer.tolist()
        x, y = (getattr(event, name) for name in spec.position)
        if self._interest and not interest.within(
            abs(x - viewer[interest.X]),
            abs(y - viewer[interest.Y]),
            viewer[interest.HALF_WIDTH],
            viewer[interest.HALF_HEIGHT],
            viewer[interest.CIRCLE],
        ):
            return None
        in_fog = self._fogged and clearance < Audience.TEAM and not source.sees_point(team, x, y)
        return None if in_fog else clearance

    def _aim(self):
        source, viewer = self._scene, self._viewer
        source.refresh()
        if self._seat != NONE:
            self._team = viewer[interest.TEAM] = source.by_seat.item(self._seat, scene.SEAT_TEAM)
            row = source.by_seat.item(self._seat, scene.FOLLOWED)
            if self._following and row != NONE:
                viewer[interest.X] = source.rows.item(row, scene.X)
                viewer[interest.Y] = source.rows.item(row, scene.Y)
        return source
