"""Writes rooms and parties to the database shortly after they change, a page to a transaction."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from tickwright.cluster.errors import DeposedError, StoreError
from tickwright.gateway.pacing import PageSize
from tickwright.protocol.pb.control_pb2 import Saved
from tickwright.store.lobby_records import OPENING_PREFIX, LobbyRecords

_GAP_S = 0.05
_RETRY_S = 0.5
_PAGE_BYTES = 2 << 20


@dataclass
class _Change:
    """All that has happened to one record since it was last taken for writing."""

    record: Callable[[], Saved] | None
    """Makes the record when it is written. None means that the record is to be deleted."""
    number: int
    """The serial number of the earliest change that this includes."""
    moved: dict[str, None] = field(default_factory=dict)
    """The users who have entered or left the room or party."""


class Saver:
    """Writes the oldest changes first, and one page at a time.

    Records that one user has moved between always share a page. So whichever page is the last to
    be stored, the next lobby finds nobody in two rooms, or in both a room and a queue.
    """

    def __init__(self, records: LobbyRecords, term: int) -> None:
        self.term = term
        self._records = records
        self._stored: set[str] = set()
        """The keys that the database may have."""
        self._changes: OrderedDict[str, _Change] = OrderedDict()
        self._last_number = 0
        self._keys_of_mover: dict[str, dict[str, None]] = {}
        """By user id, the changed records that the user has entered or left."""
        self._awaited: dict[str, None] = {}
        """Changed records that `save_now` is waiting for. They go first."""
        self._page: dict[str, _Change] = {}
        """The changes that are being written."""
        self._page_size = PageSize()
        self._writing: asyncio.Task[StoreError | None] | None = None
        self._has_changes = asyncio.Event()

    def restored(self, key: str) -> None:
        """Note that an earlier lobby has stored this record."""
        self._stored.add(key)

    def changed(self, key: str, record: Callable[[], Saved], moved: Iterable[str] = ()) -> None:
        """Note a change, and who entered or left in it.

        `record` is called when it is written, so many changes cost one.
        """
        self._note(key, record, moved)

    def deleted(self, key: str, moved: Iterable[str] = ()) -> None:
        """Note that a record is to be deleted, and who left it in that change."""
        if key in self._stored:
            self._note(key, None, moved)
        elif key in self._changes:
            self._take(key)

    def forget(self, key: str) -> None:
        """Stop tracking a record with no change waiting, because another part will delete it."""
        self._stored.discard(key)

    async def save_now(self, key: str) -> None:
        """Return once this record's changes so far are stored, or raise StoreError.

        Callers who wait together share one transaction. With one each, a distant database would
        hold the last of them up by as many transactions as there are callers.
        """
        needed = self._last_number

        def is_in(changes: Mapping[str, _Change]) -> bool:
            return key in changes and changes[key].number <= needed

        while is_in(self._changes) or is_in(self._page):
            if is_in(self._changes):
                self._awaited[key] = None
            await self._write_page()

    async def flush(self) -> None:
        """Return once nothing is left to write, or raise StoreError."""
        while self._changes or self._writing:
            await self._write_page()

    async def run(self) -> None:
        """Keep writing changes. Returns when another gateway has begun a later term."""
        while True:
            await self._has_changes.wait()
            self._has_changes.clear()
            try:
                await self._write_page()
            except DeposedError:
                return
            except StoreError:
                await asyncio.sleep(_RETRY_S)
            if self._changes:
                self._has_changes.set()
            await asyncio.sleep(_GAP_S)

    def _note(self, key: str, record: Callable[[], Saved] | None, moved: Iterable[str]) -> None:
        self._last_number += 1
        change = self._changes.setdefault(key, _Change(record, self._last_number))
        change.record = record
        for user_id in moved:
            change.moved[user_id] = None
            self._keys_of_mover.setdefault(user_id, {})[key] = None
        self._has_changes.set()

    def _take(self, key: str) -> _Change:
        change = self._changes.pop(key)
        self._awaited.pop(key, None)
        for user_id in change.moved:
            keys = self._keys_of_mover[user_id]
            del keys[key]
            if not keys:
                del self._keys_of_mover[user_id]
        return change

    async def _write_page(self) -> None:
        """Wait for the page that is being written, or else write the next.

        The write is a task of its own. If it were cancelled with its caller, its transaction could
        still commit, and after a later one.
        """
        if self._writing is None:
            self._writing = asyncio.create_task(self._write())
        if error := await asyncio.shield(self._writing):
            raise error

    async def _write(self) -> StoreError | None:
        try:
            if records := self._take_page():
                await self._records.save(self.term, records)
        except StoreError as error:
            self._page_size.on_failure()
            self._put_page_back()
            return error
        else:
            self._page_size.on_success()
            for key, change in self._page.items():
                if change.record is None:
                    self._stored.discard(key)
            return None
        finally:
            self._page = {}
            self._writing = None

    def _take_page(self) -> dict[str, bytes | None]:
        """Move a page of changes into `_page`, and return their records as they are now."""
        records: dict[str, bytes | None] = {}
        size = 0
        while self._changes and len(records) < self._page_size.records and size < _PAGE_BYTES:
            linked = [next(chain(self._awaited, self._changes))]
            while linked:
                key = linked.pop()
                if key in records:
                    continue
                change = self._page[key] = self._take(key)
                record = records[key] = (
                    change.record().SerializeToString() if change.record else None
                )
                size += len(record or b"")
                for user_id in change.moved:
                    linked += self._keys_of_mover.get(user_id, ())
        # Openings are never deleted through here, so remembering them would only leak.
        self._stored.update(key for key in records if not key.startswith(OPENING_PREFIX))
        return records

    def _put_page_back(self) -> None:
        """Queue a page that failed again, at the front, merged with any later changes."""
        for key, change in reversed(self._page.items()):
            newest = self._changes.get(key, change)
            self._note(key, newest.record, change.moved)
            self._changes[key].number = change.number
            self._changes.move_to_end(key, last=False)
