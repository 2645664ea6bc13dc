"""A table's rows of text: split from CSV, trimmed, and searched for the header."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from tickwright.combat.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Unreadable

Rows = Sequence[Sequence[str]]

KEY = "name"
"""The header of the column that names each row."""

_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_INVISIBLE = "\ufeff\u200b"


class SheetNumber(str):
    """A cell that a sheet stores as a number. It says nothing of the designer's decimal mark."""


class UnusableCell(str):
    """Stands in for a cell that has no usable value, and says why."""


def plain_name(text: str) -> str:
    """A header, file name or sheet name as a key: `Stats. Max HP` is `stats.max_hp`."""
    parts = unicodedata.normalize("NFKC", text).lower().split(".")
    return ".".join("_".join(part.split()) for part in parts)


def split_csv(text: str) -> tuple[Rows, str]:
    """The rows of a CSV or TSV file, and its delimiter, which is the one that its header has."""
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
    return trimmed(reader), delimiter


def _header_width(text: str, delimiter: str) -> int:
    reader = csv.reader(io.StringIO(text[: 1 << 16]), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        return max(map(_width_as_header, islice(reader, _TITLE_ROWS)), default=0)
    return 0


def _width_as_header(row: Sequence[str]) -> int:
    names = [plain_name(each.strip(_INVISIBLE)) for each in row]
    return sum(map(bool, names)) if KEY in names else 0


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
            most_rows = MAX_ROWS if row else 1 << 20
            if len(kept) > most_rows or cells > MAX_CELLS:
                raise Unreadable(f"a table has at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells")
    except csv.Error as error:
        reason = f"this is not valid CSV ({error}); look for a stray quotation mark"
        raise Unreadable(reason, f"row {len(kept) + 1}") from None
    return kept[:MAX_ROWS]


def header_row(rows: Rows) -> int | None:
    """The first row with a name column, unless it stands alone, as a title, above a wider one."""
    widths = [min(_width_as_header(row), 2) for row in rows[:_TITLE_ROWS]]
    return widths.index(max(widths)) if any(widths) else None
