"""Writes generated files into a folder, or checks that the folder has them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from tickwright.server.authoring.generate.csharp import csharp_files
from tickwright.server.authoring.generate.description import (
    GENERATED_MARK,
    GameDescription,
    describe,
)
from tickwright.server.authoring.generate.typescript import typescript_files
from tickwright.sim import Game, SetupError

LANGUAGES: Mapping[str, Callable[[GameDescription], Mapping[str, str]]] = {
    "csharp": csharp_files,
    "typescript": typescript_files,
}
"""For each language, what gives its files' texts by their names."""


def generated_files(game: Game, language: str, folder: Path) -> dict[Path, str]:
    """Each file's text, by where it belongs. Raises SetupError for an unknown language."""
    if language not in LANGUAGES:
        raise SetupError(f"there is no language {language!r}, only {', '.join(LANGUAGES)}")
    return {folder / name: text for name, text in LANGUAGES[language](describe(game)).items()}


def files_of_games(games: Iterable[Game], language: str, folder: Path) -> dict[Path, str]:
    """As `generated_files`, for several games. Raises SetupError if two would share a file."""
    files: dict[Path, str] = {}
    for game in games:
        for path, text in generated_files(game, language, folder).items():
            if files.setdefault(path, text) != text:
                raise SetupError(f"two of the games would both be written to {path}")
    return files


def stale_files(files: Mapping[Path, str]) -> list[Path]:
    """Those that are missing or differ, other than in the ends of their lines. Raises OSError."""
    return [path for path, text in files.items() if _trimmed(_text_of(path)) != _trimmed(text)]


def leftover_files(files: Mapping[Path, str]) -> list[Path]:
    """The other generated files of the same language beside them, as of a game that was renamed.

    Raises OSError.
    """
    places = {(path.parent, path.suffix) for path in files}
    neighbours = [path for folder, suffix in places for path in folder.glob(f"*{suffix}")]
    # On a system that ignores case, a wanted file may be listed under another spelling.
    wanted = [path for path in files if path.exists()]
    return sorted(
        path
        for path in neighbours
        if path.is_file() and not any(map(path.samefile, wanted)) and _is_generated(_text_of(path))
    )


def write_files(files: Mapping[Path, str]) -> list[Path]:
    """Write those that are stale, so that a watcher rebuilds nothing else, and return them.

    Raises OSError. Raises SetupError, and writes nothing, if one would replace a person's file.
    """
    stale = stale_files(files)
    for path in stale:
        text = _text_of(path)
        if text and not _is_generated(text):
            raise SetupError(f"{path} was not generated, so it is not overwritten")
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path], "utf-8", newline="\n")
    return stale


def _trimmed(text: str) -> list[str]:
    """The lines, without the white space at their ends that editors add or remove on saving."""
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _is_generated(text: str) -> bool:
    return GENERATED_MARK in text.partition("\n")[0]


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except FileNotFoundError:
        return ""
