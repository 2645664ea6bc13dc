"""Brings rooms, parties and clients up to date when many users come or go at once."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from tickwright.cluster.background import Background
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.pacing import ROOM_UNITS, PacedQueue, Pacer
from tickwright.gateway.presence import Presence
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.rooms import Rooms
from tickwright.protocol import TickwrightError, encode


class CatchUp:
    """Tells rooms, parties and clients who has come or gone, in slices.

    A gateway's hello, or its death, concerns thousands of users at once.
    """

    def __init__(
        self,
        presence: Presence,
        rooms: Rooms,
        matchmaker: Matchmaker,
        restorer: Restorer,
        tasks: Background,
    ) -> None:
        self._presence = presence
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._restorer = restorer
        self._tasks = tasks
        self._updates = PacedQueue(tasks)
        self._greeting = Pacer()
        self._ungreeted: set[str] = set()

    def on_presence(self, user_id: str, online: bool) -> None:
        """Tell a user's room and party that the user came or went. In a crowd, this is queued."""
        has_place = user_id in self._rooms.of_user or user_id in self._matchmaker.of_user
        if has_place or user_id in self._updates:
            self._updates.do(user_id, ROOM_UNITS, partial(self._update, user_id, online))

    async def give_up_on_absentees(self) -> None:
        """Mark as offline everyone who has a seat or a party, and whom no gateway has."""
        pacer = Pacer()
        for user_id in [*self._rooms.of_user, *self._matchmaker.of_user]:
            await pacer.spend(ROOM_UNITS)
            if user_id not in self._presence.online:
                self.on_presence(user_id, online=False)

    def greet(self, user_ids: Iterable[str]) -> None:
        """Push each user's room, party and ticket again. Players of live matches come first.

        A user who is still waiting for that is not queued twice, so a repeated hello adds no work.
        """
        added = [each for each in user_ids if each not in self._ungreeted]
        self._ungreeted.update(added)
        self._tasks.spawn(self._greet_each(sorted(added, key=self._is_playing, reverse=True)))

    def _update(self, user_id: str, online: bool) -> None:
        self._rooms.set_online(user_id, online)
        self._matchmaker.set_online(user_id, online)

    def _is_playing(self, user_id: str) -> bool:
        hosted = self._rooms.of_user.get(user_id)
        return bool(hosted and hosted.placement)

    async def _greet_each(self, user_ids: list[str]) -> None:
        with suppress(TickwrightError):  # The lobby has closed, and the next one will greet them.
            for user_id in user_ids:
                if user_id in self._ungreeted:
                    await self._restorer.wait_for(user_id)
                    await self._greeting.spend(self._greet_with_room(user_id))

    def _greet_with_room(self, user_id: str) -> int:
        """Greet a user and the rest of their room, and return how many users that was."""
        hosted = self._rooms.of_user.get(user_id)
        together = hosted.room.members if hosted else [user_id]
        user_ids = [each for each in together if each in self._ungreeted]
        self._ungreeted.difference_update(user_ids)
        by_party: dict[bytes, list[str]] = {}
        for each in user_ids:
            self._restorer.try_for(each)
            by_party.setdefault(encode(self._matchmaker.state_for(each)), []).append(each)
        room = encode(self._rooms.state_for(user_id))
        for party, members in by_party.items():
            self._presence.push(members, room + party)
        if hosted and hosted.placement:
            for each in user_ids:
                hosted.push_ticket(each)
        return len(user_ids)
