"""Who and what exists right now: workers, and rooms as others may find them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from tickwright.protocol import wire
from tickwright.store.channel import Channel


@dataclass(eq=False)
class WorkerEntry:
    id: str
    pid: int
    urls: list[str]
    games: dict[str, wire.Manifest]
    max_matches: int
    channel: Channel
    views: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """For each game that has a browser view, its files."""
    busy_permille: int = 0
    matches: dict[str, int] = field(default_factory=dict)
    """The seats of each match placed on it."""


class Directory(Protocol):
    """No call waits, so none can split a room transition. A shared back end keeps a local copy."""

    def add_worker(self, worker: WorkerEntry) -> None: ...
    def remove_worker(self, worker: WorkerEntry) -> None: ...
    def workers(self) -> Iterable[WorkerEntry]:
        """Oldest first."""

    def publish_room(self, listing: wire.RoomListing) -> None: ...
    def withdraw_room(self, room_id: str) -> None: ...
    def find_room(self, id_or_code: str) -> wire.RoomListing | None: ...
    def rooms(self) -> Iterable[wire.RoomListing]:
        """Oldest first."""


class MemoryDirectory:
    """For one gateway."""

    def __init__(self) -> None:
        self._workers: list[WorkerEntry] = []
        self._rooms: dict[str, wire.RoomListing] = {}
        self._ids_by_code: dict[str, str] = {}

    def add_worker(self, worker: WorkerEntry) -> None:
        self._workers.append(worker)

    def remove_worker(self, worker: WorkerEntry) -> None:
        self._workers.remove(worker)

    def workers(self) -> Iterable[WorkerEntry]:
        return self._workers

    def publish_room(self, listing: wire.RoomListing) -> None:
        self._rooms[listing.id] = listing
        self._ids_by_code[listing.code] = listing.id

    def withdraw_room(self, room_id: str) -> None:
        if listing := self._rooms.pop(room_id, None):
            del self._ids_by_code[listing.code]

    def find_room(self, id_or_code: str) -> wire.RoomListing | None:
        return self._rooms.get(self._ids_by_code.get(id_or_code, id_or_code))

    def rooms(self) -> Iterable[wire.RoomListing]:
        return self._rooms.values()
