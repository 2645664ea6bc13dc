"""A room in the lobby: tells members of each change, keeps its timer, and starts its matches."""

import asyncio
import json
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from tickwright.cluster.background import Background
from tickwright.gateway.external_events import pack_all
from tickwright.gateway.match_record import new_match_record
from tickwright.gateway.messages import (
    member_from,
    member_message,
    settings_from,
    settings_message,
)
from tickwright.gateway.pacing import ROOM_UNITS, PacedQueue
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.presence import Presence
from tickwright.gateway.reservations import HostedReservation
from tickwright.gateway.room_chat import RoomChat
from tickwright.gateway.room_publisher import RoomPublisher
from tickwright.gateway.room_spec import GameBuild, RoomSpec
from tickwright.gateway.seating import Seating
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import SPECTATOR
from tickwright.room.errors import RoomError
from tickwright.room.matchmaking import Ticket
from tickwright.room.room import Member, Phase, Room, Snapshot
from tickwright.room.world_room import room_for

_LEAVERS_KEPT = 256


class RoomRegistry(Protocol):
    """What a room needs of `Rooms`, which lists it."""

    services: Services
    presence: Presence
    placements: PlacementRunner
    tasks: Background
    paced: PacedQueue
    term: int
    closed: bool

    def released(self, user_id: str) -> None:
        """Note that a user has left their room, and is free to enter another."""

    def launched(self, hosted: "HostedRoom", match_id: str) -> None:
        """Note which room a match belongs to."""

    def cancelled(self, match_id: str) -> None:
        """Forget a match that was called off before it began."""

    def relist(self, hosted: "HostedRoom", moved: Sequence[str]) -> None:
        """Update the indexes and the saved record of a room that these users entered or left."""

    def called_off(self, hosted: "HostedRoom", members: Sequence[Member]) -> None:
        """Send these players of a matchmade room back to their queue."""

    async def save(self, hosted: "HostedRoom") -> None:
        """Return once the room is stored as it is now."""


