"""`tickwright query` and `tickwright mcp`: the channel's queries, for a shell and for a model."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import QUERIES, Json
from tickwright.server.bridges.extras import needing
from tickwright.server.commands.admin import Folder, Token
from tickwright.server.commands.output import JsonFlag, finish, print_table, printable
from tickwright.server.runtime import run
from tickwright.server.settings import ENV_PREFIX, Settings
from tickwright.store.folder import DataFolder, read_secret
from tickwright.transport.endpoint import DEFAULT_PORT, Endpoint

if TYPE_CHECKING:
    from tickwright.clients.channel import Channel

_DEFAULT_URL = f"kcp://127.0.0.1:{DEFAULT_PORT}"
_NOTHING_FOUND = (wire.NOT_FOUND, wire.MATCH_NOT_FOUND)
_WIDEST_TABLE = 8

Url = Annotated[str, typer.Option(envvar=f"{ENV_PREFIX}GATEWAY", help="A gateway's address.")]
Ticket = Annotated[
    str, typer.Option(envvar=f"{ENV_PREFIX}TICKET", help="See only what this ticket's holder may.")
]


def query(
    query_type: Annotated[str, typer.Argument(metavar="QUERY", help=", ".join(QUERIES))],
    name: Annotated[
        str, typer.Argument(help="A player's name or id; for get_ability_detail, an ability's.")
    ] = "",
    match: Annotated[str, typer.Option(help="A match's id.")] = "",
    game: Annotated[str, typer.Option(help="Only this game's.")] = "",
    table: Annotated[str, typer.Option(help="Only this table of a view.")] = "",
    entity: Annotated[int, typer.Option(min=0, max=(1 << 63) - 1, help="An entity's id.")] = 0,
    tick: Annotated[int, typer.Option(min=0, max=1 << 31, help="Explain up to this tick.")] = 0,
    offset: Annotated[int, typer.Option(min=0, max=1 << 31, help="Rows to skip.")] = 0,
    url: Url = _DEFAULT_URL,
    ticket: Ticket = "",
    token: Token = None,
    data_dir: Folder = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask a running server about its players, worlds and abilities."""
    query_type = query_type.strip().replace("-", "_")
    if query_type not in QUERIES:
        raise typer.BadParameter(f"unknown query {query_type!r}; there are {', '.join(QUERIES)}")
    ask = _Caller(url, ticket, token, data_dir).query
    given = {"match_id": match, "game": game, "table": table, "entity": entity, "tick": tick}
    try:
        found = run(ask(query_type, player_name=name, offset=offset, **given))
    except TickwrightError as error:
        if error.code not in _NOTHING_FOUND:
            raise
        finish({"ok": False, "error": error.message, "code": error.code_name}, as_json=as_json)
    if as_json:
        finish({"ok": True, **found}, as_json=True)
    else:
        _show(found)


def mcp(
    url: Url = _DEFAULT_URL,
    ticket: Ticket = "",
    token: Token = None,
    data_dir: Folder = None,
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Also offer to play the ticket's seat.")
    ] = False,
) -> None:
    """Offer the queries as read-only Model Context Protocol tools, on standard input and output."""
    if allow_commands and not ticket:
        raise typer.BadParameter("it needs a player's --ticket", param_hint="--allow-commands")
    with needing("mcp", "tickwright mcp"):
        from tickwright.server.bridges.mcp_tools import mcp_server

    caller = _Caller(url, ticket, token, data_dir)
    with suppress(KeyboardInterrupt):
        run(mcp_server(caller.query, caller.command if allow_commands else None).run_stdio_async())


class _Caller:
    """Calls the channel with a new connection each time, so the server may start or restart."""

    def __init__(self, url: str, ticket: str, token: str | None, data_dir: Path | None) -> None:
        Endpoint.parse(url)
        self._url = url
        self._ticket = ticket
        self._token = token
        self._data_dir = data_dir

    async def query(self, query_type: str, **arguments: Any) -> Json:
        async with self._channel() as channel:
            return await channel.query(query_type, **arguments)

    async def command(self, name: str, fields: Json) -> int:
        async with self._channel() as channel:
            return await channel.command(name, fields)

    @asynccontextmanager
    async def _channel(self) -> AsyncIterator["Channel"]:
        from tickwright.clients.channel import open_channel

        admin_token = "" if self._ticket else (self._token or _stored_token(self._data_dir))
        async with open_channel(self._url, ticket=self._ticket, admin_token=admin_token) as channel:
            self._ticket = channel.ticket
            yield channel


def _stored_token(data_dir: Path | None) -> str:
    """Read the admin token from a data folder.

    The default folder need not have one, since the server may have `--open-queries`.
    """
    file = DataFolder(data_dir or Settings().data_dir).admin_token
    try:
        return read_secret(file)
    except OSError as error:
        if data_dir:
            raise TickwrightError(wire.BAD_TOKEN, f"{file}: {error.strerror}") from None
        return ""


def _show(found: Json) -> None:
    tables = found.pop("tables", {})
    nested = {key: found.pop(key) for key in ("entity", "definition", "uses") if key in found}
    more = found.pop("more", False)
    empty = [key for key in found if found[key] == []]
    finish(found, as_json=False)
    for key in empty:
        print(f"No {key}.")
    for name, rows in tables.items():
        if rows:
            print(f"\n{name}")
            _print_rows(rows)
    if nested:
        print(json.dumps(nested, indent=2))
    if more:
        print("There are more: use --offset.")


def _print_rows(rows: list[Json]) -> None:
    """Print rows as a table if they share a few columns, and otherwise one to a line."""
    columns = rows[0].keys()
    if len(columns) <= _WIDEST_TABLE and all(row.keys() == columns for row in rows):
        print_table(rows)
    else:
        for row in rows:
            print(" ", " ".join(f"{key}={printable(value)}" for key, value in row.items()))
