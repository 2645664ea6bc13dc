"""Bots join, leave, drop and resume on every transport, while the server's memory is watched."""

import argparse
import asyncio
import gc
import os
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import soak_game
from harness import admin, beside_benchmarks, cpu_ms, pids_of, report, rss_mb, server

from tickwright.clients import Client, Netcode, TickwrightError, connect, wire
from tickwright.games import arena
from tickwright.server.progress import prepare_kernels
from tickwright.server.runtime import run
from tickwright.sim import Game
from tickwright.transport.layer import lost

SEATS = 4
FEEDS = ("frame", "state")
TRANSPORTS = ("tcp", "kcp", "kcps", "ws")
ARENA_EVERY = 64
"""The other rooms play a game that is cheap enough for two cores to run both ends of 500 seats."""
SAMPLE_S = 2
FLAT = 1.1
"""The last quarter of the run may use this much more than the second."""


class Soak:
    def __init__(self, ready: dict[str, Any], seconds: float) -> None:
        self.totals: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.match_ids: set[str] = set()
        self.playing = 0
        self.ends_at = time.monotonic() + seconds
        self._ready = ready

    async def keep_room(self, number: int) -> None:
        random = Random(number)
        await asyncio.sleep(random.uniform(0, 20))
        while time.monotonic() < self.ends_at:
            try:
                async with asyncio.timeout(180), AsyncExitStack() as stack:
                    await self._play_room(number, random, stack)
            except (TickwrightError, TimeoutError) as error:
                self.errors[repr(error)] += 1
                await asyncio.sleep(1)

    async def _play_room(self, number: int, random: Random, stack: AsyncExitStack) -> None:
        game = soak_game.game if number % ARENA_EVERY else arena.game
        # The first bot runs the rules and checks hashes. The rest send, and count what arrives.
        netcodes = [Netcode(feed="frame", max_prediction=0)]
        netcodes += [Netcode(feed=random.choice(FEEDS), decode=False) for _ in range(SEATS - 1)]
        clients = []
        for netcode in netcodes:
            url = self._ready[random.choice(TRANSPORTS)]
            clients.append(await stack.enter_async_context(connect(url, game, netcode=netcode)))
            await clients[-1].login(f"bot of room {number}")
        seconds = min(random.uniform(20, 80), max(self.ends_at - time.monotonic(), 15))
        first = await clients[0].create_room(
            game.name,
            mode="framesync",
            seats=SEATS,
            auto_start=True,
            late_join=game.late_join,
            options={"ticks": int(seconds * game.tick_hz)},
        )
        rooms = [first] + [await each.join_room(first.code) for each in clients[1:]]
        for room in rooms:
            await room.ready()
        # One at most leaves, so that the match is never abandoned.
        fates = [*random.choices(["stay", "drop", "drop_gateway"], k=SEATS - 1)]
        fates.insert(random.randrange(SEATS), random.choice(["stay", "leave"]))
        await asyncio.gather(
            *(
                self._play_seat(game, e, fate, random)
                for e, fate in zip(clients, fates, strict=True)
            )
        )

    async def _play_seat(self, game: Game, client: Client, fate: str, random: Random) -> None:
        room = client.room
        assert room
        match = await room.match()
        self.match_ids.add(match.id)
        self.playing += 1
        try:
            await match.started()
            match.send(**{each.name: each.high for each in game.input_fields if not each.once})
            await asyncio.sleep(random.uniform(1, 6))
            self.totals[fate] += 1
            if dial := {"drop": match.link.server, "drop_gateway": client._link._server}.get(fate):
                dial.connection.drop(lost("the soak cut it"))
            if fate != "leave":
                finished = (await match.result()).ending == wire.ENDING_FINISHED
                self.totals["unfinished"] += not finished
                await room.until(lambda state: state.last_result.match_id == match.id)
        finally:
            self.playing -= 1
        for name in ("hash_checks", "desyncs", "reconnects", "confirmed_ticks_lost"):
            self.totals[name] += getattr(match.stats, name)
        await room.leave()
        if fate == "leave" and game.late_join:
            await client.join_room(room.code)
            await self._play_seat(game, client, "join_late", random)


def stored_results(ready: dict[str, Any]) -> set[str]:
    found: list[str] = []
    while page := admin(ready, f"results?offset={len(found)}"):
        found += [each["match_id"] for each in page]
    return set(found)


async def measure(ready: dict[str, Any], bots: int, seconds: float) -> bool:
    pids, soak = pids_of(ready), Soak(ready, seconds)
    rooms = asyncio.gather(*map(soak.keep_room, range(bots // SEATS)))
    memory, descriptors, playing = [], [], []
    spent_ms = [cpu_ms(each) for each in (pids, [os.getpid()])]
    while time.monotonic() < soak.ends_at:
        memory.append(sum(map(rss_mb, pids)))
        descriptors.append(sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids))  # noqa: ASYNC240
        playing.append(soak.playing)
        await asyncio.sleep(SAMPLE_S)
    cores = {
        name: round((cpu_ms(each) - before) / 1000 / seconds, 2)
        for name, each, before in zip(
            ("server", "bots"), (pids, [os.getpid()]), spent_ms, strict=True
        )
    }
    await rooms
    quarter = len(memory) // 4
    levels = {
        name: [round(median(samples[quarter : 2 * quarter])), round(median(samples[-quarter:]))]
        for name, samples in (("rss_mb", memory), ("descriptors", descriptors))
    }
    missing = len(soak.match_ids - await asyncio.to_thread(stored_results, ready))
    faults = [soak.totals[each] for each in ("desyncs", "confirmed_ticks_lost", "unfinished")]
    flat = all(late <= FLAT * early for early, late in levels.values())
    ok = flat and soak.totals["hash_checks"] > 0 and not (missing or soak.errors or any(faults))
    report(
        ok=ok,
        bots=bots,
        seconds=seconds,
        median_playing=median(playing[quarter:]),
        cores=cores,
        matches=len(soak.match_ids),
        lost_results=missing,
        **levels,
        **soak.totals,
        errors=soak.errors,
    )
    return ok


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bots", type=int, default=500)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--workers", default="2")
    given = parser.parse_args()
    prepare_kernels()
    # A full collection would otherwise walk all of Numba while 500 bots wait.
    gc.freeze()
    flags = ("--workers", given.workers, "--game", "arena,soak_game:game")
    with server(*flags, env=beside_benchmarks()) as started:
        raise SystemExit(not run(measure(started, given.bots, given.minutes * 60)))
