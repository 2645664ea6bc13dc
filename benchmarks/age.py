"""What age costs: recovering old matches, a huge replay, and a large archive.

Each runs on files, and on Redis with PostgreSQL. A match is aged between two runs of a real
server: the recorder plays it as fast as it can, into the writer that a worker would use.
"""

import argparse
import asyncio
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import age_game
import redis
import structlog
from harness import (
    LOAD_CPU,
    TICKWRIGHT,
    admin,
    beside_benchmarks,
    cpu_ms,
    peak_rss_mb,
    postgres_server,
    redis_server,
    report,
    rss_mb,
    server,
)

from tickwright.clients import Match, connect
from tickwright.cluster.bus import Bus
from tickwright.protocol import wire
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.server.cluster import redis_stores
from tickwright.sim import Frame, Game, Presence, SeatChange, World
from tickwright.store.archive import Archive
from tickwright.store.database import Database
from tickwright.store.file_archive import FileArchive
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.store.journals import Journals, JournalWriter
from tickwright.store.paging import PageRequest
from tickwright.store.shared_journals import SharedJournals
from tickwright.store.sql_archive import SqlArchive
from tickwright.sync.messages import setup_from
from tickwright.sync.recorder import Recorder
from tickwright.sync.saved_match import read_saved_match

TICK_HZ = age_game.game.tick_hz
FLAGS = ["--workers", "1", "--game", "age_game:game", "--seat-hold-s", "900"]
FLAGS += ["--game", "age_game:drop_in_game"]
FLAGS += ["--drain-timeout-s", "0.1", "--signups-per-minute", "1000", "--log-level", "error"]
RESTARTS = 3
APPEND_BYTES = 256 << 10
BALLAST_ROWS = 20_000


@dataclass
class Stores:
    """One server's data folder and, in a cluster, its Redis and PostgreSQL."""

    folder: DataFolder
    redis_url: str = ""
    database_url: str = ""

    @contextmanager
    def serving(self) -> Iterator[dict[str, Any]]:
        shared = ["--directory", self.redis_url, "--database", self.database_url]
        flags = [*FLAGS, *(shared if self.redis_url else [])]
        with server(*flags, env=beside_benchmarks(), data_dir=self.folder.root) as ready:
            yield ready

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[tuple[Journals, Archive, Database]]:
        """What a worker and a gateway would have, while no server runs."""
        async with AsyncExitStack() as stack:
            database = await Database.open(self.database_url or self.folder.database)
            stack.push_async_callback(database.close)
            journals, archive = FileJournals(self.folder), FileArchive(self.folder, database)
            if self.redis_url:
                directory, store = redis_stores(self.redis_url)
                bus = Bus("benchmark", directory)
                stack.push_async_callback(bus.close)
                await bus.open()
                journals, archive = SharedJournals(store), SqlArchive(database, store)
            stack.push_async_callback(journals.close)
            yield journals, archive, database

    def has_closed_segments(self) -> bool:
        """Whether any wait to be carried. Ageing writes them faster than a gateway takes them."""
        if not self.redis_url:
            return False
        with redis.Redis.from_url(self.redis_url) as client:
            return bool(client.keys("*:closed-segments"))

    def redis_megabytes(self) -> float | None:
        if not self.redis_url:
            return None
        with redis.Redis.from_url(self.redis_url) as client:
            return round(sum(client.memory_usage(key) or 0 for key in client.scan_iter()) / 1e6, 3)


@contextmanager
def fresh_stores(back_end: str) -> Iterator[Stores]:
    with ExitStack() as stack:
        folder = DataFolder(Path(stack.enter_context(TemporaryDirectory())))
        folder.prepare()
        if back_end == "files":
            yield Stores(folder)
        else:
            redis_url = stack.enter_context(redis_server(LOAD_CPU))
            (database_url,) = stack.enter_context(postgres_server("age"))
            yield Stores(folder, redis_url, database_url)


async def enter_match(
    stack: AsyncExitStack, url: str, number: int, ballast: int = 0, *, game: Game = age_game.game
) -> Match:
    """Start this player's match, or go back to it. Returns once it has confirmed a new tick."""
    client = await stack.enter_async_context(connect(url))
    await client.login(f"p{number}", device_id=f"the device of player {number}")
    room = client.room
    if room is None:
        room = await client.create_room(game.name, mode="statesync", options={"ballast": ballast})
        await room.start()
    match = await room.match()
    await match.started()
    first_tick = match.confirmed_tick
    async for _ in match:
        if match.confirmed_tick > first_tick:
            break
    return match


async def start_and_suspend(
    stores: Stores, ballasts: list[int], game: Game = age_game.game
) -> list[Match]:
    async with AsyncExitStack() as stack:
        with stores.serving() as ready:
            return [
                await enter_match(stack, ready["tcp"], *each, game=game)
                for each in enumerate(ballasts)
            ]


