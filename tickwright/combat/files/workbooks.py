"""Excel workbooks. Each sheet is a table."""

import io
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils import column_index_from_string

from tickwright.combat.files.cells import tidy_number
from tickwright.combat.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_UNPACKED_BYTES, Unreadable
from tickwright.combat.files.rows import (
    KEY,
    Rows,
    SheetNumber,
    UnusableCell,
    header_row,
    plain_name,
    trimmed,
)
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tables import Table, add_table

_UNNAMED = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|planilha|blad|лист|工作表|シート)_?\d*")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')


def add_workbook(sources: Sources, data: bytes, name: str, stem: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and the like that it drops.
            sheets = dict(_sheets(sources, data, name))
    except Unreadable:
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML or its own code raises.
        raise Unreadable(
            f"this is not an xlsx workbook, or it is damaged or has a password ({error})"
        ) from None
    has_tables = any(header_row(table.rows) is not None for table in sheets.values())
    if not any(any(table.rows) for table in sheets.values()):
        sources.report_empty(name, "this workbook has no table")
    for title, table in sheets.items():
        place = f"{name}, sheet {title}"
        section = stem if _UNNAMED.fullmatch(plain_name(title)) else plain_name(title)
        if has_tables and _is_prose(table.rows):
            if section in sources.fields:  # Under any other name, it cannot be content.
                advice = f"it has no column called {KEY!r}; if it is a note, start its name with #"
                sources.doubt(place, advice, guess="leaves this sheet out")
        elif any(table.rows):
            with sources.reporting(place):
                add_table(sources, table, place, section)


def _is_prose(rows: Rows) -> bool:
    return any(rows) and header_row(rows) is None and all(sum(map(bool, row)) < 2 for row in rows)


def _sheets(sources: Sources, data: bytes, name: str) -> Iterator[tuple[str, Table]]:
    archive = ZipFile(io.BytesIO(data))
    # zipfile never gives more of a member than the size declared here.
    if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    values, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=each, keep_links=False)
        for each in (True, False)
    )
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        if not sheet.title.startswith("#"):
            with sources.reporting(f"{name}, sheet {sheet.title}"):
                rows = trimmed(_texts(sheet, written))
                # A read-only sheet does not list its merged cells.
                yield sheet.title, _unmerged(rows, archive.read(vars(sheet)["_worksheet_path"]))


def _texts(sheet: Any, written: Any) -> Iterator[list[str]]:
    # Some programs declare the wrong size, and openpyxl would cut the sheet to it.
    sheet.reset_dimensions()
    written.reset_dimensions()
    cells = 0
    for row, formulas in zip(sheet.iter_rows(), written.iter_rows(), strict=True):
        if (cells := cells + len(row)) > 4 * MAX_CELLS:
            raise Unreadable(f"it has too many cells; delete the columns after {MAX_COLUMNS}")
        yield [_text(*pair) for pair in zip(row, formulas, strict=True)]


def _text(cell: Any, written: Any) -> str:
    value = cell.value
    if value is None:
        if written.data_type == "f" and cell.data_type == "n":
            return UnusableCell(
                "its formula has no saved result; open and save the file in a spreadsheet"
            )
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if cell.data_type == "d":
        return UnusableCell(
            f"the spreadsheet made this the date or time {value}; format it as text"
        )
    if isinstance(value, int | float):
        if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return SheetNumber(tidy_number(Decimal(repr(value)) * 100) + "%")
        return SheetNumber(value if isinstance(value, int) else tidy_number(Decimal(repr(value))))
    return str(value)


def _unmerged(rows: Rows, xml: bytes) -> Table:
    """A cell merged downwards gives its value to each row that it spans."""
    filled = [list(row) for row in rows]
    merged_across: dict[tuple[int, int], int] = {}
    budget = MAX_CELLS
    for left, top, right, bottom in _MERGED.findall(xml):
        first = column_index_from_string(left.decode()) - 1
        last = column_index_from_string(right.decode()) - 1
        spanned = filled[int(top) - 1 : int(bottom)]
        if (budget := budget - len(spanned)) < 0:
            raise Unreadable("it has too many merged cells")
        if last > first:
            merged_across[int(top), first] = last
        if spanned and first < len(spanned[0]):
            for row in filter(None, spanned[1:]):
                row += [""] * (first + 1 - len(row))
                row[first] = spanned[0][first]
    return Table(filled, None, merged_across)