class HostedRoom:
    """Connects one `Room` to the lobby: to its members' connections, its timer and its match.

    Whoever makes a transition on `room` calls `settle` afterwards.
    """

    def __init__(
        self,
        registry: RoomRegistry,
        room: Room,
        build: GameBuild,
        *,
        room_id: str,
        code: str,
        lock: str,
        region: str,
        rating: int,
        created_at_ms: int,
        last_result: wire.MatchResult | None = None,
        placement: Placement | None = None,
        reservation: HostedReservation | None = None,
    ) -> None:
        self.id = room_id
        self.code = code
        self.room = room
        self.build = build
        self.settings = settings_message(room.game.name, room.settings)
        self.placement = placement
        """The match that the room is starting or playing."""
        self.match_id = ""
        """The id of the room's latest match."""
        self.reservation = reservation
        """The reservation, if the studio's own code opened the room."""
        self.lock = lock
        """The digest of the room's password, if it has one."""
        self.region = region
        self.rating = rating
        """The mean rating of the players whom matchmaking first put here."""
        self.party_of: dict[str, str] = {}
        """By user id, the party that each matchmade player queued with."""
        self.queue_tickets: Sequence[Ticket] = ()
        """The parties' queue tickets, in case they must go back to the queue.

        These are not saved.
        """
        self.leavers: deque[str] = deque(maxlen=_LEAVERS_KEPT)
        self.created_at_ms = created_at_ms
        self._registry = registry
        self._loop = asyncio.get_running_loop()
        self._last_result = last_result
        self._seating = Seating(registry, self)
        self.chat = RoomChat(registry.presence, room)
        self._publisher = RoomPublisher(registry.presence, room, self._fields())
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def restore(
        cls,
        registry: RoomRegistry,
        saved: control.SavedRoom,
        results: Mapping[str, wire.MatchResult],
    ) -> "HostedRoom":
        """Reload a room after a change of lobby, with its match or that match's result."""
        state = saved.state
        now = asyncio.get_running_loop().time()
        snapshot = Snapshot(
            phase=Phase(state.phase),
            revision=state.revision,
            generation=state.generation,
            owner_id=state.owner_id,
            notice=state.notice,
            played=saved.played,
            matchmade=state.matchmade,
            members=[member_from(each, now) for each in state.members],
            kicked=saved.kicked,
            away=[member_from(each, now) for each in saved.away],
            lobbies_since=max(registry.term - saved.term, 1),
        )
        build = GameBuild.of(saved.manifest)
        timeouts = registry.services.options.timeouts
        settings = settings_from(state.settings)
        reservation = None
        if saved.HasField("reservation"):
            now_ms = registry.services.database.now_ms()
            reservation = HostedReservation.restore(
                saved, build.limits, settings, timeouts, now, now_ms
            )
        room = reservation.room if reservation else room_for(build.limits, settings, timeouts)
        room.carry_on(snapshot, now)
        self = cls(
            registry,
            room,
            build,
            room_id=state.id,
            code=state.code,
            lock=saved.password,
            region=saved.region,
            rating=saved.rating,
            created_at_ms=saved.created_at_ms,
            last_result=state.last_result if state.HasField("last_result") else None,
            placement=registry.placements.live.get(saved.match_id),
            reservation=reservation,
        )
        self.match_id = saved.match_id
        self.party_of = dict(saved.party_of)
        if self.placement:
            if room.phase is Phase.STARTING:  # The match may have begun since the room was saved.
                room.battle_started()
            self._seating.restore(saved)
        elif room.phase is Phase.IN_BATTLE or saved.match_id in results:
            self._end_battle(results.get(saved.match_id))
        return self

    @property
    def manifest(self) -> wire.Manifest:
        """The manifest of the room's build of its game."""
        return self.build.manifest

    @property
    def label(self) -> str:
        """The label that `open_room` was given, if that opened the room."""
        return self.reservation.order.label if self.reservation else ""

    @property
    def is_open_world(self) -> bool:
        """Whether the room is a drop-in world that `Play` may lead anyone to."""
        return self.manifest.drop_in and not self.lock and not self.settings.unlisted

    def spec(self) -> RoomSpec:
        """Return the room's build, settings and region."""
        return RoomSpec(self.build, self.room.settings, self.region)

    def saved(self) -> control.Saved:
        """Make the record from which a later lobby restores the room."""
        record = control.SavedRoom(
            state=self.state(),
            manifest=self.manifest,
            password=self.lock,
            played=self.room.played,
            match_id=self.placement.id if self.placement else "",
            region=self.region,
            rating=self.rating,
            created_at_ms=self.created_at_ms,
            kicked=self.room.kicked,
            away=map(member_message, self.room.away.values()),
            party_of=self.party_of,
            term=self._registry.term,
            reservation=self.reservation.saved() if self.reservation else None,
        )
        self._seating.save_to(record)
        return control.Saved(room=record)

    def state(self) -> wire.RoomState:
        """Return the whole room as a message, as of the last call to `settle`."""
        return self._publisher.state()

    def check_password(self, password: str) -> None:
        """Raise WRONG_PASSWORD unless this is the room's password, or the room has none."""
        self._registry.services.room_locks.check(self.id, self.lock, password)

    def ticket(self, user_id: str) -> wire.Ticket:
        """A ticket to the running match: a member's for their seat, anyone else's to spectate."""
        is_seated = self.room.phase is Phase.IN_BATTLE and self._seating.is_confirmed(user_id)
        if not (self.placement and is_seated):
            raise TickwrightError(wire.WRONG_PHASE, "the room has no match for you yet")
        member = self.room.members.get(user_id)
        seat = member.seat if member else SPECTATOR
        ticket = self._registry.placements.ticket(self.placement, seat, user_id)
        ticket.keeps_seat = member is not None and self.manifest.event_driven
        return ticket

    def push_ticket(self, user_id: str) -> None:
        """Send a user their ticket, if they are online and the match has a place for them."""
        if user_id in self._registry.presence.online:
            with suppress(TickwrightError):
                self._registry.presence.push([user_id], encode(self.ticket(user_id)))

    def follow_build(self, build: GameBuild) -> None:
        """Take on a newer build of the game, if the room is in its lobby and still fits it."""
        if build != self.build and self.room.phase is Phase.LOBBY:
            with suppress(RoomError):
                # The room keeps its old build, for as long as a worker has that.
                self.room.follow_build(build.limits)
                self.build = build
                self.settings = settings_message(build.limits.name, self.room.settings)

    def follow_newest_build(self) -> None:
        """Take on the newest build of the game, if `follow_build` allows it."""
        if newest := self._registry.placements.fleet.games().get(self.manifest.name):
            self.follow_build(GameBuild.of(newest))

    def admit(self, member: Member) -> None:
        """Give someone who joined during a battle their seat in it."""
        self._seating.admit(member, *self._seating.take_new_bots())

    def launch(
        self, match_id: str, loadouts: Mapping[int, control.Loadout], *, is_short: bool = False
    ) -> None:
        """Start a match with these loadouts, by seat. It `is_short` if some seats were refused."""
        record = new_match_record(
            self, self._registry.services, match_id, loadouts, is_short=is_short
        )
        if self.reservation:
            try:  # The game may have a new build since they were checked.
                own = pack_all(self.manifest, json.loads(self.reservation.order.events_json))
            except TickwrightError as error:
                self.room.fail_start(error.message)
                return
            record.start_events.extend(own.events)
        self.match_id = match_id
        self.placement = self._registry.placements.launch(record)
        self._registry.launched(self, match_id)

    def rename(self, user_id: str, name: str) -> None:
        """Show a member's new name. A RoomChange cannot carry one, so the whole room is pushed."""
        if self.room.members[user_id].name != name:
            self.room.rename(user_id, name)
            self._publisher.send_whole_next()
            self._seating.tell_roster()
            self.settle()

    def step_out(self, user_id: str, reason: str) -> None:
        """Free a member to enter other rooms, and keep their seat. Call `settle` afterwards."""
        if not self.manifest.event_driven:
            why = f"{self.manifest.name} is not event-driven, so a seat is kept only in its room"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        if not self._seating.is_confirmed(user_id):
            raise TickwrightError(wire.WRONG_PHASE, "you are still being seated")
        self.room.step_out(user_id, self._loop.time(), reason)

    def step_in(self, user_id: str, name: str) -> None:
        """Bring back a member who had stepped out, and send them a ticket."""
        self.room.step_in(user_id, name)
        self._seating.tell_roster()
        self.settle()
        self.push_ticket(user_id)

    def give_up_seat(self, user_id: str) -> None:
        """Take the seat of someone who has stepped out."""
        self.room.give_up_seat(user_id, self._loop.time())
        self._seating.release(user_id)
        self._seating.tell_roster()
        self.settle()

    def settle(self) -> None:
        """Act on whatever the room's last transition changed."""
        if self._registry.closed:
            return
        # Bots are admitted first, so that no roster has a bot before its loadout.
        self._seating.admit(*self._seating.take_new_bots())
        leavers = self._release_leavers()
        self._launch_or_cancel()
        if self._publisher.is_behind:
            joiners = self._publisher.publish(self._fields())
            self._registry.relist(self, leavers + joiners)
        self.stop_timer()
        if (deadline := self.room.deadline()) is not None:
            self._timer = self._loop.call_at(deadline, self._on_timer, deadline)

    def stop_timer(self) -> None:
        """Cancel the timer of the room's next deadline."""
        if self._timer:
            self._timer.cancel()

    def on_match_running(self) -> None:
        """Send each member a ticket, because the match has a worker: its first, or a new one."""
        if self.room.phase is Phase.STARTING:
            self.room.battle_started()
        self._follow_match_rules()
        self.on_match_notice("")
        self._registry.paced.do((self.id, "tickets"), len(self.room.members), self._push_tickets)

    def on_match_notice(self, text: str) -> None:
        """Show the members a notice about their match. An empty one clears the last."""
        self.room.set_notice(text)
        self.settle()

    def on_match_ended(self, result: wire.MatchResult) -> None:
        """Leave the battle, and show the members its result."""
        if self.manifest.drop_in:
            # The room is about to close, so its members must be sent the result first.
            self._last_result = result
            self.on_match_notice("the world has ended")
        self._end_battle(result)
        self.settle()

    def on_match_failed(self, why: str) -> None:
        """Tell the members why their match could not start."""
        self.placement = None
        self._seating.on_match_failed()
        self.room.fail_start(why)
        self.settle()

    def _follow_match_rules(self) -> None:
        """After an upgrade, check what enters the match against its new rules."""
        manifest = self._manifest_to_follow()
        if manifest and (build := GameBuild.of(manifest)) != self.build:
            self.build = build
            self.room.follow_upgrade(build.limits)
            self.settings = settings_message(manifest.name, self.room.settings)

    def _manifest_to_follow(self) -> wire.Manifest | None:
        """Return the manifest of the match's rules, if it may differ from the room's.

        A build can change what is not hashed, such as `DropIn`. A world takes that too, since
        `play` chooses only among those that have the newest build.
        """
        placement = self.placement
        if not (placement and placement.worker):
            return None
        record = placement.record
        newest = self._registry.placements.fleet.games().get(self.manifest.name)
        if self.manifest.drop_in and newest and newest.rules_hash == record.rules_hash:
            return newest
        if not record.other_rules_hash:
            return None
        manifest = placement.worker.manifest_for(record)
        return manifest if manifest and manifest.rules_hash != self.manifest.rules_hash else None

    def _end_battle(self, result: wire.MatchResult | None) -> None:
        self.placement = None
        self._last_result = result
        self._seating.on_match_ended()
        if self.room.phase is Phase.STARTING:
            self.room.battle_started()
        self.room.battle_ended(self._loop.time())

    def _fields(self) -> dict[str, Any]:
        """Return the fields of the room's RoomState, other than `revision` and `members`."""
        room = self.room
        placement = self.placement
        return {
            "id": self.id,
            "code": self.code,
            "phase": int(room.phase),
            "settings": self.settings,
            "owner_id": room.owner_id,
            "generation": room.generation,
            "rules_hash": room.game.rules_hash,
            "match_id": placement.id if placement and room.phase is Phase.IN_BATTLE else "",
            "last_result": self._last_result,
            "notice": room.notice,
            "matchmade": room.matchmade,
            "has_password": bool(self.lock),
            "rated": bool(placement and placement.record.rated),
            "reservation": self.reservation.message() if self.reservation else None,
        }

    def _push_tickets(self) -> None:
        for user_id in self.room.members:
            self.push_ticket(user_id)

    def _on_timer(self, deadline: float) -> None:
        units = ROOM_UNITS + len(self.room.members)
        self._registry.paced.do((self.id, "timer"), units, partial(self._expire, deadline))

    def _expire(self, deadline: float) -> None:
        if wait_s := self._registry.presence.crowd_due_in_s:
            self.stop_timer()
            self._timer = self._loop.call_later(max(wait_s, 1), self._on_timer, deadline)
            return
        if self.reservation:
            # The room may be about to start, and no request has checked its build lately.
            self.follow_newest_build()
        self.room.expire(max(deadline, self._loop.time()))  # A timer may fire a little early.
        self.settle()

    def _release_leavers(self) -> list[str]:
        """Tell leavers why they left, free them to enter another room, and return their ids."""
        departures = self.room.take_departures()
        for member, reason in departures:
            self._registry.released(member.user_id)
            self.chat.forget(member.user_id)
            if member.user_id in self.room.away:
                left = wire.RoomLeft(room_id=self.id, reason=reason, kept_match_id=self.match_id)
            else:
                self.leavers.append(member.user_id)
                code = self._seating.release(member.user_id)
                left = wire.RoomLeft(room_id=self.id, reason=reason, code=code)
            self._registry.presence.push([member.user_id], encode(left))
        if any(member.user_id not in self.room.away for member, _ in departures):
            self._seating.tell_roster()
        return [member.user_id for member, _ in departures]

    def _launch_or_cancel(self) -> None:
        """Launch a match if the room is starting, or else cancel one that has not begun."""
        registry = self._registry
        is_starting = self.room.phase is Phase.STARTING
        if self.placement is None:
            if is_starting:
                self._seating.start()
            else:
                self._seating.cancel_start()
        elif not (is_starting or self.placement.begun):
            registry.placements.cancel(self.placement)
            registry.cancelled(self.placement.id)
            self.placement = None
