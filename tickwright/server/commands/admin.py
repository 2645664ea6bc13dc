"""`tickwright admin`: the admin API from a terminal."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import typer
from typer.core import TyperGroup

from tickwright.server.commands.fetching import TryLaterError, save_download
from tickwright.server.commands.output import JsonFlag, finish, print_json, print_table
from tickwright.server.settings import ENV_PREFIX, Settings, SettingsError
from tickwright.store.folder import DataFolder, read_secret
from tickwright.transport.endpoint import DEFAULT_PORT, split_url


class _Group(TyperGroup):
    """Takes the flags that name the server after the action too, where people tend to type them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ahead, rest, words = [], [], iter(args)
        for word in words:
            if word.partition("=")[0] in ("--url", "--token", "--data-dir"):
                ahead += [word] if "=" in word else [word, next(words, "")]
            else:
                rest.append(word)
        return super().parse_args(ctx, ahead + rest)


app = typer.Typer(cls=_Group, no_args_is_help=True, help="Operate a running server.")

_TIMEOUT_S = 60
"""Longer than a gateway waits for its database, so that its own error is the one shown."""
_LISTS = {
    "workers": "Battle workers.",
    "rooms": "Open rooms.",
    "players": "Who is online or seated.",
    "accounts": "Every account, online or not; the last to log in first.",
    "matches": "Running matches.",
    "results": "Finished matches, newest first; --search also takes a player's id.",
    "replays": "Stored replays.",
    "desyncs": "Stored desync reports.",
    "bans": "Banned accounts.",
}
_PAGED_BY_CURSOR = ("accounts", "results", "bans", "replays", "desyncs")
_ONLY_IN_JSON = {
    "urls",
    "connections",
    "worker",
    "mode",
    "epoch",
    "connected",
    "matchmade",
    "match",
    "key",
    "has_replay",
}
_DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT + 1}"

