"""Predicts a seat's own rows and the shared ones on the state feed, and reconciles them.

`sdk/prediction.js` is the same for the browser.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tickwright.sim import Audience, EntityPredictor, GlobalPredictor, Row, Table
from tickwright.sim.jumps import Jump
from tickwright.sim.row_access import loose_row
from tickwright.sync.follower import Stats
from tickwright.sync.outbox import Outbox
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema
from tickwright.sync.smooth_columns import SmoothColumns
from tickwright.sync.smoothing import Sample, Smoother

MAX_TICKS = 60

_Key = tuple[type[Row], int]
_Values = dict[_Key, list[int]]
"""The predicted columns of each predicted row, by table and id."""


class Prediction:
    """Runs a game's predictors ahead of the server, and keeps their results by tick.

    Per entity, only the rows that were wrong are replayed. Globally, any wrong row replays all.
    With a shared table every state replays all, since it may say what another player is doing.
    """

    def __init__(
        self,
        predictors: Sequence[EntityPredictor | GlobalPredictor],
        schema: WireSchema,
        view: Replica,
        seat: int,
        outbox: Outbox,
        stats: Stats,
        tick_hz: int,
    ) -> None:
        self._predictors = predictors
        self._input = schema.input
        self._view = view
        self._seat = seat
        self._outbox = outbox
        self._stats = stats
        self._buffer: dict[int, _Values] = {}
        """The server's newest tick, and each predicted one after it."""
        self._tick = 0
        self._columns = {
            kind: columns
            for kind in schema.tables
            if (columns := [each for each in kind.__table__.columns if each.predicted])
        }
        self._has_shared = any(kind.__table__.shared for kind in self._columns)
        smooth = {kind: SmoothColumns(kind.__table__, it) for kind, it in self._columns.items()}
        self._smoother = Smoother(smooth, tick_hz)

    @property
    def tick(self) -> int:
        """The newest tick that has been predicted."""
        return self._tick

    def set_pace(self, speed: int, paused: bool) -> None:
        """Note that the server's clock has started, stopped or changed speed."""
        self._smoother.set_pace(speed, paused)

    def note_jumps(self, jumps: Iterable[Jump]) -> None:
        """Take the jumps that the server reports."""
        self._smoother.note_jumps(jumps)

    def reconcile(self) -> None:
        """Put the prediction back on a view that has a new state, and replay what was wrong."""
        server_tick = self._view.tick
        actual = self._read()
        expected = self._buffer.get(server_tick, {})
        wrong = [key for key, values in actual.items() if expected.get(key) != values]
        if any(
            self._was_wrong(key, expected[key], actual[key]) for key in wrong if key in expected
        ):
            self._stats.rollbacks += 1
            self._stats.rollback_depth = max(self._tick - server_tick, 0)
        if self._has_shared or (wrong and isinstance(self._predictors[0], GlobalPredictor)):
            wrong = list(actual)
        right = actual.keys() - wrong
        self._buffer = {
            tick: {key: row for key, row in values.items() if key in right}
            for tick, values in self._buffer.items()
            if tick > server_tick
        }
        self._write(self._view, self._buffer.get(self._tick, {}))
        self._buffer[server_tick] = actual
        self._tick = max(self._tick, server_tick)
        if wrong or self._tick == server_tick:
            self._outbox.replan()
            replayed = set(wrong)
            for tick in range(server_tick + 1, self._tick + 1):
                self._step(tick, replayed)

    def advance(self, local_tick: int) -> None:
        """Predict up to `local_tick`, but at most 60 ticks beyond the server's state."""
        while self._tick < min(local_tick, self._view.tick + MAX_TICKS):
            self._tick += 1
            self._step(self._tick, None)

    def forget(self) -> None:
        """Drop every predicted tick, so that prediction starts again from the next state."""
        self._buffer.clear()
        self._tick = 0

    def begin_drawing_tick(self, due_at: float, now: float) -> None:
        """Start the predicted rows gliding to their newest values."""
        self._smoother.begin_tick(self._sample_at, self._tick, self._view.tick, due_at, now)

    def draw(self, view: Replica, now: float) -> None:
        """Put the predicted rows, as they should look now, into an interpolated view."""
        latest = self._read()
        if view.tick < self._view.tick:
            # A row that has gone would otherwise be seen to fall back to its interpolated place.
            for kind in self._columns:
                for row in self._predicted_rows(view[kind]):
                    if row.id not in self._view[kind]:
                        view[kind].despawn(row.id)
        self._write(view, latest)
        self._smoother.write(view, now)

    def _was_wrong(self, key: _Key, expected: list[int], actual: list[int]) -> bool:
        """Whether a row was mispredicted.

        Another seat's private columns read 0, so do not count.
        """
        kind, entity = key
        owner = kind.__table__.owner
        is_own = owner is not None and getattr(self._view[kind].get(entity), owner) == self._seat
        return any(
            guess != value and (is_own or column.audience is Audience.EVERYONE)
            for column, guess, value in zip(self._columns[kind], expected, actual, strict=True)
        )

    def _step(self, tick: int, only: Collection[_Key] | None) -> None:
        view = self._view
        plan = self._outbox.plan
        server_tick = self._view.tick
        controls = loose_row(self._input, (self._seat, *(plan.take(tick) or plan.held)))
        view.shown_tick = tick
        for predictor in self._predictors:
            if isinstance(predictor, GlobalPredictor):
                predictor.step(view, self._seat, controls)
                continue
            table = view[predictor.table]
            for row in self._owned_rows(table) if table.spec.owner else list(table):
                if only is None or (table.kind, row.id) in only:
                    predictor.step(view, row, controls)
        view.shown_tick = server_tick
        self._smoother.note_jumps(Jump(entity, tick) for entity in view.take_jumped_ids())
        stepped = {key: v for key, v in self._read().items() if only is None or key in only}
        self._buffer.setdefault(tick, {}).update(stepped)

    def _owned_rows(self, table: Table[Any]) -> list[Any]:
        places = (table.column(table.spec.owner or "") == self._seat).nonzero()[0]
        return [table[place] for place in places.tolist()]

    def _predicted_rows(self, table: Table[Any]) -> list[Any]:
        return list(table) if table.spec.shared else self._owned_rows(table)

    def _read(self) -> _Values:
        return {
            (kind, row.id): [getattr(row, each.name) for each in columns]
            for kind, columns in self._columns.items()
            for row in self._predicted_rows(self._view[kind])
        }

    def _write(self, view: Replica, values: _Values) -> None:
        for (kind, entity), row_values in values.items():
            if row := view[kind].get(entity):
                for column, value in zip(self._columns[kind], row_values, strict=True):
                    setattr(row, column.name, value)

    def _sample_at(self, tick: int) -> Sample | None:
        if tick not in self._buffer:
            return None
        sample = {}
        for kind, smooth in self._smoother.tables.items():
            numbers = [self._columns[kind].index(each) for each in smooth.columns]
            rows = sorted(
                [entity, *(values[number] for number in numbers)]
                for (table, entity), values in self._buffer[tick].items()
                if table is kind
            )
            sample[kind] = np.array(rows, np.int64).reshape(len(rows), 1 + len(numbers))
        return sample
