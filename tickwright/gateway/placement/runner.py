"""Feeds the `Placer` its events, keeps its timer, and carries out its orders."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import assert_never

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus, as_refusal
from tickwright.cluster.directory import LEASE_S
from tickwright.cluster.errors import DeposedError, OutageError, StoreError
from tickwright.gateway.backend.salvage import salvage_events
from tickwright.gateway.events import Emit, MatchEnded, ResultStored, TermEnded
from tickwright.gateway.placement import orders
from tickwright.gateway.placement.dispatcher import WaitLimits
from tickwright.gateway.placement.placer import Placer
from tickwright.gateway.placement.state import Placement, Purpose, State
from tickwright.gateway.saver import Saver
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.pb.journal_pb2 import EventLog
from tickwright.protocol.tickets import Admission
from tickwright.store.lobby_records import ROOM_PREFIX
from tickwright.store.results import LiveMatchRecord, Verdict
from tickwright.throttling import Backoff

log = structlog.get_logger()

_RESEND_ROSTER_S = 0.25
_REPLAY_WAIT_S = 1.0
_FIRST_RETRY_S = 1.0
_LONGEST_RETRY_S = 30.0


class PlacementRunner:
    """Gives the `Placer` a clock, a timer, the bus and the database.

    The rest of the lobby reads `fleet` and `live`, and changes them only through this class.
    """

    def __init__(
        self, bus: Bus, services: Services, saver: Saver, tasks: Background, emit: Emit
    ) -> None:
        waits = WaitLimits(services.options.capacity_wait_s, services.options.recovery_wait_s)
        self._placer = Placer(saver.term, LEASE_S, waits)
        self.fleet = self._placer.fleet
        self.live: Mapping[str, Placement] = self._placer.live
        self.moves: Mapping[str, int] = self._placer.moves
        self.upgrades = self._placer.upgrades
        self._bus = bus
        self._services = services
        self._results = services.results
        self._saver = saver
        self._tasks = tasks
        self._emit = emit
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0
        """When `_timer` is due. On uvloop, a timer that is already due cannot say so itself."""
        self._concluding: dict[str, asyncio.Task[None]] = {}
        """By match id, the tasks that are sealing a replay and have yet to tell the room."""
        self._closed = False

    def restore(
        self, live: Iterable[LiveMatchRecord], results: Mapping[str, wire.MatchResult]
    ) -> None:
        """Reload live matches after a change of lobby. `HostedRoom.restore` fills their rosters."""
        for record, epoch in live:
            if record.match_id in results:
                self._tasks.spawn(self._retire(record.match_id))
            else:
                self._placer.restore(record, epoch)

    def recover_unconfirmed(self) -> None:
        """Recover the restored matches that no worker has reported."""
        self._run(self._placer.recover_unconfirmed(self._loop.time()))

    def close(self) -> None:
        """Carry out no more orders. The tasks under way end with the lobby's others."""
        self._closed = True
        if self._timer:
            self._timer.cancel()

    def space(self, rules_hash: str) -> int:
        """About how many more matches of a build could start without waiting."""
        is_waited_for = self._placer.dispatcher.waitlist.has_line(rules_hash)
        return 0 if is_waited_for else self.fleet.space(rules_hash)

    def count_without_worker(self) -> int:
        """Return how many live matches have no worker."""
        return len(self.live) - self._placer.owned

    def waiting(self) -> dict[str, int]:
        """How many matches wait for a worker with the capacity: new ones, and ones to recover."""
        waitlist = self._placer.dispatcher.waitlist
        return {
            "new": waitlist.count(recoveries=False),
            "recovery": waitlist.count(recoveries=True),
        }

    def launch(self, record: control.SavedMatch) -> Placement:
        """Start a new match. Its room hears `MatchRunning` or `MatchFailed`."""
        self._run(self._placer.launch(record))
        return self.live[record.match_id]

    def wake(self, record: control.SavedMatch, epoch: int) -> None:
        """Find a worker for a match that was asleep."""
        self._run(self._placer.wake(record, epoch, self._loop.time()))

    def put_away(self, placement: Placement) -> None:
        """Forget a running match that has fallen asleep."""
        self._run(self._placer.put_away(placement.id))

    def on_turn_changed(self, news: control.TurnChanged, _: str) -> None:
        """Note whose turn it is in an event-driven match."""
        if placement := self.live.get(news.match_id):
            placement.report.turn[:] = news.turn

    def cancel(self, placement: Placement) -> None:
        """Call off a match that has not begun."""
        self._run(self._placer.cancel(placement.id))

    def set_roster(
        self,
        placement: Placement,
        members: Sequence[wire.Member],
        loadouts: Mapping[int, control.Loadout],
    ) -> None:
        """Give a match a new roster, and send that to its worker."""
        self._run(self._placer.set_roster(placement.id, members, loadouts))

    async def confirm_roster(self, placement: Placement) -> None:
        """Return once the match's worker has the roster, or the match is over."""
        while not placement.is_over:
            with suppress(TickwrightError):
                await self._bus.call(placement.require_worker().id, placement.roster_message())
                return
            await asyncio.sleep(_RESEND_ROSTER_S)

    def ticket(self, placement: Placement, seat: int, user_id: str) -> wire.Ticket:
        """Make a user's ticket to the match's worker. Raises TickwrightError while it has none."""
        urls = placement.require_worker().hello.urls
        admission = Admission(placement.id, placement.epoch, seat, user_id)
        return wire.Ticket(
            urls=urls,
            ticket=self._services.tickets.ticket(admission),
            match_id=placement.id,
            epoch=placement.epoch,
            mode=placement.settings.mode,
            game=placement.settings.game,
        )

    def sweep(self, elapsed_s: float) -> None:
        """Give up on the workers that have been silent for a whole lease."""
        for worker_id in self.fleet.age_leases(elapsed_s):
            log.warning("a worker's lease lapsed", worker=worker_id)
            self._run(self._placer.on_worker_lost(worker_id, self._loop.time()))

    def on_hello(self, hello: control.WorkerHello, worker_id: str) -> control.Enrolled:
        """Enrol a worker, and answer with the keys that check tickets."""
        self._run(self._placer.on_hello(worker_id, hello, self._loop.time()))
        return control.Enrolled(ticket_keys=self._services.ticket_keys)

    def on_report(self, report: control.WorkerReport, worker_id: str) -> None:
        """Act on a worker's report. Raises TickwrightError if the worker must say hello first."""
        self._run(self._placer.on_report(worker_id, report, self._loop.time()))

    def on_progress(self, progress: control.WorkerProgress, _: str) -> None:
        """Renew the lease of a worker that its supervisor has seen working, too busy to report."""
        self.fleet.extend_lease(progress.worker_id)

    def on_fault(self, fault: control.WorkerFault, _: str) -> None:
        """Act on a supervisor's word that its worker has stalled or exited."""
        self._run(self._placer.on_fault(fault, self._loop.time()))

    def on_stale_owner(self, match_id: str, epoch: int) -> None:
        """Recover a match whose owner can no longer run it, unless the match is moving anyway."""
        placement = self.live.get(match_id)
        if placement and placement.state is State.RUNNING:
            refused = wire.MatchResult(match_id=match_id, epoch=epoch)
            self._run(self._placer.on_stale_result(refused, self._loop.time()))

    async def on_result(
        self, result: wire.MatchResult, _: str, events: EventLog | None = None
    ) -> None:
        """Store a worker's result. The worker is answered once its room has been told."""
        placement = self.live.get(result.match_id)
        verdict = await self._results.commit(result, events)
        if verdict is Verdict.STALE:
            log.warning(
                "ignored a former owner's result", match=result.match_id, epoch=result.epoch
            )
            self._run(self._placer.on_stale_result(result, self._loop.time()))
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        self._run(self._placer.on_result(result))
        await self._until_concluded(result.match_id)
        if verdict is not Verdict.STORED:
            return
        if placement and placement.state is State.ENDED:
            self._emit(ResultStored(placement.record, result))
        else:  # The match was called off, but ended before it could be erased.
            self._tasks.spawn(self._retire(result.match_id))

    def _run(self, to_do: list[orders.Order]) -> None:
        if not self._closed:
            for order in to_do:
                self._carry_out(order)
            self._reset_timer()

    async def _until_concluded(self, match_id: str) -> None:
        if concluding := self._concluding.get(match_id):
            await asyncio.wait([concluding])

    def _carry_out(self, order: orders.Order) -> None:
        spawn = self._tasks.spawn
        match order:
            case orders.SaveRoom(match_id):
                spawn(self._save_room(match_id, self.live[match_id].record.room_id))
            case orders.ClaimEpoch():
                spawn(self._claim(order))
            case orders.StartOnWorker():
                spawn(self._start(order))
            case orders.StoreResult(result):
                spawn(self._give_up(self.live[result.match_id].record, result))
            case orders.Conclude(result):
                self._concluding[result.match_id] = spawn(self._conclude(result))
            case orders.Erase(match_id):
                spawn(self._erase(match_id))
            case orders.SaveRecord(record, epoch):
                log.info(
                    "a match has new rules", match=record.match_id, version=record.game_version
                )
                spawn(self._save_record(record, epoch))
            case orders.UpgradeFailed(match_id, why):
                log.error("a match was not upgraded", match=match_id, error=why)
            case orders.Notify(worker_id, message):
                self._bus.notify(worker_id, message)
            case orders.AbandonCalls(worker_id):
                self._bus.give_up_on(worker_id, "the worker stopped")
            case orders.MatchRunning() | orders.MatchNotice():
                self._emit(order)
            case orders.MatchFailed(match_id, why):
                log.warning("a match did not start", match=match_id, error=why)
                self._emit(order)
            case _:
                assert_never(order)

    def _reset_timer(self) -> None:
        deadline = self._placer.deadline()
        if self._timer and self._timer_at != deadline:
            self._timer.cancel()
            self._timer = None
        if self._timer is None and deadline is not None:
            self._timer_at = deadline
            self._timer = self._loop.call_at(deadline, self._on_timer, deadline)

    def _on_timer(self, deadline: float) -> None:
        self._timer = None
        now = max(deadline, self._loop.time())  # A timer may fire a little early.
        self._run(self._placer.on_timer(now))

    async def _save_room(self, match_id: str, room_id: str) -> None:
        try:
            await self._saver.save_now(ROOM_PREFIX + room_id)
        except StoreError as error:
            self._fail(match_id, "a match's room was not saved", error)
        else:
            self._run(self._placer.on_saved(match_id, self._loop.time()))

    async def _save_record(self, record: control.SavedMatch, epoch: int) -> None:
        save = partial(self._results.save_record, self._saver.term, record, epoch)
        await _retry_forever(lambda _: save(), record.match_id, "a match's new rules are not saved")

    async def _claim(self, order: orders.ClaimEpoch) -> None:
        match_id = order.record.match_id
        if order.owner_id:
            try:
                hold = control.PrepareMove(
                    match_id=match_id, hold=True, stand_still=order.stand_still
                )
                await self._bus.call(order.owner_id, hold)
            except TickwrightError as error:
                # A match that is moving back has lost its epoch, so it needs another in any case.
                if order.owner_id != order.worker_id or order.stand_still:
                    self._fail(match_id, "a match was not moved", error)
                    return
        try:
            epoch = await self._results.claim(self._saver.term, order.record, order.worker_id)
            if epoch and order.record.HasField("shelved"):
                await self._services.archive.unshelve(match_id, epoch, order.record.shelved)
            outcome = epoch or await self._stored_result(match_id)
        except StoreError as error:
            self._fail(match_id, "a match got no epoch", error)
            return
        if isinstance(outcome, wire.MatchResult):
            self._run(self._placer.on_ended(outcome))
        else:
            self._run(self._placer.on_claimed(match_id, outcome, self._loop.time()))

    async def _start(self, order: orders.StartOnWorker) -> None:
        match_id = order.message.match_id
        try:
            answer = await self._bus.call(order.worker_id, order.message, with_progress=True)
        except TickwrightError as error:
            self._fail(match_id, _START_FAILURES[order.purpose], error)
            return
        if order.purpose is Purpose.RECOVERY:
            news = "a match was recovered" + ", to run slowly" * order.message.degraded
            log.warning(news, match=match_id, worker=order.worker_id)
        elif order.purpose is Purpose.REBALANCE:
            log.info("a match has left a busy worker", match=match_id, worker=order.worker_id)
        self._run(self._placer.on_started(match_id, self._loop.time(), answer))

    async def _give_up(self, record: control.SavedMatch, lost: wire.MatchResult) -> None:
        try:
            events = None
            if self._services.routing.takes_any_event:
                journals = self._services.archive.open_journals()
                events = await salvage_events(journals, lost.match_id, lost.epoch)
            verdict = await self._results.commit(lost, events)
            result = await self._stored_result(lost.match_id)
        except StoreError as error:
            self._fail(lost.match_id, "a lost match's result was not stored", error)
            return
        log.error("a match was given up", match=lost.match_id, why=lost.detail)
        self._run(self._placer.on_ended(result))
        await self._until_concluded(result.match_id)
        if verdict is Verdict.STORED:
            self._emit(ResultStored(record, result))

    async def _stored_result(self, match_id: str) -> wire.MatchResult:
        result = await self._results.get(match_id)
        if result is None:
            raise StoreError("a later epoch has the match, and has stored no result yet")
        return result

    def _fail(self, match_id: str, what: str, error: Exception) -> None:
        _log_failure(what, match_id, error)
        if isinstance(error, DeposedError):
            self._emit(TermEnded())
        self._run(self._placer.on_failed(match_id, as_refusal(error), self._loop.time()))

    async def _conclude(self, result: wire.MatchResult) -> None:
        # First, so that the room's players find the replay. A large one is stored behind them.
        tried = self._loop.create_future()
        self._tasks.spawn(self._retire(result.match_id, tried))
        await asyncio.wait([tried], timeout=_REPLAY_WAIT_S)
        del self._concluding[result.match_id]
        self._emit(MatchEnded(result))

    async def _retire(self, match_id: str, tried: asyncio.Future[None] | None = None) -> None:
        """Seal a match's replay and forget the match.

        `tried` is resolved after the first attempt.
        """

        async def seal(match_id: str) -> None:
            try:
                await self._services.archive.seal(match_id)
            finally:
                if tried and not tried.done():
                    tried.set_result(None)

        await _retry_forever(seal, match_id)
        await _retry_forever(self._results.retire, match_id)

    async def _erase(self, match_id: str) -> None:
        await _retry_forever(self._results.cancel, match_id)
        await _retry_forever(self._services.archive.discard, match_id)


_START_FAILURES = {
    Purpose.LAUNCH: "a worker did not start a match",
    Purpose.RECOVERY: "a match was not recovered",
    Purpose.WAKE: "a match was not woken",
    Purpose.REJOIN: "a worker did not start a match",
    Purpose.DRAIN: "a match was not moved",
    Purpose.REBALANCE: "a match was not moved",
    Purpose.UPGRADE: "a match was not moved",
    Purpose.MOVE_BACK: "a match was not moved back",
}


def _log_failure(what: str, match_id: str, error: Exception) -> None:
    """Log a failure, except an outage, which its store logs, or a worker's being full."""
    is_full = isinstance(error, TickwrightError) and error.code == wire.SERVER_FULL
    if not (isinstance(error, OutageError) or is_full):
        log.warning(what, match=match_id, error=str(error))


async def _retry_forever(
    work: Callable[[str], Awaitable[None]],
    match_id: str,
    what: str = "a match is yet to be put away",
) -> None:
    backoff = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)
    while True:
        try:
            return await work(match_id)
        except StoreError as error:
            _log_failure(what, match_id, error)
        await backoff.wait()
