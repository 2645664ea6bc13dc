"""Carries out the lobby's orders about matches that a worker already has."""

import asyncio
from typing import Any

from tickwright.battle.departures import Departures
from tickwright.battle.injections import InjectionFetcher
from tickwright.battle.match_table import MatchTable
from tickwright.cluster.bus import Bus, Handler
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control


class MatchOrders:
    """The handlers of orders to move, drop or steer a match, and of its rosters and injections."""

    def __init__(
        self, bus: Bus, table: MatchTable, departures: Departures, injections: InjectionFetcher
    ) -> None:
        self._bus = bus
        self._table = table
        self._departures = departures
        self._injections = injections
        self._loop = asyncio.get_running_loop()

    def handlers(self) -> dict[Any, Handler]:
        """Return the bus's handler for each kind of order."""
        return {
            control.PrepareMove: self._prepare_move,
            control.DropMatch: self._on_drop,
            control.Roster: self._on_roster,
            control.SteerMatch: self._steer,
            control.InjectionsWaiting: self._on_injections_waiting,
        }

    async def _prepare_move(self, order: control.PrepareMove, _: str) -> None:
        match = self._table.running(order.match_id)
        if order.hold:
            await self._departures.hold(match, stand_still=order.stand_still)
        elif order.call_off:
            self._departures.call_off(match)
        else:
            match.checkpoint()

    def _on_drop(self, order: control.DropMatch, _: str) -> None:
        if (match := self._table.by_id.get(order.match_id)) and match.epoch <= order.epoch:
            # The lobby forgets a sleeping match, so its order to discard one may be mistaken.
            self._table.drop(match, discard=order.discard and match.absence is None)

    def _on_roster(self, roster: control.Roster, _: str) -> None:
        match = self._table.running(roster.match_id)
        if roster.revision > match.roster_revision:
            match.follow(roster.revision, roster.members)
            match.seats.add_loadouts(roster.loadouts)

    def _on_injections_waiting(self, news: control.InjectionsWaiting, _: str) -> None:
        self._injections.fetch(self._table.by_id.get(news.match_id))

    def _steer(self, order: control.SteerMatch, _: str) -> None:
        match = self._table.running(order.match_id)
        if order.HasField("pace"):
            match.steer(order.pace, self._loop.time())
        elif order.HasField("evict"):
            match.attendance.evict(order.evict, self._loop.time())
        else:
            match.end(wire.ENDING_STOPPED, order.stop)
            match.flush(self._loop.time())
        self._bus.report_now()
