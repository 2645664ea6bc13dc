"""Drop-in worlds in the lobby: which one a newcomer enters, freed seats, and their replays."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tickwright.cluster.errors import StoreError
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.rooms import Rooms
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.world_room import WorldRoom

COLLECT_REPLAYS_EVERY_S = 10.0


class Worlds:
    """Chooses a world for each newcomer, and frees the seats that workers give up.

    A world is a `HostedRoom` whose room is a `WorldRoom`.
    """

    def __init__(self, rooms: Rooms, matchmaker: Matchmaker) -> None:
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._loop = asyncio.get_running_loop()

    def choose(self, spec: RoomSpec, user_id: str) -> HostedRoom | None:
        """Choose a party mate's world, or else the fullest that has places for the whole party.

        A world counts from the moment that it is made, so a crowd starts only as many as it fills.
        One on an overloaded worker is chosen only if no worker could start another.
        Raises PARTY_FULL if no world could hold the party.
        """
        coming = self._coming_with(user_id)
        if len(coming) > spec.settings.seats:
            why = f"a party of {len(coming)} does not fit a world of {spec.settings.seats}"
            raise TickwrightError(wire.PARTY_FULL, why)
        for hosted, _ in self._worlds_of_mates(spec, user_id):
            if _takes(hosted, user_id, [user_id]):
                return hosted
        fullest_first = self._rooms.index.for_quick_play(spec.build, spec.settings, spec.region)
        last_resort = None
        for hosted in fullest_first:
            if _takes(hosted, user_id, coming):
                if not _is_on_overloaded_worker(hosted):
                    return hosted
                last_resort = hosted
        return None if last_resort is None or self._could_start(spec) else last_resort

    def enter(self, hosted: HostedRoom, user_id: str, name: str, pick: int) -> None:
        """Seat a user in the world that `choose` gave or in a new one, with their party's team."""
        room = hosted.room
        assert isinstance(room, WorldRoom)
        teams = [t for its, t in self._worlds_of_mates(hosted.spec(), user_id) if its is hosted]
        member = room.join(user_id, name)
        member.pick = pick
        if teams:
            room.place_on_team(user_id, teams[0])
        elif room.has_places_for(coming := self._coming_with(user_id)):
            room.keep_places(coming, self._loop.time())
        self._matchmaker.stop(user_id, f"{name} went into a world")
        self._rooms.entered(hosted, member)
        hosted.settle()

    def on_freed(self, news: control.FreedSeats, _: str) -> None:
        """Take out of a world the members whose seats its owner has freed, and tell them why."""
        hosted = self._rooms.of_match(news.match_id)
        if hosted is None or hosted.placement is None or hosted.placement.epoch != news.epoch:
            return
        for freed in news.seats:
            member = hosted.room.members.get(freed.user_id)
            if member and member.stay == freed.stay:
                hosted.room.leave(freed.user_id, self._loop.time(), freed.reason)
        hosted.settle()

    async def collect_replays(self) -> None:
        """For the lobby's whole term, have the archive take the replays that worlds have closed."""
        archive = self._rooms.services.archive
        while True:
            await asyncio.sleep(COLLECT_REPLAYS_EVERY_S)
            live = self._rooms.placements.live.values()
            for match_id in [each.id for each in live if each.record.replay_ticks]:
                with suppress(StoreError):
                    # The archive logs its own outage, and the next pass tries again.
                    await archive.collect_world_replays(match_id)

    def _could_start(self, spec: RoomSpec) -> bool:
        return self._rooms.placements.fleet.space(spec.manifest.rules_hash) > 0

    def _party_of(self, user_id: str) -> list[str]:
        party = self._matchmaker.of_user.get(user_id)
        return list(party.members) if party else [user_id]

    def _coming_with(self, user_id: str) -> list[str]:
        """The user, and those of their party who are free to follow."""
        online = self._rooms.presence.online
        seated = self._rooms.of_user
        return [each for each in self._party_of(user_id) if each in online and each not in seated]

    def _worlds_of_mates(self, spec: RoomSpec, user_id: str) -> Iterator[tuple[HostedRoom, int]]:
        """Each party mate's world and team, if it is an open world of this kind, on any build."""
        wanted = (spec.game.name, spec.settings, spec.region)
        for mate in self._party_of(user_id):
            hosted = self._rooms.of_user.get(mate)
            if hosted is None or hosted.lock or not isinstance(hosted.room, WorldRoom):
                continue
            if (hosted.manifest.name, hosted.room.settings, hosted.region) == wanted:
                yield hosted, hosted.room.members[mate].team


def _is_on_overloaded_worker(hosted: HostedRoom) -> bool:
    worker = hosted.placement.worker if hosted.placement else None
    return worker is not None and worker.report.overloaded


def _takes(hosted: HostedRoom, user_id: str, user_ids: Sequence[str]) -> bool:
    room = hosted.room
    assert isinstance(room, WorldRoom)
    return user_id not in room.kicked and room.has_places_for(user_ids)
