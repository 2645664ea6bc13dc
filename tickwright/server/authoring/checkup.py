"""Everything that `tickwright check` looks at."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import extract_stack, extract_tb
from typing import NamedTuple, TextIO

from tickwright import sim
from tickwright.battle.toolkit import uses_toolkit
from tickwright.server.authoring.hazards import hazards_in
from tickwright.server.authoring.predictor_checks import predictor_problems
from tickwright.server.authoring.predictor_trial import players_to_try
from tickwright.server.progress import prepare_kernels, progress
from tickwright.server.settings import SettingsError
from tickwright.server.simulation import simulate
from tickwright.server.view_folder import read_views
from tickwright.sim import Audience, Game, RulesError, Setup, SetupError, World, find_game
from tickwright.sim.checks import DeterminismError
from tickwright.sim.discovery import source_of
from tickwright.sim.errors import KernelWarning
from tickwright.sim.problems import ContentError, ContentWarning, Problem
from tickwright.sim.systems import handled_event
from tickwright.sync.standings import final_outcome

_ENGINE = Path(sim.__file__).parent


class Findings(NamedTuple):
    """What `tickwright check` found in a game."""

    problems: list[Problem]
    """The faults that were found. Any of them fails the check."""
    doubts: list[Problem]
    """Content that was guessed at, and what may or may not be wrong with the rules."""


def check_game(reference: str, ticks: int, *, write_names: bool) -> Findings:
    """Load a game and run every check on it, with trial matches of `ticks` ticks."""
    found = Findings([], [])
    with _warnings_into(found):
        for problem in _problems_of(reference, ticks, write_names, found.doubts):
            found.problems.append(problem)
    return found


@contextmanager
def _warnings_into(found: Findings) -> Iterator[None]:
    """Collect each KernelWarning as a problem, and each ContentWarning as a doubt.

    Other warnings are shown as usual.
    """
    show_other = warnings.showwarning

    def show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if isinstance(message, ContentWarning):
            found.doubts.extend(message.problems)
        elif isinstance(message, KernelWarning):
            problem = Problem(_place(Path(filename), lineno), str(message))
            if problem not in found.problems:  # A call may warn on every tick.
                found.problems.append(problem)
        else:
            show_other(message, category, filename, lineno, file, line)

    with warnings.catch_warnings():
        _never_ignore_warnings()
        warnings.showwarning = show
        yield


def _never_ignore_warnings() -> None:
    for category in (ContentWarning, KernelWarning):
        warnings.simplefilter("always", category)


def _place(file: Path, line: int | None) -> str:
    """Return the place that a warning is about.

    A call that loads its kernel, or runs it as Python, warns from inside the engine.
    """
    if file.is_relative_to(_ENGINE):
        stack = [(Path(each.filename), each.lineno) for each in extract_stack()]
        warned_at = max(at for at, frame in enumerate(stack) if frame[0] == file)
        file, line = [each for each in stack[:warned_at] if not each[0].is_relative_to(_ENGINE)][-1]
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return f"{shown}, line {line}"


def _problems_of(
    reference: str, ticks: int, write_names: bool, doubts: list[Problem]
) -> Iterator[Problem]:
    source = source_of(reference)
    yield from hazards_in(source)
    try:
        game = find_game(reference)
        _never_ignore_warnings()  # The game's modules may have added filters of their own.
        prepare_kernels()
        if uses_toolkit(game):
            from tickwright.server.authoring.content_checks import content_problems

            names = (source if source.is_dir() else source.parent) / "names.py"
            yield from content_problems(game, names, write_names=write_names)
        yield from _view_problems(game)
        doubts.extend(_unhandled_events(game))
        _try_result(_play(game, ticks), doubts)
        yield from predictor_problems(game, ticks, doubts)
    except ContentError as error:
        yield from error.problems
    except DeterminismError as error:
        yield Problem("the rollback check", str(error))
    except Exception as error:  # Whatever a game's own code raises is a finding, not our crash.
        theirs = [
            it for it in extract_tb(error.__traceback__) if it.filename.startswith(str(source))
        ]
        place = reference
        if theirs:
            file = Path(theirs[-1].filename).relative_to(source.parent)
            place = f"{file}, line {theirs[-1].lineno}"
        expected = isinstance(error, RulesError | SetupError)
        yield Problem(place, str(error) if expected else f"{type(error).__name__}: {error}")


def _view_problems(game: Game) -> Iterator[Problem]:
    """Yield whatever in a game's view folder would keep a server from starting."""
    try:
        read_views([game])
    except SettingsError as error:
        yield Problem("the view", str(error))


def _unhandled_events(game: Game) -> Iterator[Problem]:
    """Yield a doubt for each external event that would enter a match and have no effect."""
    handled = {handled_event(handler) for handler in game.handlers}
    for kind in game.events:
        spec = kind.__table__
        if spec.external and spec.audience is Audience.NOBODY and kind not in handled:
            name = kind.__name__
            yield Problem(name, f"nothing in handlers takes Batch[{name}], so it has no effect")


def _play(game: Game, ticks: int) -> World:
    setup = Setup.filled(game, players_to_try(game), options={"ticks": ticks})
    with progress("checking rollback") as update:
        world, _ = simulate(
            game, setup, check_rollback=True, on_tick=lambda world: update(world.tick, ticks)
        )
    return world


def _try_result(world: World, doubts: list[Problem]) -> None:
    """Ask for the trial match's outcome. Raises RulesError for one that a server would refuse.

    Any other error is only a doubt, since `result` may be written for a match that was played out.
    """
    try:
        final_outcome(world)
    except RulesError:
        raise
    except Exception as error:
        doubts.append(Problem("result", f"it raised {error!r} at tick {world.tick}"))
