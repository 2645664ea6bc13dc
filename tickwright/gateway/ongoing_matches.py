"""A player's event-driven matches, wherever each is: in their room, in another, or asleep."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from weakref import WeakValueDictionary

from tickwright.cluster.bus import lobby_is_moving
from tickwright.gateway.codes import as_issued
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.messages import member_message, settings_message
from tickwright.gateway.placement.sleepers import Sleepers, world_kind
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.rooms import Rooms
from tickwright.protocol import TickwrightError, wire
from tickwright.room.room import Phase

_MAX_ID_CHARS = 32
_LISTING_TRIES = 3


class OngoingMatches:
    """Lists, wakes and gives up a player's seats in matches that can sleep, and wakes worlds.

    Each method that waits raises StoreError while the database cannot be reached.
    """

    def __init__(self, rooms: Rooms, sleepers: Sleepers) -> None:
        self._rooms = rooms
        self._sleepers = sleepers
        self._store = sleepers.store
        self._world_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._last_woken: WeakValueDictionary[str, HostedRoom] = WeakValueDictionary()
        """By kind, the world that `wake_world` woke last."""

    async def of_player(self, user_id: str) -> list[wire.OngoingMatch]:
        """List a user's matches, oldest first.

        One that sleeps or wakes meanwhile is listed once.
        """
        found: dict[str, wire.OngoingMatch] = {}
        for _ in range(_LISTING_TRIES):
            changes = self._sleepers.changes
            found |= self._awake(user_id)
            await self._sleepers.settled()
            for each in await self._store.of_player(user_id):
                room = each.room
                members = [*each.room.state.members, *each.room.away]
                listed = _listed(user_id, each.match_id, room.state.settings, members, each.turn)
                listed.asleep = True
                listed.created_at_ms = room.created_at_ms
                found[each.match_id] = listed
            await self._sleepers.settled()
            found |= self._awake(user_id)
            if self._sleepers.changes == changes:
                break
        return sorted(found.values(), key=lambda each: (each.created_at_ms, each.match_id))

    async def require_place(self, user_id: str, manifest: wire.Manifest) -> None:
        """Raise QUOTA_EXCEEDED if the user may not begin another match of an event-driven game."""
        most = self._rooms.services.options.max_matches_per_player
        if manifest.event_driven and len(await self.of_player(user_id)) >= most:
            why = f"you have {most} ongoing matches; finish or resign one first"
            raise TickwrightError(wire.QUOTA_EXCEEDED, why)

    async def wake_for(self, user_id: str, match_id: str) -> None:
        """Wake a match if the user has a seat in it and it is asleep."""
        _check_id(match_id)
        await self._sleepers.settled(match_id)
        if match_id not in self._rooms.placements.live:
            if any(each.match_id == match_id for each in await self._store.of_player(user_id)):
                await self._sleepers.wake(match_id)
            await self._sleepers.settled(match_id)

    def room_of(self, user_id: str, match_id: str) -> HostedRoom:
        """The open room of one of the user's matches. Raises NOT_FOUND."""
        hosted = self._rooms.of_match(match_id)
        if hosted is None or hosted not in self._rooms_with_seat(user_id):
            raise _no_seat()
        return hosted

    async def require_seat(self, user_id: str, match_id: str) -> None:
        """Check that a user may have a seat to resign from, without changing anything.

        Raises NOT_FOUND if the match is not awake and the user has no seat in it. For a match that
        is awake, `resign` makes the check.
        """
        _check_id(match_id)
        await self._sleepers.settled(match_id)
        if match_id in self._rooms.placements.live:
            return
        is_seated = any(each.match_id == match_id for each in await self._store.of_player(user_id))
        await self._sleepers.settled(match_id)
        if not is_seated and match_id not in self._rooms.placements.live:
            raise _no_seat()

    async def resign(self, user_id: str, match_id: str) -> None:
        """Give up a seat, whether or not its match can be woken now. Raises NOT_FOUND."""
        await self._sleepers.settled(match_id)
        if match_id not in self._rooms.placements.live:
            if await self._store.give_up_seats(user_id, match_id):
                self._sleepers.look_again()
                return
            await self._sleepers.settled(match_id)
        if self._rooms.closed:
            raise lobby_is_moving()
        hosted = self.room_of(user_id, match_id)
        if user_id in hosted.room.away:
            hosted.give_up_seat(user_id)
        else:
            self._rooms.remove(user_id, "you resigned")

    async def forfeit_all(self, user_id: str) -> None:
        """Take every seat that a banned or deleted user has kept outside their room."""
        self._leave_awake(user_id)
        await self._sleepers.settled()
        await self._store.give_up_seats(user_id)
        await self._sleepers.settled()
        self._leave_awake(user_id)
        self._sleepers.look_again()

    async def wake_world(self, spec: RoomSpec, is_needed: Callable[[], bool]) -> HostedRoom | None:
        """Wake the world of this kind that slept last. A crowd wakes only as many as it needs.

        If no worker has its rules any more, it stays asleep, so that a new world can start.
        """
        if not spec.manifest.sleeps:
            return None
        settings = settings_message(spec.game.name, spec.settings)
        kind = world_kind(spec.manifest, settings, spec.region)
        async with self._world_turns.setdefault(kind, asyncio.Lock()):
            if not is_needed():
                return None
            if (earlier := self._last_woken.get(kind)) and self._is_about_to_open(earlier):
                return earlier
            await self._sleepers.settled()
            match_id = await self._store.find_world(kind=kind)
            if match_id is None:
                return None
            found = await self._store.find(match_id)
            if found and not self._sleepers.has_rules_for(found[0]):
                return None
            await self._sleepers.wake(match_id)
            if hosted := self._rooms.of_match(match_id):
                self._last_woken[kind] = hosted
            return hosted

    async def wake_world_by_code(self, typed: str) -> None:
        """Wake the world that has a code, unless an open room has it."""
        code = as_issued(typed)
        games = self._rooms.placements.fleet.games().values()
        if code in self._rooms.index.by_code or not any(each.sleeps for each in games):
            return
        await self._sleepers.settled()
        if code.isalnum() and (match_id := await self._store.find_world(code=code)):
            await self._sleepers.wake(match_id)

    def _is_about_to_open(self, world: HostedRoom) -> bool:
        """Whether a world has a free place, and will take players once its upgrade is done."""
        if world.placement is None or not world.room.joinable:
            return False
        return self._rooms.placements.fleet.upgrade_for(world.placement) is not None

    def _leave_awake(self, user_id: str) -> None:
        for hosted in self._rooms.away.rooms_of(user_id):
            hosted.give_up_seat(user_id)

    def _rooms_with_seat(self, user_id: str) -> list[HostedRoom]:
        present = self._rooms.of_user.get(user_id)
        is_ongoing = present and present.manifest.event_driven and present.placement
        own = [present] if present and is_ongoing and present.room.phase is Phase.IN_BATTLE else []
        return own + self._rooms.away.rooms_of(user_id)

    def _awake(self, user_id: str) -> dict[str, wire.OngoingMatch]:
        found = {}
        for hosted in self._rooms_with_seat(user_id):
            room = hosted.room
            turn = hosted.placement.report.turn if hosted.placement else ()
            members = map(member_message, [*room.members.values(), *room.away.values()])
            found[hosted.match_id] = _listed(
                user_id, hosted.match_id, hosted.settings, members, turn
            )
            found[hosted.match_id].created_at_ms = hosted.created_at_ms
        return found


def _listed(
    user_id: str,
    match_id: str,
    settings: wire.RoomSettings,
    members: Iterable[wire.Member],
    turn: Sequence[int],
) -> wire.OngoingMatch:
    in_order = sorted(members, key=lambda each: each.seat)
    return wire.OngoingMatch(
        match_id=match_id,
        game=settings.game,
        title=settings.title,
        seat=next((each.seat for each in in_order if each.user_id == user_id), 0),
        members=in_order,
        turn=turn,
    )


def _check_id(match_id: str) -> None:
    if not (match_id.isascii() and match_id.isalnum() and len(match_id) <= _MAX_ID_CHARS):
        raise _no_seat()


def _no_seat() -> TickwrightError:
    return TickwrightError(wire.NOT_FOUND, "you have no seat in an ongoing match with that id")
