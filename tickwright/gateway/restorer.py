"""Restores saved rooms and parties while the lobby is already serving.

Parties are read first. The logins and tickets of live matches' players can then be answered. Once
the rooms are read too, so can every login, and creating, joining by code and searching: each
restores the room and the party that it needs.

Matchmaking, and an operator's lists, kicks and bans, wait until everything is restored. Quick play
and players' lists of rooms wait a second at most, and then use the rooms restored so far.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum, auto
from inspect import iscoroutine
from typing import Any
from weakref import WeakValueDictionary

import structlog

from tickwright.cluster.bus import Handler, lobby_is_moving
from tickwright.cluster.errors import StoreError
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.pacing import Pacer
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.saved_lobby import SavedLobby

log = structlog.get_logger()

_RETRY_S = 0.5
_CHOICE_WAIT_S = 1.0


class Needs(IntEnum):
    """How much of what was saved a request must have before it can be answered."""

    OWN_RECORDS = auto()
    """The request needs the user's own room and party, or to know that they have none."""
    ALL_READ = auto()
    """The request needs every record to have been read, so that all codes and seats are known."""
    A_CHOICE = auto()
    """The request chooses among rooms, so it needs all restored, or what a short wait brings."""


class Restorer:
    """Reads and restores saved records a slice at a time, and delays the requests that need them.

    Nothing acts for a user until their own records are restored, so nobody is seated twice.
    Reading is several times faster than restoring, so it all comes first.
    """

    def __init__(self, saved: SavedLobby, rooms: Rooms, matchmaker: Matchmaker) -> None:
        self._saved = saved
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._closed = False
        self._progress = asyncio.Event()
        self._waking = Pacer()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """By user id, the lock that their waiting messages hold in turn."""

    @property
    def is_done(self) -> bool:
        """Whether every saved room and party has been restored."""
        saved = self._saved
        return saved.is_all_read and not (saved.rooms or saved.parties)

    async def run(self) -> None:
        """Read the remaining pages, and then restore every party and room."""
        saved = self._saved
        while not saved.is_all_read:
            try:
                await saved.read_page()
            except StoreError as error:
                log.warning("saved rooms are yet to be read", error=str(error))
                await asyncio.sleep(_RETRY_S)
            self._announce_progress()
        pacer = Pacer()
        for party_id in saved.parties.ids():
            await pacer.spend(self._matchmaker.restore(party_id))
        for room_id in saved.rooms.ids():
            await pacer.spend(self._rooms.restore(room_id))
        self._announce_progress()

    def close(self) -> None:
        """Refuse whatever is still waiting."""
        self._closed = True
        self._announce_progress()

    def try_for(self, user_id: str, needs: Needs = Needs.OWN_RECORDS) -> bool:
        """Restore a user's room and party if enough has been read, and return whether it has."""
        saved = self._saved
        if not self._has(user_id, needs):
            return False
        if party_id := saved.parties.id_of_user.get(user_id):
            self._matchmaker.restore(party_id)
        if room_id := saved.rooms.id_of_user.get(user_id):
            self._rooms.restore(room_id)
        return True

    async def wait_for(self, user_id: str, needs: Needs = Needs.OWN_RECORDS) -> None:
        """Wait until `try_for` succeeds. Raises TickwrightError if the lobby closes first."""
        if needs is Needs.A_CHOICE and not self.is_done:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CHOICE_WAIT_S):
                    await self.wait_until_done()
            await self._waking.spend()
            self._require_open()
        if self.try_for(user_id, needs):
            return
        await self._until(lambda: self._has(user_id, needs))
        await self._waking.spend()  # Reading one page can wake thousands of waiting requests.
        self._require_open()
        self.try_for(user_id, needs)

    async def wait_until_done(self) -> None:
        """Wait until everything is restored. Raises UNAVAILABLE if the lobby closes first."""
        await self._until(lambda: self.is_done)

    def for_visitor(self, handler: Handler) -> Handler:
        """Wrap the handler of a message that has a `visitor`, so that it waits for their records.

        One user's messages are still handled in the order that they came.
        """

        async def handle_later(turn: asyncio.Lock, message: Any, sender: str) -> Any:
            async with turn:
                await self.wait_for(message.visitor.user_id)
                self._require_open()
                reply = handler(message, sender)
                return await reply if iscoroutine(reply) else reply

        def handle(message: Any, sender: str) -> Any:
            user_id = message.visitor.user_id
            if user_id not in self._turns and self.try_for(user_id):
                return handler(message, sender)
            return handle_later(self._turns.setdefault(user_id, asyncio.Lock()), message, sender)

        return handle

    def _has(self, user_id: str, needs: Needs) -> bool:
        saved = self._saved
        if saved.is_all_read:
            return True
        has_room = user_id in self._rooms.of_user or user_id in saved.rooms.id_of_user
        return needs is Needs.OWN_RECORDS and has_room and saved.has_all_parties

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._require_open()
            await self._progress.wait()

    def _require_open(self) -> None:
        if self._closed:
            raise lobby_is_moving()

    def _announce_progress(self) -> None:
        self._progress.set()
        self._progress.clear()
