"""`tickwright smoke`."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from tickwright.server.commands.match_flags import GameFlag
from tickwright.server.commands.output import JsonFlag, finish, print_table
from tickwright.server.logs import configure_logs
from tickwright.server.progress import prepare_kernels
from tickwright.server.runtime import run, until_stop_signal
from tickwright.server.settings import Settings
from tickwright.store.folder import DataFolder
from tickwright.transport.endpoint import TRANSPORTS

_SHOWN = ("transport", "mode", "ok", "tick_hz", "hash_checks", "desyncs", "replay_verified")
_SPARE_S = 60


def smoke(
    game: GameFlag = "arena",
    ticks: Annotated[int, typer.Option(min=1, help="The length of each match.")] = 120,
    as_json: JsonFlag = False,
) -> None:
    """Start a server, play every transport in both modes, verify the replays, and clean up."""
    with TemporaryDirectory(prefix="tickwright-smoke-") as folder:
        runs = run(until_stop_signal(_smoke(Path(folder), game, ticks)))
    if runs is None:
        raise typer.Abort
    ok = all(each["ok"] for each in runs)
    if as_json:
        finish({"ok": ok, "runs": runs}, as_json=True)
        return
    print_table([{key: each[key] for key in _SHOWN} for each in runs])
    errors = [f"{each['transport']} {each['mode']}: {e}" for each in runs for e in each["errors"]]
    finish({"ok": ok, "errors": errors}, as_json=False)


async def _smoke(folder: Path, reference: str, ticks: int) -> list[dict[str, Any]]:
    from tickwright.clients.bots import BotPlan, BotRun, default_players
    from tickwright.server.node import running_server
    from tickwright.sim import find_game
    from tickwright.sync.journal import JournalError
    from tickwright.sync.replay import Replay

    game = find_game(reference)

    def replay_fault(match_id: str) -> str:
        try:
            replay = Replay.open(DataFolder(folder).replay(match_id))
            found = replay.verify(game)
        except JournalError as error:
            return str(error)
        if found:
            return f"the replay diverges at tick {found.tick}: {found.reason}"
        return "" if replay.result else "the replay has no result"

    async def play(url: str, transport: str, mode: str) -> dict[str, Any]:
        players = default_players(game)
        plan = BotPlan(url=url, game=game, mode=mode, players=players, options={"ticks": ticks})
        playing = BotRun(plan)
        summary = await playing.play(timeout_s=ticks / game.tick_hz + _SPARE_S)
        faults = [await asyncio.to_thread(replay_fault, each.match_id) for each in playing.results]
        verified = bool(faults) and not any(faults)
        summary["errors"] += filter(None, faults)
        summary["ok"] &= verified
        return {"transport": transport, "mode": mode, **summary, "replay_verified": verified}

    settings = Settings(port=0, workers=2, data_dir=folder, game=[reference], log_level="warning")
    configure_logs(settings.log_level)
    async with running_server(settings) as server:
        await asyncio.to_thread(prepare_kernels)
        urls = server.addresses()
        return await asyncio.gather(
            *(play(urls[each], each, mode) for each in TRANSPORTS for mode in game.modes)
        )
