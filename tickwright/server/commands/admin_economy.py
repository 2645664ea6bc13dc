"""The commands of `tickwright admin` for wallets and leaderboards."""

import re
import secrets
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from tickwright.server.commands.admin_accounts import UserId
from tickwright.server.commands.admin_client import RefusedError, fetch_json, quoted, readable
from tickwright.server.commands.output import JsonFlag, finish, print_json, print_table
from tickwright.server.settings import SettingsError

app = typer.Typer()

After = Annotated[str, typer.Option(help="Go on from where a page said to.")]
Limit = Annotated[int, typer.Option(help="Rows on a page, up to 100.")]
_PAGE = 50


@app.command()
def wallet(
    context: typer.Context,
    player: UserId,
    after: After = "",
    limit: Limit = _PAGE,
    as_json: JsonFlag = False,
) -> None:
    """A player's balances and ledger, newest first."""
    path = f"{_account(player)}/wallet?{_query(after=after, limit=limit)}"
    page = fetch_json(context, path, expect="ledger")
    if as_json:
        print_json(page)
    else:
        finish({"balances": page["balances"] or "none"}, as_json=False)
        _print_rows(page["ledger"], page["next"])


@app.command()
def adjust(
    context: typer.Context,
    player: UserId,
    amounts: Annotated[list[str], typer.Argument(help="Each as coins=50, or coins=-50 to take.")],
    reason: Annotated[str, typer.Option(help="Kept in the ledger, which the player can read.")],
    key: Annotated[str, typer.Option(help="Apply it only once for this key.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Add to a player's wallet, or take from it."""
    body = {
        "amounts": _parse_amounts(amounts),
        "reason": reason,
        "key": key or secrets.token_hex(8),
    }
    try:
        entry = fetch_json(context, f"{_account(player)}/adjust", body)
    except RefusedError:
        raise
    except SettingsError as error:  # The change may have been made, and only its answer lost.
        raise SettingsError(f"{error}\nTo try again safely, give --key {body['key']}") from None
    finish(entry if as_json else _readable(entry), as_json=as_json)


@app.command()
def leaderboard(
    context: typer.Context,
    name: str,
    around: Annotated[str, typer.Option(help="Show the places round this player's id.")] = "",
    periods_ago: Annotated[int, typer.Option(help="1 is the period before this one.")] = 0,
    after: After = "",
    limit: Limit = _PAGE,
    as_json: JsonFlag = False,
) -> None:
    """A leaderboard's entries, best first."""
    query = _query(around=around.strip(), periods_ago=periods_ago, after=after, limit=limit)
    page = fetch_json(context, f"leaderboards/{quoted(name)}?{query}", expect="entries")
    if as_json:
        print_json(page)
    else:
        facts = ("total", "starts_at_ms", "ends_at_ms") if page["ends_at_ms"] else ("total",)
        finish(readable({each: page[each] for each in facts}), as_json=False)
        _print_rows(page["entries"], page["next"], instead_of="--around" if around else "")


@app.command()
def unrank(
    context: typer.Context,
    player: UserId,
    leaderboard: Annotated[str | None, typer.Option(help="By default, every board.")] = None,
    periods_ago: Annotated[int | None, typer.Option(help="By default, every period.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete a player's entries from leaderboards."""
    body = {"leaderboard": leaderboard, "periods_ago": periods_ago}
    finish(fetch_json(context, f"{_account(player)}/unrank", body), as_json=as_json)


def _account(player: str) -> str:
    return f"accounts/{quoted(player.strip())}"


def _query(**values: object) -> str:
    return urlencode(values, errors="replace")


def _parse_amounts(typed: list[str]) -> dict[str, int]:
    amounts = {}
    for each in typed:
        parts = re.fullmatch(r"([^=]+)=([-+]?[0-9]{1,20})", each)
        if not parts or parts[1] in amounts:
            why = f"give each currency once, as coins=50 or coins=-50, not {each!r}"
            raise typer.BadParameter(why, param_hint="AMOUNTS")
        amounts[parts[1]] = int(parts[2])
    return amounts


def _readable(row: dict[str, Any]) -> dict[str, Any]:
    """Format a ledger's row. It shows its key, which ties the change to the order that made it."""
    return readable(row) | ({"key": row["key"]} if "key" in row else {})


def _print_rows(rows: list[dict[str, Any]], following: str, instead_of: str = "") -> None:
    if rows:
        print_table([_readable(each) for each in rows])
    if following:
        instead = f" in place of {instead_of}" if instead_of else ""
        print(f"There are more: add --after {following}{instead}")
