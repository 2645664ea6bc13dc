"""Swarm on Tickwright and on Colyseus, in interleaved rounds. Needs Linux, two cores and Node 22+.

Each server is pinned to one core and its load to another. Tickwright's CPU is the sum over its
gateway and worker, with the journal on.
"""

import argparse
import json
import os
import subprocess
import time
from statistics import median
from typing import Any

from harness import PEERS, TICKWRIGHT, cpu_ms, peak_rss_mb, report, server

SHAPES = {"small": (25, 56), "large": (2, 1000)}
PLAYERS, TICK_HZ = 8, 30
SERVER_CPU, LOAD_CPU = "1", "0"
WARMUP_S = 5


def colyseus(shape: str, window_s: int) -> dict[str, Any]:
    settings = {"SERVER_CPU": SERVER_CPU, "LOAD_CPU": LOAD_CPU, "WARMUP_S": str(WARMUP_S)}
    done = subprocess.run(
        ["bash", PEERS / "colyseus" / "run.sh", shape],
        env={**os.environ, **settings, "WINDOW_S": str(window_s)},
        stdout=subprocess.PIPE,
    )
    if done.returncode:
        raise SystemExit(f"the Colyseus run failed: {done.stdout.decode()}")
    return json.loads(done.stdout)


def tickwright(shape: str, window_s: int) -> dict[str, Any]:
    rooms, npcs = SHAPES[shape]
    with server("--workers", "1", prefix=["taskset", "-c", SERVER_CPU]) as ready:
        pids = [ready["gateway_pid"], *ready["battle_pids"]]
        command = ["taskset", "-c", LOAD_CPU, *TICKWRIGHT, "bots", "--url", ready["tcp"]]
        command += ["--game", "swarm", "--mode", "statesync", "--light", "--json"]
        command += ["--rooms", str(rooms), "--players", str(PLAYERS), "--option", f"npcs={npcs}"]
        command += ["--ticks", str((WARMUP_S + window_s + 3) * TICK_HZ)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as bots:
            first_line = bots.stdout.readline()
            time.sleep(WARMUP_S)
            began, before = time.monotonic(), cpu_ms(pids)
            time.sleep(window_s)
            seconds, used = time.monotonic() - began, cpu_ms(pids) - before
            summary = json.loads([first_line, *bots.stdout][-1])
        if not summary["ok"] or min(summary["tick_hz"], summary["input_hz"]) < 0.97 * TICK_HZ:
            raise SystemExit(f"the Tickwright run was not valid: {summary}")
        return {
            "server": "tickwright",
            "transport": "tcp",
            "rooms": rooms,
            "npcs": npcs,
            "cpu_ms_per_room_tick": round(used / (seconds * summary["tick_hz"] * rooms), 4),
            **{key: summary[key] for key in ("tick_hz", "input_hz", "bytes_per_client_tick")},
            "worker_peak_mb": peak_rss_mb(pids[1]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--window-s", type=int, default=10)
    given = parser.parse_args()
    for shape in given.shape or SHAPES:
        runs: dict[str, list[dict[str, Any]]] = {"colyseus": [], "tickwright": []}
        for _ in range(given.rounds):
            for measure in (colyseus, tickwright):
                runs[measure.__name__].append(run := measure(shape, given.window_s))
                report(**run)
        for figure in ("cpu_ms_per_room_tick", "bytes_per_client_tick"):
            theirs, ours = (median(run[figure] for run in each) for each in runs.values())
            ratio = round(theirs / ours, 2)
            report(shape=shape, figure=figure, colyseus=theirs, tickwright=ours, ratio=ratio)


if __name__ == "__main__":
    main()
