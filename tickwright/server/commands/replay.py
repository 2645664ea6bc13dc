"""`tickwright replay`."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tickwright.protocol import wire
from tickwright.protocol.modes import mode_name
from tickwright.server.commands.browser import NoBrowserFlag, show_page
from tickwright.server.commands.output import JsonFlag, finish, print_json, printable
from tickwright.server.progress import prepare_kernels, progress
from tickwright.server.runtime import run, until_stop_signal

if TYPE_CHECKING:
    from tickwright.sim import Game, World
    from tickwright.sync.replay import Replay
    from tickwright.sync.replay_checks import Divergence

app = typer.Typer(help="Work with a recorded match.", no_args_is_help=True)

RulesFlag = Annotated[
    str,
    typer.Option("--game", help="The game's folder or module:object, if it is not installed."),
]


@app.command()
def info(file: Path, as_json: JsonFlag = False) -> None:
    """Describe a replay. This needs no game, so it reads any replay."""
    from tickwright.store.results import figures_of, standing_name
    from tickwright.sync.journal import JOURNAL_FORMAT
    from tickwright.sync.messages import options_from

    replay = _open(file)
    header = replay.header
    result = replay.result
    rules = replay.stages[0].rules  # A world's later replay may begin after an upgrade.
    started = datetime.fromtimestamp(min(header.started_at_ms // 1000, 2**33), UTC)
    players: list[dict[str, Any]] = [{"seat": m.seat, "name": m.name} for m in header.members]
    if result:
        fields = ("seat", "name", "score", "won")
        players = [
            {name: getattr(seat, name) for name in fields} | {"standing": standing_name(seat)}
            for seat in result.seats
        ]
        if any(seat.stats or seat.grants for seat in result.seats):
            for player, seat in zip(players, result.seats, strict=True):
                player |= figures_of(seat)
    summary = {
        "format": JOURNAL_FORMAT,
        "match_id": header.match_id,
        "epoch": header.epoch,
        "game": header.game,
        "game_version": rules.game_version,
        "rules_hash": rules.rules_hash,
        "revisions": dict(sorted(rules.revisions.items())),
        "mode": mode_name(header.mode),
        "started_at": started.isoformat() if header.started_at_ms else None,
        "seed": header.setup.seed,
        "options": dict(options_from(rules.setup)),
        "tick_hz": header.tick_hz,
        "ticks": replay.ticks,
        "checkpoints": len(replay.checkpoint_ticks),
        "ending": wire.Ending.Name(result.ending).removeprefix("ENDING_").lower()
        if result
        else None,
        "detail": result.detail if result else None,
        **_condition(replay),
        "players": players,
    }
    if upgrades := [stage.rules for stage in replay.stages[1:]]:
        summary["upgrades"] = [
            {"tick": it.since_tick, "game_version": it.game_version, "rules_hash": it.rules_hash}
            for it in upgrades
        ]
    finish(summary, as_json=as_json)


@app.command()
def state(
    file: Path,
    tick: Annotated[int | None, typer.Option(min=0, help="By default, the end.")] = None,
    table: Annotated[str, typer.Option(help="Only this table.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Show the last checkpoint at or before a tick. This needs no game."""
    from tickwright.sync.replay_rows import recorded_tables

    replay = _open(file)
    found, tables = recorded_tables(replay, replay.ticks if tick is None else tick)
    if table and table not in tables:
        raise typer.BadParameter(f"there is no table {table!r}, only {', '.join(tables)}")
    shown = {table: tables[table]} if table else tables
    if as_json:
        print_json({"tick": found, "tables": shown})
        return
    print(f"The checkpoint of tick {found}")
    for name, rows in shown.items():
        if rows or table:
            print(printable(f"{name}:"))
            for row in rows:
                print(printable(f"  {_in_words(row)}"))


@app.command()
def inputs(file: Path, as_json: JsonFlag = False) -> None:
    """List each change of a seat's input. This needs no game."""
    from tickwright.sync.replay_rows import recorded_inputs

    replay = _open(file)
    count = 0
    for row in recorded_inputs(replay):
        count += 1
        if as_json:
            print_json(row)
        else:
            print(printable(f"{row.pop('tick'):>7}  {_in_words(row)}"))
    finish({"ok": True, "inputs": count, **_condition(replay)}, as_json=as_json)


@app.command()
def verify(file: Path, game: RulesFlag = "", as_json: JsonFlag = False) -> None:
    """Simulate a replay again, and check its hashes, checkpoints and result."""
    replay = _open(file)
    rules = _rules(replay, game)
    with progress("verifying") as update:
        found = replay.verify(rules, lambda tick: update(tick, replay.ticks))
    summary = {"ok": found is None, "ticks": replay.ticks, **_condition(replay), **_describe(found)}
    finish(summary, as_json=as_json)


@app.command()
def diff(left: Path, right: Path, game: RulesFlag = "", as_json: JsonFlag = False) -> None:
    """Find the first tick and field at which two replays differ."""
    ours = _open(left)
    theirs = _open(right)
    hashes = [each.header.rules_hash for each in (ours, theirs)]
    if hashes[0] != hashes[1]:
        reason = f"the rules differ: {left} has {hashes[0]} and {right} has {hashes[1]}"
        finish({"ok": False, "tick": 0, "reason": reason, "differences": []}, as_json=as_json)
    found = ours.diff(theirs, _rules(ours, game))
    finish({"ok": found is None, **_describe(found)}, as_json=as_json)


