"""What running matches feel when a worker is flooded, starved of its core, or loses its twin.

Each match has one client, which decodes nothing, and bots that the server plays. One
worker has one core to itself. The gateway, the clients and any second worker share the other.
"""

import argparse
import asyncio
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, NamedTuple

from harness import LOAD_CPU, ON_SERVER_CPU, SERVER_CPU, admin, cpu_ms, report, server

from tickwright.clients import Match, Netcode, Room, TickwrightError, connect
from tickwright.server.runtime import run


class Kind(NamedTuple):
    game: str
    options: dict[str, int | str]
    bots: int


ARENA = Kind("arena", {}, bots=7)
STRESS = Kind("td", {"scene": "stress", "tiles": 2}, bots=1)
"""So costly that the clients of two busy workers leave the second nearly all of its core."""
SAMPLE_S, WINDOW_S = 0.25, 5
FULL_RATE_HZ = 29
BURST_TIMES = 10
WATCH_S = 15


class Players:
    """One client for each match, and a record of how each match's ticks arrive."""

    def __init__(self, ready: dict[str, Any], stack: AsyncExitStack, kind: Kind) -> None:
        self._kind = kind
        self.ready = ready
        self.rooms: list[Room] = []
        self.matches: list[Match] = []
        self.errors: list[str] = []
        self.slowest_hz = float("inf")
        """Of any match, over any `WINDOW_S` since it began."""
        self._stack = stack
        self._first_epochs: dict[Match, int] = {}
        self._samples: dict[Match, deque[tuple[float, int]]] = {}
        self._tasks = [asyncio.create_task(self._sample())]

    async def open_room(self) -> Room:
        opening = connect(self.ready["tcp"], netcode=Netcode(decode=False))
        client = await self._stack.enter_async_context(opening)
        await client.login("player")
        options = {**self._kind.options, "ticks": 100_000}
        room = await client.create_room(self._kind.game, mode="statesync", options=options)
        for _ in range(self._kind.bots):
            await room.add_bot()
        self.rooms.append(room)
        return room

    def start(self, room: Room) -> asyncio.Task[None]:
        self._tasks.append(asyncio.create_task(self._play(room)))
        return self._tasks[-1]

    async def workers(self) -> list[dict[str, Any]]:
        return await asyncio.to_thread(admin, self.ready, "workers")

    def rates_hz(self, seconds: float) -> list[float]:
        """The recent rate of each match that has run for that long."""
        count = round(seconds / SAMPLE_S) + 1
        spans = [(each[-count], each[-1]) for each in self._samples.values() if len(each) >= count]
        return [(last[1] - first[1]) / (last[0] - first[0]) for first, last in spans]

    def summary(self) -> dict[str, Any]:
        stats = [each.stats for each in self.matches]
        return {
            "running": len(self.matches),
            "waiting_and_told": sum(bool(e.state.notice) for e in self.rooms),
            "longest_stall_ms": round(max(each.longest_stall_ms for each in stats)),
            "moved": sum(each.epoch > epoch for each, epoch in self._first_epochs.items()),
            "lost": sum(each.closed for each in self.matches),
            "confirmed_ticks_lost": sum(each.confirmed_ticks_lost for each in stats),
            "errors": self.errors[:3],
        }

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _play(self, room: Room) -> None:
        try:
            await room.start()
            match = await room.match()
            await match.started()
        except TickwrightError as error:
            self.errors.append(str(error))
            return
        self.matches.append(match)
        self._first_epochs[match] = match.epoch
        self._samples[match] = deque(maxlen=round(WINDOW_S / SAMPLE_S) + 1)

    async def _sample(self) -> None:
        while True:
            await asyncio.sleep(SAMPLE_S)
            for match, samples in self._samples.items():
                samples.append((time.monotonic(), match.confirmed_tick))
            self.slowest_hz = min([self.slowest_hz, *self.rates_hz(WINDOW_S)])


@asynccontextmanager
async def playing(workers: int, kind: Kind = ARENA) -> AsyncIterator[Players]:
    flags = ["--workers", str(workers), "--game", kind.game, "--capacity-wait-s", "600"]
    with server(*flags, "--log-level", "error") as ready:
        os.sched_setaffinity(ready["battle_pids"][0], [SERVER_CPU])
        async with AsyncExitStack() as stack:
            # The clients then wait for a worker on their core to finish its tick.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
            players = Players(ready, stack, kind)
            stack.callback(players.close)
            yield players


async def core_used(pid: int, seconds: float) -> float:
    before = cpu_ms([pid])
    await asyncio.sleep(seconds)
    return round((cpu_ms([pid]) - before) / 1000 / seconds, 2)


