"""The commands of `tickwright admin` for one account and its documents."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tickwright.server.commands.admin_client import fetch_json, open_request, quoted, readable
from tickwright.server.commands.fetching import save_download
from tickwright.server.commands.output import JsonFlag, finish, print_json, print_table
from tickwright.server.settings import SettingsError

app = typer.Typer()

_PREVIEW_CHARS = 60

UserId = Annotated[str, typer.Argument(help="A player's id.")]
Owner = Annotated[str, typer.Argument(help="A player's id, or global.")]
Key = Annotated[str, typer.Argument(help="A document's key.")]
Version = Annotated[
    int | None, typer.Option(min=0, help="Only if it is at this version; 0 if it does not exist.")
]


@app.command()
def account(context: typer.Context, player: UserId, as_json: JsonFlag = False) -> None:
    """An account's name, logins, ban and ratings."""
    found = fetch_json(context, _path(player), expect="logins")
    finish(found if as_json else readable(found), as_json=as_json)


@app.command()
def rename(context: typer.Context, player: UserId, name: str, as_json: JsonFlag = False) -> None:
    """Change a player's name."""
    finish(fetch_json(context, _path(player, "rename"), {"name": name}), as_json=as_json)


@app.command()
def export(
    context: typer.Context,
    player: UserId,
    out: Annotated[Path | None, typer.Option(help="By default, ID.json.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save all that is held on an account, as JSON."""
    out = out or Path(f"{quoted(player.strip())}.json")
    size = save_download(partial(open_request, context, _path(player, "export")), out)
    finish({"ok": True, "file": str(out), "bytes": size}, as_json=as_json)


@app.command()
def delete_account(
    context: typer.Context,
    player: UserId,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete an account and its data, for good."""
    if not yes:
        name = fetch_json(context, _path(player), expect="name")["name"]
        typer.confirm(f"Delete {name!r} and all their data, for good?", abort=True, err=True)
    finish(fetch_json(context, _path(player), method="DELETE"), as_json=as_json)


@app.command()
def documents(
    context: typer.Context,
    owner: Owner,
    prefix: Annotated[str, typer.Option(help="Only keys that begin so.")] = "",
    after: Annotated[str, typer.Option(help="Go on from where a page said to.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """An account's documents, in order of key."""
    query = f"?prefix={quoted(prefix)}&after={quoted(after)}"
    page = fetch_json(context, _path(owner, "documents") + query, expect="documents")
    if as_json:
        print_json(page)
    elif page["documents"]:
        print_table([_row(each) for each in page["documents"]])
        if page["next"]:
            print(f"There are more: add --after {page['next']}")
    else:
        print("No documents.")


@app.command()
def document(context: typer.Context, owner: Owner, key: Key, as_json: JsonFlag = False) -> None:
    """Print a document's value; with --json, its version too."""
    found = fetch_json(context, _path(owner, "documents", key), expect="value")
    if as_json:
        print_json(found)
    else:
        print(json.dumps(found["value"], indent=2))  # As ASCII, so it has no terminal codes.


@app.command()
def put_document(
    context: typer.Context,
    owner: Owner,
    key: Key,
    value: Annotated[str, typer.Argument(help="JSON, or - to read it from standard input.")],
    version: Version = None,
    as_json: JsonFlag = False,
) -> None:
    """Store a document."""
    try:
        body = {
            "value": json.loads(sys.stdin.buffer.read() if value == "-" else value),
            "version": version,
        }
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"VALUE: it is not JSON: {error}") from None
    path = _path(owner, "documents", key)
    stored = fetch_json(context, path, body, expect="version", method="PUT")
    finish({"ok": True, "version": stored["version"]}, as_json=as_json)


@app.command()
def delete_document(
    context: typer.Context,
    owner: Owner,
    key: Key,
    version: Version = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete a document."""
    path = _path(owner, "documents", key) + ("" if version is None else f"?version={version}")
    finish(fetch_json(context, path, method="DELETE"), as_json=as_json)


def _path(user_id: str, *parts: str) -> str:
    return "/".join(map(quoted, ("accounts", user_id.strip(), *parts)))


def _row(found: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(found["value"], ensure_ascii=False)
    preview = text if len(text) <= _PREVIEW_CHARS else f"{text[:_PREVIEW_CHARS]}…"
    return {"key": found["key"], **readable(found), "value": preview}
