"""`tickwright admin`: the admin API from a terminal."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tickwright.server.commands import admin_accounts, admin_economy
from tickwright.server.commands.admin_client import (
    DEFAULT_URL,
    fetch_json,
    json_object,
    open_request,
    quoted,
    readable,
)
from tickwright.server.commands.fetching import save_download
from tickwright.server.commands.output import JsonFlag, finish, print_json, print_table
from tickwright.server.settings import ENV_PREFIX, SettingsError


class _Group(TyperGroup):
    """A command group that also takes the server's flags after the action's name."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ahead = []
        rest = []
        words = iter(args)
        for word in words:
            if word.partition("=")[0] in ("--url", "--token", "--data-dir"):
                ahead += [word] if "=" in word else [word, next(words, "")]
            else:
                rest.append(word)
        return super().parse_args(ctx, ahead + rest)


app = typer.Typer(cls=_Group, no_args_is_help=True, help="Operate a running server.")
app.add_typer(admin_accounts.app)
app.add_typer(admin_economy.app)

_LISTS = {
    "workers": "Battle workers.",
    "rooms": "Open rooms.",
    "players": "Who is online or seated.",
    "accounts": "Every account, online or not; the last to log in first.",
    "matches": "Running matches.",
    "sleeping": "Sleeping matches; --search takes a game, or a match's or a player's id.",
    "results": "Finished matches, newest first; --search also takes a player's id.",
    "replays": "Stored replays.",
    "desyncs": "Stored desync reports.",
    "bans": "Banned accounts.",
    "leaderboards": "The leaderboards that are declared.",
    "deliveries": "Results and backend events that a hook or the webhook has failed to take.",
}
_PAGED_BY_CURSOR = ("accounts", "results", "bans", "replays", "desyncs", "deliveries", "sleeping")

Url = Annotated[
    str | None,
    typer.Option(
        envvar=f"{ENV_PREFIX}URL", help="A gateway's HTTP address.", show_default=DEFAULT_URL
    ),
]
Token = Annotated[
    str | None,
    typer.Option(envvar=f"{ENV_PREFIX}ADMIN_TOKEN", help="By default, the data folder's."),
]
Folder = Annotated[
    Path | None, typer.Option(envvar=f"{ENV_PREFIX}DATA_DIR", help="The server's data folder.")
]
Search = Annotated[str, typer.Option(help="Only rows with all these words.")]
Offset = Annotated[int, typer.Option(min=0, help="Rows to skip.")]
Reason = Annotated[str, typer.Option(help="Shown to the players.")]
Player = Annotated[str, typer.Argument(help="A player's id.")]
MatchId = Annotated[str, typer.Argument(help="A match's id.")]
RoomKey = Annotated[str, typer.Argument(help="The key that the room was opened with.")]


@app.callback()
def _connection(
    context: typer.Context, url: Url = None, token: Token = None, data_dir: Folder = None
) -> None:
    context.obj = {"url": url, "token": token, "data_dir": data_dir}


def _order(context: typer.Context, kind: str, target: str, order: str, **body: Any) -> None:
    answer = fetch_json(context, f"{kind}/{quoted(target.strip())}/{order}", body)
    finish(answer, as_json=context.params["as_json"])


def _fetch_page(
    context: typer.Context, kind: str, search: str, offset: int, after: str
) -> dict[str, Any]:
    """A page of a list. One request searches only so far, so this asks on until it finds a row."""
    while True:
        query = f"search={quoted(search)}&offset={offset}"
        if after:  # A gateway of an earlier release would refuse even an empty one.
            query += f"&after={quoted(after)}"
        page = fetch_json(context, f"{kind}?{query}", expect=kind)
        if page[kind] or not page.get("next"):
            return page
        offset = 0
        after = page["next"]


def _add_list(kind: str, help_text: str) -> None:
    def by_offset(
        context: typer.Context, search: Search = "", offset: Offset = 0, as_json: JsonFlag = False
    ) -> None:
        by_cursor(context, search, offset, "", as_json)

    def by_cursor(
        context: typer.Context,
        search: Search = "",
        offset: Offset = 0,
        after: Annotated[str, typer.Option(help="Go on from where a page said to.")] = "",
        as_json: JsonFlag = False,
    ) -> None:
        page = _fetch_page(context, kind, search, offset, after)
        if as_json:
            print_json({key: page[key] for key in (kind, "more", "next") if key in page})
        elif page[kind]:
            print_table([readable(row) for row in page[kind]])
            if page.get("next"):
                further = "There are more" if page["more"] else "There may be older ones"
                instead = " in place of --offset" if offset else ""
                print(f"{further}: add --after {page['next']}{instead}")
            elif page["more"]:
                print(f"There are more: add --offset {offset + len(page[kind])}")
        else:
            print(f"No {kind}.")

    app.command(kind, help=help_text)(by_cursor if kind in _PAGED_BY_CURSOR else by_offset)


