"""Predicts a seat's own rows on the state feed, and reconciles them with the server's."""

from collections.abc import Collection, Sequence
from typing import Any

from tickwright.sim import EntityPredictor, GlobalPredictor, Row
from tickwright.sim.row_access import loose_row
from tickwright.sync.follower import Stats
from tickwright.sync.outbox import Outbox
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema

MAX_TICKS = 60

_Values = dict[tuple[type[Row], int], list[int]]
"""The predicted columns of each owned row, by table and id."""


class Prediction:
    """One buffer of predicted values by tick serves both styles of predictor.

    Per entity, only the rows that were wrong are replayed. Globally, any wrong row replays all.
    """

    def __init__(
        self,
        predictors: Sequence[EntityPredictor | GlobalPredictor],
        schema: WireSchema,
        view: Replica,
        seat: int,
        outbox: Outbox,
        stats: Stats,
    ) -> None:
        self._predictors = predictors
        self._input = schema.input
        self._view = view
        self._seat = seat
        self._outbox = outbox
        self._stats = stats
        self._buffer: dict[int, _Values] = {}
        self._tick = 0
        self._columns = {
            kind: names
            for kind in schema.tables
            if (names := [each.name for each in kind.__table__.columns if each.predicted])
        }

    def reconcile(self) -> None:
        """The view has just taken a state from the server: put the prediction back on top."""
        server_tick, actual = self._view.tick, self._read()
        expected = self._buffer.get(server_tick, {})
        wrong = [key for key, values in actual.items() if expected.get(key) != values]
        if wrong and isinstance(self._predictors[0], GlobalPredictor):
            wrong = list(actual)
        if any(key in expected for key in wrong) and self._tick > server_tick:
            self._stats.rollbacks += 1
            self._stats.rollback_depth = self._tick - server_tick
        self._buffer = {t: values for t, values in self._buffer.items() if t > server_tick}
        latest = self._buffer.get(self._tick, {})
        self.write(self._view, {key: v for key, v in latest.items() if key not in wrong})
        self._tick = max(self._tick, server_tick)
        if wrong or self._tick == server_tick:
            self._outbox.replan()
            for tick in range(server_tick + 1, self._tick + 1):
                self._step(tick, wrong)

    def advance(self, local_tick: int) -> None:
        while self._tick < min(local_tick, self._view.tick + MAX_TICKS):
            self._tick += 1
            self._step(self._tick, None)

    def forget(self) -> None:
        self._buffer.clear()
        self._tick = 0

    def write(self, view: Replica, values: _Values | None = None) -> None:
        """Put predicted values, by default the latest, into a view."""
        for (kind, entity), row_values in (self._read() if values is None else values).items():
            if row := view[kind].get(entity):
                for name, value in zip(self._columns[kind], row_values, strict=True):
                    setattr(row, name, value)

    def _step(self, tick: int, only: Collection[tuple[type[Row], int]] | None) -> None:
        view, plan, server_tick = self._view, self._outbox.plan, self._view.tick
        controls = loose_row(self._input, (self._seat, *(plan.take(tick) or plan.held)))
        view.shown_tick = tick
        for predictor in self._predictors:
            if isinstance(predictor, GlobalPredictor):
                predictor.step(view, self._seat, controls)
                continue
            for row in self._owned(predictor.table):
                if only is None or (predictor.table, row.id) in only:
                    predictor.step(view, row, controls)
        view.shown_tick = server_tick
        stepped = {key: v for key, v in self._read().items() if only is None or key in only}
        self._buffer.setdefault(tick, {}).update(stepped)

    def _owned(self, kind: type[Row]) -> list[Any]:
        table = self._view[kind]
        places = (table.column(table.spec.owner or "") == self._seat).nonzero()[0]
        return [table[place] for place in places.tolist()]

    def _read(self) -> _Values:
        return {
            (kind, row.id): [getattr(row, name) for name in names]
            for kind, names in self._columns.items()
            for row in self._owned(kind)
        }
