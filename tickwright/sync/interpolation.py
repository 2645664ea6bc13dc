"""Draws the state feed a little in the past, between two states that have both arrived."""

from collections import deque
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tickwright.sync.picture import AS_OF, ID, VALUES, Picture
from tickwright.sync.schema import WireSchema

DELAY_TICKS = 3
MAX_EXTRAPOLATION_TICKS = 3
_PICTURES_KEPT = 32
_SMOOTHING = 0.05


class Interpolator:
    def __init__(self, schema: WireSchema, tick_hz: int) -> None:
        self._tick_hz = tick_hz
        self._speed = 1
        self._pictures: deque[Picture] = deque(maxlen=_PICTURES_KEPT)
        self._offset: float | None = None
        self._drawn_tick = 0.0
        self._smooth_cells = [
            [
                VALUES + 2 * place
                for place, each in enumerate(columns)
                if each.smooth or each.name in (kind.__table__.position or ())
            ]
            for kind, columns in zip(schema.tables, schema.columns, strict=True)
        ]

    def set_speed(self, speed: int) -> None:
        self._speed, self._offset = speed, None

    def add(self, picture: Picture, now: float) -> None:
        if self._pictures and picture.tick <= self._pictures[-1].tick:
            self._pictures.clear()
            self._drawn_tick, self._offset = 0, None
        self._pictures.append(picture)
        # Averaging when states arrive hides the jitter of each one.
        offset = picture.tick - now * self._tick_hz * self._speed
        known = offset if self._offset is None else self._offset
        self._offset = known + (offset - known) * _SMOOTHING

    def render_tick(self, now: float) -> float:
        """Never goes backwards, and never far past the newest state."""
        newest, speed = self._pictures[-1].tick, self._speed
        if self._offset is None:
            return max(self._drawn_tick, newest)
        wanted = self._offset + (now * self._tick_hz - DELAY_TICKS) * speed
        wanted = min(wanted, newest + MAX_EXTRAPOLATION_TICKS * speed)
        self._drawn_tick = max(self._drawn_tick, wanted, self._pictures[0].tick)
        return self._drawn_tick

    def at(self, tick: float) -> Picture:
        earlier = [each for each in self._pictures if each.tick <= tick] or [self._pictures[0]]
        later = list(self._pictures)[len(earlier) :]
        base = earlier.pop()
        drawn = base.copy()
        for table, cells in enumerate(self._smooth_cells):
            rows = drawn.table(table)
            if not cells or not len(rows):
                continue
            # Rows may update at different rates, so each has a next sample of its own.
            other = _other_samples(rows, table, later)
            lacking = other[:, AS_OF] == rows[:, AS_OF]
            ending = _gone(rows, table, later[0]) if later else np.zeros(len(rows), bool)
            if lacking.any():
                other[lacking] = _other_samples(rows[lacking], table, reversed(earlier))
            until = np.where(ending, base.tick, tick)  # One about to go stays where it had got to.
            span = other[:, AS_OF] - rows[:, AS_OF]
            reach = np.maximum(abs(span), MAX_EXTRAPOLATION_TICKS * self._speed)
            share = np.clip(until - rows[:, AS_OF], 0, reach) / np.where(span == 0, 1, span)
            change = (other[:, cells] - rows[:, cells]) * share[:, None]
            rows[:, cells] += np.rint(change).astype(np.int64)
        return drawn


def _gone(rows: NDArray[np.int64], table: int, picture: Picture) -> NDArray[np.bool_]:
    return ~np.isin(rows[:, ID], picture.table(table)[:, ID])


def _other_samples(
    rows: NDArray[np.int64], table: int, pictures: Iterable[Picture]
) -> NDArray[np.int64]:
    """Each row as of its first different update in `pictures`, or as it is if there is none."""
    found, waiting = rows.copy(), np.arange(len(rows))
    for picture in pictures:
        theirs = picture.table(table)
        if not len(waiting) or not len(theirs):
            break
        places = np.searchsorted(theirs[:, ID], rows[waiting, ID]).clip(max=len(theirs) - 1)
        present = theirs[places, ID] == rows[waiting, ID]
        updated = present & (theirs[places, AS_OF] != rows[waiting, AS_OF])
        found[waiting[updated]] = theirs[places[updated]]
        waiting = waiting[present & ~updated]
    return found
