"""Every index of the open rooms, so that no request looks through rooms that it cannot use."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, product
from typing import NamedTuple

from tickwright.gateway.admin_lists import searched_text
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.room_rows import operator_row
from tickwright.gateway.room_spec import GameBuild, search_for
from tickwright.gateway.text_index import TextIndex
from tickwright.protocol import wire
from tickwright.room.matchmaking import Ticket
from tickwright.room.party import MAX_PARTY, Search
from tickwright.room.room import Phase
from tickwright.room.settings import Settings
from tickwright.room.world_room import WorldRoom

_BACKFILL_LOOKS = 24
"""How many running matches, on each side of its rating, a waiting party is offered to."""

_Rank = tuple[int, int]
"""A room's place in a list: a time or a rating, and then a number that no other room has."""


class _Listed(NamedTuple):
    """Names the list of rooms that one query of `ListRooms` finds."""

    game: str
    mode: int
    joinable_only: bool


class _Alike(NamedTuple):
    """Names the list of rooms, with one build and settings, that quick play may choose."""

    build: GameBuild
    settings: Settings
    region: str = ""


class _Vacant(NamedTuple):
    """Names the list of one queue's running matches that have room for a party up to this size."""

    build: GameBuild
    search: Search
    largest_party: int


class _Filing(NamedTuple):
    """Decides which lists a room is in, and where."""

    created: _Rank
    listed: _Listed | None = None
    """The narrowest query of `ListRooms` that finds the room."""
    opened: _Rank | None = None
    """The room's rank for quick play: since when anyone has been free to join it.

    A world's rank is its number of taken places, negated so that the fullest comes first.
    """
    alike: _Alike | None = None
    short_since: int = 0
    """A number that rises with each match that becomes short of players."""
    vacant: _Vacant | None = None
    rating: int = 0

    def places(self) -> dict[Hashable, _Rank]:
        """Return the room's rank in each list that it belongs in."""
        places: dict[Hashable, _Rank] = {}
        if self.listed:
            game, mode, joinable = self.listed
            for query in product(("", game), (wire.MODE_DEFAULT, mode), (False, joinable)):
                places[query] = self.created
        if self.alike and self.opened:
            places[self.alike] = self.opened
        if self.vacant:
            places[self.vacant] = (self.rating, self.short_since)
        return places


class _SortedRooms:
    """Rooms in order of rank.

    Plain lists suffice, as shifting 10,000 entries takes microseconds.
    """

    def __init__(self) -> None:
        self.ranks: list[_Rank] = []
        self.rooms: list[HostedRoom] = []

    def add(self, rank: _Rank, hosted: HostedRoom) -> None:
        """Insert a room at its rank."""
        position = bisect_left(self.ranks, rank)
        self.ranks.insert(position, rank)
        self.rooms.insert(position, hosted)

    def remove(self, rank: _Rank) -> None:
        """Remove the room that has this rank."""
        position = bisect_left(self.ranks, rank)
        del self.ranks[position], self.rooms[position]


