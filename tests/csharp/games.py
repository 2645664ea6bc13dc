"""The games that the C# programs play, and their generated code."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from tests.csharp import runners
from tests.csharp.toolchain import BUILD, write_if_changed
from tickwright.server.authoring.generate.output import generated_files
from tickwright.sim import find_game
from tickwright.templates.cards import my_game

cards = replace(my_game.game, name="cards")


@cache
def generated_sources() -> list[Path]:
    files = {}
    for game in (find_game("arena"), cards, runners.game):
        files |= generated_files(game, "csharp", BUILD / "generated")
    for path, text in files.items():
        write_if_changed(path, text.encode())
    return list(files)
