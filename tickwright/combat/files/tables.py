"""Rows of text to definitions, for CSV files and sheets alike."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from tickwright.combat.files.cells import Cell, Column, decimal_mark
from tickwright.combat.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_DEPTH, MAX_ROWS, Unreadable
from tickwright.combat.files.sources import Origin, Path, Sources

Rows = Sequence[Sequence[str]]

_KEY = "name"
_NOTE_HEADERS = ("note", "notes", "comment", "comments", "remark", "remarks", "备注", "注释")
_TOTAL_NAMES = ("total", "totals", "sum", "合计", "总计")
_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_INVISIBLE = "\ufeff\u200b"
_FORMULA_ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|N/A)")


class Typed(str):
    """A sheet's number. Its spelling is ours, so it says nothing of the designer's decimal mark."""


class Spoilt(str):
    """Stands in for a cell that has no usable value, and says why."""


def plain_name(text: str) -> str:
    """A header, file name or sheet name as a key: `Stats. Max HP` is `stats.max_hp`."""
    parts = unicodedata.normalize("NFKC", text).lower().split(".")
    return ".".join("_".join(part.split()) for part in parts)


def add_csv(sources: Sources, text: str, name: str, section: str) -> None:
    if not text.strip():
        raise Unreadable("this file is empty, as after a failed export; a table needs its header")
    hint = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    text = text[hint.end() :] if hint else text
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda each: _header_width(text, each))
    if delimiter in '" ':
        raise Unreadable(f"{delimiter!r} cannot separate cells; use a comma, a semicolon or a tab")
    # Spaces after a closing quote are harmless, and strictness is needed to catch an open one.
    text = re.sub(rf'(?<!")" +(?=[{re.escape(delimiter)}\n]|\Z)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    add_table(sources, trimmed(reader), name, section, delimiter)


def _header_width(text: str, delimiter: str) -> int:
    reader = csv.reader(io.StringIO(text[: 1 << 16]), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        return max(map(_width_as_header, islice(reader, _TITLE_ROWS)), default=0)
    return 0


def _width_as_header(row: Sequence[str]) -> int:
    names = [plain_name(each.strip(_INVISIBLE)) for each in row]
    return sum(map(bool, names)) if _KEY in names else 0


def trimmed(rows: Iterable[Sequence[str]]) -> Rows:
    """Rows without padding, within the limits. Blank ones stay, so that row numbers hold."""
    kept: list[Sequence[str]] = []
    cells = 0
    try:
        for row in rows:
            row = [
                each.strip().strip(_INVISIBLE).strip() if type(each) is str else each
                for each in (row if any(row) else ())
            ]
            while row and not row[-1]:
                row.pop()
            kept.append(row or ())
            cells += len(row)
            if len(row) > MAX_COLUMNS:
                raise Unreadable(f"a table has at most {MAX_COLUMNS} columns", f"row {len(kept)}")
            # Formatting a whole column makes a spreadsheet save a million empty rows.
            if (row and len(kept) > MAX_ROWS) or len(kept) > 1 << 20 or cells > MAX_CELLS:
                raise Unreadable(f"a table has at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells")
    except csv.Error as error:
        reason = f"this is not valid CSV ({error}); look for a stray quotation mark"
        raise Unreadable(reason, f"row {len(kept) + 1}") from None
    return kept[:MAX_ROWS]


def header_row(rows: Rows) -> int | None:
    """The first row with a name column, unless it stands alone, as a title, above a wider one."""
    widths = [min(_width_as_header(row), 2) for row in rows[:_TITLE_ROWS]]
    return widths.index(max(widths)) if any(widths) else None


def add_table(sources: Sources, rows: Rows, name: str, section: str, delimiter: str) -> None:
    if not any(rows):
        return
    top = header_row(rows)
    if top is None:
        raise Unreadable(
            f"no header has a column called {_KEY!r}; if this is not content, start its name with #"
        )
    headers = [plain_name(each) for each in rows[top]]
    fields = _fields(sources, section, headers, f"{name}, row {top + 1}")
    key = headers.index(_KEY)
    body = {
        number: [*row, *[""] * (len(headers) - len(row))]
        for number, row in enumerate(rows[top + 1 :], top + 2)
        if row and row != rows[top] and not _is_note_row(row, key, headers[0])
    }
    texts = {at: [r[at] for r in body.values() if type(r[at]) is str] for at in fields}
    mark = decimal_mark((text for each in texts.values() for text in each), delimiter)
    # A sheet's own numbers are plain ones, which helps to read the text among them.
    columns = {at: Column([row[at] for row in body.values()], mark) for at in fields}
    if body and _is_total(list(body.values()), key, columns):
        body.popitem()
    for number, row in body.items():
        place = f"{name}, row {number}"
        stray = [each for at, each in enumerate(row) if each and not "".join(headers[at : at + 1])]
        if stray := [each for each in stray if not _is_note(each)]:
            reason = (
                f"{stray[0]!r} is under no header; if it is part of a value, put that in quotes"
            )
            sources.report(place, reason)
        elif _is_note(row[0]) and 0 in fields:
            reason = "to make this row a note, put # before its name; to keep it, move this column"
            sources.report(f"{place}, {headers[0]}", reason)
        elif isinstance(row[key], Spoilt) or _FORMULA_ERROR.fullmatch(row[key]):
            sources.report(f"{place}, {_KEY}", f"this is not a name: {row[key]}")
        elif row[key]:
            _add_row(sources, (section, row[key].lower()), row, fields, columns, place)
        elif any(row[at] for at in fields):
            sources.report(place, f"this row has values but no {_KEY}")


def _is_total(rows: Rows, key: int, columns: dict[int, Column]) -> bool:
    """Whether the last row is called a total, and does add up one of the columns above it."""
    if len(rows) < 3 or rows[-1][key].lower().rstrip(":") not in _TOTAL_NAMES:
        return False
    for at, column in columns.items():
        with suppress(Unreadable, ArithmeticError):
            *parts, total = (Decimal(_read(row[at] or "0", column)) for row in rows)
            if total and total == sum(parts):
                return True
    return False


def _read(text: str, column: Column) -> Cell:
    return Cell(text) if isinstance(text, Typed) else column.read(text)


def _is_note(text: str) -> bool:
    return text.startswith("#") and not (
        _FORMULA_ERROR.fullmatch(text) or re.fullmatch(r"#[0-9A-Fa-f]{3,8}", text)
    )


def _is_note_row(row: Sequence[str], key: int, first_header: str) -> bool:
    """Beside a name, a # under a header may begin a value, so it does not hide the row."""
    name = "".join(row[key : key + 1])
    return _is_note(name) or (_is_note(row[0]) and not (name and first_header))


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
        elif header != _KEY:
            fields[at] = keys
    return fields


