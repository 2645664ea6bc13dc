"""Starts a server, has two bots play arena on it, and commentates."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tickwright.clients import Match, connect
from tickwright.games import arena
from tickwright.sim import Rng

NAMES = ("Red", "Blue")
SCORE_LIMIT = sys.argv[1] if len(sys.argv) > 1 else "3"


@contextmanager
def local_server() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder:
        ready = Path(folder, "ready.json")
        command = [sys.executable, "-m", "tickwright", "serve", "--port", "0", "--game", "arena"]
        command += ["--workers", "1", "--data-dir", folder, "--ready-file", str(ready)]
        with subprocess.Popen(command) as server:
            try:
                while not ready.exists():
                    if server.poll() is not None:
                        sys.exit("the server did not start")
                    time.sleep(0.05)
                yield json.loads(ready.read_text())
            finally:
                server.terminate()


def commentate(match: Match, names: dict[int, str]) -> None:
    def say(text: str) -> None:
        print(f"{match.confirmed_tick / arena.game.tick_hz:5.1f} s  {text}", flush=True)

    def on_wound(wound: arena.Wound) -> None:
        say(f"{names[wound.attacker]} hits {names[wound.victim]} for {wound.damage}")

    match.on(arena.Wound, on_wound)
    match.on(arena.Kill, lambda kill: say(f"*** {names[kill.attacker]} scores ***"))


async def play(name: str, url: str) -> None:
    async with connect(url, arena.game) as client:
        await client.login(name)
        room = await client.join_or_create("arena", seats=2, options={"score_limit": SCORE_LIMIT})
        await room.ready()
        match = await room.match()
        rng = Rng.seeded(match.seat)
        match.drive(lambda view: arena.game.bot(view, match.seat, rng))
        print(f"{name} is playing over {match.transport}; first to {SCORE_LIMIT} wins")
        if match.seat == 0:
            commentate(match, {each.seat: each.name for each in room.state.members})
        me, stats = (await match.result()).seats[match.seat], match.stats
        print(
            f"{name} {'wins' if me.won else 'loses'} with {me.score}:",
            f"{stats.hash_checks} hash checks, {stats.desyncs} desyncs,",
            f"{stats.bytes_in // match.confirmed_tick} bytes a tick",
        )


async def main(urls: dict[str, str]) -> None:
    await asyncio.gather(play(NAMES[0], urls["tcp"]), play(NAMES[1], urls["kcp"]))


if __name__ == "__main__":
    with local_server() as addresses:
        asyncio.run(main(addresses))
