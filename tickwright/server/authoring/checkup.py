"""Everything that `tickwright check` looks at."""

from collections.abc import Iterator
from pathlib import Path
from traceback import extract_tb

from tickwright.combat import Combat, ContentError, Rules
from tickwright.combat.problems import Problem
from tickwright.server.authoring.catalog import icon_file
from tickwright.server.authoring.hazards import hazards_in
from tickwright.server.authoring.typed_names import dangling_names, is_generated, names_module
from tickwright.server.progress import prepare_kernels, progress
from tickwright.server.simulation import simulate
from tickwright.sim import Game, RulesError, Setup, SetupError, World, find_game
from tickwright.sim.checks import DeterminismError
from tickwright.sim.discovery import source_of


def rules_of(game: Game) -> Rules | None:
    world = World(game, Setup.filled(game, game.min_players))
    return world.service(Combat).rules if Combat in world.services.declared else None


def problems_of(reference: str, ticks: int, *, write_names: bool) -> Iterator[Problem]:
    source = source_of(reference)
    yield from hazards_in(source)
    try:
        game = find_game(reference)
        prepare_kernels()
        if rules := rules_of(game):
            yield from _missing_icons(game, rules)
            names = (source if source.is_dir() else source.parent) / "names.py"
            yield from _check_names(names, rules, write_names)
        _play(game, ticks)
    except ContentError as error:
        yield from error.problems
    except DeterminismError as error:
        yield Problem("the rollback check", str(error))
    except Exception as error:  # Whatever a game's own code raises is a finding, not our crash.
        theirs = [
            it for it in extract_tb(error.__traceback__) if it.filename.startswith(str(source))
        ]
        place = (
            f"{Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else reference
        )
        expected = isinstance(error, RulesError | SetupError)
        yield Problem(place, str(error) if expected else f"{type(error).__name__}: {error}")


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


def _play(game: Game, ticks: int) -> None:
    setup = Setup.filled(game, game.max_players, options={"ticks": ticks})
    with progress("checking rollback") as update:
        simulate(game, setup, check_rollback=True, on_tick=lambda world: update(world.tick, ticks))
