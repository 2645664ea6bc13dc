"""The operator's lists: the text of each column, which is also what a search looks in."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from tickwright.store.results import seats_in_words
from tickwright.store.search import search_words

PAGE = 200
Json = dict[str, Any]
Columns = dict[str, Callable[[Json], object]]

_IDS = ("id", "worker", "match")
"""The columns of ids. A search for a whole id finds its rows, even if the list hides it."""


def _moment(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms // 1000, UTC):%F %T}"


def _match_state(row: Json) -> str:
    if not row["worker"]:
        return "Waiting for capacity" if row["waiting"] else "Finding a worker"
    if row["degraded"]:
        return "Degraded"
    if row["paused"]:
        return "Paused"
    return "Running" if row["protected"] else "Unprotected"


def _match_rules(row: Json) -> str:
    version = f"Version {row['version']}"
    return f"{version}; upgrade failed: {row['upgrade_error']}" if row["upgrade_error"] else version


def _worker_state(row: Json) -> str:
    if row["draining"]:
        return "Draining"
    return f"Full: {row['why_full']}" if row["why_full"] else "Ready"


def _account_state(row: Json) -> str:
    if row["banned"]:
        return "Banned"
    return "Guest" if row["guest"] else "Registered"


def _ending(result: Json) -> str:
    ending = result["ending"].replace("_", " ")
    return f"{ending} ({result['detail']})" if result["detail"] else str(ending)


_FILE_COLUMNS: Columns = {
    "Name": lambda row: row["name"],
    "Game": lambda row: row["game"],
    "Players": lambda row: row["players"],
    "Size": lambda row: f"{-(-row['bytes'] // 1000)} KB",
    "Saved (UTC)": lambda row: _moment(row["saved_at_ms"]),
}

# The database searches accounts and results, so Accounts.search and Results.search follow these.
_COLUMNS: dict[str, Columns] = {
    "matches": {
        "Match": lambda row: row["id"],
        "Game": lambda row: f"{row['game']}, {row['mode']}",
        "Players": lambda row: ", ".join(row["players"]),
        "Tick": lambda row: row["tick"],
        "State": _match_state,
        "Rules": _match_rules,
        "Worker": lambda row: row["pid"] or "",
    },
    "workers": {
        "Worker": lambda row: row["id"],
        "Process": lambda row: row["pid"],
        "Matches": lambda row: row["matches"],
        "Connections": lambda row: row["connections"],
        "CPU": lambda row: f"{row['cpu_percent']:.0f}%",
        "Load": lambda row: f"{row['load_percent']:.0f}%",
        "Builds": lambda row: ", ".join(row["builds"]),
        "State": _worker_state,
    },
    "rooms": {
        "Code": lambda row: row["code"],
        "Title": lambda row: row["title"] or ("(matchmade)" if row["matchmade"] else ""),
        "Game": lambda row: row["game"],
        "Phase": lambda row: row["phase"].replace("_", " "),
        "Seats": lambda row: f"{len(row['members'])} of {row['seats']}",
        "Members": lambda row: ", ".join(row["members"]),
    },
    "players": {
        "Name": lambda row: row["name"],
        "Id": lambda row: row["id"],
        "Room": lambda row: row["room"],
        "Gateway": lambda row: row["gateway"] or "Offline",
    },
    "accounts": {
        "Name": lambda row: row["name"],
        "Username": lambda row: row["username"],
        "Id": lambda row: row["id"],
        "State": _account_state,
        "Last login (UTC)": lambda row: _moment(row["seen_at_ms"]),
    },
    "bans": {
        "Name": lambda row: row["name"],
        "Id": lambda row: row["id"],
        "Reason": lambda row: row["reason"],
        "Until (UTC)": lambda row: _moment(row["until_ms"]) if row["until_ms"] else "For good",
    },
    "results": {
        "Match": lambda row: row["match_id"],
        "Game": lambda row: row["game"],
        "Ending": _ending,
        "Players": seats_in_words,
        "Ended (UTC)": lambda row: _moment(row["ended_at_ms"]),
    },
    "leaderboards": {
        "Name": lambda row: row["name"],
        "Keeps": lambda row: row["keep"],
        "Better": lambda row: "lower" if row["lower_is_better"] else "higher",
        "Period": lambda row: row["period"].replace("_", " "),
    },
    "sleeping": {
        "Id": lambda row: row["id"],
        "Game": lambda row: row["game"],
        "Players": lambda row: ", ".join(row["players"]),
        "Asleep since (UTC)": lambda row: _moment(row["slept_at_ms"]),
        "Wakes by (UTC)": lambda row: _moment(row["wake_at_ms"]),
    },
    "deliveries": {
        "Id": lambda row: row["id"],
        "Topic": lambda row: row["topic"],
        "Error": lambda row: row["error"],
        "Attempts": lambda row: row["attempts"],
        "Behind it": lambda row: row["behind"],
        "Queued (UTC)": lambda row: _moment(row["queued_at_ms"]),
        "Next attempt (UTC)": lambda row: _moment(row["retry_at_ms"]),
    },
    "replays": _FILE_COLUMNS,
    "desyncs": _FILE_COLUMNS,
}


def page_of(name: str, rows: Iterable[Json], offset: int = 0) -> Json:
    """Cut one page out of `rows`, and say whether more follow."""
    page = list(islice(rows, offset, offset + PAGE + 1))
    return {name: page[:PAGE], "more": len(page) > PAGE}


def searched_text(kind: str, row: Json) -> str:
    """The text that a search looks in for its words."""
    return " ".join(_cells(kind, row)).casefold()


def matching(kind: str, rows: Iterable[Json], search: str) -> Iterable[Json]:
    """The rows that show every word of the search."""
    words = search_words(search.casefold())

    def shows_all(row: Json) -> bool:
        text = searched_text(kind, row)
        ids = [row[key].casefold() for key in _IDS if key in row]
        return all(word in text or word in ids for word in words)

    return filter(shows_all, rows) if words else rows


def listing(kind: str, rows: Iterable[Json], search: str = "", offset: int = 0) -> Json:
    """A page of a list, with the `headings` and `cells` that the console shows for it."""
    page = page_of(kind, matching(kind, rows, search), offset)
    cells = [_cells(kind, row) for row in page[kind]]
    return page | {"headings": list(_COLUMNS[kind]), "cells": cells}


def _cells(kind: str, row: Json) -> Sequence[str]:
    return [str(read(row)) for read in _COLUMNS[kind].values()]
