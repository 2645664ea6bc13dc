"""td's stress scene: a tick beside the yardstick in the same run, and streamed to four clients."""

import asyncio
import time
from contextlib import AsyncExitStack
from itertools import pairwise
from operator import sub
from statistics import mean
from typing import Any

from harness import cpu_ms, pids_of, report, server
from netcode import yardstick_ms

from tickwright.clients import connect
from tickwright.games import td
from tickwright.server.runtime import run
from tickwright.sim import ONE, Setup, World, load_kernels

ROUNDS, TICKS = 7, 180
WARM_UP_TICKS = 900
"""Long enough for slowed creeps to have bunched up, which makes each splash dearer."""
STREAM_S = 45


def stress(tiles: int) -> World:
    world = World(td.game, Setup.filled(td.game, 4, options={"scene": "stress", "tiles": tiles}))
    for _ in range(WARM_UP_TICKS):
        world.step()
    return world


def tick_ms(world: World) -> float:
    began = time.process_time()
    for _ in range(TICKS):
        world.step()
    return (time.process_time() - began) / TICKS * 1000


async def stream(ready: dict[str, Any], tiles: int) -> dict[str, float]:
    """Four players on a real server, each with the largest viewport over a part of the path."""
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(connect(ready["tcp"])) for _ in range(4)]
        await asyncio.gather(*(each.login("player") for each in clients))
        options = {"scene": "stress", "tiles": tiles}
        first = await clients[0].create_room("td", seats=4, options=options, auto_start=True)
        rooms = [first, *[await each.join_room(first.code) for each in clients[1:]]]
        await asyncio.gather(*(room.ready() for room in rooms))
        matches = await asyncio.gather(*(room.match() for room in rooms))
        for seat, match in enumerate(matches):
            match.set_viewport(500 * seat * ONE, -150 * seat * ONE, 1200 * ONE, 1200 * ONE)
        await matches[0].started()
        began, tick, spent_ms = time.monotonic(), matches[0].confirmed_tick, cpu_ms(pids_of(ready))
        totals = [[each.stats.bytes_in for each in matches]]
        for second in range(1, STREAM_S + 1):
            await asyncio.sleep(began + second - time.monotonic())
            totals.append([each.stats.bytes_in for each in matches])
        ticks, seen = matches[0].confirmed_tick - tick, matches[0].view.tables
        most = max(max(map(sub, new, old)) for old, new in pairwise(totals))
        return {
            "tick_hz": round(ticks / (time.monotonic() - began), 2),
            "peak_kb_a_second": round(most / 1000, 1),
            "rows_in_view": sum(map(len, seen)),
            "server_ms_a_tick": round((cpu_ms(pids_of(ready)) - spent_ms) / ticks, 2),
        }


def main() -> None:
    load_kernels()
    one, ten = stress(1), stress(10)
    rounds = [(tick_ms(one), tick_ms(ten), yardstick_ms()) for _ in range(ROUNDS)]
    one_ms, ten_ms, pass_ms = (mean(each) for each in zip(*rounds, strict=True))
    report(
        benchmark="td tick",
        ms=round(one_ms, 2),
        yardstick_ms=round(pass_ms, 2),
        passes=round(one_ms / pass_ms, 3),
        ten_tiles_ms=round(ten_ms, 2),
        ten_tiles_ratio=round(ten_ms / one_ms, 1),
    )
    for tiles in (1, 5):
        with server("--workers", "1", "--game", "td") as ready:
            report(benchmark="td feed", tiles=tiles, **run(stream(ready, tiles)))


if __name__ == "__main__":
    main()
