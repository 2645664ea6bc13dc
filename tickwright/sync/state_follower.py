"""The client's half of the state feed."""

from collections.abc import Mapping, Sequence
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import EntityPredictor, GlobalPredictor, View
from tickwright.sync.delta_decoder import DeltaDecoder
from tickwright.sync.follower import Certainty, Follower, Notice, Stats
from tickwright.sync.interpolation import Interpolator
from tickwright.sync.outbox import Outbox
from tickwright.sync.prediction import Prediction
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema
from tickwright.sync.view_snapshot import ViewSnapshot


class StateFollower(Follower):
    """Applies the server's deltas, and predicts and interpolates the result."""

    def __init__(
        self,
        schema: WireSchema,
        options: Mapping[str, int | str],
        tick_hz: int,
        seat: int,
        predictors: Sequence[EntityPredictor | GlobalPredictor],
        outbox: Outbox,
        stats: Stats,
        fixed_delay_s: float | None = None,
        replica: type[Replica] = Replica,
    ) -> None:
        super().__init__(outbox, stats)
        self.snapshot: ViewSnapshot | None = None
        self._schema = schema
        self._decoder = DeltaDecoder(schema)
        self._interpolator = Interpolator(schema, tick_hz, fixed_delay_s)
        self._view = replica(schema, options)
        self._drawn = replica(schema, options)
        self._observed = replica(schema, options)
        self._prediction = (
            Prediction(predictors, schema, self._view, seat, outbox, stats, tick_hz)
            if predictors
            else None
        )
        self._shown: ViewSnapshot | None = None
        self._last_event = 0
        self._draws = False
        self._awaiting_full_state = False

    @property
    def view(self) -> View:
        """The newest state that has been shown, with the predicted rows ahead of it."""
        return self._view

    @property
    def predicted_tick(self) -> int | None:
        """The tick that the predictors have reached, or None if there are none."""
        return self._prediction.tick if self._prediction else None

    def interpolated(self, now: float) -> View:
        """The state to draw now: predicted rows glide, and others are a little behind."""
        if self.snapshot is None:
            return self._view
        self._draws = True
        self._interpolator.draw(self._drawn, self._interpolator.render_tick(now))
        self._stats.interpolation_delay_ms = self._interpolator.clock.delay_s * 1000
        if self._prediction:
            self._prediction.draw(self._drawn, now)
        return self._drawn

    def view_tick(self, now: float) -> int:
        """The tick that is being drawn, or the newest one shown if nothing draws."""
        return self._interpolator.view_tick(now) if self._draws else self._view.tick

    def resume_point(self, join: wire.JoinMatch) -> None:
        """Fill in the last tick and the last event that were received."""
        super().resume_point(join)
        join.last_event = self._last_event

    def set_pace(self, speed: int, paused: bool) -> None:
        """Pass the new pace on to interpolation and prediction."""
        self._interpolator.clock.set_pace(speed, paused)
        if self._prediction:
            self._prediction.set_pace(speed, paused)

    def receive(self, message: Any, acknowledged: int, now: float) -> None:
        """Take a `State`, or ask for a full one if its baseline is missing.

        Raises OUT_OF_TURN for another kind of message, and MALFORMED for a bad delta.
        """
        if not isinstance(message, wire.State):
            raise TickwrightError(wire.OUT_OF_TURN, f"a {type(message).__name__} on the state feed")
        self._take_events(message)
        has_baseline = self.snapshot and self.snapshot.tick == message.tick - message.back
        if message.back and not has_baseline:
            if not self._awaiting_full_state:
                self._awaiting_full_state = True
                self.replies.append(wire.NeedFullState())
            return
        baseline = self.snapshot if message.back else None
        self.snapshot = self._decoder.decode(baseline, message.tick, message.delta)
        self._awaiting_full_state = False
        jumps = self._interpolator.add(self.snapshot, message, now)
        if jumps and self._prediction:
            self._prediction.note_jumps(jumps)
        super().receive(message, acknowledged, now)
        if self.observer:
            self.observer(self._observed.show(self.snapshot))

    def confirm(self) -> None:
        """Show the newest state, and drop the prediction."""
        if self.snapshot:
            self._shown = self.snapshot
            self._view.show(self.snapshot)
        if self._prediction:
            self._prediction.forget()
            self._prediction.reconcile()

    def advance(self, local_tick: int) -> None:
        """Show the newest state, and predict from it up to `local_tick`."""
        if self.snapshot and self.snapshot is not self._shown:
            self._shown = self.snapshot
            self._view.show(self.snapshot)
            if self._prediction:
                self._prediction.reconcile()
        if self._prediction:
            self._prediction.advance(local_tick)

    def stop_predicting(self) -> None:
        """Show only what the server sends from now on."""
        self._prediction = None
        self.confirm()

    def begin_drawing_tick(self, due_at: float, now: float) -> None:
        """Start the predicted rows gliding to their newest values, if anything draws."""
        if self._draws and self._prediction:
            self._prediction.begin_drawing_tick(due_at, now)

    def _take_events(self, state: wire.State) -> None:
        self._stats.event_gaps += state.event_gap
        if state.first_event:
            self._last_event = state.first_event + len(state.events) - 1
        for event in map(self._schema.event_from, state.events):
            self.notices += [Notice(Certainty.EARLY, event), Notice(Certainty.CONFIRMED, event)]