def pass_through(world: World, recorder: Recorder) -> None:
    """Run a tick in which a new player takes one of a world's seats, other than the first."""
    tick = world.tick + 1
    seat = 1 + tick // TICK_HZ % (world.setup.seats - 1)
    leaving = [SeatChange(seat, Presence.LEFT)] if world.seats[seat].presence else []
    frame = Frame((), (*leaving, SeatChange(seat)))
    world.step(frame)
    recorder.record(frame)
    member = wire.Member(user_id=f"{tick:016x}", name=f"Guest {tick % 997}", seat=seat, stay=tick)
    recorder.note(HandoverState(members={seat: member}, joined_at={seat: tick}))


async def age(
    journals: Journals,
    matches: list[Match],
    *,
    ticks: int = 0,
    size: int = 0,
    game: Game = age_game.game,
    is_archive_behind: Callable[[], bool] = lambda: False,
) -> int:
    """Play until a tick or a size, and return the size of one journal.

    The matches share one world and one recorder, or this would take an hour. Each keeps its own
    header, and is given all that the recorder writes after that. A world gets a newcomer a second,
    and waits for the archive, since a backlog would all go into one replay.
    """
    writers: list[tuple[JournalWriter, bytes]] = []
    for match in matches:
        writer = await journals.take(match.id, match.epoch)
        saved = read_saved_match(b"".join([each async for each in writer.read_open_segment()]))
        writer.rewind(len(saved.header_record))
        writer.replay_ticks = game.drop_in.replay_s * TICK_HZ if game.drop_in else 0
        writers.append((writer, saved.header_record))
    world = World(game, setup_from(saved.header.setup))
    spool, closed = bytearray(), []
    recorder = Recorder(
        world, JournalHeader(), spool.extend, close_segment=lambda *each: closed.append(each)
    )
    recorder.note(HandoverState(epoch=match.epoch))
    recorder.commit()
    del spool[: len(read_saved_match(bytes(spool)).header_record)]
    while world.tick < ticks or recorder.written < size:
        while len(spool) < APPEND_BYTES and (world.tick < ticks or recorder.written < size):
            if game.drop_in and world.tick % TICK_HZ == 0:
                pass_through(world, recorder)
            frame = Frame(((0, 0, world.tick % 4),))
            world.step(frame)
            recorder.record(frame)
            recorder.checkpoint_if_affordable()
            recorder.commit()
        for writer, header in writers:
            writer.append(bytes(spool))
            for offset, tick, recorders_header in closed:
                writer.close_segment(offset - len(recorders_header) + len(header), tick, header)
        spool.clear()
        closed.clear()
        while any(writer.pending or writer.failure for writer, _ in writers):  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        while game.drop_in and is_archive_behind():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    for writer, _ in writers:
        writer.close()
    return recorder.written


async def recover(
    back_end: str, count: int, seconds: int, game: Game = age_game.game
) -> dict[str, Any]:
    """Restart a server whose matches are this old, and time them from its being ready."""
    with fresh_stores(back_end) as stores:
        matches = await start_and_suspend(stores, [0] * count, game)
        async with stores.opened() as (journals, archive, _):
            carrying = asyncio.create_task(archive.carry_segments())
            size = await age(
                journals,
                matches,
                ticks=seconds * TICK_HZ,
                game=game,
                is_archive_behind=stores.has_closed_segments,
            )
            aged_at = time.monotonic()
            while stores.has_closed_segments():  # noqa: ASYNC110
                await asyncio.sleep(0.2)
            catching_up_s = time.monotonic() - aged_at
            held_mb = stores.redis_megabytes()
            carrying.cancel()
            for match in matches if game.drop_in else ():
                await archive.collect_world_replays(match.id)
            replays = len((await archive.page(PageRequest(1000))).rows)
            live_mb = sum(each.stat().st_size for each in stores.folder.journals.iterdir()) / 1e6
        waits_s, costs_ms = [], []
        for _ in range(RESTARTS):
            async with AsyncExitStack() as stack:
                with stores.serving() as ready:
                    began, cpu_before_ms = time.monotonic(), cpu_ms(ready["battle_pids"])
                    returning = (enter_match(stack, ready["tcp"], n) for n in range(count))
                    resumed = await asyncio.gather(*returning)
                    waits_s.append(time.monotonic() - began)
                    costs_ms.append(cpu_ms(ready["battle_pids"]) - cpu_before_ms)
                    assert all(each.confirmed_tick > seconds * TICK_HZ for each in resumed)
    return {
        "journal_mb": round(size / 1e6, 2),
        "recovery_s": round(statistics.median(waits_s), 2),
        "worker_cpu_ms": statistics.median(costs_ms),
        "redis_mb": held_mb,
        "live_files_mb": round(live_mb, 2),
        "replays": replays,
        "archive_caught_up_s": round(catching_up_s, 1),
    }


async def recovery(back_end: str, options: argparse.Namespace) -> None:
    young = await recover(back_end, options.matches, 60)
    old = await recover(back_end, options.matches, int(options.hours * 3600))
    report(
        work=f"{options.matches} matches of {options.hours:g} hours, beside one minute",
        on=back_end,
        young=young,
        old=old,
        time_ratio=round(old["recovery_s"] / young["recovery_s"], 2),
        cpu_ratio=round(old["worker_cpu_ms"] / young["worker_cpu_ms"], 2),
    )


