"""What a step of arena's predictor costs in Node.js as bytecode, beside one written by hand."""

import argparse
import json
import subprocess
import time
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from harness import report

from tickwright.games import arena
from tickwright.portable.programs import compiled_predictors
from tickwright.server.simulation import simulate
from tickwright.sim import Setup, Table, World
from tickwright.sync.schema import schema_of, sent_columns

COMPARE = Path(__file__).with_name("prediction_step") / "compare.js"


def rows_of(table: Table[Any]) -> list[dict[str, int]]:
    names = ["id", *(each.name for each in sent_columns(table.spec))]
    return [{name: int(getattr(row, name)) for name in names} for row in table]


def record(ticks: int) -> dict[str, Any]:
    """Eight bots' heroes before each tick, with the inputs that they then gave."""
    recorded: list[dict[str, Any]] = []

    def note(world: World) -> None:
        if recorded:
            recorded[-1]["inputs"] = rows_of(world[arena.Controls])
        recorded.append({"tick": world.tick + 1, "hero": rows_of(world[arena.Hero])})

    setup = Setup.filled(arena.game, 8, options={"ticks": ticks})
    world = simulate(arena.game, setup, on_tick=note).world
    return {"obstacle": rows_of(world["obstacle"]), "ticks": recorded[:-1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--processes", type=int, default=7)
    flags = parser.parse_args()
    began = time.process_time()
    program = compiled_predictors(arena.game).program
    compile_ms = (time.process_time() - began) * 1000
    schema = schema_of(arena.game).to_message()
    schema.predictor = program
    given = record(flags.ticks) | {"schema": schema.SerializeToString().hex()}
    with TemporaryDirectory() as folder:
        path = Path(folder, "ticks.json")
        path.write_text(json.dumps(given | {"rounds": flags.rounds}))
        # Each process may optimise the code in its own way.
        command = ["node", COMPARE, path]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(flags.processes)]
    ratios = [median(map(truediv, run["bytecode"], run["by_hand"])) for run in runs]
    report(
        steps=runs[0]["steps"],
        by_hand_us=round(median(median(run["by_hand"]) for run in runs), 2),
        bytecode_us=round(median(median(run["bytecode"]) for run in runs), 2),
        ratio=round(median(ratios), 2),
        ratio_by_process=[round(each, 2) for each in ratios],
        program_bytes=len(program),
        import_and_compile_ms=round(compile_ms),
    )


if __name__ == "__main__":
    main()