async def fill_to(players: Players, core: float) -> None:
    """Add matches, fewer at a time as the workers' mean share of a core nears this."""
    more = 4
    while more > 0:
        starts = [players.start(await players.open_room()) for _ in range(more)]
        _, waiting = await asyncio.wait(starts, timeout=WINDOW_S)
        await asyncio.sleep(2)
        pids = players.ready["battle_pids"]
        cores = await asyncio.gather(*(core_used(each, 1) for each in pids))
        fitting = len(players.matches) * core * len(pids) / sum(cores)
        more = 0 if waiting else int((fitting - len(players.matches)) * 0.8 + 0.5)


async def burst() -> None:
    async with playing(1) as players:
        await fill_to(players, 0.3)
        await asyncio.sleep(WINDOW_S)
        (worker,) = await players.workers()
        before = len(players.matches)
        capacity = round(before * 100 / worker["load_percent"])
        for room in [await players.open_room() for _ in range(BURST_TIMES * capacity)]:
            players.start(room)
        await asyncio.sleep(WATCH_S)
        used = await core_used(worker["pid"], WINDOW_S)
        report(
            benchmark="burst",
            running_before=before,
            started_at_once=BURST_TIMES * capacity,
            slowest_hz=round(players.slowest_hz, 1),
            worker_core=used,
            **players.summary(),
        )


@contextmanager
def rival(_: int) -> Iterator[None]:
    """A process that never sleeps, on the worker's core."""
    spin = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    command = [*ON_SERVER_CPU, sys.executable, "-c", spin]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def stopped_by_turns(pid: int) -> Iterator[None]:
    """The worker is stopped for half of every 40 ms, with nothing to tell it so."""

    async def throttle() -> None:
        while True:
            for each in (signal.SIGSTOP, signal.SIGCONT):
                os.kill(pid, each)
                await asyncio.sleep(0.02)

    task = asyncio.create_task(throttle())
    try:
        yield
    finally:
        task.cancel()
        os.kill(pid, signal.SIGCONT)


async def half_core(starve: Callable[[int], Any]) -> None:
    async with playing(1) as players:
        (pid,) = players.ready["battle_pids"]
        with starve(pid):
            while len(players.rooms) - len(players.matches) < 10:
                players.start(await players.open_room())
                await asyncio.sleep(0.5)
            used = await core_used(pid, 2 * WINDOW_S)
            (worker,) = await players.workers()
            report(
                benchmark="half a core",
                by=starve.__name__,
                slowest_hz=round(players.slowest_hz, 1),
                worker_core=used,
                load_percent=worker["load_percent"],
                why_full=worker["why_full"],
                **players.summary(),
            )


async def kill() -> None:
    async with playing(2, STRESS) as players:
        survivor, victim = players.ready["battle_pids"]
        await fill_to(players, 0.8)
        cores = await asyncio.gather(*(core_used(each, WINDOW_S) for each in (survivor, victim)))
        loads = [each["load_percent"] for each in await players.workers()]
        rows = await asyncio.to_thread(admin, players.ready, f"matches?search={survivor}")
        bystanders = {each["id"] for each in rows if each["pid"] == survivor}
        os.kill(victim, signal.SIGKILL)
        killed_at = time.monotonic()
        while {each["pid"] for each in await players.workers()} <= {survivor, victim}:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        ready_at = time.monotonic()
        # The moment is the end of the first two seconds in which every match has its full rate.
        await asyncio.sleep(2)
        while min(players.rates_hz(2)) < FULL_RATE_HZ and time.monotonic() - ready_at < 60:  # noqa: ASYNC110
            await asyncio.sleep(SAMPLE_S)
        back_s = time.monotonic() - ready_at
        await asyncio.sleep(WINDOW_S)
        stalls = [e.stats.longest_stall_ms for e in players.matches if e.id in bystanders]
        report(
            benchmark="kill",
            cores_before=cores,
            loads_before=loads,
            replacement_ready_s=round(ready_at - killed_at, 1),
            all_at_full_rate_s=round(back_s, 1),
            slowest_hz_afterwards=round(min(players.rates_hz(WINDOW_S)), 1),
            bystanders_longest_stall_ms=round(max(stalls)),
            loads_after=[each["load_percent"] for each in await players.workers()],
            **players.summary(),
        )


if __name__ == "__main__":
    parts = {
        "burst": burst,
        "rival": lambda: half_core(rival),
        "stopped": lambda: half_core(stopped_by_turns),
        "kill": kill,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    os.sched_setaffinity(0, [LOAD_CPU])
    for part in parser.parse_args().only or parts:
        run(parts[part]())
