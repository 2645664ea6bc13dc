"""Finds games by entry point name, by project folder or as `module:object`."""

import os
import sys
import tomllib
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from tickwright.sim.errors import SetupError
from tickwright.sim.game import Game

_GROUP = "tickwright.games"


def installed_games() -> list[str]:
    """The names of the games that installed packages declare as entry points."""
    return sorted(entry_points(group=_GROUP).names)


def find_game(reference: str) -> Game:
    """Load a game by its installed name, by its project's folder, or as `module:object`.

    A module is looked for on `sys.path` and in the current folder. Raises SetupError if the game
    cannot be found or imported, or if the object is not a `Game`.
    """
    target = _target(reference)
    try:
        game = EntryPoint(target, target, _GROUP).load()
    except (ImportError, AttributeError, AssertionError, ValueError, SyntaxError) as error:
        raise SetupError(f"cannot load game {reference!r}: {error}") from error
    if not isinstance(game, Game):
        raise SetupError(f"{target} is a {type(game).__name__}, not a tickwright.sim.Game")
    return game


def source_of(reference: str) -> Path:
    """The folder of a game's package, or the file of its module."""
    module = _target(reference).partition(":")[0].strip()
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if not (spec and spec.origin):
        raise SetupError(f"cannot load game {reference!r}: there is no module {module}")
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)


def package_of(reference: str) -> str:
    """The name of the top package, or the lone module, that has a game's code."""
    parts = _target(reference).partition(":")[0].strip().split(".")
    is_bundled = parts[0] == __name__.partition(".")[0]
    return ".".join(parts[:3]) if is_bundled else parts[0]


def _target(reference: str) -> str:
    if not isinstance(reference, str | Path):
        raise TypeError(f"a game's reference is its name or its folder, not {reference!r:.60}")
    # Listing what is installed reads a file of every package, which `module:object` can spare.
    if ":" not in str(reference) and reference in (installed := entry_points(group=_GROUP)).names:
        return installed[reference].value
    if reference and Path(reference).is_dir():
        return _project_target(Path(reference))
    if ":" not in reference:
        raise SetupError(
            f"there is no game {reference!r}; use one of {', '.join(installed_games())}, "
            f"a game's folder, or module:object{_example_for(Path(reference))}"
        )
    _add_to_path(Path.cwd())
    return reference


def _example_for(path: Path) -> str:
    """Words that suggest a `module:object`, if `path` is a module or a package in this folder."""
    name = path.stem
    files = (f"{name}.py", f"{name}/__init__.py")
    # Unlike Path.is_file, this does not raise for a name that is too long.
    is_here = any(map(os.path.isfile, files))
    return f", such as {name}:game" if name.isidentifier() and is_here else ""


def _project_target(folder: Path) -> str:
    example = _example_for(folder)
    if (folder / "__init__.py").exists() and not (folder / "pyproject.toml").exists():
        folder = folder.resolve().parent  # The game's package, which stands for its project.
    path = folder / "pyproject.toml"
    try:
        declared = tomllib.loads(path.read_text("utf-8-sig"))["project"]["entry-points"][_GROUP]
        (target,) = declared.values()
    except OSError as error:
        why = f"{error.strerror}; a game's folder has one, as `tickwright new` makes it"
        raise SetupError(f"{path}: {why}. Or name the game as module:object{example}") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise SetupError(f"{path}: {error}") from None
    except (KeyError, TypeError, AttributeError, ValueError):
        raise SetupError(f'{path} needs one game in [project.entry-points."{_GROUP}"]') from None
    _add_to_path(folder / "src" if (folder / "src").is_dir() else folder, first=True)
    return str(target)


def _add_to_path(folder: Path, *, first: bool = False) -> None:
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.insert(0 if first else len(sys.path), entry)
