"""Guest logins a second, each on a new connection, with more and more under way at once."""

import asyncio
import os
import time

from harness import LOAD_CPU, ON_SERVER_CPU, cpu_ms, percentile, report, server

from tickwright.clients import connect
from tickwright.server.runtime import run

AT_ONCE = (1, 8, 64, 512)
WINDOW_S = 4


async def measure(url: str, gateway_pid: int, at_once: int) -> None:
    waits_ms, began = [], time.monotonic()
    spent_ms = [cpu_ms([pid]) for pid in (gateway_pid, os.getpid())]

    async def keep_logging_in() -> None:
        while (asked_at := time.monotonic()) < began + WINDOW_S:
            async with connect(url) as client:
                await client.login("guest")
            waits_ms.append((time.monotonic() - asked_at) * 1000)

    await asyncio.gather(*(keep_logging_in() for _ in range(at_once)))
    seconds = time.monotonic() - began
    report(
        at_once=at_once,
        logins_a_second=round(len(waits_ms) / seconds),
        p99_ms=round(percentile(waits_ms, 0.99)),
        server_core=round((cpu_ms([gateway_pid]) - spent_ms[0]) / seconds / 1000, 2),
        load_core=round((cpu_ms([os.getpid()]) - spent_ms[1]) / seconds / 1000, 2),
    )


if __name__ == "__main__":
    with server("--workers", "1", "--game", "swarm", prefix=ON_SERVER_CPU) as ready:
        os.sched_setaffinity(0, [LOAD_CPU])
        for each in AT_ONCE:
            run(measure(ready["tcp"], ready["gateway_pid"], each))
