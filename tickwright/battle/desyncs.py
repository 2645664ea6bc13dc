"""Turns a client's claim of a desync into a report, which the lobby keeps beside the replay."""

import asyncio
import json
from weakref import WeakKeyDictionary

from tickwright.battle.match import Match
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import DesyncReport
from tickwright.sim import Snapshot
from tickwright.store.folder import report_name
from tickwright.sync.desync import compare
from tickwright.sync.subscriber import Subscriber

MAX_DESYNC_REPORTS = 16


class Desyncs:
    """Counts desyncs, and saves reports of the first `MAX_DESYNC_REPORTS` in each match."""

    def __init__(self, bus: Bus, tasks: Background) -> None:
        self.total = 0
        self._bus = bus
        self._tasks = tasks
        self._counts: WeakKeyDictionary[Match, int] = WeakKeyDictionary()

    def report(self, match: Match, subscriber: Subscriber, claim: wire.Desync) -> None:
        """Compare a client's state with ours, and save the differences in the background."""
        self.total += 1
        count = self._counts[match] = self._counts.get(match, 0) + 1
        if count <= MAX_DESYNC_REPORTS:
            ours = match.attendance.broadcast_for(subscriber).frames.state_at(claim.tick)
            # The epoch keeps this number apart from those of earlier owners' reports.
            number = count + (match.epoch - 1) * MAX_DESYNC_REPORTS
            self._tasks.spawn(self._save(match, subscriber, claim, ours, number))

    async def _save(
        self, match: Match, who: Subscriber, claim: wire.Desync, ours: Snapshot | None, number: int
    ) -> None:
        about = {
            "match": match.id,
            "game": match.game.name,
            "rules_hash": match.game.rules_hash,
            "seat": who.seat,
            "user_id": who.user_id,
        }
        report = await asyncio.to_thread(compare, ours, claim)
        text = json.dumps(about | report, indent=2).encode()
        place = report_name(match.id, number)
        try:
            saving = DesyncReport(match_id=match.id, number=number, json=text)
            await self._bus.call(self._bus.lobby, saving)
        except TickwrightError as error:
            place = f"not saved: {error}"
        first = report["differences"][0] if report["differences"] else {}
        match.log.warning("desync", seat=who.seat, tick=claim.tick, report=place, **first)
