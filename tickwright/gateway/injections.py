"""The lobby's side of injecting events: it checks and stores them, and workers fetch them.

Each match's inbox is numbered from 1. While any event in it has no tick, the lobby reminds the
worker each second. The worker puts a batch in one frame, and journals the batch's first and last
numbers with that tick. A worker that takes over fetches from the number in the journal, so it
neither skips an event nor repeats one.
"""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from tickwright.cluster.bus import BEAT_S, CALL_TIMEOUT_S, Bus
from tickwright.cluster.errors import StoreError
from tickwright.gateway.external_events import PlainEvent, pack, schema_of
from tickwright.gateway.pacing import Pacer
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.placement.sleepers import Sleepers
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.pb.journal_pb2 import InjectedBatch
from tickwright.store.injections import KEEP_DAYS, UNFIT, Backlog, Injection, Injections, Lookup

_WAIT_FOR_TICK_S = CALL_TIMEOUT_S - 2
"""How long a call waits for its event's tick. The caller then has to ask again."""
_WAIT_FOR_START_S = 0.1


@dataclass
class _Inbox:
    """A match that has events waiting, from the first of these sequences to the last."""

    first: int
    last: int
    callers: dict[asyncio.Future[int], int] = field(default_factory=dict)
    """Each future that waits for a tick, with its event's sequence."""

    def on_applied(self, batch: InjectedBatch) -> None:
        """Give each caller in a batch its tick, or 0 if it has to ask again."""
        self.first = max(self.first, batch.last + 1)
        for caller, sequence in self.callers.items():
            if sequence <= batch.last and not caller.done():
                is_applied = sequence >= batch.first and not batch.unfit
                caller.set_result(batch.tick if is_applied else 0)

    def release_callers(self) -> None:
        """Have each caller ask again."""
        for caller in self.callers:
            if not caller.done():
                caller.set_result(0)


