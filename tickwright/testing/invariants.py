"""What must hold in a simulated cluster, whatever happens to it.

During the faults:

- No player has two seats, no epoch has two workers, and no earlier epoch writes after a later one.
- Clients that follow the same epoch confirm the same states.
- A process that a store refuses shows that in its health.
- A healthy gateway does not let its lease lapse, nor give up the lobby because Redis is full or the
  database is read-only.

After the faults are healed:

- Every process finds its stores healthy again, every player finishes another match, and every match
  has one result.
- Every replay runs from tick 0 with no gap, and verifies with no command applied twice. It reaches
  its result too, unless Redis lost data or lacked room.
- In the three runs in ten that leave the journals reachable, no confirmed tick and no match has
  been lost.
"""

import asyncio
from collections import Counter
from typing import Any

import sqlalchemy as sa

from tickwright.battle.worker import Worker
from tickwright.clients import Match, wire
from tickwright.cluster.health import describe_outages
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.sim import View
from tickwright.store.database import Database
from tickwright.store.journal_store import Append
from tickwright.store.results import Results
from tickwright.store.sql_tables import archive, archive_chunks, matches, ratings
from tickwright.sync.replay import Replay
from tickwright.testing import tally
from tickwright.testing.cluster import Cluster, Host
from tickwright.testing.data_invariants import DataInvariants, History
from tickwright.testing.shared_stores import DistantDatabase
from tickwright.testing.studio import Studio

QUEUE_SEATS = 3
_RECENT_S = 1.0


