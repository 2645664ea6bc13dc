"""What commands print: JSON lines for scripts, tables for people."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

JsonFlag = Annotated[
    bool, typer.Option("--json", help="Print JSON lines; the last is the summary.")
]


def print_json(line: Mapping[str, Any]) -> None:
    """Print one line of JSON, and flush it."""
    print(json.dumps(line), flush=True)


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print one or more rows as a table, with the first row's keys as headings."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*(key.replace("_", " ") for key in rows[0]), box=box.SIMPLE_HEAD, show_edge=False)
    for place, column in enumerate(table.columns):  # An id that is cut short is of no use.
        column.overflow = "fold"
        column.no_wrap = place == 0
    for row in rows:
        table.add_row(*(Text(_cell(each)) for each in row.values()))
    Console().print(table)


def finish(summary: Mapping[str, Any], *, as_json: bool) -> None:
    """Print a command's summary, and exit 1 if it is not `ok`."""
    if as_json:
        print_json(summary)
    else:
        tables = [v for v in summary.values() if isinstance(v, list) and v and type(v[0]) is dict]
        _print_facts({k: v for k, v in summary.items() if v not in (None, "", [], {}, *tables)})
        for rows in tables:
            print_table(rows)
    if summary.get("ok") is False:
        raise typer.Exit(1)


def _print_facts(facts: Mapping[str, Any]) -> None:
    """Print names beside their values. Importing Rich would take a tenth of a short command."""
    width = max(map(len, facts), default=0)
    for key, value in facts.items():
        name = typer.style(key.replace("_", " ").ljust(width), bold=True)
        for line in _cell(value).split("\n"):
            typer.echo(f" {name}  {line}")
            name = " " * width


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        if any(isinstance(each, dict) for each in value.values()):
            return "\n".join(f"{_cell(key)}: {_cell(each)}" for key, each in value.items())
        value = ", ".join(f"{key}={each}" for key, each in value.items())
    elif isinstance(value, list):
        return ("\n" if value and isinstance(value[0], str) else ", ").join(map(_cell, value))
    return printable(value)


def printable(value: object) -> str:
    """A value with its control characters escaped, so a player's text cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
