"""What the C# SDK allocates in steady play against a real server, by runtime and transport.

It needs the .NET 8 SDK and Mono. peers/csharp/Allocations.cs is the client.
"""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import PEERS, report, self_signed, server

sys.path.insert(0, str(PEERS.parents[1]))

from tests.csharp import toolchain
from tickwright.server.authoring.generate.output import generated_files, write_files
from tickwright.sim import find_game

GAMES = ("swarm", "arena")
TICK_HZ = 30
WARM_UP_TICKS = 300
CONTROL_TICKS = 30


def compile_client() -> Path:
    folder = toolchain.BUILD / "allocations"
    generated: dict[Path, str] = {}
    for name in GAMES:
        generated |= generated_files(find_game(name), "csharp", folder)
    write_files(generated)
    return toolchain.program("allocations", [PEERS / "csharp" / "Allocations.cs", *generated])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=1000)
    ticks = parser.parse_args().ticks
    if not toolchain.is_installed():
        raise SystemExit("this needs the .NET 8 SDK and Mono: see docs/development.md")
    client = compile_client()
    flags = ["--workers", "1", *(word for name in GAMES for word in ("--game", name))]
    with TemporaryDirectory() as folder:
        certificate, key = self_signed(Path(folder))
        encrypting = ["--tls-cert", str(certificate), "--tls-key", str(key)]
        with server(*flags) as plain, server(*flags, *encrypting) as encrypted:
            urls = [plain["tcp"], plain["ws"], plain["kcp"], encrypted["tcp"], encrypted["ws"]]
            # Swarm has no events, and its rows never come or go, so arena is played too.
            matches = [*(("swarm", url) for url in urls), ("arena", plain["tcp"])]

            def play(runtime: str, game: str, url: str) -> dict[str, Any]:
                counts = (WARM_UP_TICKS, ticks, CONTROL_TICKS)
                timeout_s = 60 + sum(counts) / TICK_HZ
                arguments = (game, url, certificate, *counts)
                figures = json.loads(
                    toolchain.run(runtime, client, *arguments, timeout_s=timeout_s)
                )
                return {"runtime": runtime, "game": game, "transport": url.split(":")[0], **figures}

            # What a client allocates does not depend on the load, so they all play at once.
            with ThreadPoolExecutor(len(toolchain.RUNTIMES) * len(matches)) as pool:
                runs = [
                    pool.submit(play, runtime, game, url)
                    for runtime in toolchain.RUNTIMES
                    for game, url in matches
                ]
                results = [run.result() for run in runs]
    for figures in results:
        report(**figures)
    if not all(each["control_bytes"] >= each["control_objects"] > 0 for each in results):
        raise SystemExit("a counter did not see the control's objects")


if __name__ == "__main__":
    main()
