"""Finds a folder's content files, and gives each to its reader."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tickwright.combat.files.file import File
from tickwright.combat.files.limits import (
    MAX_DEPTH,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_FOLDER_BYTES,
    Unreadable,
)
from tickwright.combat.files.rows import plain_name, split_csv
from tickwright.combat.files.settings import FORMAT_2_KEYS, Settings
from tickwright.combat.files.sources import Fields, Sources
from tickwright.combat.files.tables import Table, add_table
from tickwright.combat.files.text import decode
from tickwright.combat.files.tiled import Maps
from tickwright.combat.files.toml import Document, parse_toml

_SKIPPED = re.compile(r"[.#~].*|__pycache__|__MACOSX|.*~")
_DELIMITED = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm")
_JSON_MAPS = (".tmj", ".json")
_READ = (".toml", *_DELIMITED, *_WORKBOOKS, *_JSON_MAPS, ".tmx")
_SAVE_AS = {
    **dict.fromkeys(
        (".xls", ".xlsb", ".ods", ".numbers"), ("xlsx or CSV", _WORKBOOKS + _DELIMITED)
    ),
    **dict.fromkeys((".yaml", ".yml"), ("TOML", (".toml",))),
}
"""For each kind of file that is not read, what to export it as, and the suffixes of that."""


def read_folder(path: str | os.PathLike[str], fields: Fields | None = None) -> Sources:
    """Merge every content file under a folder. Nothing is raised: see `Sources.problems`."""
    sources = Sources(fields)
    root = Path(os.path.normpath(Path(path).absolute()))
    with sources.reporting(str(path)):
        files = [File(each, root, sources) for each in _Walk(sources).files_under(root, 0)]
        sizes = (min(each.size(), MAX_FILE_BYTES) for each in files if each.suffix in _READ)
        if sum(sizes) > MAX_FOLDER_BYTES:
            raise Unreadable(f"its files exceed the limit of {MAX_FOLDER_BYTES >> 20} MB in all")
        _Folder(sources, files).read()
    return sources


class _Walk:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._entries = 0

    def files_under(self, folder: Path, depth: int) -> Iterator[Path]:
        if depth > MAX_DEPTH:
            raise Unreadable(f"its folders are nested more than {MAX_DEPTH} deep")
        try:
            entries = sorted(folder.iterdir(), key=lambda each: each.name)
            self._entries += len(entries)
            if self._entries > MAX_FILES:
                raise Unreadable(f"it has more than the limit of {MAX_FILES:,} files")
            for each in entries:
                if not _SKIPPED.fullmatch(each.name):
                    yield from self.files_under(each, depth + 1) if each.is_dir() else [each]
        except OSError as error:
            self._sources.report(str(folder), f"the folder cannot be read: {error.strerror}")


class _Folder:
    def __init__(self, sources: Sources, files: Sequence[File]) -> None:
        self._sources = sources
        self._files = files
        self._maps = Maps(sources, [each for each in files if each.suffix == ".tiled-project"])
        self._parsed: dict[tuple[str, str], Document] = {}
        """TOML files by name and text, since each is needed twice."""
        self._namesakes: dict[Path, list[File]] = {}
        """The files that are read, by their path without its suffix."""
        for file in files:
            if file.suffix in _READ:
                self._namesakes.setdefault(file.path.with_suffix(""), []).append(file)

    def read(self) -> None:
        self._read_declarations()
        for file in self._files:
            with self._sources.reporting(file.name):
                self._add(file)

    def _read_declarations(self) -> None:
        """Look ahead in the TOML files for what decides how every file is read."""
        documents = []
        for file in self._files:
            if file.suffix == ".toml":
                with suppress(Unreadable):  # It is reported in the file's turn.
                    text = decode(file.read_bytes(), Settings().legacy_encodings).text
                    documents.append(self._parse_toml(text, file.name))
        settings = Settings(
            guesses=all(str(each.data.get("format", 1)) == "1" for each in documents)
        )
        for document in documents:
            for key, value in _declarations(document).items():
                with self._sources.reporting(f"{document.origins[(key,)].place}, {key}"):
                    settings = settings.declaring(key, value)
            for section, definitions in document.data.items():
                if isinstance(definitions, dict):
                    self._sources.in_toml.update((section, name) for name in definitions)
        self._sources.settings = settings

    def _parse_toml(self, text: str, name: str) -> Document:
        if (name, text) not in self._parsed:
            self._parsed[name, text] = parse_toml(text, name)
        return self._parsed[name, text]

    def _add(self, file: File) -> None:
        stem = plain_name(file.path.stem)
        if file.suffix == ".toml":
            self._add_toml(file)
        elif file.suffix in _DELIMITED:
            add_table(self._sources, Table(*split_csv(file.read_text())), file.name, stem)
        elif file.suffix in _WORKBOOKS:
            from tickwright.combat.files.workbooks import add_workbook  # openpyxl is slow to load.

            add_workbook(self._sources, file.read_bytes(), file.name, stem)
        elif file.suffix in _JSON_MAPS:
            self._maps.add(file, stem)
        elif file.suffix == ".tmx":
            self._add_tmx(file, stem)
        elif file.suffix in _SAVE_AS:
            self._expect_export(file)
        elif file.suffix == ".txt" and Path(file.path.stem).suffix.lower() in _READ:
            raise Unreadable("remove the .txt that an editor has added to its name")

    def _add_toml(self, file: File) -> None:
        document = self._parse_toml(file.read_text(), file.name)
        if not document.data:
            self._sources.report_empty(file.name, "this file defines nothing")
        declared = _declarations(document)
        data = {key: value for key, value in document.data.items() if key not in declared}
        self._sources.add(data, document.origins, "toml")

    def _add_tmx(self, file: File, stem: str) -> None:
        """A map beside its export is in doubt, since either may be the one that is out of date."""
        namesakes = [each for each in self._namesakes_of(file) if each.suffix != ".tmx"]
        exports = [each for each in namesakes if each.suffix in _JSON_MAPS]
        if exports:
            advice = (
                f"{exports[0].name} may differ from this map: delete the one that you do not "
                "edit, or start its name with #"
            )
            self._sources.doubt(file.name, advice, guess="reads only the JSON")
        elif namesakes and self._sources.settings.guesses:
            self._sources.warn_unread(file.name, f"a map beside {namesakes[0].name}")
        else:
            self._maps.add(file, stem)

    def _expect_export(self, file: File) -> None:
        """Pass over a file that cannot be read, if its export is beside it."""
        what, suffixes = _SAVE_AS[file.suffix]
        advice = f"{file.suffix} is not read; save it as {what}"
        namesakes = self._namesakes_of(file)
        if not namesakes:
            raise Unreadable(advice)
        if not any(each.suffix in suffixes for each in namesakes):
            self._sources.doubt(file.name, advice, guess=f"reads {namesakes[0].name} in its place")

    def _namesakes_of(self, file: File) -> list[File]:
        return self._namesakes.get(file.path.with_suffix(""), [])


def _declarations(document: Document) -> dict[str, object]:
    """A TOML file's `decimal` and `encoding`. A table with either name is a section instead."""
    given = {key: document.data[key] for key in FORMAT_2_KEYS if key in document.data}
    return {key: value for key, value in given.items() if not isinstance(value, dict)}