Url = Annotated[
    str | None,
    typer.Option(
        envvar=f"{ENV_PREFIX}URL", help="A gateway's HTTP address.", show_default=_DEFAULT_URL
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


def _checked_url(typed: str) -> str:
    """A gateway's HTTP address, ready to have a path added."""
    if not typed.strip().lower().startswith(("http://", "https://")):
        raise SettingsError(f"--url: it should be the gateway's http:// address, as {_DEFAULT_URL}")
    try:
        parts = split_url(typed)
    except ValueError as error:
        raise SettingsError(f"--url: {error}") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise SettingsError("--url: it should have no user, ? or #; give the token as --token")
    return parts._replace(path=quote(parts.path.rstrip("/"), safe="/%", errors="replace")).geturl()


def _fetch_json(
    context: typer.Context, path: str, body: dict[str, Any] | None = None, *, expect: str = ""
) -> dict[str, Any]:
    """Call the admin API, and return its JSON object, which must have any key `expect`."""
    answer = _json_object(_request(context, path, body))
    if answer is None or (expect and expect not in answer):
        raise SettingsError("--url: what answered is not a gateway's admin API; check the address")
    return answer


def _json_object(body: bytes) -> dict[str, Any] | None:
    try:
        found = json.loads(body)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _request(context: typer.Context, path: str, body: dict[str, Any] | None = None) -> bytes:
    """GET a path of the admin API or, with a `body`, POST to it. Failures are SettingsErrors."""
    try:
        with _open(context, path, {}, body) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        raise SettingsError(f"the answer was cut off: {error}") from None


def _open(
    context: typer.Context,
    path: str,
    headers: Mapping[str, str],
    body: dict[str, Any] | None = None,
) -> HTTPResponse:
    """As `_request`, but the answer has yet to be read."""
    given = context.obj
    url, token = _checked_url(given["url"] or _DEFAULT_URL), (given["token"] or "").strip()
    if not token:
        file = DataFolder(given["data_dir"] or Settings().data_dir).admin_token
        try:
            token = read_secret(file)
        except OSError as error:
            raise SettingsError(f"{file}: {error.strerror}; give --data-dir or --token") from None
    if not (token.isascii() and token.isprintable()):
        raise SettingsError("the admin token has characters that a token cannot have")
    data = None if body is None else json.dumps(body).encode()
    request = Request(
        f"{url}/api/admin/{path}", data, {"Content-Type": "application/json", **headers}
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        # No proxy, which would be handed the token.
        response: HTTPResponse = build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT_S)
        return response
    except HTTPError as error:
        why = None
        with error, suppress(OSError, HTTPException):
            why = (_json_object(error.read()) or {}).get("error")
        if why and (wait_s := error.headers.get("Retry-After", "")).isdecimal():
            raise TryLaterError(why, max(int(wait_s), 1)) from None
        hint = "; --url should be the page's address, without /admin" if error.code == 404 else ""
        raise SettingsError(why or f"{url} answered {error.code}{hint}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise SettingsError(f"cannot reach {url}: {getattr(error, 'reason', error)}") from None


def _quoted(argument: str) -> str:
    """An argument as part of a URL. A terminal may pass bytes that are not UTF-8."""
    return quote(argument, safe="", errors="replace")


def _order(context: typer.Context, kind: str, target: str, order: str, **body: Any) -> None:
    answer = _fetch_json(context, f"{kind}/{_quoted(target.strip())}/{order}", body)
    finish(answer, as_json=context.params["as_json"])


def _readable(row: dict[str, Any]) -> dict[str, Any]:
    from tickwright.store.results import seats_in_words

    shown = {}
    for key, value in row.items():
        if key.endswith("_ms"):
            moment = value and f"{datetime.fromtimestamp(value / 1000):%F %T}"
            key, value = key.removesuffix("_ms"), moment or "for good"
        elif key == "seats" and isinstance(value, list):
            value = seats_in_words(row)
        if key not in _ONLY_IN_JSON:
            shown[key.removesuffix("_percent")] = value
    return shown


def _fetch_page(
    context: typer.Context, kind: str, search: str, offset: int, after: str
) -> dict[str, Any]:
    """A page of a list. One request searches only so far, so this asks on until it finds a row."""
    while True:
        query = f"search={_quoted(search)}&offset={offset}"
        if after:  # A gateway of an earlier release would refuse even an empty one.
            query += f"&after={_quoted(after)}"
        page = _fetch_json(context, f"{kind}?{query}", expect=kind)
        if page[kind] or not page.get("next"):
            return page
        offset, after = 0, page["next"]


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
            print_table([_readable(row) for row in page[kind]])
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
    found = _fetch_json(context, "status", expect="totals")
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
    size = save_download(partial(_open, context, f"replays/{_quoted(name)}"), out)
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


def _json_argument(name: str, text: str) -> dict[str, Any]:
    if (found := _json_object(text.encode(errors="replace"))) is None:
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
    finish(_fetch_json(context, "rooms", _json_argument("room", room)), as_json=as_json)


@app.command()
def room(context: typer.Context, key: RoomKey, as_json: JsonFlag = False) -> None:
    """Show what has become of a reserved room."""
    finish(_fetch_json(context, f"rooms/{_quoted(key)}"), as_json=as_json)


@app.command()
def cancel_room(
    context: typer.Context, key: RoomKey, reason: Reason = "", as_json: JsonFlag = False
) -> None:
    """Close a reserved room, unless its match has started."""
    answer = _fetch_json(context, f"rooms/{_quoted(key)}/cancel", {"reason": reason})
    finish(answer, as_json=as_json)


@app.command()
def drain(
    context: typer.Context,
    worker: Annotated[str, typer.Argument(help="A worker's id or pid.")],
    as_json: JsonFlag = False,
) -> None:
    """Move a worker's matches to others, and then restart it."""
    _order(context, "workers", worker, "drain")
