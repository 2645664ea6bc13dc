"""`tickwright bots`."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

import structlog
import typer

from tickwright.protocol import wire
from tickwright.protocol.modes import mode_number
from tickwright.server.commands.match_flags import (
    GameFlag,
    OptionFlag,
    PlayersFlag,
    TicksFlag,
    match_options,
)
from tickwright.server.commands.output import JsonFlag, finish, print_json
from tickwright.server.progress import prepare_kernels, progress
from tickwright.server.runtime import run
from tickwright.transport.conditions import Conditions
from tickwright.transport.endpoint import Endpoint

if TYPE_CHECKING:
    from tickwright.clients.bots import BotRun

log = structlog.get_logger()


def bots(
    url: Annotated[
        str, typer.Option(help="The gateway: tcp, tls, kcp, kcps, ws or wss://host:port.")
    ],
    game: GameFlag,
    mode: Annotated[str, typer.Option(help="framesync or statesync.")] = "",
    rooms: Annotated[int, typer.Option(min=1, max=10_000, help="Matches played at once.")] = 1,
    players: PlayersFlag = None,
    ticks: TicksFlag = None,
    option: OptionFlag = None,
    matchmake: Annotated[
        bool, typer.Option("--matchmake", help="Each bot queues alone for a match.")
    ] = False,
    light: Annotated[
        bool, typer.Option("--light", help="Only one bot decodes; the rest send and count.")
    ] = False,
    latency_ms: Annotated[float, typer.Option(min=0, max=5000, help="Added round trip.")] = 0,
    jitter_ms: Annotated[float, typer.Option(min=0, max=5000, help="Its variation.")] = 0,
    loss: Annotated[float, typer.Option(min=0, max=0.9, help="Share of packets lost.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Play real matches on a running server."""
    from tickwright.clients.bots import BotPlan, BotRun, default_players
    from tickwright.server.endings import why_endless
    from tickwright.sim import SetupError, find_game

    Endpoint.parse(url)
    mode_number(mode)
    rules = find_game(game)
    options = match_options(option, ticks)
    if why := why_endless(rules, rules.resolve_options(options)):
        log.warning("the bots will play until they are stopped", why=why)
    players = players or default_players(rules)
    if not rules.min_players <= players <= rules.max_players:
        limits = f"{rules.min_players} to {rules.max_players}"
        raise SetupError(f"--players: {rules.name} takes {limits} players, not {players}")
    conditions = Conditions(latency_ms=latency_ms, jitter_ms=jitter_ms, loss=loss)
    plan = BotPlan(
        url=url,
        game=rules,
        mode=mode,
        rooms=rooms,
        players=players,
        options=options,
        light=light,
        matchmake=matchmake,
        conditions=None if conditions == Conditions() else conditions,
    )
    # On the state feed no system runs here, and each client loads the few kernels that do.
    if mode_number(mode or rules.modes[0]) == wire.MODE_FRAMESYNC:
        prepare_kernels()
    playing = BotRun(plan)
    playing.on_playing = lambda: (
        print_json({"event": "playing"}) if as_json else log.info("playing")
    )
    finish(run(_play(playing, ticks or 0)), as_json=as_json)


async def _play(playing: "BotRun", ticks: int) -> dict[str, Any]:
    task = asyncio.create_task(playing.play())
    with progress("playing") as update:
        while not (await asyncio.wait([task], timeout=0.5))[0]:
            update(min((each.confirmed_tick for each in playing.matches), default=0), ticks)
    return task.result()
