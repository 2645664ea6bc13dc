"""`tickwright new`, `check` and `catalog`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from tickwright.server.commands.match_flags import GameFlag
from tickwright.server.commands.output import JsonFlag, finish


def new(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    template: Annotated[
        str, typer.Option(help="The kind of game, such as cards. An unknown name lists them all.")
    ] = "starter",
) -> None:
    """Make a small working game, with rules, content, a bot, a view and tests."""
    from tickwright.server.authoring.scaffold import find_template, scaffold

    chosen = find_template(template)
    name = scaffold(folder, chosen)
    quoted = f'"{folder}"' if sys.platform == "win32" else shlex.quote(str(folder))
    print(f"Made the game {name}. Next:\n\n  cd {quoted}")
    for command in chosen.next:
        print(f"  {command}")


def check(
    game: Annotated[str, typer.Argument(help="A game's folder or name, or module:object.")] = ".",
    game_flag: Annotated[str, typer.Option("--game", help="The same, as a flag.")] = "",
    ticks: Annotated[int, typer.Option(min=1, help="How long the rollback check plays.")] = 300,
    write_names: Annotated[
        bool, typer.Option("--write-names", help="Write names.py from the content.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find mistakes in a game's declarations, content and predictors, and any non-determinism."""
    from tickwright.server.authoring.checkup import check_game

    problems, doubts = check_game(game_flag or game, ticks, write_names=write_names)
    summary = {"ok": not problems, "problems": [each._asdict() for each in problems]}
    if doubts:
        summary["warnings"] = [{"place": each.place, "warning": each.message} for each in doubts]
    finish(summary, as_json=as_json)


def catalog(
    out: Annotated[Path, typer.Option(help="The HTML file to write.")], game: GameFlag = "."
) -> None:
    """Write one HTML page of a game's units, skills, items, stat keys and hooks."""
    from tickwright.battle.toolkit import uses_toolkit
    from tickwright.sim import SetupError, find_game

    found = find_game(game)
    if not uses_toolkit(found):
        raise SetupError(f"{found.name} does not use the combat toolkit, so it has no catalogue")
    from tickwright.server.authoring.catalog import catalog_page
    from tickwright.server.authoring.content_checks import rules_of

    page = catalog_page(found, rules_of(found))
    try:
        out.write_text(page, "utf-8")
    except OSError as error:
        raise typer.BadParameter(f"{out}: {error.strerror}", param_hint="--out") from None
    print(f"Wrote {out}")