@app.command()
def status(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Totals, and the build of each game that new matches get."""
    found = fetch_json(context, "status", expect="totals")
    finish({k: v for k, v in found.items() if as_json or k != "totals"}, as_json=as_json)


for _kind, _help in _LISTS.items():
    _add_list(_kind, _help)


@app.command()
def download(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A match's id, or a desync report's name.")],
    out: Annotated[Path | None, typer.Option(help="By default, its own name.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a replay or a desync report."""
    out = out or Path(name if "." in name else f"{name}.replay")
    size = save_download(partial(open_request, context, f"replays/{quoted(name)}"), out)
    finish({"ok": True, "file": str(out), "bytes": size}, as_json=as_json)


@app.command()
def kick(
    context: typer.Context, player: Player, reason: Reason = "", as_json: JsonFlag = False
) -> None:
    """Disconnect a player and take their seat away."""
    _order(context, "players", player, "kick", reason=reason)


@app.command()
def ban(
    context: typer.Context,
    player: Player,
    reason: Reason = "",
    hours: Annotated[float | None, typer.Option(help="By default, for good.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Kick a player, and refuse their logins."""
    _order(context, "players", player, "ban", reason=reason, hours=hours)


@app.command()
def unban(context: typer.Context, player: Player, as_json: JsonFlag = False) -> None:
    """Lift a ban."""
    _order(context, "players", player, "unban")


@app.command()
def end(
    context: typer.Context, match: MatchId, reason: Reason = "", as_json: JsonFlag = False
) -> None:
    """End a match, with no winner."""
    _order(context, "matches", match, "end", reason=reason)


@app.command()
def pause(context: typer.Context, match: MatchId, as_json: JsonFlag = False) -> None:
    """Pause a match, for up to five minutes."""
    _order(context, "matches", match, "pause")


@app.command()
def resume(context: typer.Context, match: MatchId, as_json: JsonFlag = False) -> None:
    """Let a paused match go on."""
    _order(context, "matches", match, "resume")


@app.command()
def speed(context: typer.Context, match: MatchId, times: int, as_json: JsonFlag = False) -> None:
    """Run a match at 1 to 16 times its speed."""
    _order(context, "matches", match, "speed", speed=times)


@app.command()
def upgrade(
    context: typer.Context,
    match: Annotated[str, typer.Argument(help="A match's id, or all.")],
    as_json: JsonFlag = False,
) -> None:
    """Move a running match to the newest rules. `matches` then shows how that went."""
    _order(context, "matches", match, "upgrade")


def _json_argument(name: str, text: str) -> dict[str, Any]:
    if (found := json_object(text.encode(errors="replace"))) is None:
        raise SettingsError(f"{name}: it should be a JSON object")
    return found


@app.command()
def inject(
    context: typer.Context,
    match: MatchId,
    event: Annotated[str, typer.Argument(help="The name of one of the game's external events.")],
    key: Annotated[str, typer.Option(help="It applies once for each key, however often sent.")],
    fields: Annotated[str, typer.Argument(help="Its fields, as a JSON object.")] = "{}",
    as_json: JsonFlag = False,
) -> None:
    """Have a match apply an external event, and print its tick."""
    given = {"type": event, "fields": _json_argument("fields", fields)}
    _order(context, "matches", match, "inject", event=given, key=key)


@app.command()
def open_room(
    context: typer.Context,
    room: Annotated[str, typer.Argument(help="A JSON object, with its game and its players.")],
    as_json: JsonFlag = False,
) -> None:
    """Open a room with reserved seats."""
    finish(fetch_json(context, "rooms", _json_argument("room", room)), as_json=as_json)


@app.command()
def room(context: typer.Context, key: RoomKey, as_json: JsonFlag = False) -> None:
    """Show what has become of a reserved room."""
    finish(fetch_json(context, f"rooms/{quoted(key)}"), as_json=as_json)


@app.command()
def cancel_room(
    context: typer.Context, key: RoomKey, reason: Reason = "", as_json: JsonFlag = False
) -> None:
    """Close a reserved room, unless its match has started."""
    answer = fetch_json(context, f"rooms/{quoted(key)}/cancel", {"reason": reason})
    finish(answer, as_json=as_json)


@app.command()
def retry(
    context: typer.Context,
    delivery: Annotated[str, typer.Argument(help="A stuck delivery's id, or all.")],
    as_json: JsonFlag = False,
) -> None:
    """Try a stuck delivery again now."""
    _order(context, "deliveries", delivery, "retry")


@app.command()
def drop(
    context: typer.Context,
    delivery: Annotated[str, typer.Argument(help="A stuck delivery's id.")],
    later_events: Annotated[
        bool, typer.Option("--later-events", help="Also drop the events that wait behind it.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Give up on a stuck delivery, so that its match's others go on."""
    _order(context, "deliveries", delivery, "drop", later_events=later_events)


@app.command()
def drain(
    context: typer.Context,
    worker: Annotated[str, typer.Argument(help="A worker's id or pid.")],
    as_json: JsonFlag = False,
) -> None:
    """Move a worker's matches to others, and then restart it."""
    _order(context, "workers", worker, "drain")
