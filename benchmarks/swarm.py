"""Swarm on Tickwright and on Colyseus, in interleaved rounds. Needs Linux, two cores and Node 22+.

Each server is pinned to one core and its load to another. Tickwright's CPU is the sum over its
gateway and worker, with the journal, metrics and limits on.
"""

import argparse
import json
import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from chart import bar_chart
from harness import (
    LOAD_CPU,
    ON_SERVER_CPU,
    PEERS,
    SERVER_CPU,
    TICKWRIGHT,
    cpu_ms,
    peak_rss_mb,
    pids_of,
    report,
    server,
)

SHAPES = {"small": (25, 56), "large": (2, 1000)}
PLAYERS, TICK_HZ = 8, 30
TRANSPORTS = {"small": ("tcp", "ws", "kcp"), "large": ("tcp",)}
FIGURES = {
    "cpu_ms_per_room_tick": "CPU ms a room-tick",
    "bytes_per_client_tick": "Bytes a client-tick",
}
WARMUP_S = 5


def colyseus(shape: str, window_s: int) -> dict[str, Any]:
    settings = {
        "SERVER_CPU": SERVER_CPU,
        "LOAD_CPU": LOAD_CPU,
        "WARMUP_S": WARMUP_S,
        "WINDOW_S": window_s,
    }
    done = subprocess.run(
        ["bash", PEERS / "colyseus" / "run.sh", shape],
        env={**os.environ, **{name: str(value) for name, value in settings.items()}},
        stdout=subprocess.PIPE,
    )
    if done.returncode:
        raise SystemExit(f"the Colyseus run failed: {done.stdout.decode()}")
    return json.loads(done.stdout)


def tickwright(shape: str, transport: str, window_s: int) -> dict[str, Any]:
    rooms, npcs = SHAPES[shape]
    with server("--workers", "1", prefix=ON_SERVER_CPU) as ready:
        pids = pids_of(ready)
        command = ["taskset", "-c", str(LOAD_CPU), *TICKWRIGHT, "bots", "--url", ready[transport]]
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
            "transport": transport,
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
    parser.add_argument("--chart", type=Path, help="Draw the medians in this SVG file.")
    given = parser.parse_args()
    panels = []
    for shape in given.shape or SHAPES:
        runs: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for _ in range(given.rounds):
            runs["Colyseus, ws"].append(run := colyseus(shape, given.window_s))
            report(**run)
            for transport in TRANSPORTS[shape]:
                run = tickwright(shape, transport, given.window_s)
                runs[f"Tickwright, {transport}"].append(run)
                report(**run)
        for figure, title in FIGURES.items():
            medians = {name: median(run[figure] for run in each) for name, each in runs.items()}
            theirs, *ours = medians.values()
            ratios = {
                t: round(theirs / it, 2) for t, it in zip(TRANSPORTS[shape], ours, strict=True)
            }
            report(shape=shape, figure=figure, medians=medians, ratios=ratios)
            rooms, npcs = SHAPES[shape]
            panels.append((f"{title}: {rooms} rooms of {npcs:,} npcs", medians))
    if given.chart:
        given.chart.write_text(bar_chart(panels))


if __name__ == "__main__":
    main()