class RoomIndex:
    """Finds open rooms by id, by code, by query and by what matchmaking needs.

    Anyone may read it. `Rooms` calls `update` after each change to a room.
    """

    def __init__(self) -> None:
        self.by_id: dict[str, HostedRoom] = {}
        self.by_code: dict[str, HostedRoom] = {}
        self.loading: dict[str, HostedRoom] = {}
        """Rooms that will soon need a worker."""
        self._oldest_first = _SortedRooms()
        self._shown: TextIndex[HostedRoom] = TextIndex()
        """What the operator's list shows of each room."""
        self._lists: dict[Hashable, _SortedRooms] = {}
        self._filings: dict[str, _Filing] = {}
        self._quick_play_builds: Counter[GameBuild] = Counter()
        self._numbers = count(1)

    def update(self, hosted: HostedRoom, now_ms: int) -> None:
        """Add a room, move it to the lists that it now belongs in, or remove it once closed."""
        old = self._filings.get(hosted.id) or self._add(hosted)
        is_closed = hosted.room.phase is Phase.CLOSED
        new = _Filing(old.created) if is_closed else self._filing(hosted, old, now_ms)
        if new != old:
            self._refile(hosted, old, new)
        if hosted.room.phase is Phase.LOADING:
            self.loading[hosted.id] = hosted
        else:
            self.loading.pop(hosted.id, None)
        if is_closed:
            self._remove(hosted)
        else:
            self._shown.put(hosted, searched_text("rooms", operator_row(hosted)))

    def listed(self, query: wire.ListRooms, limit: int) -> list[HostedRoom]:
        """The listed rooms that fit a query, oldest first, from its offset."""
        found = self._rooms_in(_Listed(query.game, query.mode, query.joinable_only))
        return found[query.offset : query.offset + limit]

    def showing(self, words: Sequence[str], offset: int, limit: int) -> list[HostedRoom]:
        """The rooms whose row in the operator's list has every word in it, oldest first.

        If every word is very short or common, rooms are tried in order until the page is full.
        """
        rooms = self._oldest_first.rooms
        texts = self._shown.texts
        if not words:
            return rooms[offset : offset + limit]
        for word in words:
            if (few := self._shown.few_with(word)) is not None:
                rooms = sorted(few, key=lambda each: self._filings[each.id].created)
                break
        found = (each for each in rooms if all(map(texts[each].__contains__, words)))
        return list(islice(found, offset, offset + limit))

    def for_quick_play(
        self, build: GameBuild, settings: Settings, region: str = ""
    ) -> Sequence[HostedRoom]:
        """The rooms that quick play may choose, in the order that they became open to anyone.

        Worlds are in order of how full they are, from the fullest.
        """
        return self._rooms_in(_Alike(build, settings, region))

    def under_other_builds(
        self, build: GameBuild, settings: Settings
    ) -> Iterator[list[HostedRoom]]:
        """Return quick play's lists of rooms that have other builds but suit these settings."""
        for other in list(self._quick_play_builds):
            if other != build and other.limits.name == build.limits.name:
                known = other.limits.options
                options = {name: value for name, value in settings.options.items() if name in known}
                # A new build may add options, and may turn on pace control for every room.
                for paced in dict.fromkeys((settings.pace_control, False)):
                    theirs = replace(settings, options=options, pace_control=paced)
                    yield self._rooms_in(_Alike(other, theirs))

    def short_handed(
        self, build: GameBuild, search: Search, tickets: Sequence[Ticket]
    ) -> list[HostedRoom]:
        """A queue's running matches that these tickets might fill, longest short of players first.

        When there are many more matches than tickets, only those near a ticket's rating are given.
        """
        keys = [_Vacant(build, search, size) for size in range(1, MAX_PARTY + 1)]
        lists = {key.largest_party: self._lists[key] for key in keys if key in self._lists}
        found: dict[_Rank, HostedRoom] = {}
        if sum(len(each.rooms) for each in lists.values()) <= _BACKFILL_LOOKS * len(tickets):
            for each in lists.values():
                found.update(zip(each.ranks, each.rooms, strict=True))
        else:
            equals = Counter((ticket.rating, len(ticket.players)) for ticket in tickets)
            for ((rating, size), parties), largest in product(equals.items(), lists):
                if size <= largest:
                    each = lists[largest]
                    reach = _BACKFILL_LOOKS + parties
                    middle = bisect_left(each.ranks, (rating, 0))
                    near = slice(max(middle - reach, 0), middle + reach)
                    found.update(zip(each.ranks[near], each.rooms[near], strict=True))
        return [found[rank] for rank in sorted(found, key=lambda rank: rank[1])]

    def _rooms_in(self, key: Hashable) -> list[HostedRoom]:
        found = self._lists.get(key)
        return found.rooms if found else []

    def _add(self, hosted: HostedRoom) -> _Filing:
        filing = self._filings[hosted.id] = _Filing((hosted.created_at_ms, next(self._numbers)))
        self.by_id[hosted.id] = self.by_code[hosted.code] = hosted
        self._oldest_first.add(filing.created, hosted)
        return filing

    def _remove(self, hosted: HostedRoom) -> None:
        self._oldest_first.remove(self._filings.pop(hosted.id).created)
        self._shown.remove(hosted)
        del self.by_id[hosted.id]
        self.by_code.pop(hosted.code, None)

    def _filing(self, hosted: HostedRoom, old: _Filing, now_ms: int) -> _Filing:
        room = hosted.room
        joinable = hosted.room.joinable
        listed = opened = alike = vacant = None
        short_since = 0
        if not room.settings.unlisted:
            listed = _Listed(hosted.settings.game, hosted.settings.mode, joinable)
        if listed and joinable and not hosted.lock:
            opened = old.opened or (now_ms, next(self._numbers))
            if isinstance(room, WorldRoom):
                opened = (-room.places_taken, old.created[1])
            if room.suits_quick_play:
                alike = _Alike(hosted.build, room.settings, hosted.region)
        is_being_played = room.phase is Phase.IN_BATTLE and not room.is_deserted
        if room.matchmade and joinable and is_being_played:
            short_since = old.short_since or next(self._numbers)
            largest_party = min(max(room.free_places()), MAX_PARTY)
            vacant = _Vacant(
                hosted.build, search_for(hosted.settings, hosted.region), largest_party
            )
        return _Filing(old.created, listed, opened, alike, short_since, vacant, hosted.rating)

    def _refile(self, hosted: HostedRoom, old: _Filing, new: _Filing) -> None:
        before, after = old.places(), new.places()
        for key, rank in before.items():
            if after.get(key) != rank:
                self._lists[key].remove(rank)
                if not self._lists[key].rooms:
                    del self._lists[key]
        for key, rank in after.items():
            if before.get(key) != rank:
                if key not in self._lists:
                    self._lists[key] = _SortedRooms()
                self._lists[key].add(rank, hosted)
        builds = self._quick_play_builds
        if new.alike:
            builds[new.alike.build] += 1
        if old.alike:
            builds[old.alike.build] -= 1
            if not builds[old.alike.build]:
                del builds[old.alike.build]
        self._filings[hosted.id] = new
