"""Finds a folder's content files, and gives each to its reader."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from tickwright.combat.files.limits import (
    MAX_DEPTH,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_FOLDER_BYTES,
    Unreadable,
)
from tickwright.combat.files.maps import add_map
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tables import add_csv, plain_name
from tickwright.combat.files.text import decode
from tickwright.combat.files.tilesets import parse_json
from tickwright.combat.files.toml import add_toml

_SKIPPED = re.compile(r"[.#~].*|__pycache__|__MACOSX|.*~")
_READ = (".toml", ".csv", ".tsv", ".xlsx", ".xlsm", ".tmj", ".json")
_SAVE_AS = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "xlsx or CSV"),
    **dict.fromkeys((".yaml", ".yml"), "TOML"),
    ".tmx": "a JSON map (.tmj)",
}


def read_folder(
    path: str | os.PathLike[str], fields: Mapping[str, Collection[str]] | None = None
) -> Sources:
    """Merge every content file under a folder. Nothing is raised: see `Sources.problems`."""
    folder = _Folder(Path(path), Sources(fields))
    with folder.sources.reporting(str(path)):
        files = list(folder.walk(folder.root, 0))
        readable = [each for each in files if each.suffix.lower() in _READ]
        if sum(min(_size(each), MAX_FILE_BYTES) for each in readable) > MAX_FOLDER_BYTES:
            raise Unreadable(f"its files exceed the limit of {MAX_FOLDER_BYTES >> 20} MB in all")
        exported = {each.with_suffix("") for each in readable}
        for file in files:
            name, suffix = folder.name_of(file), file.suffix.lower()
            with folder.sources.reporting(name):
                if suffix in _READ:
                    folder.add(file)
                elif suffix in _SAVE_AS and file.with_suffix("") not in exported:
                    raise Unreadable(f"{suffix} is not read; save it as {_SAVE_AS[suffix]}")
                elif suffix == ".txt" and Path(file.stem).suffix.lower() in _READ:
                    raise Unreadable("remove the .txt that an editor has added to its name")
    return folder.sources


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:  # Reading it will say why.
        return 0


def _read(file: Path) -> bytes:
    try:
        if not file.is_file():
            raise Unreadable("there is no such file")
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"it cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return data


class _Folder:
    def __init__(self, root: Path, sources: Sources) -> None:
        self.root = Path(os.path.normpath(root.absolute()))
        self.sources = sources
        self._entries = 0

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def walk(self, folder: Path, depth: int) -> Iterator[Path]:
        if depth > MAX_DEPTH:
            raise Unreadable(f"its folders are nested more than {MAX_DEPTH} deep")
        try:
            entries = sorted(folder.iterdir(), key=lambda each: each.name)
            self._entries += len(entries)
            if self._entries > MAX_FILES:
                raise Unreadable(f"it has more than the limit of {MAX_FILES:,} files")
            for each in entries:
                if not _SKIPPED.fullmatch(each.name):
                    yield from self.walk(each, depth + 1) if each.is_dir() else [each]
        except OSError as error:
            self.sources.report(str(folder), f"the folder cannot be read: {error.strerror}")

    def add(self, file: Path) -> None:
        data, name, suffix = _read(file), self.name_of(file), file.suffix.lower()
        stem = plain_name(file.stem)
        if suffix in (".xlsx", ".xlsm"):
            from tickwright.combat.files.workbooks import add_workbook  # openpyxl is slow to load.

            add_workbook(self.sources, data, name, stem)
        elif suffix == ".toml":
            add_toml(self.sources, decode(data), name)
        elif suffix in (".csv", ".tsv"):
            add_csv(self.sources, decode(data), name, stem)
        else:
            tiled = parse_json(decode(data))
            keys = tiled if isinstance(tiled, dict) else {}
            if (
                suffix == ".tmj"
                or keys.get("type") == "map"
                or {"layers", "tilewidth"} <= set(keys)
            ):
                add_map(self.sources, tiled, name, stem, partial(self._neighbour, file))
            elif keys.get("type") not in ("tileset", "template") and "tilewidth" not in keys:
                raise Unreadable(
                    "this JSON is not from Tiled; write definitions in TOML or a table, "
                    "or if it is not content, start its name with #"
                )

    def _neighbour(self, file: Path, source: str) -> str | None:
        other = Path(os.path.normpath(file.parent / source))
        inside = other.is_relative_to(self.root) and not source.startswith(":")
        return decode(_read(other)) if inside else None