def run_command(*arguments: object) -> tuple[dict[str, Any], float]:
    """A command's summary, and its peak memory in MB."""
    command = [*TICKWRIGHT, *map(str, arguments), "--json"]
    peak_mb = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            try:
                peak_mb = peak_rss_mb(process.pid)
            except (OSError, IndexError):  # It has just exited.
                break
            time.sleep(0.1)
        return json.loads(process.stdout.read()), peak_mb


async def large_replay(back_end: str, options: argparse.Namespace) -> None:
    """The worst case: none of it is archived yet, and on files it has had two owners."""
    with fresh_stores(back_end) as stores:
        large, _ = await start_and_suspend(stores, [BALLAST_ROWS, 0])
        async with stores.opened() as (journals, _, _):
            await age(journals, [large], size=options.megabytes * 1_000_000)
        out = stores.folder.root / "download.replay"
        async with AsyncExitStack() as stack:
            with stores.serving() as ready:
                before_mb = rss_mb(ready["gateway_pid"])
                large, other = await asyncio.gather(
                    *(enter_match(stack, ready["tcp"], n) for n in range(2))
                )
                tick_times: list[float] = []
                other.watch(lambda _: tick_times.append(time.monotonic()))
                command = ["admin", "--url", ready["http"], "--data-dir", ready["data_dir"]]
                ending = asyncio.to_thread(run_command, *command, "end", large.id)
                await asyncio.gather(ending, large.result())
                ended_at = time.monotonic()
                fetching = (*command, "download", large.id, "--out", out)
                fetched, fetcher_mb = await asyncio.to_thread(run_command, *fetching)
                took_s = time.monotonic() - ended_at
                growth_mb = peak_rss_mb(ready["gateway_pid"]) - before_mb
                gaps_s = [
                    b - a
                    for a, b in zip(tick_times, [*tick_times[1:], time.monotonic()], strict=True)
                ]
        info, reader_mb = await asyncio.to_thread(run_command, "replay", "info", out)
        assert (info["ending"], info["notes"]) == ("stopped", [])
    report(
        work=f"a replay of {fetched['bytes'] / 1e6:.0f} MB is stored and downloaded",
        on=back_end,
        from_result_to_downloaded_s=round(took_s, 1),
        other_match_longest_gap_ms=round(max(gaps_s) * 1000),
        gateway_growth_mb=round(growth_mb, 1),
        admin_download_peak_mb=fetcher_mb,
        replay_info_peak_mb=reader_mb,
    )


async def list_archive(back_end: str, count: int) -> dict[str, float]:
    with fresh_stores(back_end) as stores:
        async with stores.opened() as (_, archive, database):
            if back_end == "files":
                for number in range(count):
                    (stores.folder.replays / f"{number:016x}.replay").touch()
            else:
                now_ms = database.now_ms()
                filling = (
                    f"INSERT INTO archive SELECT to_hex(n) || '.replay', 0, {now_ms} - n "
                    "FROM generate_series({}, {}) AS n"
                )
                statements = [filling.format(n, n + 199) for n in range(0, count, 200)]
                # PostgreSQL does the last by itself, as an archive grows over months.
                for statement in [*statements, "ANALYZE archive"]:
                    await database.transact(lambda db, sql=statement: db.exec_driver_sql(sql))
            passes_s = []
            for _ in range(10):
                began = time.monotonic()
                assert await archive.prune(0, 1 << 40) == 0
                passes_s.append(time.monotonic() - began)
        with stores.serving() as ready:
            lists_s = []
            for _ in range(30):
                began = time.monotonic()
                assert len(admin(ready, "replays")) == 200
                lists_s.append(time.monotonic() - began)
    return {
        "list_ms": round(statistics.median(lists_s) * 1000, 1),
        "retention_pass_ms": round(statistics.median(passes_s) * 1000, 1),
        "first_pass_s": round(passes_s[0], 2),
        "ready_s": round(ready["ready_s"], 2),
    }


async def listing(back_end: str, options: argparse.Namespace) -> None:
    few = await list_archive(back_end, max(options.replays // 100, 200))
    many = await list_archive(back_end, options.replays)
    report(
        work=f"{options.replays} replays, beside a hundredth",
        on=back_end,
        few=few,
        many=many,
        list_ratio=round(many["list_ms"] / few["list_ms"], 2),
    )


def silence_logs() -> None:
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


PARTS = {"recovery": recovery, "replay": large_replay, "listing": listing}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="By default, all.")
    parser.add_argument("--on", choices=["files", "cluster"], help="By default, both.")
    parser.add_argument("--matches", type=int, default=50)
    parser.add_argument("--hours", type=float, default=4)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--replays", type=int, default=200_000)
    given = parser.parse_args()
    silence_logs()
    for part in [given.part] if given.part else PARTS:
        for where in [given.on] if given.on else ["files", "cluster"]:
            asyncio.run(PARTS[part](where, given))
    report(load_average=os.getloadavg()[0])
