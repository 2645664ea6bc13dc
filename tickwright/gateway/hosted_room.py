"""A room on a gateway: tells members of each change, keeps its timer, and starts its matches."""

import asyncio
import secrets
from collections.abc import Coroutine
from typing import Any, Protocol

import structlog

from tickwright.gateway.fleet import Fleet, Placement
from tickwright.gateway.messages import member_message, settings_message
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import SPECTATOR, Admission, Signer
from tickwright.room.room import Member, Phase, Room
from tickwright.store.errors import StoreError

log = structlog.get_logger()


class Host(Protocol):
    fleet: Fleet
    signer: Signer

    def push(self, user_id: str, frames: bytes) -> None: ...
    def released(self, user_id: str) -> None: ...
    def relist(self, hosted: "HostedRoom") -> None: ...
    def spawn(self, work: Coroutine[Any, Any, None]) -> None: ...


class HostedRoom:
    def __init__(self, host: Host, room_id: str, code: str, room: Room) -> None:
        self.id = room_id
        self.code = code
        self.room = room
        self._host = host
        self._loop = asyncio.get_running_loop()
        self._settings = settings_message(room)
        self._placement: Placement | None = None
        self._last_result: wire.MatchResult | None = None
        self._seating: set[str] = set()
        self._pushed_revision = 0
        self._launched_generation = 0
        self._timer: asyncio.TimerHandle | None = None

    def state(self) -> wire.RoomState:
        room = self.room
        return wire.RoomState(
            id=self.id,
            code=self.code,
            revision=room.revision,
            phase=f"PHASE_{room.phase.name}",
            settings=self._settings,
            owner_id=room.owner_id,
            members=[member_message(member) for member in room.members.values()],
            generation=room.generation,
            rules_hash=room.game.rules_hash,
            match_id=self._placement.match_id if self._placement else "",
            last_result=self._last_result,
            notice=room.notice,
        )

    def listing(self) -> wire.RoomListing:
        return wire.RoomListing(
            id=self.id,
            code=self.code,
            settings=self._settings,
            phase=f"PHASE_{self.room.phase.name}",
            players=len(self.room.members),
            has_password=self.room.has_password,
            joinable=self.room.joinable,
        )

    def broadcast(self, frames: bytes) -> None:
        for user_id in self.room.members:
            self._host.push(user_id, frames)

    def ticket(self, user_id: str) -> wire.Ticket:
        """For a member, their seat; for anyone else, a spectator's place."""
        placement = self._placement
        if placement is None or user_id in self._seating:
            raise TickwrightError(wire.WRONG_PHASE, "the room has no match for you yet")
        member = self.room.members.get(user_id)
        seat = member.seat if member else SPECTATOR
        admission = Admission(placement.match_id, placement.epoch, seat, user_id)
        return wire.Ticket(
            ticket=self._host.signer.ticket(admission),
            match_id=placement.match_id,
            urls=placement.worker.urls,
            mode=self._settings.mode,
            game=self._settings.game,
        )

    def admit(self, member: Member) -> None:
        """Give someone who joined during a battle their seat in it."""
        if self._placement:
            self._seating.add(member.user_id)
            self._host.spawn(self._seat_late(self._placement, member))

    def settle(self) -> None:
        """Act on whatever the room's last transition changed."""
        room = self.room
        for member, reason in room.departures:
            self._host.released(member.user_id)
            self._host.push(member.user_id, encode(wire.RoomLeft(room_id=self.id, reason=reason)))
            if placement := self._placement:
                unseat = control.UnseatPlayer(match_id=placement.match_id, user_id=member.user_id)
                placement.worker.channel.notify(unseat)
        room.departures.clear()
        if room.revision != self._pushed_revision:
            self._pushed_revision = room.revision
            self.broadcast(encode(self.state()))
            self._host.relist(self)
        if room.phase is Phase.STARTING and room.generation != self._launched_generation:
            self._launched_generation = room.generation
            self._host.spawn(self._launch(room.generation, self._start_message()))
        self.stop_timer()
        if (deadline := room.deadline()) is not None:
            self._timer = self._loop.call_at(deadline, self._expire, deadline)

    def stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _expire(self, deadline: float) -> None:
        self.room.expire(max(deadline, self._loop.time()))  # A timer may fire a little early.
        self.settle()

    def _start_message(self) -> control.StartMatch:
        return control.StartMatch(
            match_id=secrets.token_hex(8),
            rules_hash=self.room.game.rules_hash,
            settings=self._settings,
            members=[member_message(member) for member in self.room.members.values()],
        )

    async def _launch(self, generation: int, start: control.StartMatch) -> None:
        try:
            placement = await self._host.fleet.place(start, self._finish)
        except (TickwrightError, StoreError) as error:
            if self.room.is_starting(generation):
                why = error.message if isinstance(error, TickwrightError) else "the database failed"
                self.room.abort_start(f"the match could not start: {why}")
                self.settle()
            return
        if not self.room.is_starting(generation):
            self._host.fleet.drop(placement)
            return
        self._placement = placement
        self.room.battle_started()
        self.settle()
        for member in self.room.members.values():
            if not member.bot:
                self._host.push(member.user_id, encode(self.ticket(member.user_id)))

    async def _seat_late(self, placement: Placement, member: Member) -> None:
        if self.room.members.get(member.user_id) is not member:
            self._seating.discard(member.user_id)
            return
        message = control.SeatPlayer(match_id=placement.match_id, member=member_message(member))
        refusal = None
        try:
            await placement.worker.channel.call(message)
        except TickwrightError as error:
            refusal = error
        self._seating.discard(member.user_id)
        if self._placement is not placement or self.room.members.get(member.user_id) is not member:
            return
        if refusal is None:
            self._host.push(member.user_id, encode(self.ticket(member.user_id)))
        elif refusal.code != wire.MATCH_NOT_FOUND:  # If it has just ended, wait in the lobby.
            self.room.leave(member.user_id, self._loop.time(), f"no seat: {refusal.message}")
            self.settle()

    def _finish(self, result: wire.MatchResult) -> None:
        self._placement, self._last_result = None, result
        self.room.battle_ended(self._loop.time())
        self.settle()
