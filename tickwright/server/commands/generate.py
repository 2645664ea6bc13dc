"""`tickwright generate`."""

from pathlib import Path
from typing import Annotated

import typer

from tickwright.server.commands.output import JsonFlag, finish


def generate(
    games: Annotated[
        list[str], typer.Argument(help="Each game's folder or name, or module:object.")
    ],
    lang: Annotated[str, typer.Option(help="The client's language: csharp or typescript.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit 1 if the folder is stale.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a client's types for a game's tables, events, input, commands and options."""
    from tickwright.server.authoring.generate.output import (
        files_of_games,
        leftover_files,
        stale_files,
        write_files,
    )
    from tickwright.sim import find_game

    files = files_of_games(map(find_game, games), lang, out)
    try:
        stale = [str(path) for path in (stale_files(files) if check else write_files(files))]
        leftover = [str(path) for path in leftover_files(files)]
    except OSError as error:
        raise typer.BadParameter(
            f"{error.filename}: {error.strerror}", param_hint="--out"
        ) from None
    advice = ["run this again without --check"] if check and stale else []
    summary: dict[str, object] = {"stale" if check else "written": stale}
    if leftover:
        summary["leftover"] = leftover
        advice.append("delete each leftover file, or name its game in this command too")
    if advice:
        summary["reason" if check else "advice"] = "; ".join(advice)
    finish({"ok": not (check and advice), **summary}, as_json=as_json)
