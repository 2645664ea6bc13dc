"""What a view of 50 MB costs a cluster, while a match is being played on its one worker.

Browsers fetch every file, first through an empty cache and then through a full one. Meanwhile a
player notes the gaps between ticks, and times a query that crosses the bus to the same worker.
"""

import argparse
import asyncio
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

from harness import (
    LOAD_CPU,
    cpu_ms,
    percentile,
    postgres_server,
    redis_server,
    report,
    rss_mb,
    server,
)

from tickwright.clients import connect, open_channel

FILE_BYTES = 1 << 20
IDLE_S = 3.0
GAME = """
from pathlib import Path
from tickwright.sim import Game
game = Game(name="gallery", version=1, view=Path(__file__).with_name("web"))
"""


def write_game(folder: Path, files: int) -> None:
    (folder / "gallery.py").write_text(GAME)
    (folder / "web").mkdir()
    (folder / "web" / "view.js").write_text("export default {};")
    for number in range(files):
        (folder / "web" / f"{number}.ogg").write_bytes(os.urandom(FILE_BYTES))


def download(urls: list[str], browsers: int) -> None:
    """Each browser begins at another file, so that the gateway has several to fetch at once."""

    def browse(number: int) -> None:
        first = number * len(urls) // browsers
        for url in urls[first:] + urls[:first]:
            with build_opener(ProxyHandler({})).open(url) as response:
                assert len(response.read()) == FILE_BYTES

    with ThreadPoolExecutor(browsers) as threads:
        list(threads.map(browse, range(browsers)))


async def measure(
    gateway: dict[str, Any], worker_pid: int, pool: ProcessPoolExecutor, files: int, browsers: int
) -> None:
    loop, pids = asyncio.get_running_loop(), {"gateway": gateway["gateway_pid"]}
    pids["worker"] = worker_pid
    urls = [f"{gateway['http']}/games/gallery/{number}.ogg" for number in range(files)]
    async with connect(gateway["tcp"]) as client:
        await client.login("ada")
        room = await client.create_room("gallery", mode="statesync")
        await room.start()
        match = await room.match()
        await match.started()
        ticks: list[float] = []
        match.watch(lambda _: ticks.append(time.monotonic()))
        async with open_channel(gateway["tcp"], ticket=await room.ticket()) as channel:
            for phase in ("idle", "cold", "warm"):
                ticks.clear()
                began, queries = time.monotonic(), []
                cpu_before = {name: cpu_ms([pid]) for name, pid in pids.items()}
                job = (time.sleep, IDLE_S) if phase == "idle" else (download, urls, browsers)
                work = loop.run_in_executor(pool, *job)
                while not work.done():
                    asked = time.monotonic()
                    await channel.query("describe_input")
                    queries.append(time.monotonic() - asked)
                    await asyncio.sleep(0.1)
                await work
                report(
                    phase=phase,
                    seconds=round(time.monotonic() - began, 2),
                    longest_tick_gap_ms=round(1000 * max(b - a for a, b in pairwise(ticks)), 1),
                    median_query_ms=round(1000 * percentile(queries, 0.5), 1),
                    longest_query_ms=round(1000 * max(queries), 1),
                    cpu_ms={name: cpu_ms([pid]) - cpu_before[name] for name, pid in pids.items()},
                    rss_mb={name: rss_mb(pid) for name, pid in pids.items()},
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--browsers", type=int, default=8)
    parser.add_argument("--cache-megabytes", default="128")
    given = parser.parse_args()
    with ExitStack() as stack:
        pool = stack.enter_context(ProcessPoolExecutor(1))
        pool.submit(time.sleep, 0).result()  # So that it is forked before there are sockets.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        write_game(folder, given.megabytes)
        both = ["--directory", stack.enter_context(redis_server(LOAD_CPU))]
        (database,) = stack.enter_context(postgres_server("assets"))
        flags = ["--database", database, "--view-cache-megabytes", given.cache_megabytes]
        gateway = stack.enter_context(server(*both, *flags, role="gateway"))
        env = {"PYTHONPATH": str(folder)}
        flags = ["--workers", "1", "--game", "gallery:game", "--drain-timeout-s", "0.1"]
        battle = stack.enter_context(server(*both, *flags, role="battle", env=env))
        worker_pid = battle["battle_pids"][0]
        asyncio.run(measure(gateway, worker_pid, pool, given.megabytes, given.browsers))


if __name__ == "__main__":
    main()
