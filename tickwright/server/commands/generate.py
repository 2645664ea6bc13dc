"""`tickwright generate`."""

from pathlib import Path
from typing import Annotated

import typer

from tickwright.server.commands.output import JsonFlag, finish


def generate(
    game: Annotated[str, typer.Argument(help="A game's folder or name, or module:object.")],
    lang: Annotated[str, typer.Option(help="The client's language: csharp or typescript.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit 1 if the folder is stale.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a client's types for a game's tables, events, input, commands and options."""
    from tickwright.server.authoring.generate.output import (
        generated_files,
        stale_files,
        write_files,
    )
    from tickwright.sim import find_game

    files = generated_files(find_game(game), lang, out)
    try:
        stale = [str(path) for path in (stale_files(files) if check else write_files(files))]
    except OSError as error:
        raise typer.BadParameter(
            f"{error.filename}: {error.strerror}", param_hint="--out"
        ) from None
    if check:
        advice = {"reason": "run this again without --check"} if stale else {}
        finish({"ok": not stale, "stale": stale, **advice}, as_json=as_json)
    else:
        finish({"ok": True, "written": stale}, as_json=as_json)