def _add_row(
    sources: Sources,
    path: tuple[str, str],
    row: Sequence[str],
    fields: dict[int, tuple[str, ...]],
    columns: dict[int, Column],
    place: str,
) -> None:
    definition: dict[str, Any] = {}
    origin = Origin(place, len(path))
    origins: dict[Path, Origin] = {path[:1]: Origin(place.rpartition(",")[0], 1), path: origin}
    for at, keys in fields.items():
        if not (text := row[at]):
            continue
        try:
            if isinstance(text, Spoilt):
                raise Unreadable(text)
            if _FORMULA_ERROR.fullmatch(text):
                raise Unreadable(f"its formula gives the error {text}")
            _nest(definition, keys, _read(text, columns[at]))
        except Unreadable as error:
            sources.report(f"{place}, {'.'.join(keys)}", str(error))
        for length in range(len(keys)):
            origins[(*path, *keys[: length + 1])] = origin
    sources.add({path[0]: {path[1]: definition}}, origins, "table")


def _nest(into: Any, keys: Sequence[str], value: Cell) -> None:
    for key in keys[:-1]:
        into = into.setdefault(key, {}) if isinstance(into, dict) else None
    if not isinstance(into, dict) or keys[-1] in into:
        raise Unreadable("this row gives the field both as one value and in dotted parts")
    into[keys[-1]] = value
