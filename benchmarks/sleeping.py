"""What idle event-driven matches cost with players connected, and how soon a move is answered.

They are the `cards` template on a real server, over WebSockets as browsers play it. Each player
has a connection to the gateway and another to the worker, and pings on both.
"""

import argparse
import asyncio
import os
import resource
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from random import Random

from harness import (
    LOAD_CPU,
    ON_SERVER_CPU,
    beside_benchmarks,
    cpu_ms,
    percentile,
    report,
    rss_mb,
    server,
)

import tickwright
from tickwright.clients import CommandRefused, Match, Netcode, connect

TEMPLATE = str(Path(tickwright.__file__).parent / "templates/cards")
FLAGS = ["--workers", "1", "--game", TEMPLATE, "--game", "sleeping_game:game", "--on-stop", "end"]
FLAGS += ["--signups-per-minute", "100000", "--max-matches", "100000"]
FLAGS += ["--max-connections", "20000", "--max-connections-per-address", "20000"]
STARTS_AT_ONCE = 25
WARM_UP_S = 4
"""A new connection pings every second at first."""


async def start(stack: AsyncExitStack, url: str, game: str, *, decode: bool) -> Sequence[Match]:
    """Two players in a match whose turns last a day."""
    clients = []
    for name in ("Ada", "Bea"):
        client = await stack.enter_async_context(connect(url, netcode=Netcode(decode=decode)))
        await client.login(name)
        clients.append(client)
    room = await clients[0].create_room(game, options={"turn_seconds": 86_400}, unlisted=True)
    other = await clients[1].join_room(room.code)
    await other.ready()
    await room.start()
    matches = await asyncio.gather(room.match(), other.match())
    await matches[0].started()
    return matches


async def time_moves(matches: dict[str, Match], count: int) -> dict[str, list[float]]:
    """Milliseconds from sending a taunt until the view shows its tick, for each match in turn."""
    random, times = Random(0), {name: list[float]() for name in matches}
    for _ in range(count):
        for name, match in matches.items():
            await asyncio.sleep(random.uniform(0.02, 0.06))
            began = time.perf_counter()
            with suppress(CommandRefused):  # One that comes too soon takes a tick all the same.
                await match.command("taunt", words="hello")
            times[name].append(1000 * (time.perf_counter() - began))
    return times


async def main(options: argparse.Namespace) -> None:
    with server(*FLAGS, prefix=ON_SERVER_CPU, env=beside_benchmarks()) as ready:
        async with AsyncExitStack() as stack:
            url, turns = ready["ws"], asyncio.Semaphore(STARTS_AT_ONCE)

            async def start_in_turn(number: int) -> Sequence[Match]:
                async with turns:
                    return await start(stack, url, "my_game", decode=number == 0)

            pairs = await asyncio.gather(*map(start_in_turn, range(options.matches)))
            players = [match for pair in pairs for match in pair]
            await asyncio.sleep(WARM_UP_S)

            def totals() -> list[float]:
                return [
                    time.monotonic(),
                    cpu_ms(ready["battle_pids"]) / 1000,
                    cpu_ms([ready["gateway_pid"]]) / 1000,
                    sum(each.stats.bytes_in for each in players),
                ]

            before = totals()
            await asyncio.sleep(options.seconds)
            changes = [now - then for now, then in zip(totals(), before, strict=True)]
            seconds, worker_s, gateway_s, sent = changes
            report(
                matches=options.matches,
                connected=sum(each.connected for each in players),
                reconnects=sum(each.stats.reconnects for each in players),
                worker_core=round(worker_s / seconds, 4),
                gateway_core=round(gateway_s / seconds, 4),
                bytes_a_minute_to_a_player=round(60 * sent / seconds / len(players)),
                worker_mb=rss_mb(ready["battle_pids"][0]),
            )
            ticking, _ = await start(stack, url, "ticking", decode=True)
            timed = {"event_driven": players[0], "ticking_at_30_hz": ticking}
            for name, times in (await time_moves(timed, options.moves)).items():
                p50, p99 = (round(percentile(times, share), 1) for share in (0.5, 0.99))
                report(game=name, move_ms_p50=p50, move_ms_p99=p99)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--moves", type=int, default=100)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, {LOAD_CPU})
    asyncio.run(main(parser.parse_args()))