class LobbyInjections:
    """Stores injected events, reminds workers to fetch them, and tells each caller its tick.

    Every answer comes from the database. What is kept here only says whom to remind and wake.
    """

    def __init__(
        self,
        bus: Bus,
        services: Services,
        placements: PlacementRunner,
        rooms: Rooms,
        sleepers: Sleepers,
    ) -> None:
        self._sleepers = sleepers
        self._bus = bus
        self._store = Injections(services.database)
        self._placements = placements
        self._rooms = rooms
        self._inboxes: dict[str, _Inbox] = {}
        self._has_inboxes = asyncio.Event()

    def metrics(self) -> Metrics:
        """Return how many injected events are waiting for a tick."""
        waiting = sum(each.last + 1 - each.first for each in self._inboxes.values())
        return {"injections_waiting": waiting}

    async def on_inject(self, asked: control.Inject, _: str) -> control.InjectOutcome:
        """Store an event unless its key is known, and wait a while for its tick."""
        match_id = asked.match_id
        event = json.loads(asked.json)
        placement = self._placements.live.get(match_id)
        found = await self._store.find(match_id, asked.key)
        if not (found.has_ended or (found.injection and found.injection.tick)):
            await self._sleepers.wake(match_id)
            placement = self._placements.live.get(match_id, placement)
        if placement and not (found.injection or found.has_ended):
            if not placement.begun:
                # The match may yet be called off, and would then leave no record.
                await asyncio.sleep(_WAIT_FOR_START_S)
                return control.InjectOutcome()
            manifest = self._manifest_of(placement)
            try:
                schema = schema_of(manifest, event)
                packed = pack(schema, event)
            except TickwrightError:
                if not self._placements.fleet.awaits_upgrade(placement):
                    raise
                # The event may fit the rules that the match is being upgraded to.
                await asyncio.sleep(_WAIT_FOR_START_S)
                return control.InjectOutcome()
            found = await self._store.add(self._rooms.term, match_id, asked.key, schema, packed)
        injection = found.injection
        if injection:
            _require_same(injection, event)
            if injection.tick == UNFIT:
                why = "the match was upgraded to rules that the event does not fit"
                raise TickwrightError(wire.INVALID_ARGUMENT, f"{why}, so it was not applied")
            if injection.tick:
                return control.InjectOutcome(tick=injection.tick)
        if injection is None or found.has_ended:
            _refuse(match_id, found)
        return control.InjectOutcome(tick=await self._wait_for_tick(match_id, injection.sequence))

    async def on_fetch(self, asked: control.FetchInjections, _: str) -> control.Injections:
        """Store the tick of the batch that a match has applied, and give it the next batch."""
        events = await self._store.fetch(asked)
        if events is None:
            self._placements.on_stale_owner(asked.match_id, asked.epoch)
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        if inbox := self._inboxes.get(asked.match_id):
            inbox.on_applied(asked.applied)
            if inbox.first > inbox.last:
                del self._inboxes[asked.match_id]
        return events

    def on_match_ended(self, match_id: str) -> None:
        """Have the callers who wait on a match ask again, and so learn of its end."""
        if inbox := self._inboxes.pop(match_id, None):
            inbox.release_callers()

    async def run(self) -> None:
        """Remind each worker that has events waiting on every beat, since messages can be lost."""
        for match_id, backlog in (await self._read_backlogs()).items():
            self._note(match_id, backlog)
        pacer = Pacer()
        while True:
            await self._has_inboxes.wait()
            for match_id in list(self._inboxes):
                self._remind(match_id)
                await pacer.spend()
            if not self._inboxes:
                self._has_inboxes.clear()
            await asyncio.sleep(BEAT_S)

    async def _read_backlogs(self) -> Mapping[str, Backlog]:
        """Read the events that earlier lobbies stored for the matches that are still live."""
        while self._placements.live:
            with suppress(StoreError):  # The database logs its own outage.
                return await self._store.backlogs()
            await asyncio.sleep(BEAT_S)
        return {}

    def _manifest_of(self, placement: Placement) -> wire.Manifest:
        hosted = self._rooms.of_match(placement.id)
        if hosted is None:
            raise TickwrightError(wire.UNAVAILABLE, "the match is ending; try again shortly")
        return hosted.manifest

    def _note(self, match_id: str, backlog: Backlog) -> _Inbox:
        inbox = self._inboxes.setdefault(match_id, _Inbox(*backlog))
        inbox.first = min(inbox.first, backlog.first)
        inbox.last = max(inbox.last, backlog.last)
        self._has_inboxes.set()
        return inbox

    def _remind(self, match_id: str) -> None:
        placement = self._placements.live.get(match_id)
        if placement is None:
            self.on_match_ended(match_id)
        elif placement.worker:
            self._bus.notify(placement.worker.id, control.InjectionsWaiting(match_id=match_id))

    async def _wait_for_tick(self, match_id: str, sequence: int) -> int:
        """The tick that applied an event, or 0 if the caller has to ask again."""
        inbox = self._note(match_id, Backlog(sequence, sequence))
        caller: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        inbox.callers[caller] = sequence
        self._remind(match_id)
        try:
            await asyncio.wait([caller], timeout=_WAIT_FOR_TICK_S)
        finally:
            del inbox.callers[caller]
        return caller.result() if caller.done() else 0


def _require_same(stored: Injection, event: PlainEvent) -> None:
    with suppress(TickwrightError):
        # Data that does not fit the stored schema cannot equal the stored event.
        if event["type"] == stored.event.type and pack(stored.schema, event) == stored.event:
            return
    why = f"that key has been used in this match for other data, in the event {stored.event.type}"
    raise TickwrightError(wire.KEY_REUSED, why)


def _refuse(match_id: str, found: Lookup) -> NoReturn:
    """Raise the error for an event that has no tick, and is not waiting for one."""
    if not found.has_ended:
        raise TickwrightError(wire.NOT_FOUND, f"there is no match {match_id!r}")
    if found.is_forgotten:
        why = f"the match ended over {KEEP_DAYS} days ago, so its keys are no longer known"
        raise TickwrightError(wire.NOT_FOUND, why)
    raise TickwrightError(wire.MATCH_ENDED, "the match ended without applying that event")
