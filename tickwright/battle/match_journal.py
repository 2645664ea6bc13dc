"""Keeps a match's ticks from its players until the journal's store has them.

This module is compiled, and match_journal.pxd declares its classes' attributes.
"""

from structlog.typing import FilteringBoundLogger

from tickwright.protocol import wire
from tickwright.sim import Frame
from tickwright.store.journals import JournalWriter
from tickwright.sync.recorder import Recorder, Tick


class Durable:
    """What has newly become safe to publish, since a new owner of the match would have it too."""

    def __init__(self, ticks: list[Tick], last_tick: int, result: wire.MatchResult | None) -> None:
        self.ticks = ticks
        self.last_tick = last_tick
        self.result = result


class MatchJournal:
    """Takes ticks as they run, and gives them back once they are durable.

    `take_durable` is the only source of ticks for a `Broadcast`, so none can be sent too soon. When
    the store plainly cannot have them, play wins: they are given back, and the match is
    `unprotected`.
    """

    def __init__(
        self, writer: JournalWriter, recorder: Recorder, last_tick: int, log: FilteringBoundLogger
    ) -> None:
        """`recorder` appends to `writer`."""
        self.writer = writer
        self.recorder = recorder
        self._log = log
        self._ticks: list[Tick] = []
        self.last_tick = last_tick
        self._result: wire.MatchResult | None = None
        self._has_uncommitted = False

    @property
    def unprotected(self) -> bool:
        """Whether some of what has been published would be lost if this worker died."""
        return bool(self.recorder.failure or self.writer.failure or self.writer.lost)

    def add_tick(self, frame: Frame) -> None:
        """Record the tick that the world has just run with this frame."""
        tick = self.recorder.record(frame)
        self._ticks.append(tick)
        self.last_tick = tick.number
        self._has_uncommitted = True

    def add_result(self, result: wire.MatchResult, *, is_stored: bool = False) -> None:
        """Record how the match ended, unless an earlier owner has."""
        if not is_stored:
            self.recorder.record_result(result)
        self._result = result
        self._has_uncommitted = True

    def commit(self) -> None:
        """Append what has been recorded. A store on another host answers later."""
        if self.writer.lost:
            self._begin_again()
        self.recorder.commit()
        self._has_uncommitted = False

    def take_durable(self) -> Durable | None:
        """All that has been added since the last call, or None if that is not durable yet."""
        if self._has_uncommitted or self.writer.pending or self.writer.fenced:
            return None
        ticks = self._ticks
        self._ticks = []
        return Durable(ticks, self.last_tick, self._result)

    def _begin_again(self) -> None:
        self._log.warning("the store lost ticks, which the replay will lack")
        self.writer.accept_loss()
        self.recorder.begin_again()
        if self._result:
            self.recorder.record_result(self._result)
