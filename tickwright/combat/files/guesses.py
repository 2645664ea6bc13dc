"""How format 1 reads a table: by guessing from its other cells.

Folders in that format must keep their rules hash, so what is guessed here cannot change.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from tickwright.combat.files.cells import (
    FRACTION,
    GROUPED,
    SPACED,
    Cell,
    numbers_in,
    respelt,
    without_separators,
)
from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.rows import Rows, SheetNumber

_TOTAL_NAMES = ("total", "totals", "sum", "合计", "总计")


class Column:
    """Reads one column's cells. The rest of the column tells a list from a number with commas."""

    def __init__(self, texts: Sequence[str], mark: str) -> None:
        self._mark = mark
        numbers = _digits_in(texts)
        grouped = [each for each in numbers if GROUPED[","].fullmatch(each)]
        self._has_plain = any("," not in each for each in numbers)
        self._has_thousands = any(re.search(r",0|\.", each) for each in grouped)
        self._has_lists = any(each.count(",") > 1 for each in set(numbers) - set(grouped))

    def read(self, text: str) -> Cell:
        """Read one of the column's cells. Raises `Unreadable` if it is still ambiguous."""
        return Cell(text) if isinstance(text, SheetNumber) else respelt(text, self._with_point)

    def _with_point(self, digits: str) -> str:
        bare = without_separators(digits)
        if GROUPED["."].fullmatch(digits):
            if self._mark == "," or "," in digits:
                return digits.replace(".", "").replace(",", ".")
            if not self._mark and digits.count(".") == 1:
                raise Unreadable(f"{digits} may be {bare} or a fraction: write {bare} or {digits}0")
        elif self._mark == "," and FRACTION[","].fullmatch(digits):
            return digits.replace(",", ".")
        elif GROUPED[","].fullmatch(digits) and (self._mark or not FRACTION[","].fullmatch(digits)):
            return self._without_thousands(digits)
        elif FRACTION[","].fullmatch(digits) and not (self._mark and self._has_lists):
            whole = f"{bare}, " if GROUPED[","].fullmatch(digits) else ""
            raise Unreadable(
                f"the comma in {digits} is ambiguous: write {whole}{digits.replace(',', '.')} "
                f"or, for a list, {digits.replace(',', ', ')}"
            )
        return digits

    def _without_thousands(self, digits: str) -> str:
        bare = digits.replace(",", "")
        if self._has_lists and not re.search(r",0|\.", digits):
            return digits
        if self._has_thousands or (self._has_plain and re.fullmatch(r"\d\d?,\d+", digits)):
            return bare
        if digits.count(",") > 1:
            return digits
        raise Unreadable(
            f"the comma in {digits} is ambiguous: write {bare} or, for a list, "
            f"{digits.replace(',', ', ')}"
        )


def guess_columns(rows: Rows, columns: Iterable[int], delimiter: str) -> dict[int, Column]:
    """A reader for each of these columns, with the decimal mark that the whole table suggests."""
    cells = {at: [row[at] for row in rows] for at in columns}
    # A sheet's own numbers say nothing of the mark, but count as plain ones in their column.
    texts = (text for column in cells.values() for text in column if type(text) is str)
    mark = _decimal_mark(texts, delimiter)
    return {at: Column(column, mark) for at, column in cells.items()}


def ends_in_total(rows: Rows, key: int, columns: Mapping[int, Column]) -> bool:
    """Whether the last row is called a total, and does add up one of the columns above it."""
    if len(rows) < 3 or rows[-1][key].lower().rstrip(":") not in _TOTAL_NAMES:
        return False
    for at, column in columns.items():
        with suppress(Unreadable, ArithmeticError):
            *parts, total = (Decimal(column.read(row[at] or "0")) for row in rows)
            if total and total == sum(parts):
                return True
    return False


def _digits_in(texts: Iterable[str]) -> list[str]:
    return [match[2] for text in texts for match in numbers_in(text)]


def _shows_decimal(digits: str, mark: str) -> bool:
    """Whether `mark` is in the place of a decimal mark here, and not of a thousands separator."""
    if SPACED.fullmatch(digits) or GROUPED[".,".replace(mark, "")].fullmatch(digits):
        return mark in digits
    return bool(FRACTION[mark].fullmatch(digits)) and not GROUPED[mark].fullmatch(digits)


def _decimal_mark(texts: Iterable[str], delimiter: str) -> str:
    """A table's decimal mark, or "" if its numbers leave that open."""
    numbers = [each for each in _digits_in(texts) if not each.isdigit()]
    point = any(_shows_decimal(each, ".") for each in numbers)
    commas = [each for each in numbers if _shows_decimal(each, ",")]
    if delimiter == ",":
        # Here 10,20 is more likely a list, so only something like 0,8 or 2,05 counts.
        sure = any(re.search(r"^0?,|,0\d|[. ']", each) for each in commas)
        return "," if sure and not point else "" if sure else "."
    return "" if point == bool(commas) else "." if point else ","
