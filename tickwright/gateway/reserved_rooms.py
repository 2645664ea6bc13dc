"""Opens rooms for the studio's own code, and puts their players in them as each becomes free."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from weakref import WeakValueDictionary

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.bus import lobby_is_moving, unavailable
from tickwright.gateway.external_events import pack_all
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.messages import coded
from tickwright.gateway.pacing import ROOM_UNITS, Pacer
from tickwright.gateway.presence import Presence
from tickwright.gateway.reservations import HostedReservation
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.saver import Saver
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import invalid
from tickwright.protocol.metrics import Metrics
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.errors import RoomError
from tickwright.room.reserved_room import NoShow, ReservedRoom, SeatOrder, plan_seats
from tickwright.store.lobby_records import OPENING_PREFIX, LobbyRecords

log = structlog.get_logger()


class ReservedRooms:
    """Opens, finds and cancels reserved rooms, and places the players who hold their seats.

    Nobody is placed until every saved room is restored, since they may be seated in one.
    """

    def __init__(
        self,
        services: Services,
        presence: Presence,
        rooms: Rooms,
        matchmaker: Matchmaker,
        restorer: Restorer,
        saver: Saver,
        tasks: Background,
    ) -> None:
        self._services = services
        self._records = LobbyRecords(services.database)
        self._presence = presence
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._restorer = restorer
        self._saver = saver
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._by_id: dict[str, ReservedRoom] = {}
        """The rooms that have yet to finish their match."""
        self._of_holder: dict[str, dict[str, ReservedRoom]] = {}
        """By user id, the rooms that have a seat for the user, by room id and oldest first."""
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """By key, the lock that its requests hold in turn."""

    def metrics(self) -> Metrics:
        """Return how many reserved rooms are waiting for their players."""
        return {"reserved_rooms_waiting": sum(not each.played for each in self._by_id.values())}

    async def on_open(self, order: control.OpenRoom, _: str) -> control.RoomOpening:
        """Open a room and save it, unless its key has opened one. Answers how that room stands."""
        digest = sha256(order.SerializeToString(deterministic=True)).digest()
        async with self._turns.setdefault(order.key, asyncio.Lock()):
            if earlier := await self._read(order.key):
                if earlier.digest != digest:
                    why = "that key has been used to open a different room"
                    raise TickwrightError(wire.KEY_REUSED, why)
                return earlier
            names = await self._services.accounts.names([each.user_id for each in order.players])
            await self._restorer.wait_until_done()
            try:
                reservation = self._open(order, digest, names)
            except RoomError as error:
                raise coded(error) from None
            await self._saver.save_now(OPENING_PREFIX + order.key)
            return reservation.opening

    async def on_find(self, asked: control.FindOpening, _: str) -> control.RoomOpening:
        """Say how the room with a key stands, after cancelling it if asked and if it is waiting."""
        async with self._turns.setdefault(asked.key, asyncio.Lock()):
            opening = await self._read(asked.key)
            if opening is None:
                raise TickwrightError(wire.NOT_FOUND, f"no room has the key {asked.key!r}")
            if not asked.HasField("cancel") or opening.status != "waiting":
                return opening
            await self._restorer.wait_until_done()
            self._require_open()
            room = self._by_id.get(opening.room_id)
            if room and not room.played:
                room.cancel(asked.cancel or "the server cancelled it")
                self._rooms.by_id[opening.room_id].settle()
            return await self._read(asked.key) or opening

    def on_login(self, user_id: str, name: str) -> None:
        """Place a user who is logging in, so that their reply has the room."""
        if user_id in self._of_holder and self._restorer.is_done:
            self._place(user_id, name)

    def on_room_changed(self, room_id: str, moved: Iterable[str]) -> None:
        """Note a reserved room's state, and place whoever any room's change has made free."""
        hosted = self._rooms.by_id.get(room_id)
        if room_id in self._by_id or (hosted and hosted.reservation):
            self._index(room_id, hosted)
        if not (self._of_holder and self._restorer.is_done):
            return
        user_ids = list(moved)
        if hosted and hosted.room.is_idle:
            user_ids += hosted.room.members
        elif room := self._by_id.get(room_id):
            user_ids += [each.user_id for each in room.awaited()]
        if expected := [each for each in user_ids if each in self._of_holder]:
            # The users are placed later, since the changed room is still telling its members.
            self._tasks.spawn(self._place_online(expected))

    async def place_restored(self) -> None:
        """After a change of lobby, place the holders who were online before their rooms were."""
        await self._place_online(list(self._of_holder))

    async def _read(self, key: str) -> control.RoomOpening | None:
        """Save any change to a key's room, and then read what the database has for the key."""
        await self._saver.save_now(OPENING_PREFIX + key)
        return await self._records.opening(key)

    def _require_open(self) -> None:
        if self._rooms.closed:
            raise lobby_is_moving()

    def _open(
        self, order: control.OpenRoom, digest: bytes, names: Mapping[str, str]
    ) -> HostedReservation:
        self._require_open()
        self._rooms.require_space()
        fleet = self._rooms.placements.fleet
        if not fleet.workers:
            # This happens just after a change of lobby. The caller tries again after this error.
            raise unavailable("no battle worker is ready yet")
        spec = RoomSpec.check(fleet, order.settings)
        if spec.game.drop_in:
            raise invalid(f"game: {spec.game.name} is a drop-in world, which has no reserved rooms")
        if (order.bots or order.no_show == NoShow.BOTS) and not spec.game.has_bot:
            raise invalid(f"{'bots' if order.bots else 'no_show'}: {spec.game.name} has no bot")
        pack_all(spec.manifest, json.loads(order.events_json))
        members = plan_seats(spec.game, _seat_orders(order, names))
        reservation = HostedReservation(
            order,
            control.RoomOpening(key=order.key, digest=digest, label=order.label),
            [each for each in members if not each.bot],
            spec.game,
            spec.settings,
            self._services.options.timeouts,
            deadline_ms=self._services.database.now_ms() + order.wait_ms,
            ends_at=self._loop.time() + order.wait_ms / 1000,
        )
        hosted = self._rooms.create(spec, reservation=reservation)
        reservation.room.open(each for each in members if each.bot)
        hosted.settle()
        log.info("a reserved room was opened", room=hosted.id, key=order.key)
        for player in order.players:
            if visit := self._presence.online.get(player.user_id):
                self._place(player.user_id, visit.name)
        return reservation

    def _index(self, room_id: str, hosted: HostedRoom | None) -> None:
        if hosted and hosted.reservation and not hosted.room.is_idle:
            if room_id not in self._by_id:
                room = self._by_id[room_id] = hosted.reservation.room
                for user_id in room.reservation.holders:
                    self._of_holder.setdefault(user_id, {})[room_id] = room
        elif finished := self._by_id.pop(room_id, None):
            for user_id in finished.reservation.holders:
                del self._of_holder[user_id][room_id]
                if not self._of_holder[user_id]:
                    del self._of_holder[user_id]

    async def _place_online(self, user_ids: Iterable[str]) -> None:
        pacer = Pacer()
        for user_id in user_ids:
            visit = self._presence.online.get(user_id)
            if visit and self._place(user_id, visit.name):
                await pacer.spend(ROOM_UNITS)

    def _place(self, user_id: str, name: str) -> bool:
        """Put a user in the oldest room that expects them, unless they are busy in another."""
        rooms = self._rooms
        present = rooms.of_user.get(user_id)
        if rooms.closed or (present and not present.room.is_idle):
            return False
        for room_id, room in self._of_holder.get(user_id, {}).items():
            if room.expects(user_id):
                rooms.remove(user_id, "a seat is reserved for you in another room")
                self._matchmaker.stop(user_id, f"{name} went into a reserved room")
                hosted = rooms.by_id[room_id]
                rooms.entered(hosted, room.join(user_id, name))
                hosted.settle()
                return True
        return False


def _seat_orders(order: control.OpenRoom, names: Mapping[str, str]) -> list[SeatOrder]:
    """Return the orders for the players' seats, and then the bots'.

    Raises NOT_FOUND for a player who has no account.
    """
    seats = []
    for place, player in enumerate(order.players):
        if player.user_id not in names:
            why = f"players.{place}: there is no account {player.user_id!r}"
            raise TickwrightError(wire.NOT_FOUND, why)
        team = player.team if player.HasField("team") else None
        pick = player.pick if player.HasField("pick") else None
        seats.append(SeatOrder(player.user_id, names[player.user_id], team, pick))
    for number in range(1, order.bots + 1):
        seats.append(SeatOrder(f"bot-0-{number}", f"Bot {number}", bot=True))
    return seats
