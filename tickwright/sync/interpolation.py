"""Draws the state feed a little in the past, between two states that have both arrived.

`sdk/interpolation.js` is the same for the browser.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from tickwright.protocol import wire
from tickwright.sim.jumps import Jump
from tickwright.sync.jump_history import JumpHistory, jumps_in
from tickwright.sync.render_clock import MAX_EXTRAPOLATION_TICKS, RenderClock
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema
from tickwright.sync.smooth_columns import SmoothColumns
from tickwright.sync.view_snapshot import AS_OF, ID, VALUES, ViewSnapshot

_LEAST_SNAPSHOTS_KEPT = 32
_KEPT_S = 0.6
"""Enough for the longest delay that jitter can call for."""


class Interpolator:
    """The recent snapshots and jumps, and the clock that says which tick to draw."""

    def __init__(self, schema: WireSchema, tick_hz: int, fixed_delay_s: float | None) -> None:
        self.clock = RenderClock(tick_hz, schema.update_period, fixed_delay_s)
        kept = math.ceil((_KEPT_S + (fixed_delay_s or 0)) * tick_hz)
        self._snapshots: deque[ViewSnapshot] = deque(maxlen=max(kept, _LEAST_SNAPSHOTS_KEPT))
        self._jumps = JumpHistory()
        self._smooth = [
            SmoothColumns(kind.__table__, columns)
            for kind, columns in zip(schema.tables, schema.columns, strict=True)
        ]
        self._value_cells = [
            [VALUES + 2 * columns.index(each) for each in smooth.columns]
            for smooth, columns in zip(self._smooth, schema.columns, strict=True)
        ]

    def add(self, snapshot: ViewSnapshot, state: wire.State, now: float) -> list[Jump]:
        """Keep the snapshot that `state` led to, and return the jumps that are news."""
        if self._snapshots and snapshot.tick <= self._snapshots[-1].tick:
            self._snapshots.clear()
            self._jumps = JumpHistory()
            self.clock.restart()
        previous_tick = self._snapshots[-1].tick if self._snapshots else -1
        self._snapshots.append(snapshot)
        self.clock.note_arrival(snapshot.tick, now)
        jumps = jumps_in(state, previous_tick)
        self._jumps.add(jumps, previous_tick)
        self._jumps.forget_before(self._snapshots[0].tick)
        return jumps

    def render_tick(self, now: float) -> float:
        """The tick to draw now, which may be fractional."""
        return self.clock.tick_at(now, self._snapshots[0].tick, self._snapshots[-1].tick)

    def view_tick(self, now: float) -> int:
        """The whole tick nearest to what is drawn, which is never one whose jump is yet to show."""
        drawn = self.render_tick(now)
        nearest = math.floor(drawn + 0.5)
        return nearest - 1 if nearest > drawn and self._jumps.has_any_at(nearest) else nearest

    def draw(self, view: Replica, tick: float) -> None:
        """Fill a view with the rows as they were at a tick, which may be fractional."""
        earlier = [each for each in self._snapshots if each.tick <= tick] or [self._snapshots[0]]
        later = list(self._snapshots)[len(earlier) :]
        base = earlier.pop()
        view.show(base)
        for table, smooth in enumerate(self._smooth):
            rows = base.table(table)
            if not smooth.columns or not len(rows):
                continue
            jumps_at = self._jumps.first_after(rows[:, ID], rows[:, AS_OF])
            other = self._samples_to_blend(rows, table, jumps_at, earlier, later)
            # A row that is about to jump or to go stays where it had got to.
            until = np.minimum(jumps_at - 1, tick)
            if later:
                until = np.where(_is_gone(rows, table, later[0]), until.clip(max=base.tick), until)
            span = other[:, AS_OF] - rows[:, AS_OF]
            reach = np.maximum(abs(span), MAX_EXTRAPOLATION_TICKS * self.clock.speed)
            share = np.clip(until - rows[:, AS_OF], 0, reach) / np.where(span == 0, 1, span)
            start = self._values(rows, table)
            change = smooth.change(start, self._values(other, table)) * share[:, None]
            view.tables[table].matrix()[:, smooth.places] = smooth.moved(start, change)

    def _samples_to_blend(
        self,
        rows: NDArray[np.int64],
        table: int,
        jumps_at: NDArray[np.int64],
        earlier: Sequence[ViewSnapshot],
        later: Sequence[ViewSnapshot],
    ) -> NDArray[np.int64]:
        """For each row, the sample to blend it with: its next update, or else its previous one.

        A sample across a jump is never used. A row with neither sample is blended with itself.
        """
        # Rows may update at different rates, so each has a next sample of its own.
        other = _other_samples(rows, table, later)
        lacking = (other[:, AS_OF] == rows[:, AS_OF]) | (other[:, AS_OF] >= jumps_at)
        if lacking.any():
            current = rows[lacking]
            last = _other_samples(current, table, reversed(earlier))
            has_jumped = self._jumps.first_after(last[:, ID], last[:, AS_OF]) <= current[:, AS_OF]
            other[lacking] = np.where(has_jumped[:, None], current, last)
        return other

    def _values(self, rows: NDArray[np.int64], table: int) -> NDArray[np.int64]:
        """The real values of the smooth columns, from a snapshot's rows."""
        drop_bits = [each.drop_bits for each in self._smooth[table].columns]
        values: NDArray[np.int64] = rows[:, self._value_cells[table]] << np.array(drop_bits)
        return values


def _is_gone(rows: NDArray[np.int64], table: int, snapshot: ViewSnapshot) -> NDArray[np.bool_]:
    return ~np.isin(rows[:, ID], snapshot.table(table)[:, ID])


def _other_samples(
    rows: NDArray[np.int64], table: int, snapshots: Iterable[ViewSnapshot]
) -> NDArray[np.int64]:
    """Each row as of its first different update in `snapshots`, or as it is if there is none."""
    found = rows.copy()
    waiting = np.arange(len(rows))
    for snapshot in snapshots:
        theirs = snapshot.table(table)
        if not len(waiting) or not len(theirs):
            break
        places = np.searchsorted(theirs[:, ID], rows[waiting, ID]).clip(max=len(theirs) - 1)
        present = theirs[places, ID] == rows[waiting, ID]
        updated = present & (theirs[places, AS_OF] != rows[waiting, AS_OF])
        found[waiting[updated]] = theirs[places[updated]]
        waiting = waiting[present & ~updated]
    return found
