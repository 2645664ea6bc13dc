"""Draws rows that the client runs itself: smoothly between its ticks, with corrections fading.

`sdk/smoothing.js` is the same for the browser.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickwright.sim import Row, View
from tickwright.sim.jumps import ANY_ROW, Jump
from tickwright.sync.smooth_columns import SmoothColumns

FADE_S = 0.2
_LATE_TICK_S = 0.008
"""A row glides on for this long past its latest tick, since timers fire late."""
_NEGLIGIBLE = 0.01
_MAX_JUMPS = 4096

Sample = Mapping[type[Row], NDArray[np.int64]]
"""For each table, a matrix of each row's id and then its smooth columns, in order of id."""


class _Glide(NamedTuple):
    """How one table's rows are drawn during one of the client's ticks."""

    ids: NDArray[np.int64]
    end: NDArray[np.int64]
    change: NDArray[np.int64]
    """From where each row begins the tick to its `end`."""
    error: NDArray[np.float64]
    """How far from its path each row was drawn at `error_at`."""
    error_at: NDArray[np.float64]

    def error_left(self, now: float) -> NDArray[np.float64]:
        left = np.clip(1 - (now - self.error_at) / FADE_S, 0, 1)
        return self.error * (left * left)[:, None]


class Smoother:
    """Glides each row, during each of the client's ticks, from its last value to its newest.

    If the new glide does not begin where the last has got to, as after a correction, the row is
    still drawn there, and the difference fades away. Neither happens across a jump.
    """

    def __init__(self, tables: Mapping[type[Row], SmoothColumns], tick_hz: int) -> None:
        self.tables = {kind: smooth for kind, smooth in tables.items() if smooth.columns}
        self._period_s = 1 / tick_hz
        self._speed = 1
        self._glides: dict[type[Row], _Glide] = {}
        self._tick = -1
        self._began_at = 0.0
        self._drawn_at = -math.inf
        self._jumped_at: dict[int, int] = {}
        """By id, the latest tick at which the server or any prediction has had a row jump."""

    def set_pace(self, speed: int, paused: bool) -> None:
        """Note the match's speed. A pause ends every glide."""
        self._speed = speed
        if paused:
            self._glides = {}

    def note_jumps(self, jumps: Iterable[Jump]) -> None:
        """Note rows that jumped, so that none glides across its jump."""
        for entity, tick in jumps:
            self._jumped_at[entity] = max(tick, self._jumped_at.get(entity, tick))
        if len(self._jumped_at) > _MAX_JUMPS:
            self._jumped_at = {ANY_ROW: max(self._jumped_at.values())}

    def begin_tick(
        self,
        sample_at: Callable[[int], Sample | None],
        tick: int,
        confirmed_tick: int,
        due_at: float,
        now: float,
    ) -> None:
        """Start the glide to `tick`, which `sample_at` must have. It was due to run at `due_at`."""
        start_tick = max(tick - self._speed, min(self._tick, tick))
        while (start := sample_at(start_tick)) is None:
            start_tick += 1
        end = sample_at(tick)
        assert end is not None
        earlier = self._glides
        # A tick that runs late is no error, so the glides are compared at the time when it was due,
        # unless the old one has been drawn since.
        meet_at = min(now, max(due_at, self._drawn_at))
        earlier_share = self._share_reached(meet_at)
        self._glides = {}
        self._tick = tick
        self._began_at = due_at
        for kind, smooth in self.tables.items():
            if not len(end[kind]):
                continue
            glide = self._new_glide(smooth, start[kind], end[kind], start_tick)
            if kind in earlier and earlier_share is not None:
                shares = (earlier_share, self._share(meet_at))
                self._carry_error(smooth, earlier[kind], glide, shares, now)
            self._glides[kind] = glide
        self._jumped_at = {it: at for it, at in self._jumped_at.items() if at > confirmed_tick}

    def write(self, view: View, now: float) -> None:
        """Put the rows' values at this moment into a view that is to be drawn."""
        self._drawn_at = now
        for kind, glide in self._glides.items():
            smooth = self.tables[kind]
            cells = view[kind].matrix()
            values = smooth.moved(
                glide.end, glide.change * (self._share(now) - 1) + glide.error_left(now)
            )
            in_view, in_glide = _common_rows(cells[:, 0], glide.ids)
            cells[in_view[:, None], smooth.places] = values[in_glide]

    def _share(self, now: float) -> float:
        return min(now - self._began_at, self._period_s + _LATE_TICK_S) / self._period_s

    def _share_reached(self, at: float) -> float | None:
        """How far the glides have got, or None if they are too old to carry on from.

        They are taken to go on through ticks that were skipped, unless they were seen to stop.
        """
        if self._drawn_at - self._began_at > self._period_s + _LATE_TICK_S:
            return self._share(at)
        passed_s = at - self._began_at
        return passed_s / self._period_s if passed_s < self._period_s + FADE_S else None

    def _jumped_after(self, tick: int, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        jumped = [entity for entity, at in self._jumped_at.items() if at > tick]
        if not jumped or ANY_ROW in jumped:
            return np.full(len(ids), bool(jumped))
        return np.isin(ids, jumped)

    def _new_glide(
        self,
        smooth: SmoothColumns,
        start: NDArray[np.int64],
        end: NDArray[np.int64],
        start_tick: int,
    ) -> _Glide:
        ids = end[:, 0]
        values = end[:, 1:]
        change = np.zeros_like(values)
        in_start, in_end = _common_rows(start[:, 0], ids)
        change[in_end] = smooth.change(start[in_start, 1:], values[in_end])
        change[self._jumped_after(start_tick, ids)] = 0
        return _Glide(ids, values, change, np.zeros(values.shape), np.zeros(len(ids)))

    def _carry_error(
        self,
        smooth: SmoothColumns,
        old: _Glide,
        new: _Glide,
        shares: tuple[float, float],
        now: float,
    ) -> None:
        """Give the new glide the error that keeps each row where the old one has it.

        `shares` says how far the old glide and the new one have got when they are compared.
        """
        old_share, new_share = shares
        in_old, in_new = _common_rows(old.ids, new.ids)
        is_unbroken = ~self._jumped_after(-1, new.ids[in_new])
        in_old = in_old[is_unbroken]
        in_new = in_new[is_unbroken]
        gap = smooth.change(
            new.end[in_new] + new.change[in_new] * (new_share - 1),
            old.end[in_old] + old.change[in_old] * (old_share - 1),
        )
        # With no gap, an earlier error carries on fading, so that it ends on time.
        has_gap = abs(gap).max(axis=1) > _NEGLIGIBLE
        renewed = old.error_left(now)[in_old] + gap
        new.error[in_new] = np.where(has_gap[:, None], renewed, old.error[in_old])
        new.error_at[in_new] = np.where(has_gap, now, old.error_at[in_old])


def _common_rows(
    ids: NDArray[np.int64], other_ids: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions in each of the ids that both have. Both rise, and the second is not empty."""
    places = np.searchsorted(other_ids, ids).clip(max=len(other_ids) - 1)
    (found,) = (other_ids[places] == ids).nonzero()
    return found, places[found]
