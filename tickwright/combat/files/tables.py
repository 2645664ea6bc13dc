"""Rows of text to definitions, for CSV files and sheets alike."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tickwright.combat.files.cells import Cell, read_cell
from tickwright.combat.files.guesses import Column, ends_in_total, guess_columns
from tickwright.combat.files.limits import MAX_DEPTH, Unreadable
from tickwright.combat.files.rows import (
    KEY,
    Rows,
    SheetNumber,
    UnusableCell,
    header_row,
    plain_name,
)
from tickwright.combat.files.sources import Origin, Path, Sources

_NOTE_HEADERS = ("note", "notes", "comment", "comments", "remark", "remarks", "备注", "注释")
_TEXT_FIELDS = ("title", "description", "icon")
_FORMULA_ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|N/A)")
_SUMMARY_NAME = re.compile(
    r"(?:.+ )?(?:(?:sub-?)?totals?|average)"
    r"|sums?|averages|avg|mean|median|min(?:imum)?|max(?:imum)?|count"
    r"|(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|mittelwert|durchschnitt"
    r"|total g[eé]n[eé]ral|somme|moyenne|suma|promedio|totale|итого?|всего"
    r"|[合总小總][计計]|平均值?"
)
"""What people and spreadsheets call a row that sums up the others."""


class Table(NamedTuple):
    """The rows of text of one CSV file or one sheet."""

    rows: Rows
    delimiter: str | None
    """The character between a CSV file's cells, or None for a sheet of a workbook."""
    merged_across: Mapping[tuple[int, int], int] = {}
    """By row number and column, the last column that a sheet's cell is merged with."""


def add_table(sources: Sources, table: Table, name: str, section: str) -> None:
    """Add a definition to `section` for each row. `name` stands for the table in places."""
    if not any(table.rows):
        sources.report_empty(name, "this table is empty")
        return
    top = header_row(table.rows)
    if top is None:
        raise Unreadable(
            f"no header has a column called {KEY!r}; if this is not content, start its name with #"
        )
    _TableReader(sources, table, top, name, section).read()