@app.command()
def commands(file: Path, game: RulesFlag = "", as_json: JsonFlag = False) -> None:
    """List the commands with their answers, and the external events, in the order handled.

    Without the match's rules, the answers are unknown.
    """
    from tickwright.sim import SetupError
    from tickwright.sync.journal import JournalError
    from tickwright.sync.replay_rows import recorded_rows, replay_rows

    replay = _open(file)
    counts = {"commands": 0, "external_events": 0}
    try:
        rows = replay_rows(replay, _rules(replay, game))
    except (SetupError, JournalError):
        if game or not replay.header.schema:
            raise
        rows = recorded_rows(replay)
    for row in rows:
        counts["commands" if "command" in row else "external_events"] += 1
        if as_json:
            print_json(row)
        else:
            name = row.get("command") or row["event"]
            fields = _in_words(row["fields"])
            print(printable(f"{row['tick']:>7}  {name}({fields})  {row.get('answer', 'external')}"))
    finish({"ok": True, **counts, **_condition(replay)}, as_json=as_json)


@app.command()
def explain(
    file: Path,
    last_damage: Annotated[bool, typer.Option("--last-damage", help="The default.")] = False,
    last_death: Annotated[bool, typer.Option("--last-death", help="A death instead.")] = False,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="List what was blocked, refused or paused, and why.")
    ] = False,
    unit: Annotated[int, typer.Option(min=0, help="Only what happened to this unit's id.")] = 0,
    tick: Annotated[int | None, typer.Option(min=0, help="Only up to this tick.")] = None,
    game: RulesFlag = "",
    as_json: JsonFlag = False,
) -> None:
    """Trace a damage or a death back to the input that caused it."""
    from tickwright.battle.toolkit import uses_toolkit
    from tickwright.sim import RulesError

    if last_damage and last_death:
        raise typer.BadParameter("give only one of --last-damage and --last-death")
    replay = _open(file)
    kind = "death" if last_death else "damage"
    rules = _rules(replay, game)
    if not uses_toolkit(rules):
        raise RulesError(f"{rules.name} does not use the combat toolkit, so it has no trace")
    from tickwright.combat.explain import explain as trace_back

    with progress("tracing") as update:

        def worlds() -> Iterator["World"]:
            for world in _play_stage(replay, rules, replay.ticks if tick is None else tick):
                update(world.tick, replay.ticks)
                yield world

        playing = worlds()
        found = trace_back(playing, kind, unit=unit, until=tick)
        if following := next(playing, None):
            replay.confirm(following)
    summary: dict[str, Any] = {"ok": True}
    if last_damage or last_death or not decisions:
        summary = {"ok": bool(found.chain), "chain": [each.as_json() for each in found.chain]}
        summary |= {} if found.chain else {"reason": f"there was no such {kind}"}
    if decisions:
        summary["decisions"] = [each.as_json() for each in found.decisions]
    finish(summary, as_json=as_json)


@app.command()
def view(
    file: Path,
    game: RulesFlag = "",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 0,
    no_browser: NoBrowserFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Watch a replay in a browser: play, pause, change speed, scrub and inspect."""
    from tickwright.server.replay_viewer import replay_viewer

    replay = _open(file)
    rules = _rules(replay, game)

    async def serve() -> None:
        async with replay_viewer(replay, rules, host, port) as url:
            if as_json:
                finish({"http": url, "ticks": replay.ticks, **_condition(replay)}, as_json=True)
            else:
                show_page("Watch the replay at", url, open_browser=not no_browser)
            await asyncio.Event().wait()

    run(until_stop_signal(serve()))


def _open(file: Path) -> "Replay":
    from tickwright.sync.replay import Replay

    return Replay.open(file)


def _rules(replay: "Replay", reference: str) -> "Game":
    from tickwright.sim import SetupError, find_game
    from tickwright.sim.discovery import installed_games
    from tickwright.sync.stages import build_for

    # Only the person at the keyboard may name a module; a file may not.
    if not reference and replay.header.game not in installed_games():
        name = replay.header.game
        raise SetupError(f"{replay.name} is of {name!r}, which is not installed; pass --game")
    game = find_game(reference or replay.header.game)
    for stage in replay.stages:
        build_for(game, stage, replay.name)
    prepare_kernels()
    return game


def _play_stage(replay: "Replay", game: "Game", tick: int) -> Iterator["World"]:
    """Play the ticks that had the same rules as this one, since a trace follows one world."""
    if len(replay.stages) == 1:
        yield from replay.play(game)
        return
    stage = replay.stage_at(tick - 1)
    yield (world := replay.seek(game, stage.first_tick))
    while world.tick < (stage.following.first_tick if stage.following else replay.ticks):
        yield replay.step_strictly(world)


def _in_words(fields: dict[str, Any]) -> str:
    return ", ".join(f"{field}={value!r}" for field, value in fields.items())


def _condition(replay: "Replay") -> dict[str, Any]:
    notes = [f"ticks {first} to {last} were never stored" for first, last in replay.gaps]
    # Only a world is set up with nobody in it.
    is_world = not replay.header.members
    goes_on = is_world and replay.result is None and not replay.unread_bytes
    is_truncated = replay.result is None and not goes_on
    if goes_on:
        first = replay.checkpoint_ticks[0]
        notes.append(f"it has ticks {first} to {replay.ticks} of a world that had not ended")
    if is_truncated:
        notes.append(
            f"the journal is cut short: it reads to its last whole record, at tick {replay.ticks}, "
            f"and {replay.unread_bytes} bytes after that are unread"
        )
    return {"truncated": is_truncated, "notes": notes}


def _describe(found: "Divergence | None") -> dict[str, Any]:
    from tickwright.sim.schema import json_value

    if found is None:
        return {}
    fields = [
        {key: json_value(value) for key, value in each._asdict().items()}
        for each in found.differences
    ]
    return {"tick": found.tick, "reason": found.reason, "differences": fields}