class Invariants:
    """Watches a cluster. Each check raises AssertionError, at once or at the next `check`."""

    def __init__(self, cluster: Cluster, database: Database, hooks: Hooks, studio: Studio) -> None:
        self._cluster = cluster
        self._database = database
        self._results = Results(database)
        self._studio = studio
        self._data = DataInvariants(database, studio.records)
        self._broken: list[str] = []
        self._writers: dict[str, int] = {}
        self._seen: dict[tuple[str, int, int, bool], object] = {}
        self._rated: set[str] = set()
        self._announced: Counter[str] = Counter()
        self._has_lost_keys = False
        cluster.directory.on_stored = self._stored
        cluster.directory.on_replaced = self._on_keys_replaced
        hooks.add("result", self._announce)

    def check(self) -> None:
        """Check what must hold at every moment."""
        assert not self._broken, self._broken[0]
        owners: Counter[tuple[str, int]] = Counter()
        for host in self._cluster.hosts:
            running = host.running
            if isinstance(running, Gateway):
                self._check_seats(running)
            elif running:
                owners.update((each.id, each.epoch) for each in running.matches.values())
        assert max(owners.values(), default=1) == 1, f"two workers hold one epoch: {owners}"

    def confirmed(self, match: Match, view: View, world_hash: int | None) -> None:
        """Record a tick that a client has from the server, and compare it with other clients'."""
        rows = [(each.seat, each.last, each.calls) for each in view[tally.Tally]]
        # The frame feed may confirm the last owner's ticks after it has joined the next.
        epoch = match.epoch if world_hash is None else match._core.followed_epoch
        for hashed, value in ((False, rows), (True, world_hash)):
            key = (match.id, epoch, view.tick, hashed)
            if value and self._seen.setdefault(key, value) != value:
                self._broken.append(f"clients differ at tick {view.tick} of {match.id}")

    def check_outage_is_shown(self, host: Host, store: str, since: float) -> None:
        """Check that a process whose writes a store has refused says so in its metrics."""
        running = host.running
        if running is None:
            return
        if store == "database":
            database = running.services.database if isinstance(running, Gateway) else None
            if not (isinstance(database, DistantDatabase) and database.refused_at > since):
                return
        if running.metrics()[f"{store}_up"]:
            self._broken.append(f"{host.address} does not show that the {store} refuses work")

    def check_only_long_journals_fail(self, host: Host) -> None:
        """Check that a limit on journals' length has failed no match for another's journal."""
        if isinstance(worker := host.running, Worker):
            for match in worker.matches.values():
                writer = match.journal.writer
                if writer.closed:
                    continue  # It keeps the failure that it ended with.
                failure = writer.failure
                if failure and f"match {match.id} is too long" not in str(failure):
                    self._broken.append(f"{match.id} suffers for another journal: {failure}")

    def lobby_terms(self) -> set[int]:
        """The term of each gateway that holds a lobby."""
        gateways = [host.running for host in self._cluster.gateways]
        return {each.bus.term for each in gateways if isinstance(each, Gateway) and each.lobby}

    def check_lobby_has_stayed(self, terms: set[int]) -> None:
        """Check that the lobby has not moved since `lobby_terms` gave these terms."""
        if not terms <= self.lobby_terms():
            self._broken.append(f"the lobby of term {max(terms)} was given up for no good cause")

    def check_lease_is_renewed(self, host: Host) -> None:
        """Check that a gateway which is well has not just let the lease lapse.

        An older lapse says nothing, since it may date from when the gateway was cut off.
        """
        holder, lapses_at = self._cluster.directory.keys.lease
        has_lapsed = 0 < asyncio.get_running_loop().time() - lapses_at < _RECENT_S
        assert not (has_lapsed and holder.startswith(host.process.name)), "the lease lapsed"

    async def has_settled(self) -> bool:
        """Whether all is put away and delivered, and every process finds its stores well."""
        if await self._results.live() or self._shown_outages():
            return False
        return self._studio.is_idle and not await self._data.undelivered()

    async def outstanding(self) -> str:
        """Describe what keeps the cluster from having settled."""
        live = [each.record.match_id for each in await self._results.live()]
        return (
            f"live matches {live}, outages {self._shown_outages()}, "
            f"deliveries {await self._data.undelivered()}, studio idle: {self._studio.is_idle}"
        )

    async def check_results(
        self, results: list[wire.MatchResult], *, lossless: bool, whole_replays: bool
    ) -> None:
        """Check the results, ratings and replays of a cluster that has settled.

        If it was `lossless`, no journal's store was ever out of reach. With `whole_replays` the
        store may have been, but it never lost a journal or lacked the room for one.
        """
        past = {each.match_id: each for each in results}
        begun = {match_id for match_id, *_ in self._seen}
        assert begun <= past.keys(), f"matches with no result: {begun - past.keys()}"
        assert set(await self._column(matches.c.id)) == past.keys()
        assert max(self._announced.values(), default=1) == 1, "a result was announced twice"
        rated = sum(
            e.ending == wire.ENDING_FINISHED and e.match_id in self._rated for e in past.values()
        )
        assert sum(await self._column(ratings.c.matches)) == QUEUE_SEATS * rated, "ratings are out"
        stored = await self.replays()
        replays = {match_id: Replay(data) for match_id, data in stored.items()}
        for match_id, result in past.items():
            replay = replays.get(match_id)
            assert replay is None or replay.verify(tally.game) is None, f"{match_id} diverges"
            if replay:
                is_whole = (replay.checkpoint_ticks[0], replay.gaps) == (0, [])
                assert is_whole, f"the replay of {match_id} has lost its history"
            lost = result.ending == wire.ENDING_WORKER_LOST
            if whole_replays and not lost:
                assert replay and replay.result, f"the replay of {match_id} lacks its end"
                assert replay.result.seats == result.seats, f"{match_id} has two results"
            assert not (lossless and lost and match_id in begun), f"{match_id}: {result.detail}"
        # A failover can bring back a journal that was erased. That one is left to expire.
        unfreed = past.keys() & self._cluster.directory.keys.journals.keys()
        assert self._has_lost_keys or not unfreed, f"journals were not freed: {unfreed}"
        histories = {match_id: History(e, stored.get(match_id)) for match_id, e in past.items()}
        await self._data.check(histories, lossless=lossless, has_lost_keys=self._has_lost_keys)

    def _shown_outages(self) -> list[str]:
        running = [host.running for host in self._cluster.hosts if host.running]
        return [why for each in running if (why := describe_outages(each.stores))]

    def _on_keys_replaced(self) -> None:
        self._has_lost_keys = True
        self._writers.clear()

    def _check_seats(self, gateway: Gateway) -> None:
        lobby = gateway.lobby
        if lobby is None:
            return
        rooms = lobby.rooms
        in_rooms = [
            member.user_id
            for hosted in rooms.by_id.values()
            for member in hosted.room.members.values()
            if not member.bot
        ]
        in_matches = [
            member.user_id
            for placement in lobby.placements.live.values()
            for member in placement.members
            if not member.bot
            and rooms.of_match(placement.id) not in rooms.away.rooms_of(member.user_id)
        ]
        for seated in (in_rooms, in_matches):
            assert len(seated) == len(set(seated)), f"someone has two seats: {seated}"
        assert set(in_rooms) == rooms.of_user.keys()
        self._rated.update(each.id for each in lobby.placements.live.values() if each.record.rated)

    def _stored(self, append: Append) -> None:
        if append.epoch < self._writers.get(append.match_id, 0):
            self._broken.append(f"a former owner wrote to the journal of {append.match_id}")
        self._writers[append.match_id] = append.epoch

    async def _announce(self, result: dict[str, Any]) -> None:
        self._announced[result["match_id"]] += 1

    async def replays(self) -> dict[str, bytes]:
        """Every stored replay, by its name without the suffix."""
        if folder := self._cluster.folder:
            return {path.stem: path.read_bytes() for path in folder.replays.glob("*.replay")}
        query = sa.select(archive_chunks).order_by(archive_chunks.c.position)
        replays = dict.fromkeys(await self._column(archive.c.name), b"")
        for chunk in await self._database.transact(lambda db: db.execute(query).all()):
            assert chunk.name in replays, f"{chunk.name} is left half stored"
            assert chunk.position == len(replays[chunk.name]), f"{chunk.name} lacks a chunk"
            replays[chunk.name] += chunk.data
        return {name.removesuffix(".replay"): data for name, data in replays.items()}

    async def _column(self, column: Any) -> list[Any]:
        return await self._database.transact(lambda db: list(db.scalars(sa.select(column))))
