"""How a matchmaking pass grows with its queue, and what a full queue costs logins and ticks."""

import asyncio
import gc
import statistics
import time
from contextlib import AsyncExitStack
from random import Random
from typing import Any

from harness import admin, cpu_ms, peak_rss_mb, report, server

from tickwright.clients import Match, Netcode, connect, wire
from tickwright.protocol import PROTOCOL_VERSION, encode
from tickwright.room.matchmaking import Queue, Ticket, match_by_rating
from tickwright.server.runtime import run
from tickwright.transport.endpoint import Endpoint

WAITING = 10_000
LOGINS = 300
UNHURRIED = ("--idle-timeout-s", "600", "--bots-after-s", "600", "--max-connections", "20000")


def pass_ms(count: int, queue: Queue) -> float:
    """A fifth of the tickets are parties. They have waited for up to 20 s."""
    random = Random(count)
    sizes = random.choices([1, 2, 3], [16, 3, 1], k=count)
    tickets = [
        Ticket(str(n), ("player",) * size, round(random.gauss(1000, 300)), n / count * 20)
        for n, size in enumerate(sizes)
    ]
    gc.collect()
    began = time.process_time()
    for _ in range(WAITING // count):
        assert list(match_by_rating(queue, tickets, 20))
    return (time.process_time() - began) * 1000 / (WAITING // count)


async def probe(url: str, match: Match) -> dict[str, Any]:
    """Logins one after another, while a match runs."""
    logins, began, first_tick = [], time.perf_counter(), match.confirmed_tick
    match.stats.longest_stall_ms = 0
    for _ in range(LOGINS):
        async with connect(url) as client:
            asked = time.perf_counter()
            await client.login("probe")
            logins.append((time.perf_counter() - asked) * 1000)
        await asyncio.sleep(0.02)
    return {
        "login_ms_p50": round(statistics.median(logins), 1),
        "login_ms_p99": round(statistics.quantiles(logins, n=100)[98], 1),
        "tick_hz": round((match.confirmed_tick - first_tick) / (time.perf_counter() - began), 1),
        "longest_stall_ms": round(match.stats.longest_stall_ms),
    }


async def fill_queue(stack: AsyncExitStack, url: str) -> None:
    """Bare sockets, which need no heartbeat. With every worker full, the tickets have to wait."""
    endpoint = Endpoint.parse(url)
    hello = wire.Hello(min_version=PROTOCOL_VERSION, max_version=PROTOCOL_VERSION)
    search = wire.FindMatch(request=2, settings=wire.RoomSettings(game="swarm"))
    frames = b"".join(map(encode, (hello, wire.Login(request=1, name="waiting"), search)))

    async def one() -> None:
        reader, writer = await asyncio.open_connection(endpoint.host, endpoint.port)
        stack.callback(writer.close)
        writer.write(frames)
        await reader.readuntil(encode(wire.Done(request=2)))

    for _ in range(WAITING // 100):
        await asyncio.gather(*(one() for _ in range(100)))


async def under_load(ready: dict[str, Any]) -> None:
    url = ready["tcp"]
    async with connect(url, netcode=Netcode(decode=False)) as player, AsyncExitStack() as stack:
        await player.login("player")
        room = await player.create_room("swarm", options={"ticks": 100_000})
        await room.start()
        match = await room.match()
        await match.started()
        before_ms = cpu_ms([ready["gateway_pid"]])
        figures = await probe(url, match)
        login_cpu_ms = round((cpu_ms([ready["gateway_pid"]]) - before_ms) / LOGINS, 1)
        report(waiting=0, gateway_cpu_ms_a_login=login_cpu_ms, **figures)
        await fill_queue(stack, url)
        gc.freeze()
        figures = await probe(url, match)
        report(
            waiting=admin(ready, "status")["queued_players"],
            gateway_peak_mb=peak_rss_mb(ready["gateway_pid"]),
            **figures,
        )


if __name__ == "__main__":
    shape = Queue(game="any", seats=10, teams=2)
    rounds = [(pass_ms(WAITING // 10, shape), pass_ms(WAITING, shape)) for _ in range(9)]
    small, large = (statistics.median(each) for each in zip(*rounds, strict=True))
    growth = statistics.median(more / fewer for fewer, more in rounds)
    report(pass_ms_1000=round(small, 1), pass_ms_10000=round(large, 1), growth=round(growth, 1))
    with server("--workers", "1", "--game", "swarm", "--max-matches", "1", *UNHURRIED) as running:
        run(under_load(running))
