"""Who is online, and which room each is in."""

import asyncio
import secrets
from collections.abc import Coroutine
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import structlog

from tickwright.gateway.fleet import Fleet
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.messages import game_limits, settings_from
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import Signer, User
from tickwright.room.room import Phase, Room, Timeouts
from tickwright.store.directory import Directory
from tickwright.transport.connection import Connection

log = structlog.get_logger()

ROOMS_A_PAGE = 50
# Nothing that is mistaken for another character when read aloud or copied by eye.
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 6


@dataclass(frozen=True, kw_only=True)
class LobbyLimits:
    max_rooms: int = 10_000
    timeouts: Timeouts = field(default_factory=Timeouts)


class Lobby:
    def __init__(
        self, limits: LobbyLimits, directory: Directory, fleet: Fleet, signer: Signer
    ) -> None:
        self.fleet = fleet
        self.signer = signer
        self._limits = limits
        self._directory = directory
        self._loop = asyncio.get_running_loop()
        self._online: dict[str, Connection] = {}
        self._rooms: dict[str, HostedRoom] = {}
        self._open_rooms: dict[str, HostedRoom] = {}
        self._room_of: dict[str, HostedRoom] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def arrive(self, user: User, connection: Connection) -> HostedRoom | None:
        """Log a user in, replacing any earlier login. Returns the room that kept their seat."""
        if earlier := self._online.pop(user.id, None):
            earlier.close(TickwrightError(wire.REPLACED, "you logged in from somewhere else"))
        hosted = self._set_online(user, online=True)
        self._online[user.id] = connection
        return hosted

    def depart(self, user: User, connection: Connection) -> None:
        if self._online.get(user.id) is connection:
            del self._online[user.id]
            self._set_online(user, online=False)

    def room_of(self, user: User) -> HostedRoom:
        if user.id not in self._room_of:
            raise TickwrightError(wire.NOT_IN_ROOM, "you are not in a room")
        return self._room_of[user.id]

    def list_rooms(self, query: wire.ListRooms) -> wire.RoomList:
        matching = (
            each
            for each in self._directory.rooms()
            if not each.settings.unlisted
            and query.game in ("", each.settings.game)
            and query.mode in (wire.MODE_DEFAULT, each.settings.mode)
            and (each.joinable or not query.joinable_only)
        )
        page = list(islice(matching, query.offset, query.offset + ROOMS_A_PAGE + 1))
        return wire.RoomList(rooms=page[:ROOMS_A_PAGE], more=len(page) > ROOMS_A_PAGE)

    def create(self, user: User, request: wire.CreateRoom) -> None:
        self._need_no_room(user)
        games = self.fleet.games()
        if not games:
            raise TickwrightError(wire.SERVER_FULL, "no battle worker is ready yet")
        if request.settings.game not in games:
            known = ", ".join(sorted(games))
            message = f"there is no game {request.settings.game!r} here, only {known}"
            raise TickwrightError(wire.UNKNOWN_GAME, message)
        game = game_limits(games[request.settings.game])
        room = Room(game, settings_from(request.settings), self._limits.timeouts, request.password)
        if request.join_existing and not request.password:
            for other in self._open_rooms.values():
                if other.room.settings == room.settings and other.room.game == game:
                    self._enter(user, other, "")
                    return
        if len(self._rooms) >= self._limits.max_rooms:
            raise TickwrightError(wire.SERVER_FULL, "the server has no space for another room")
        hosted = HostedRoom(self, secrets.token_hex(8), self._new_code(), room)
        self._rooms[hosted.id] = hosted
        self._enter(user, hosted, request.password)

    def join(self, user: User, request: wire.JoinRoom) -> None:
        self._need_no_room(user)
        self._enter(user, self._find(request.room), request.password)

    def spectate(self, user: User, request: wire.Spectate) -> wire.Ticket:
        hosted = self._find(request.room)
        hosted.room.check_password(request.password)
        if not hosted.room.settings.spectators:
            raise TickwrightError(wire.NOT_ALLOWED, "this room does not allow spectators")
        if user.id in hosted.room.members:
            raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
        return hosted.ticket(user.id)

    def close(self) -> None:
        self._online.clear()
        for hosted in self._rooms.values():
            hosted.stop_timer()
        for task in self._tasks:
            task.cancel()

    def push(self, user_id: str, frames: bytes) -> None:
        if connection := self._online.get(user_id):
            connection.send(frames)

    def released(self, user_id: str) -> None:
        self._room_of.pop(user_id, None)

    def relist(self, hosted: HostedRoom) -> None:
        room = hosted.room
        if room.joinable and not room.has_password and not room.settings.unlisted:
            self._open_rooms[hosted.id] = hosted
        else:
            self._open_rooms.pop(hosted.id, None)
        if room.phase is Phase.CLOSED:
            del self._rooms[hosted.id]
            self._directory.withdraw_room(hosted.id)
        else:
            self._directory.publish_room(hosted.listing())

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _set_online(self, user: User, *, online: bool) -> HostedRoom | None:
        if hosted := self._room_of.get(user.id):
            hosted.room.set_online(user.id, online, self._loop.time())
            hosted.settle()
        return hosted

    def _enter(self, user: User, hosted: HostedRoom, password: str) -> None:
        member = hosted.room.join(user.id, user.name, password)
        self._room_of[user.id] = hosted
        hosted.admit(member)
        hosted.settle()

    def _need_no_room(self, user: User) -> None:
        if hosted := self._room_of.get(user.id):
            raise TickwrightError(wire.ALREADY_IN_ROOM, f"leave room {hosted.code} first")

    def _find(self, typed: str) -> HostedRoom:
        key = "".join(typed.split()).replace("-", "")
        listing = self._directory.find_room(key.upper() if len(key) == _CODE_LENGTH else key)
        if listing is None:
            raise TickwrightError(wire.ROOM_NOT_FOUND, f"there is no room {typed!r}")
        return self._rooms[listing.id]

    def _new_code(self) -> str:
        while True:
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
            if self._directory.find_room(code) is None:
                return code
