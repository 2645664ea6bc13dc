"""Every room, and which one each user is in."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.errors import StoreError
from tickwright.gateway.admin_lists import PAGE, Json, listing
from tickwright.gateway.away_seats import AwaySeats
from tickwright.gateway.codes import as_issued, new_code
from tickwright.gateway.events import Emit, MatchCalledOff, RoomChanged
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.pacing import ROOM_UNITS, PacedQueue
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.presence import Presence
from tickwright.gateway.reservations import HostedReservation
from tickwright.gateway.room_index import RoomIndex
from tickwright.gateway.room_rows import operator_row, player_row
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.saved_lobby import SavedLobby
from tickwright.gateway.saver import Saver
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rate import KeyedBuckets
from tickwright.room.errors import RoomError
from tickwright.room.matchmaking import Ticket
from tickwright.room.room import Member, Phase
from tickwright.room.world_room import room_for
from tickwright.store.lobby_records import OPENING_PREFIX, ROOM_PREFIX
from tickwright.store.search import search_words

log = structlog.get_logger()

ROOMS_A_PAGE = 50
_QUICK_PLAY_CANDIDATES = 32
"""How many of the oldest suitable rooms quick play compares."""
_RETRY_SAVE_S = 0.5


class Rooms:
    """Creates, finds, restores and saves the lobby's rooms, and tells each of its match."""

    def __init__(
        self,
        services: Services,
        presence: Presence,
        placements: PlacementRunner,
        saved: SavedLobby,
        saver: Saver,
        tasks: Background,
        emit: Emit,
    ) -> None:
        self.services = services
        self.presence = presence
        self.placements = placements
        self.tasks = tasks
        self.paced = PacedQueue(tasks)
        """The queue for jobs that can fall due in thousands of rooms at the same moment."""
        self.term = saved.term
        self.closed = False
        self.index = RoomIndex()
        self.by_id = self.index.by_id
        self.loading = self.index.loading
        self.of_user: dict[str, HostedRoom] = {}
        self.away = AwaySeats()
        self._of_match: dict[str, HostedRoom] = {}
        self._saved = saved
        self._saver = saver
        self._emit = emit
        self._loop = asyncio.get_running_loop()
        per_minute = services.options.rooms_per_minute
        self._openings = KeyedBuckets(per_minute / 60, per_minute)

    @property
    def count(self) -> int:
        """How many rooms are open, counting those that have been read but not yet restored."""
        return len(self.by_id) + len(self._saved.rooms)

    def restore(self, id_or_code: str) -> int:
        """Restore a saved room, unless that is done, and return the units of work that it took.

        The room is neither pushed nor saved again, unless restoring it changes it.
        """
        record = None if self.closed else self._saved.rooms.take(id_or_code)
        if record is None:
            return 0
        try:
            hosted = HostedRoom.restore(self, record, self._saved.results)
        except (RoomError, ValueError) as error:
            log.error("a saved room cannot be restored", room=record.state.id, error=str(error))
            return 0
        self._saver.restored(ROOM_PREFIX + hosted.id)
        self.index.update(hosted, hosted.created_at_ms)
        self.away.update(hosted)
        for user_id, member in hosted.room.members.items():
            if not member.bot:
                self.of_user[user_id] = hosted
            if user_id in self.presence.online:
                hosted.room.set_online(user_id, True, self._loop.time())
        if hosted.placement:
            self.launched(hosted, hosted.placement.id)
        hosted.settle()
        if hosted.reservation:
            self._emit(RoomChanged(hosted.id))
        return ROOM_UNITS + len(record.state.members)

    def reopen(self, record: control.SavedRoom) -> None:
        """Restore the room of a match that has woken. Its code may have gone to another room."""
        state = record.state
        taken = (self.index.by_code, self._saved.rooms.id_of_code)
        is_taken = any(state.code in each for each in taken)
        if is_taken:
            state.code = new_code(*taken)
        self._saved.rooms.add(state.id, state.code, (), record)
        self.restore(state.id)
        if is_taken and (hosted := self.by_id.get(state.id)):
            self.relist(hosted, ())

    def put_away(self, hosted: HostedRoom) -> control.SavedRoom:
        """Forget a room that has no player in it and no unsaved change, and return its record."""
        record = hosted.saved().room
        hosted.stop_timer()
        hosted.room.close("its match is asleep")
        self.index.update(hosted, hosted.created_at_ms)
        self.away.update(hosted)
        del self._of_match[record.match_id]
        self._saver.forget(ROOM_PREFIX + hosted.id)
        self._emit(RoomChanged(hosted.id))
        return record

    def close(self) -> None:
        """Stop every room from changing. The next lobby takes over from their saved records."""
        self.closed = True
        for hosted in self.by_id.values():
            hosted.stop_timer()

    def room_of(self, user_id: str) -> HostedRoom:
        """Return a user's room. Raises NOT_IN_ROOM if they have none."""
        if user_id not in self.of_user:
            raise TickwrightError(wire.NOT_IN_ROOM, "you are not in a room")
        return self.of_user[user_id]

    def of_match(self, match_id: str) -> HostedRoom | None:
        """Return the room that is starting or playing a match, if there is one."""
        return self._of_match.get(match_id)

    def state_for(self, user_id: str) -> wire.RoomState | wire.RoomLeft:
        """Return the message that tells a user how their room stands, after missed pushes."""
        hosted = self.of_user.get(user_id)
        return hosted.state() if hosted else wire.RoomLeft(reason="your seat was not kept")

    def require_no_room(self, user_id: str) -> None:
        """Raise ALREADY_IN_ROOM if the user is in a room."""
        if hosted := self.of_user.get(user_id):
            raise TickwrightError(wire.ALREADY_IN_ROOM, f"leave room {hosted.code} first")

    def find(self, typed: str) -> HostedRoom:
        """The room with this id or code, as a person typed it."""
        key = as_issued(typed)
        self.restore(key)
        hosted = self.index.by_code.get(key) or self.by_id.get(key)
        if hosted is None:
            raise TickwrightError(wire.ROOM_NOT_FOUND, f"there is no room {typed!r}")
        return hosted

    def listed(self, query: wire.ListRooms) -> wire.RoomList:
        """Answer `ListRooms` with one page."""
        page = [player_row(each) for each in self.index.listed(query, ROOMS_A_PAGE + 1)]
        return wire.RoomList(rooms=page[:ROOMS_A_PAGE], more=len(page) > ROOMS_A_PAGE)

    def operator_list(self, search: str = "", offset: int = 0) -> Json:
        """A page of the admin API's list of rooms."""
        words = search_words(search.casefold())
        for word in words:
            if named := self.by_id.get(word) or self._of_match.get(word):
                return listing("rooms", [operator_row(named)], search, offset)
        found = self.index.showing(words, offset, PAGE + 1)
        return listing("rooms", (operator_row(each) for each in found))

    def create(
        self,
        spec: RoomSpec,
        *,
        password: str = "",
        rating: int = 0,
        reservation: HostedReservation | None = None,
    ) -> HostedRoom:
        """Make an empty room. It is listed and saved at the first `settle` after someone enters."""
        services = self.services
        room_id = secrets.token_hex(8)
        timeouts = services.options.timeouts
        return HostedRoom(
            self,
            reservation.room if reservation else room_for(spec.game, spec.settings, timeouts),
            spec.build,
            room_id=room_id,
            code=new_code(self.index.by_code, self._saved.rooms.id_of_code),
            lock=services.room_locks.lock(room_id, password),
            region=spec.region,
            rating=rating,
            created_at_ms=services.database.now_ms(),
            reservation=reservation,
        )

    def pick_for_quick_play(self, spec: RoomSpec, user_id: str) -> HostedRoom | None:
        """The fullest open room that has these settings and suits the user, if there is one.

        Filling the fullest first means that players who wait in several rooms get a match soonest.
        """
        for earlier in self.index.under_other_builds(spec.build, spec.settings):
            # Rooms of an earlier build take the new one, or their members would wait alone.
            for hosted in earlier[:_QUICK_PLAY_CANDIDATES]:
                hosted.follow_build(spec.build)
                hosted.settle()
        alike = self.index.for_quick_play(spec.build, spec.settings)
        suitable = (each for each in alike if user_id not in each.room.kicked)
        candidates = islice(suitable, _QUICK_PLAY_CANDIDATES)
        return max(candidates, key=lambda each: len(each.room.members), default=None)

    def require_space(self) -> None:
        """Raise SERVER_FULL if there are `max_rooms` rooms already."""
        if self.count >= self.services.options.max_rooms:
            raise TickwrightError(wire.SERVER_FULL, "the server has no space for another room")

    def charge_opening(self, user_id: str) -> None:
        """Count a new room against the user's `rooms_per_minute`, or raise if that is spent."""
        if not self._openings[user_id].take(self._loop.time()):
            limit = self.services.options.rooms_per_minute
            raise TickwrightError(wire.RATE_LIMITED, f"you may open {limit} rooms a minute")

    def entered(self, hosted: HostedRoom, member: Member) -> None:
        """Record that a member has joined a room, and seat them in any match that it is playing."""
        self.of_user[member.user_id] = hosted
        hosted.admit(member)
        if hosted.reservation:
            hosted.follow_newest_build()
            hosted.reservation.room.start_if_complete(self._loop.time())

    def set_online(self, user_id: str, online: bool) -> None:
        """Tell a user's room that they have come or gone."""
        if hosted := self.of_user.get(user_id):
            hosted.room.set_online(user_id, online, self._loop.time())
            hosted.settle()

    def remove(self, user_id: str, reason: str, *, kicked: bool = False) -> None:
        """Take a user out of their room, if they have one."""
        if hosted := self.of_user.get(user_id):
            hosted.room.leave(user_id, self._loop.time(), reason, kicked=kicked)
            hosted.settle()

    def on_match_running(self, match_id: str) -> None:
        """Tell a match's room that the match has a worker."""
        if hosted := self._of_match.get(match_id):
            hosted.on_match_running()

    def on_match_notice(self, match_id: str, text: str) -> None:
        """Have a match's room show a notice."""
        if hosted := self._of_match.get(match_id):
            hosted.on_match_notice(text)

    def on_match_failed(self, match_id: str, why: str) -> None:
        """Tell a match's room that the match could not start."""
        if hosted := self._of_match.pop(match_id, None):
            hosted.on_match_failed(why)

    def on_match_ended(self, result: wire.MatchResult) -> None:
        """Give a match's room the result."""
        if hosted := self._of_match.pop(result.match_id, None):
            hosted.on_match_ended(result)

    def released(self, user_id: str) -> None:
        """Note that a user has left their room, and is free to enter another."""
        self.of_user.pop(user_id, None)

    def launched(self, hosted: HostedRoom, match_id: str) -> None:
        """Note which room a match belongs to."""
        self._of_match[match_id] = hosted

    def cancelled(self, match_id: str) -> None:
        """Forget a match that was called off before it began."""
        del self._of_match[match_id]

    def called_off(self, hosted: HostedRoom, members: Sequence[Member]) -> None:
        """Send these players of a matchmade room back to their queue."""
        tickets = list(hosted.queue_tickets)
        if not tickets:  # An earlier lobby made the room, and its queue's waits are forgotten.
            for party_id in dict.fromkeys(hosted.party_of.values()):
                players = sorted(user for user, its in hosted.party_of.items() if its == party_id)
                tickets.append(Ticket(party_id, tuple(players), hosted.rating, self._loop.time()))
        self._emit(MatchCalledOff(hosted.spec(), tickets, members))

    async def save(self, hosted: HostedRoom) -> None:
        """Return once the room is stored as it is now, however long the database is away."""
        self._saver.changed(ROOM_PREFIX + hosted.id, hosted.saved)
        while True:
            with suppress(StoreError):  # The database logs its own outage.
                return await self._saver.save_now(ROOM_PREFIX + hosted.id)
            await asyncio.sleep(_RETRY_SAVE_S)

    def relist(self, hosted: HostedRoom, moved: Sequence[str]) -> None:
        """Bring the indexes and the saved record up to date with a room that has changed.

        `moved` has the ids of the users who entered or left in that change.
        """
        self.index.update(hosted, self.services.database.now_ms())
        self.away.update(hosted)
        links = list(moved)
        if reservation := hosted.reservation:
            reservation.update(hosted.id, hosted.code, hosted.match_id)
            key = OPENING_PREFIX + reservation.order.key
            # As if one user had moved between the two records, so that they are stored together.
            self._saver.changed(key, lambda: control.Saved(opening=reservation.opening), [key])
            links.append(key)
        if hosted.room.phase is Phase.CLOSED:
            self._saver.deleted(ROOM_PREFIX + hosted.id, links)
        else:
            self._saver.changed(ROOM_PREFIX + hosted.id, hosted.saved, links)
        self._emit(RoomChanged(hosted.id, moved))