class _TableReader:
    def __init__(self, sources: Sources, table: Table, top: int, name: str, section: str) -> None:
        self._sources = sources
        self._table = table
        self._top = top
        self._name = name
        self._section = section
        self._headers = [plain_name(each) for each in table.rows[top]]
        self._key = self._headers.index(KEY)
        self._fields = _fields(sources, section, self._headers, self._place(top + 1))
        own_fields = sources.fields.get(section, {})
        own_text = [key for key, field in own_fields.items() if field.annotation is str]
        self._text_headers = {*_TEXT_FIELDS, *own_text}
        self._body = {
            number: [*row, *[""] * (len(self._headers) - len(row))]
            for number, row in enumerate(table.rows[top + 1 :], top + 2)
            if row and row != table.rows[top] and not self._is_note_row(row)
        }
        """By row number, the rows under the header that are not blank, notes or that header."""
        self._guessed: dict[int, Column] = {}
        """Empty unless the folder is in format 1."""
        if sources.settings.guesses:
            rows = list(self._body.values())
            self._guessed = guess_columns(rows, self._fields, table.delimiter or ",")

    def read(self) -> None:
        self._check_rows_above_header()
        if not self._body:
            self._sources.report_empty(self._name, "this table has a header and no rows")
        if ends_in_total(list(self._body.values()), self._key, self._guessed):
            number, row = self._body.popitem()
            advice = "if it is a total, start its name with #; if not, move it up a row"
            self._sources.doubt(
                self._place(number),
                f"{row[self._key]!r} may be a name: {advice}",
                guess="leaves this row out as a total",
            )
        for number, row in self._body.items():
            if self._is_definition(row, self._place(number)):
                self._add_row(row, number)

    def _place(self, number: int) -> str:
        return f"{self._name}, row {number}"

    def _is_note_row(self, row: Sequence[str]) -> bool:
        """Beside a name, a # under a header may begin a value, so it does not hide the row."""
        name = "".join(row[self._key : self._key + 1])
        first_cell_is_value = name and self._headers[0]
        return _is_note(name) or (_is_note(row[0]) and not first_cell_is_value)

    def _check_rows_above_header(self) -> None:
        """A lone cell above a wider header is a title. Anything more may be a sorted row."""
        cells_of_a_title = 1 if self._fields else 0
        for number, row in enumerate(self._table.rows[: self._top], 1):
            filled = [each for each in row if each]
            if len(filled) <= cells_of_a_title:
                continue
            if not (_is_note(filled[0]) or self._is_note_row(row)):
                advice = (
                    f"the row has values and is above the header in row {self._top + 1}: "
                    "move it below or, if it is a note, start it with #"
                )
                self._sources.doubt(self._place(number), advice, guess="leaves this row out")

    def _is_definition(self, row: Sequence[str], place: str) -> bool:
        """Whether to add a row. If it has values and is not added, the reason is reported."""
        name = row[self._key]
        headless = (each for at, each in enumerate(row) if not "".join(self._headers[at : at + 1]))
        if stray := [each for each in headless if each and not _is_note(each)]:
            reason = (
                f"{stray[0]!r} is under no header; if it is part of a value, put that in quotes"
            )
            self._sources.report(place, reason)
        elif _is_note(row[0]) and 0 in self._fields:
            reason = "to make this row a note, put # before its name; to keep it, move this column"
            self._sources.report(f"{place}, {self._headers[0]}", reason)
        elif isinstance(name, UnusableCell) or _FORMULA_ERROR.fullmatch(name):
            self._sources.report(f"{place}, {KEY}", f"this is not a name: {name}")
        elif not name:
            if any(row[at] for at in self._fields):
                self._sources.report(place, f"this row has values but no {KEY}")
        elif advice := self._doubt_about(row):
            self._sources.doubt(place, advice, guess="takes this row for a definition")
            return self._sources.settings.guesses
        else:
            return True
        return False

    def _doubt_about(self, row: Sequence[str]) -> str:
        """What to do about a row that may be a heading or a total, unless TOML vouches for it."""
        name = row[self._key]
        if (self._section, name.lower()) in self._sources.in_toml:
            return ""
        if plain_name(name) == KEY:
            return "this looks like a second header: give each table a file or a sheet of its own"
        if self._fields and not any(row[at] for at in self._fields):
            doubt = "has no values, so it may be a heading"
            remedy = "give it a value"
        elif _SUMMARY_NAME.fullmatch(name.lower().rstrip(" :\uff1a.")):
            doubt = "may sum up the other rows"
            key = json.dumps(name.lower(), ensure_ascii=False)
            remedy = f"write [{self._section}.{key}] in a TOML file"
        else:
            return ""
        return f"{name!r} {doubt}: if so, start its name with #; if it is a definition, {remedy}"

    def _add_row(self, row: Sequence[str], number: int) -> None:
        name = row[self._key].lower()
        path = (self._section, name)
        origin = Origin(self._place(number), len(path))
        origins: dict[Path, Origin] = {path[:1]: Origin(self._name, 1), path: origin}
        definition: dict[str, Any] = {}
        for at, keys in self._fields.items():
            if not row[at]:
                continue
            place = f"{origin.place}, {self._headers[at]}"
            try:
                _nest(definition, keys, self._read_cell(row[at], at, place))
            except Unreadable as error:
                self._sources.report(place, str(error))
            self._check_merge(number, at, place)
            for length in range(len(keys)):
                origins[(*path, *keys[: length + 1])] = origin
        self._sources.add({self._section: {name: definition}}, origins, "table")

    def _check_merge(self, number: int, at: int, place: str) -> None:
        last = self._table.merged_across.get((number, at))
        if last and any(at < other <= last for other in self._fields):
            advice = "this cell is merged across columns: unmerge it, and fill each that it is for"
            self._sources.doubt(place, advice, guess="gives the value to this column alone")

    def _read_cell(self, text: str, at: int, place: str) -> Cell:
        if isinstance(text, UnusableCell):
            raise Unreadable(text)
        if _FORMULA_ERROR.fullmatch(text):
            raise Unreadable(f"its formula gives the error {text}")
        if not self._guessed:
            return self._read_alone(text, at)
        guess = self._guessed[at].read(text)
        try:
            alone = self._read_alone(text, at)
            advice = "" if alone == guess else f"format 2 reads it as {alone}"
        except Unreadable as error:
            advice = str(error)
        if advice:
            self._sources.doubt(place, advice, guess=f"reads {text} as {guess}")
        return guess

    def _read_alone(self, text: str, at: int) -> Cell:
        if isinstance(text, SheetNumber) or self._headers[at] in self._text_headers:
            return Cell(text)
        return read_cell(text, self._sources.settings.decimal, self._table.delimiter)


def _is_note(text: str) -> bool:
    return text.startswith("#") and not (
        _FORMULA_ERROR.fullmatch(text) or re.fullmatch(r"#[0-9A-Fa-f]{3,8}", text)
    )


def _fields(
    sources: Sources, section: str, headers: Sequence[str], place: str
) -> dict[int, tuple[str, ...]]:
    """The keys that each column's header stands for. Notes and the name column have none."""
    fields: dict[int, tuple[str, ...]] = {}
    notes = set(_NOTE_HEADERS).difference(sources.fields.get(section, ()))
    for at, header in enumerate(headers):
        keys = tuple(header.split("."))
        if not header or header.startswith("#") or header in notes:
            continue
        if header in headers[:at]:
            sources.report(f"{place}, {header}", "two columns have this header")
        elif not all(keys) or len(keys) > MAX_DEPTH:
            sources.report(f"{place}, {header}", f"a header is 1 to {MAX_DEPTH} dotted names")
        elif header != KEY:
            fields[at] = keys
    return fields


def _nest(into: Any, keys: Sequence[str], value: Cell) -> None:
    for key in keys[:-1]:
        into = into.setdefault(key, {}) if isinstance(into, dict) else None
    if not isinstance(into, dict) or keys[-1] in into:
        raise Unreadable("this row gives the field both as one value and in dotted parts")
    into[keys[-1]] = value
