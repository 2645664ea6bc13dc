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
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tables import (
    Rows,
    Spoilt,
    Typed,
    add_table,
    header_row,
    plain_name,
    trimmed,
)

_UNNAMED = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|planilha|blad|лист|工作表|シート)_?\d*")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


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
    tables = {title: rows for title, rows in sheets.items() if header_row(rows) is not None}
    for title, rows in sheets.items():
        if tables and title not in tables and all(sum(map(bool, row)) < 2 for row in rows):
            continue  # A sheet of prose beside the tables.
        section = stem if _UNNAMED.fullmatch(plain_name(title)) else plain_name(title)
        with sources.reporting(place := f"{name}, sheet {title}"):
            add_table(sources, rows, place, section, ",")


def _sheets(sources: Sources, data: bytes, name: str) -> Iterator[tuple[str, Rows]]:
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
            return Spoilt(
                "its formula has no saved result; open and save the file in a spreadsheet"
            )
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if cell.data_type == "d":
        return Spoilt(f"the spreadsheet made this the date or time {value}; format it as text")
    if isinstance(value, int | float):
        if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return Typed(tidy_number(Decimal(repr(value)) * 100) + "%")
        return Typed(value if isinstance(value, int) else tidy_number(Decimal(repr(value))))
    return str(value)


def _unmerged(rows: Rows, xml: bytes) -> Rows:
    """A cell merged downwards gives its value to each row that it spans."""
    filled, budget = [list(row) for row in rows], MAX_CELLS
    for letters, first, last in _MERGED.findall(xml):
        at, spanned = (
            column_index_from_string(letters.decode()) - 1,
            filled[int(first) - 1 : int(last)],
        )
        if (budget := budget - len(spanned)) < 0:
            raise Unreadable("it has too many merged cells")
        if spanned and at < len(spanned[0]):
            for row in filter(None, spanned[1:]):
                row += [""] * (at + 1 - len(row))
                row[at] = spanned[0][at]
    return filled
