"""What `tickwright check` looks at in a game that uses the combat toolkit."""

from collections.abc import Iterator
from pathlib import Path

from tickwright.combat import Combat, Problem, Rules
from tickwright.server.authoring.catalog import icon_file
from tickwright.server.authoring.typed_names import dangling_names, is_generated, names_module
from tickwright.sim import Game, Setup, World


def rules_of(game: Game) -> Rules:
    """A game's combat content, as a new world loads it."""
    return World(game, Setup.filled(game, game.min_players)).service(Combat).rules


def content_problems(game: Game, names: Path, *, write_names: bool) -> Iterator[Problem]:
    """Yield the problems of a game's icons and of its generated names.

    `names` is where the game's generated names.py is, or would be.
    """
    rules = rules_of(game)
    yield from _missing_icons(game, rules)
    yield from _check_names(names, rules, write_names)


def _missing_icons(game: Game, rules: Rules) -> Iterator[Problem]:
    for section, library in rules.libraries.items():
        for each in library:
            if each.icon and not icon_file(game, each):
                message = f"the view's folder has no PNG or SVG file {each.icon!r}"
                yield Problem(rules.where((section, each.name, "icon")), message)


def _check_names(path: Path, rules: Rules, write: bool) -> Iterator[Problem]:
    ours = path.exists() and is_generated(path)
    if write and path.exists() and not ours:
        yield Problem(str(path), "this file was not generated, so it is not overwritten")
    elif write:
        path.write_text(names_module(rules), "utf-8")
    elif ours:
        yield from dangling_names(path, rules)
