"""Bots join, leave, drop and resume on every transport, while the server's memory is watched."""

import argparse
import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from harness import admin, report, rss_mb, server

from tickwright.clients import Client, Netcode, Room, TickwrightError, connect, wire
from tickwright.games import arena
from tickwright.server.progress import prepare_kernels
from tickwright.server.runtime import run
from tickwright.transport.connection import lost

SEATS = 4
TRANSPORTS = ("tcp", "kcp", "kcps", "ws")
DECODING_EVERY = 25
"""One process cannot simulate for 500 bots. The others send inputs and count what arrives."""
SAMPLE_S = 2
FLAT = 1.1
"""The last quarter of the run may use this much more than the second."""


class Soak:
    def __init__(self, ready: dict[str, Any], seconds: float) -> None:
        self.totals: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.match_ids: set[str] = set()
        self.ends_at = time.monotonic() + seconds
        self._ready = ready

    async def keep_room(self, number: int) -> None:
        random = Random(number)
        await asyncio.sleep(random.uniform(0, 15))
        while time.monotonic() < self.ends_at:
            try:
                async with asyncio.timeout(120), AsyncExitStack() as stack:
                    await self._play_room(number, random, stack)
            except (TickwrightError, TimeoutError) as error:
                self.errors[repr(error)] += 1
                await asyncio.sleep(1)

    async def _play_room(self, number: int, random: Random, stack: AsyncExitStack) -> None:
        clients = []
        for bot in range(number * SEATS, (number + 1) * SEATS):
            url, netcode = (
                self._ready[random.choice(TRANSPORTS)],
                Netcode(decode=bot % DECODING_EVERY == 0),
            )
            clients.append(
                await stack.enter_async_context(connect(url, arena.game, netcode=netcode))
            )
            await clients[-1].login(f"bot {bot}")
        first = await clients[0].create_room(
            "arena",
            mode=random.choice(["framesync", "statesync"]),
            seats=SEATS,
            auto_start=True,
            options={"ticks": random.randrange(450, 900)},
        )
        rooms = [first] + [await each.join_room(first.code) for each in clients[1:]]
        for room in rooms:
            await room.ready()
        fates = ["stay", *random.choices(["stay", "drop", "drop_gateway", "leave"], k=SEATS - 1)]
        await asyncio.gather(
            *(self._play_seat(*each, random) for each in zip(clients, rooms, fates, strict=True))
        )

    async def _play_seat(self, client: Client, room: Room, fate: str, random: Random) -> None:
        match = await room.match()
        self.match_ids.add(match.id)
        await match.started()
        match.send(**{each.name: each.high for each in arena.game.input_fields if not each.once})
        await asyncio.sleep(random.uniform(1, 8))
        self.totals[fate] += 1
        dial = {"drop": match._dial, "drop_gateway": client._link._dial}.get(fate)
        if dial:
            dial.connection.drop(lost("the soak cut it"))
        if fate != "leave":
            finished = (await match.result()).ending == wire.ENDING_FINISHED
            self.totals["unfinished"] += not finished
            await room.until(lambda state: state.last_result.match_id == match.id)
        for name in ("hash_checks", "desyncs", "reconnects", "confirmed_ticks_lost"):
            self.totals[name] += getattr(match.stats, name)
        await room.leave()


def stored_results(ready: dict[str, Any]) -> set[str]:
    found: list[str] = []
    while page := admin(ready, f"results?offset={len(found)}"):
        found += [each["match_id"] for each in page]
    return set(found)


async def measure(ready: dict[str, Any], bots: int, seconds: float) -> bool:
    pids, soak = [ready["gateway_pid"], *ready["battle_pids"]], Soak(ready, seconds)
    rooms = asyncio.gather(*map(soak.keep_room, range(bots // SEATS)))
    memory, descriptors = [], []
    while time.monotonic() < soak.ends_at:
        memory.append(sum(map(rss_mb, pids)))
        descriptors.append(sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids))  # noqa: ASYNC240
        await asyncio.sleep(SAMPLE_S)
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
    with server("--workers", given.workers, "--game", "arena") as started:
        raise SystemExit(not run(measure(started, given.bots, given.minutes * 60)))
