"""`tickwright play`."""

import asyncio
from typing import Annotated
from urllib.parse import urlencode

import typer

from tickwright.gateway.messages import coded, game_limits, settings_from
from tickwright.protocol import wire
from tickwright.protocol.modes import mode_number
from tickwright.room.errors import RoomError
from tickwright.server.commands.browser import NoBrowserFlag, show_page
from tickwright.server.commands.match_flags import GameFlag, OptionFlag, match_options
from tickwright.server.logs import configure_logs
from tickwright.server.runtime import run, until_stop_signal
from tickwright.server.settings import Settings, SettingsError, load_settings

Text = str | None


def play(
    game: GameFlag = "arena",
    players: Annotated[int, typer.Option(min=1, help="Seats for people.")] = 2,
    bots: Annotated[int, typer.Option(min=0, help="Seats for bots.")] = 0,
    mode: Annotated[str, typer.Option(help="framesync or statesync.")] = "",
    option: OptionFlag = None,
    latency_ms: Annotated[
        int, typer.Option(min=0, max=2000, help="Round trip that the page adds, to try lag.")
    ] = 0,
    no_browser: NoBrowserFlag = False,
    host: Annotated[Text, typer.Option(help="0.0.0.0 lets other computers join.")] = None,
    port: Annotated[Text, typer.Option(help="The gateway's port; 0 takes free ones.")] = None,
    http_port: Annotated[Text, typer.Option(help="The page's port.")] = None,
    data_dir: Annotated[Text, typer.Option(help="Where replays are kept.")] = None,
    ready_file: Annotated[Text, typer.Option(help="Gets the server's addresses.")] = None,
) -> None:
    """Start a server, and open a page with a room to play in."""
    flags = {"host": host, "port": port, "http_port": http_port, "data_dir": data_dir}
    fixed = {"game": [game], "workers": 1, "on_stop": "end", "reload": True}
    settings = load_settings(None, {**flags, "ready_file": ready_file, **fixed})
    configure_logs(settings.log_level, settings.log_format)
    options = {name: str(value) for name, value in match_options(option, None).items()}
    room = wire.RoomSettings(mode=mode_number(mode), options=options)
    run(until_stop_signal(_play(settings, room, players, bots, latency_ms, not no_browser)))


def avoiding_reserved_ports(settings: Settings) -> Settings:
    """The settings, with free ports in place of the default ones if the system forbids those."""
    from tickwright.transport.sockets import is_reserved

    ports = (settings.port, settings.gateway_http_port)
    if "port" not in settings.model_fields_set and any(map(is_reserved, ports)):
        return settings.model_copy(update={"port": 0})
    return settings


async def _play(
    settings: Settings,
    room: wire.RoomSettings,
    players: int,
    bots: int,
    latency_ms: int,
    open_browser: bool,
) -> None:
    from tickwright.server.node import running_server

    async with running_server(avoiding_reserved_ports(settings)) as server:
        (game,) = server.games()
        if bots and not game.has_bot:
            raise SettingsError(f"--bots: {game.name} has no bot")
        if bots and game.drop_in:
            raise SettingsError(
                f"--bots: {game.name} is a world, whose DropIn says how many it has"
            )
        if game.drop_in:
            players = 1  # Each browser window adds one more player.
        if game.has_bot:
            bots = max(bots, game.min_players - players)
        room.seats = players + bots
        try:
            checked = settings_from(room).checked(game_limits(game))
        except RoomError as error:
            raise coded(error) from None
        query = {"play": game.name, "players": players, "bots": bots, "mode": checked.mode}
        query |= {f"option.{name}": value for name, value in room.options.items()}
        if latency_ms:
            query["latency"] = latency_ms
        url = f"{server.addresses()['http']}/?{urlencode(query)}"
        show_page(f"Play {game.name} at", url, open_browser=open_browser)
        await asyncio.Event().wait()
