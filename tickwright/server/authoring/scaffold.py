"""Copies a template into a project of the user's own.

Each folder of `tickwright/templates` is a whole project, whose package is called `my_game`.
"Add a template" in docs/development.md says how to add one.
"""

import keyword
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tickwright.sim import SetupError
from tickwright.sim.discovery import installed_games

_PACKAGE = Path(str(files("tickwright")))
_DESCRIPTION = "template.toml"
_PLACEHOLDER = "my_game"
_MAX_NAME = 24
_WINDOWS_DEVICE = re.compile("con|prn|aux|nul|com[0-9]|lpt[0-9]")
"""Matches the names that Windows reserves. A project with such a folder could not be cloned."""


@dataclass(frozen=True)
class Template:
    """A template's folder, and what its template.toml says."""

    folder: Path
    summary: str
    next: list[str]
    """The commands to suggest once the template has been copied."""
    game: str = ""
    """A package of `tickwright.games` that is copied as the project's package."""


def templates() -> dict[str, Template]:
    """Every template, in order of name."""
    return {
        path.parent.name: Template(path.parent, **tomllib.loads(path.read_text("utf-8")))
        for path in sorted((_PACKAGE / "templates").glob(f"*/{_DESCRIPTION}"))
    }


def find_template(name: str) -> Template:
    """The template of that name. Raises SetupError, which lists them all, if there is none."""
    known = templates()
    if name not in known:
        choices = "".join(f"\n  {each}: {template.summary}" for each, template in known.items())
        raise SetupError(f"there is no template {name!r}; use one of{choices}")
    return known[name]


def scaffold(folder: Path, template: Template) -> str:
    """Copy a template into a folder, and return the game's name.

    Raises SetupError, having written nothing, unless the folder is new or empty.
    """
    name = _package_name(folder, _top_level_modules(template))
    try:
        if folder.exists() and any(each.name != ".git" for each in folder.iterdir()):
            raise SetupError(f"{folder} is not empty; give a new folder")
        for path, contents in _project_files(template, name):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(contents)
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None
    return name


def _package_name(folder: Path, reserved: Collection[str]) -> str:
    """The folder's name as one that Python can import, and that hides no other module."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-z0-9]+", plain.lower()))[:_MAX_NAME].strip("_")
    if not name[:1].isalpha():
        name = f"game_{name}" if name else "my_game"
    is_reserved = name in reserved or _WINDOWS_DEVICE.fullmatch(name)
    return f"{name}_game" if _is_taken(name) or is_reserved else name


def _is_taken(name: str) -> bool:
    """Whether a name belongs to a keyword, an importable module or an installed game."""
    if keyword.iskeyword(name):
        return True
    spec = find_spec(name)
    return bool(spec and spec.origin) or name in installed_games()


def _top_level_modules(template: Template) -> list[str]:
    return ["tests", *(path.stem for path in template.folder.glob("*.py"))]


def _project_files(template: Template, name: str) -> Iterator[tuple[Path, bytes]]:
    """Yield each file's path in a new project, and its contents."""
    for path, contents in _files_in(template.folder):
        if path != Path(_DESCRIPTION):
            target = str(path).replace(_PLACEHOLDER, name).removesuffix(".in")
            yield Path(target), _renamed(contents, _PLACEHOLDER, name)
    if template.game:
        for path, contents in _files_in(_PACKAGE / "games" / template.game):
            either_name = rf"(tickwright\.games\.)?{template.game}"
            yield Path(name, path), _renamed(contents, either_name, name)


def _files_in(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """The files under a folder, by relative path, without the caches that tools leave."""
    for source in sorted(folder.rglob("*")):
        path = source.relative_to(folder)
        is_cached = any(part == "__pycache__" or part[0] == "." for part in path.parent.parts)
        if source.is_file() and not is_cached:
            yield path, source.read_bytes()


def _renamed(contents: bytes, pattern: str, name: str) -> bytes:
    """Put the game's name in place of a word. An image or a sound is left as it is."""
    try:
        return re.sub(rf"\b{pattern}\b", name, contents.decode()).encode()
    except UnicodeDecodeError:
        return contents
