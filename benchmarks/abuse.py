"""Bots play on a server of this script's own while it is sent junk, over loopback only."""

import argparse
import asyncio
import json
import socket
import time
from collections import Counter, deque
from contextlib import suppress
from random import Random
from typing import Any

import lz4.block
from harness import TICKWRIGHT, pids_of, report, rss_mb, server

from tickwright.protocol import encode, wire
from tickwright.protocol.frames import COMPRESSED, HEADER
from tickwright.server.runtime import run
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.kcp_segment import PUSH, Segment
from tickwright.transport.sealing import HELLO_BYTES, Kind

TICK_HZ = 30
ROUND_S = 0.05
DATAGRAMS_A_ROUND = 50
HALF_OPEN_A_PORT = 500
MAX_GROWTH_MB = 50

HELLO = encode(wire.Hello(min_version=1, max_version=1))
_BOMB = lz4.block.compress(bytes(3 << 20))  # It fits in a frame, and claims 3 MB.
HOSTILE = {
    "oversized_frames": HELLO + HEADER.pack(wire.TAG_LOGIN, 1 << 30) + bytes(32 << 10),
    "compression_bombs": HELLO + HEADER.pack(wire.TAG_LOGIN | COMPRESSED, len(_BOMB)) + _BOMB,
}


async def pester(endpoint: Endpoint, rounds: int, sent: Counter[str]) -> None:
    address, random = (endpoint.host, endpoint.port), Random(endpoint.port)
    held: deque[asyncio.StreamWriter] = deque()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        try:
            for _ in range(rounds):
                for _ in range(DATAGRAMS_A_ROUND if endpoint.transport == "tcp" else 0):
                    udp.sendto(junk_datagram(random), address)
                    sent["junk_datagrams"] += 1
                for kind, data in (*HOSTILE.items(), *[("half_open", HELLO[:3])] * 3):
                    with suppress(OSError):
                        _, writer = await asyncio.open_connection(*address)
                        writer.write(data if endpoint.transport == "tcp" else b"GET / HT")
                        sent[kind if endpoint.transport == "tcp" else "half_open"] += 1
                        held.append(writer)
                while len(held) > HALF_OPEN_A_PORT:
                    held.popleft().transport.abort()
                await asyncio.sleep(ROUND_S)
        finally:
            for writer in held:
                writer.transport.abort()


def junk_datagram(random: Random) -> bytes:
    conv, kind = random.getrandbits(32), random.random()
    if kind < 0.02:  # From loopback, each of these opens a session that never logs in.
        return Segment(conv, PUSH).pack(HELLO)
    if kind < 0.2:
        return conv.to_bytes(4) + bytes([Kind.HELLO]) + random.randbytes(HELLO_BYTES - 5)
    return random.randbytes(random.randrange(1500))


async def play(url: str, seconds: int) -> asyncio.subprocess.Process:
    flags = ["--url", url, "--game", "arena", "--ticks", str(seconds * TICK_HZ), "--json"]
    bots = await asyncio.create_subprocess_exec(
        *TICKWRIGHT,
        "bots",
        *flags,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    assert bots.stdout
    await bots.stdout.readline()  # It is playing.
    return bots


async def measure(ready: dict[str, Any], seconds: int) -> bool:
    pids = pids_of(ready)
    await (await play(ready["tcp"], 1)).communicate()  # A first match warms the server up.
    before = peak = sum(map(rss_mb, pids))
    playing = await asyncio.gather(*(play(ready[each], seconds) for each in ("tcp", "kcps", "ws")))
    endpoints = map(Endpoint.parse, (ready["tcp"], ready["ws"], *ready["battle_urls"]))
    sent: Counter[str] = Counter()
    rounds, began = int(seconds / ROUND_S), time.monotonic()
    pests = [
        asyncio.create_task(pester(each, rounds, sent))
        for each in endpoints
        if each.transport != "kcp"
    ]
    outputs = asyncio.gather(*(each.communicate() for each in playing))
    while not (await asyncio.wait([outputs], timeout=0.25))[0]:
        peak = max(peak, sum(map(rss_mb, pids)))
    for each in pests:
        each.cancel()
    await asyncio.wait(pests)
    summaries = [json.loads(out.splitlines()[-1]) for out, _ in outputs.result()]
    tick_hz = min(each["tick_hz"] for each in summaries)
    played = all(each["ok"] for each in summaries) and tick_hz >= 0.99 * TICK_HZ
    ok = played and peak - before < MAX_GROWTH_MB
    report(
        ok=ok,
        seconds=round(time.monotonic() - began),
        tick_hz=tick_hz,
        longest_stall_ms=max(each["longest_stall_ms"] for each in summaries),
        reconnects=sum(each["reconnects"] for each in summaries),
        growth_mb=round(peak - before, 1),
        **sent,
    )
    return ok


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    given = parser.parse_args()
    with server("--workers", "1", "--game", "arena") as started:
        raise SystemExit(not run(measure(started, given.seconds)))
