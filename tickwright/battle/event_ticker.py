"""Gives each event-driven match a pass when it needs one. An idle match costs only a timer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import structlog

from tickwright.battle.event_match import EventMatch
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.cluster.heartbeat import IDLE, WorkerHeartbeat, heartbeat_tag_of
from tickwright.protocol.metrics import Histogram

log = structlog.get_logger()

_AFTER_A_FAULT_S = 1.0
_LEAST_REST_S = 0.001
"""The least time between two timed passes of a match, since a timer may fire this early."""
_IDLE_COST = 0.00005
"""The share of a core that a match takes for its reports and its players' pings."""
_LEAST_AGE_S = 10.0
"""A new match's cost is spread over this long, so that its first steps do not seem its rate."""


@dataclass(eq=False, slots=True)
class _Entry:
    """One match, its timer, and the time that it has taken."""

    match: EventMatch
    heartbeat_tag: bytes
    added_at: float
    spent_s: float = 0.0
    timer: asyncio.Handle | None = None
    has_pass_coming: bool = False
    """Whether the match's pass is about to begin, or is under way."""


class EventTicker:
    """Runs the passes of a worker's event-driven matches, each on a timer of its own."""

    def __init__(
        self,
        heartbeat: WorkerHeartbeat,
        clock: Callable[[], float],
        step_costs: Histogram,
        on_stopped: Callable[[Match], None],
        on_new_turn: Callable[[Match], None],
    ) -> None:
        """`on_stopped` hears, perhaps more than once, of a match that will step no more."""
        self._heartbeat = heartbeat
        self._clock = clock
        self._step_costs = step_costs
        self._on_stopped = on_stopped
        self._on_new_turn = on_new_turn
        self._loop = asyncio.get_running_loop()
        self._entries: dict[Match, _Entry] = {}
        self._awaiting_journal: dict[_Entry, None] = {}

    def add(self, match: EventMatch) -> None:
        """Take on a match, and give it a first pass."""
        entry = self._entries[match] = _Entry(match, heartbeat_tag_of(match.id), self._clock())
        match.watch(partial(self._request_pass, entry))
        self._request_pass(entry)

    def remove(self, match: Match) -> None:
        """Stop giving a match passes, if it is one of these."""
        if entry := self._entries.pop(match, None):
            entry.match.watch(None)
            self._awaiting_journal.pop(entry, None)
            if entry.timer:
                entry.timer.cancel()

    def close(self) -> None:
        """Stop giving passes to every match."""
        for match in list(self._entries):
            self.remove(match)

    def cost_of(self, match: Match) -> float | None:
        """The share of a core that a match has taken on average, if it is one of these."""
        entry = self._entries.get(match)
        if entry is None:
            return None
        if not entry.spent_s:
            return _IDLE_COST
        return _IDLE_COST + entry.spent_s / max(self._clock() - entry.added_at, _LEAST_AGE_S)

    def on_appends_landed(self) -> None:
        """Publish the matches that were waiting for the journal's store."""
        for entry in [each for each in self._awaiting_journal if not each.match.awaits_journal]:
            del self._awaiting_journal[entry]
            entry.match.publish(self._clock())
            self._request_pass(entry)

    def _request_pass(self, entry: _Entry) -> None:
        if not entry.has_pass_coming:
            entry.has_pass_coming = True
            if entry.timer:
                entry.timer.cancel()
            entry.timer = self._loop.call_soon(self._make_pass, entry)

    def _make_pass(self, entry: _Entry) -> None:
        match = entry.match
        entry.has_pass_coming = True
        entry.timer = None
        try:
            if not match.awaits_journal:
                self._run(entry)
            next_at = match.next_pass_at(self._clock())
        except Exception:  # With no timer the match would freeze, in a worker that looked well.
            self._heartbeat.enter(IDLE)
            log.exception("a tick failed outside a game's rules")
            next_at = self._clock() + _AFTER_A_FAULT_S
        entry.has_pass_coming = False
        if match.awaits_journal:
            self._awaiting_journal[entry] = None
        elif match.phase is not Phase.CLOSED:
            next_at = max(next_at, self._clock() + _LEAST_REST_S)
            entry.timer = self._loop.call_at(next_at, self._make_pass, entry)
        if match.phase in (Phase.ASLEEP, Phase.ENDED, Phase.CLOSED):
            self._on_stopped(match)

    def _run(self, entry: _Entry) -> None:
        match = entry.match
        began_at = self._clock()
        tick = match.world.tick
        turn = match.turn
        self._heartbeat.enter(entry.heartbeat_tag)
        match.step(began_at)
        self._heartbeat.enter(IDLE)
        match.commit()
        self._heartbeat.enter(entry.heartbeat_tag)
        match.publish(self._clock())
        self._heartbeat.enter(IDLE)
        self._heartbeat.note_progress()
        took_s = self._clock() - began_at
        entry.spent_s += took_s
        if match.world.tick != tick:
            self._step_costs.add(took_s)
        if match.turn != turn and match.game.whose_turn:
            self._on_new_turn(match)
