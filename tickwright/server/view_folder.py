"""Reads the folders of games' views, and checks them against the limits."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tickwright.battle.view_files import DiskFile, ViewFiles
from tickwright.server.settings import SettingsError
from tickwright.server.site import VIEW_ENTRY, files_in

if TYPE_CHECKING:
    from tickwright.sim import Game

MAX_VIEW_BYTES = 256 << 20
MAX_VIEW_FILES = 4096
"""The most files in a view, besides those that travel in a hello."""
MAX_INLINE_BYTES = 768 << 10
"""The most bytes of view files in one hello, for all its games together."""
_MAX_PATH_BYTES = 255
_INLINE_SUFFIXES = (".js", ".css", ".html", ".json", ".svg", ".png")
"""The kinds of file that may travel in a hello, with code first.

The first release's gateway serves only these, and only from a hello.
"""


def read_views(games: Iterable["Game"]) -> dict[str, ViewFiles]:
    """Read the view folder of each game that has one. It blocks. Raises SettingsError."""
    folders = {game.name: game.view for game in games if game.view is not None}
    try:
        paths = {game: _checked_files(game, folder) for game, folder in folders.items()}
        inline = _choose_inline(paths)
        return {game: _read(game, files, inline[game]) for game, files in paths.items()}
    except OSError as error:
        raise SettingsError(f"a game's view: {error.filename}: {error.strerror}") from None


def _checked_files(game: str, folder: Path) -> dict[str, Path]:
    files = files_in(folder)
    if VIEW_ENTRY not in files:
        raise SettingsError(f"{game}'s view folder {folder} has no {VIEW_ENTRY}")
    if sum(path.stat().st_size for path in files.values()) > MAX_VIEW_BYTES:
        raise SettingsError(f"{game}'s view folder {folder} is over {MAX_VIEW_BYTES >> 20} MB")
    return files


def _choose_inline(paths: dict[str, dict[str, Path]]) -> dict[str, set[str]]:
    """Choose, for each game, the files that fit in a worker's hello."""
    candidates = sorted(
        (_INLINE_SUFFIXES.index(suffix), path.stat().st_size, game, name)
        for game, files in paths.items()
        for name, path in files.items()
        if (suffix := PurePosixPath(name).suffix) in _INLINE_SUFFIXES
    )
    chosen: dict[str, set[str]] = {game: set() for game in paths}
    room = MAX_INLINE_BYTES
    for _, size, game, name in candidates:
        if size <= room:
            chosen[game].add(name)
            room -= size
    return chosen


def _read(game: str, files: dict[str, Path], inline: set[str]) -> ViewFiles:
    listed = {name: path for name, path in files.items() if name not in inline}
    if len(listed) > MAX_VIEW_FILES:
        raise SettingsError(f"{game}'s view has over {MAX_VIEW_FILES:,} files")
    for name in files:
        encoded = name.encode(errors="replace")
        if encoded.decode() != name or (name in listed and len(encoded) > _MAX_PATH_BYTES):
            wanted = f"at most {_MAX_PATH_BYTES} bytes of UTF-8"
            raise SettingsError(f"{game}'s view: the path {name!r} is not {wanted}")
    return ViewFiles(
        inline={name: files[name].read_bytes() for name in sorted(inline)},
        on_disk={name: DiskFile.scan(path.absolute()) for name, path in listed.items()},
    )
