"""Reads what earlier lobbies left in the database: live matches first, then parties and rooms.

If reading a page fails, it is read again at half the size, and the earlier pages are kept.
"""

from collections.abc import Awaitable, Iterable, Sequence
from typing import Generic, TypeVar

import structlog
from google.protobuf.message import DecodeError

from tickwright.cluster.errors import StoreError
from tickwright.gateway.pacing import PageSize
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.database import Database
from tickwright.store.lobby_records import PARTY_PREFIX, ROOM_PREFIX, LobbyRecords, Records
from tickwright.store.results import LiveMatchRecord, Results

log = structlog.get_logger()

T = TypeVar("T")

_FIRST_PAGE = 200
"""How many records are read as the term begins. A small lobby needs no further page."""


class Unrestored(Generic[T]):
    """Saved rooms, or saved parties, that have been read and are waiting to be restored."""

    def __init__(self) -> None:
        self.id_of_code: dict[str, str] = {}
        self.id_of_user: dict[str, str] = {}
        self._waiting: dict[str, tuple[T, str, Sequence[str]]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def ids(self) -> list[str]:
        """Return the ids of the waiting records, in the order that they were read."""
        return list(self._waiting)

    def add(self, its_id: str, code: str, user_ids: Sequence[str], record: T) -> None:
        """Keep a record, so that its id, its code or any of its users can find it."""
        self._waiting[its_id] = (record, code, user_ids)
        if code:
            self.id_of_code[code] = its_id
        for user_id in user_ids:
            self.id_of_user[user_id] = its_id

    def take(self, id_or_code: str) -> T | None:
        """Remove and return a record, if it is here."""
        found = self._waiting.pop(self.id_of_code.get(id_or_code, id_or_code), None)
        if found is None:
            return None
        record, code, user_ids = found
        self.id_of_code.pop(code, None)
        for user_id in user_ids:
            self.id_of_user.pop(user_id, None)
        return record


class SavedLobby:
    """Begins a new term of the lobby, and holds the saved records that have been read so far.

    Each transaction reads one page. After a StoreError, calling again carries on from that page.
    """

    def __init__(self, database: Database, results: Results) -> None:
        self._records = LobbyRecords(database)
        self._results = results
        self._page_size = PageSize()
        self._forget()

    def _forget(self) -> None:
        self.term = 0
        self.live: list[LiveMatchRecord] = []
        self.results: dict[str, wire.MatchResult] = {}
        """By match id, the results of those live matches and rooms' matches that have ended."""
        self.rooms: Unrestored[control.SavedRoom] = Unrestored()
        self.parties: Unrestored[control.SavedParty] = Unrestored()
        self.room_of_match: dict[str, str] = {}
        """By match id, the id of each room that has been read and names a match."""
        self.is_all_read = False
        self._last_key = ""
        self._read_ahead: set[str] = set()
        """The keys of live matches' rooms. They may have changed by the time their page is read."""
        self._unread_matches: list[str] = []
        self._unread_results: list[str] = []

    @property
    def has_all_parties(self) -> bool:
        """Whether every saved party has been read. Parties come before rooms."""
        return self.is_all_read or self._last_key.startswith(ROOM_PREFIX)

    async def read_live(self) -> None:
        """Begin a term, and read the live matches and their rooms. Raises StoreError.

        That is all that a lobby needs to open. It takes three transactions, and two more for each
        further page of live matches.
        """
        if not self.term or await self._records.latest_term() != self.term:
            await self._begin_term()
        while self._unread_matches or self._unread_results:
            await self._adapting_page_size(self._read_matches())
        # An earlier release did not record a match's room, which may then be on any page.
        if not all(each.record.room_id for each in self.live):
            while not self.is_all_read:
                await self.read_page()

    async def read_page(self) -> None:
        """Read the next page of parties and rooms. Raises StoreError."""
        await self._adapting_page_size(self._read_page())

    async def _adapting_page_size(self, reading: Awaitable[None]) -> None:
        try:
            await reading
        except StoreError:
            self._page_size.on_failure()
            raise
        self._page_size.on_success()

    async def _begin_term(self) -> None:
        self._forget()
        size = min(_FIRST_PAGE, self._page_size.records)
        self.term, self._unread_matches, page = await self._records.take_over(size)
        self._add(_parse(page))
        self._turn_page(page, size)
        live = set(self._unread_matches)
        self._unread_results = [each for each in self.room_of_match if each not in live]

    async def _read_matches(self) -> None:
        size = self._page_size.records
        if match_ids := self._unread_matches[:size]:
            live, rooms = await self._records.live_matches(match_ids)
            self.live += [LiveMatchRecord(*each) for each in live]
            records = _parse(rooms)
            self._add(records)
            self._read_ahead.update(rooms)
            del self._unread_matches[:size]
            self._unread_results += dict.fromkeys([*match_ids, *_match_ids(records)])
        match_ids = self._unread_results[: size + _FIRST_PAGE]
        self.results |= await self._results.get_many(match_ids)
        del self._unread_results[: len(match_ids)]

    async def _read_page(self) -> None:
        size = self._page_size.records
        page = await self._records.page(self._last_key, size)
        records = _parse({key: page[key] for key in page if key not in self._read_ahead})
        if match_ids := _match_ids(records):
            self.results |= await self._results.get_many(match_ids)
        self._add(records)
        self._turn_page(page, size)

    def _turn_page(self, page: Records, size: int) -> None:
        self._last_key = next(reversed(page), self._last_key)
        self.is_all_read = len(page) < size

    def _add(self, records: Iterable[control.Saved]) -> None:
        for each in records:
            if each.HasField("room"):
                room = each.room
                state = each.room.state
                user_ids = [member.user_id for member in state.members if not member.bot]
                self.rooms.add(state.id, state.code, user_ids, room)
                if room.match_id:
                    self.room_of_match[room.match_id] = state.id
            else:
                party = each.party
                user_ids = [member.user_id for member in party.state.members]
                self.parties.add(party.id, party.state.code, user_ids, party)


def _parse(page: Records) -> list[control.Saved]:
    """Decode a page's rooms and parties, and sort them, since their keys are random."""
    records = []
    for key, serialized in page.items():
        if key.startswith((ROOM_PREFIX, PARTY_PREFIX)):
            try:
                records.append(control.Saved.FromString(serialized))
            except DecodeError:
                log.error("a saved room or party cannot be read, and is left out", key=key)
    return sorted(records, key=_age_and_first_name)


def _match_ids(records: Iterable[control.Saved]) -> list[str]:
    return [each.room.match_id for each in records if each.room.match_id]


def _age_and_first_name(saved: control.Saved) -> tuple[int, str]:
    members = saved.room.state.members or saved.party.state.members
    return saved.room.created_at_ms, members[0].name if members else ""
