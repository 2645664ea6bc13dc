"""`tickwright sim`."""

import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from tickwright.server.commands.match_flags import (
    GameFlag,
    OptionFlag,
    PlayersFlag,
    TicksFlag,
    match_options,
)
from tickwright.server.commands.output import JsonFlag, finish
from tickwright.server.gc_pause import gc_paused
from tickwright.server.progress import prepare_kernels, progress


def sim(
    game: GameFlag,
    ticks: TicksFlag = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Seeds world and bots.")] = 0,
    players: PlayersFlag = None,
    option: OptionFlag = None,
    check_rollback: Annotated[
        bool, typer.Option("--check-rollback", help="Run each tick again in a fresh world.")
    ] = False,
    check_overflow: Annotated[
        bool, typer.Option("--check-overflow", help="Run each tick again in exact arithmetic.")
    ] = False,
    record: Annotated[Path | None, typer.Option(help="Write the replay to this file.")] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Time each system.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Play a match between bots with no sockets, as fast as it goes."""
    with gc_paused():
        from tickwright.server.endings import why_endless
        from tickwright.server.simulation import simulate
        from tickwright.sim import Profiler, Setup, SetupError, World, find_game
        from tickwright.sim.checks import DeterminismError
        from tickwright.sync.replay_rows import answer_name
        from tickwright.sync.standings import final_outcome

        rules = find_game(game)
    options = rules.resolve_options(match_options(option, ticks))
    setup = Setup.filled(rules, players or rules.max_players, seed, options)
    if why := why_endless(rules, options):
        raise SetupError(why)
    prepare_kernels()
    doing = "simulating" if options["ticks"] else "simulating until the rules call world.finish()"
    recorded = bytearray()
    profiler = Profiler(time.perf_counter_ns) if profile else None
    answers: Counter[str] = Counter()
    try:
        with progress(doing) as update:

            def on_tick(world: World) -> None:
                update(world.tick, world.option("ticks"))
                if world.refusals:
                    answers.update(map(answer_name, world.refusals))

            world, tick_ms = simulate(
                rules,
                setup,
                check_rollback=check_rollback,
                check_overflow=check_overflow,
                journal=recorded.extend if record else None,
                on_tick=on_tick,
                profiler=profiler,
            )
    except DeterminismError as error:
        finish({"ok": False, "error": str(error)}, as_json=as_json)
        return
    if record:
        try:
            record.write_bytes(recorded)
        except OSError as error:
            raise typer.BadParameter(f"{record}: {error.strerror}", param_hint="--record") from None
    ordered = sorted(tick_ms) or [0.0]
    outcome = final_outcome(world)
    summary: dict[str, Any] = {
        "ok": True,
        "game": rules.name,
        "ticks": world.tick,
        "hash": f"{world.hash():016x}",
        "entities": sum(len(world[kind]) for kind in rules.tables),
        "tick_ms_p50": round(ordered[len(ordered) // 2], 4),
        "tick_ms_p99": round(ordered[len(ordered) * 99 // 100], 4),
        "winners": list(outcome.winners),
        "scores": dict(outcome.scores),
        "stats": outcome.stats,
        "grants": outcome.grants,
        "counters": dict(rules.counters(world)) if rules.counters else {},
    }
    if rules.commands:
        summary["commands"] = dict(answers)
    if profiler:
        summary["profile"] = [
            {
                "system": name,
                "calls": cost.calls,
                "us_a_tick": round(cost.total_ns / 1000 / max(world.tick, 1), 1),
                "longest_us": round(cost.longest_ns / 1000),
            }
            for name, cost in sorted(profiler.costs.items(), key=lambda it: -it[1].total_ns)
        ]
    finish(summary, as_json=as_json)
