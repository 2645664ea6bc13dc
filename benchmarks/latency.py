"""From sending an input to seeing it in a confirmed state, on each transport, clean and lossy.

The loss is real: nftables drops packets both ways, in a network namespace of this script's own.
"""

import asyncio
import subprocess
import sys
import time
from collections import deque
from contextlib import AsyncExitStack
from typing import Any

from harness import beside_benchmarks, percentile, report, server

from tickwright.clients import Match, connect
from tickwright.server.runtime import run
from tickwright.sim import Game, Input, Row, Table, View, World, held

TRANSPORTS = ("tcp", "kcp", "ws")
PLAYERS_EACH = 4
SETTLE_S, WINDOW_S = 5, 20
LOSSY = """table inet lossy { chain arriving {
  type filter hook input priority 0; numgen random mod 100 < 10 drop; }; }"""


class Mark(Input):
    number: int = held(0, 1 << 30)


class Echo(Row, limit=64):
    number: int = 0


def make_echoes(world: World) -> None:
    world.spawn_many(Echo, len(world.seats))


def echo(echoes: Table[Echo], marks: Table[Mark]) -> None:
    for row, mark in zip(echoes, marks, strict=True):
        row.number = mark.number


game = Game(name="echo", version=1, input=Mark, tables=[Echo], setup=make_echoes, systems=[echo])


def time_inputs(match: Match, waits_ms: list[float]) -> None:
    sent: deque[tuple[int, float]] = deque()
    numbers = iter(range(1, 1 << 30))

    def choose(_: View) -> Mark:
        sent.append((number := next(numbers), time.monotonic()))
        return Mark(number=number)

    def observe(view: View) -> None:
        while sent and sent[0][0] <= view[Echo][match.seat].number:
            waits_ms.append((time.monotonic() - sent.popleft()[1]) * 1000)

    match.drive(choose)
    match.watch(observe)


async def measure(ready: dict[str, Any]) -> None:
    waits_ms: dict[str, list[float]] = {each: [] for each in TRANSPORTS}
    async with AsyncExitStack() as stack:
        for transport in TRANSPORTS * PLAYERS_EACH:
            client = await stack.enter_async_context(connect(ready[transport], game))
            await client.login("player")
            room = await client.create_room("echo", mode="statesync", seats=1, auto_start=True)
            await room.ready()
            time_inputs(await room.match(), waits_ms[transport])
        for loss in (0, 0.1):
            if loss:
                await asyncio.to_thread(subprocess.run, ["nft", LOSSY], check=True)
            await asyncio.sleep(SETTLE_S)
            for each in waits_ms.values():
                each.clear()
            await asyncio.sleep(WINDOW_S)
            for transport, each in waits_ms.items():
                figures = {f"p{n}_ms": round(percentile(each, n / 100), 1) for n in (50, 99)}
                report(transport=transport, loss=loss, inputs=len(each), **figures)
        await asyncio.to_thread(subprocess.run, ["nft", "delete table inet lossy"], check=True)


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        alone = ["unshare", "--net", "--map-root-user", sys.executable, __file__, "--inside"]
        sys.exit(subprocess.run(alone).returncode)
    if len(subprocess.check_output(["ip", "-oneline", "address"])):
        sys.exit("--inside is for a new network namespace, and this one has addresses")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with server("--workers", "1", "--game", "latency:game", env=beside_benchmarks()) as started:
        run(measure(started))
