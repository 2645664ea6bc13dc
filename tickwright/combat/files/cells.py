"""Numbers as spreadsheets write them, turned into one spelling. Each cell is read by itself."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Context, Decimal

from tickwright.combat.files.limits import Unreadable


class Cell(str):
    """A table cell's trimmed text. Its numbers have a decimal point and no thousands separator."""

    __slots__ = ()


_NUMBER = re.compile(r"([-+]?)(\d(?:[\d.,' ]{0,38}\d)?|[.,]\d{1,38})([eE][-+]?\d\d?)? ?(%|m?s)?")
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_ITEMS = re.compile(r", +|; *")
_SPREADSHEET_DIGITS = Context(prec=15)

SPACED = re.compile(r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?")
"""Thousands set off by spaces or apostrophes: `1 200,5`."""
GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d+)?")
    for mark, other in (",.", ".,")
}
"""By mark, digits in which it could be a thousands separator: `1,200` and `1,200.5`."""
FRACTION = {mark: re.compile(rf"\d*[{mark}]\d+") for mark in ".,"}
"""By mark, digits in which it could be the decimal mark: `0,8` and `1,200`."""


def tidy_number(number: Decimal) -> str:
    """A number as text, with no exponent and no binary noise past a spreadsheet's digits."""
    return format(number.normalize(_SPREADSHEET_DIGITS), "f")


def numbers_in(text: str) -> list[re.Match[str]]:
    """The items of a cell that holds a number or a spaced list of them; nothing for other text.

    An item's groups are its sign, digits, exponent and unit.
    """
    items = _ITEMS.split(unicodedata.normalize("NFKC", text).translate(_SIGNS))
    found = [match for item in items if (match := _NUMBER.fullmatch(item))]
    return found if len(found) == len(items) else []


def respelt(text: str, with_point: Callable[[str], str]) -> Cell:
    """A cell with its numbers in one spelling. `with_point` settles their points and commas."""
    numbers = []
    for match in numbers_in(text):
        sign, digits, exponent, unit = match.groups("")
        if SPACED.fullmatch(digits):
            digits = re.sub("[ ']", "", digits).replace(",", ".")
        elif not digits.isdigit():
            digits = with_point(digits)
        has_noise = "." in digits and len(digits) > 16
        if (exponent or has_noise) and re.fullmatch(r"\d*\.?\d+", digits):
            digits = tidy_number(Decimal(digits + exponent))
            exponent = ""
        numbers.append(sign + digits + exponent + unit)
    return Cell(", ".join(numbers) or text)


def read_cell(text: str, mark: str, delimiter: str | None) -> Cell:
    """Read a cell by the declared decimal `mark`, if any, and its file's delimiter, if it has one.

    Raises `Unreadable`, saying how to write it, for a number that could mean two things.
    """
    if text.startswith("(") and text.endswith(")") and len(numbers_in(text[1:-1])) == 1:
        raise Unreadable(
            f"brackets may mean a negative number: write -{text[1:-1]} or {text[1:-1]}"
        )
    return respelt(text, lambda digits: _with_point(digits, mark, delimiter))


def without_separators(digits: str) -> str:
    return digits.replace(".", "").replace(",", "")


def _with_point(digits: str, mark: str, delimiter: str | None) -> str:
    if GROUPED["."].fullmatch(digits) and "," in digits:
        return digits.replace(".", "").replace(",", ".")
    if GROUPED[","].fullmatch(digits) and "." in digits:
        return digits.replace(",", "")
    if "," in digits:
        return _without_commas(digits, mark)
    if mark == ",":
        if GROUPED["."].fullmatch(digits):
            return without_separators(digits)
        if FRACTION["."].fullmatch(digits):
            raise Unreadable(f'this folder has decimal = ",": write {digits.replace(".", ",")}')
    # A spreadsheet that sets off thousands with points saves CSV with semicolons.
    is_decimal_point = mark == "." or delimiter == ","
    if not is_decimal_point and GROUPED["."].fullmatch(digits) and digits.count(".") == 1:
        bare = without_separators(digits)
        raise Unreadable(
            f"{digits} may be {bare} or a fraction: write {bare} or {digits}0, "
            'or declare decimal = "." or "," beside format = 2'
        )
    return digits


def _without_commas(digits: str, mark: str) -> str:
    """A comma may be a decimal mark, set off thousands, or part the items of a list."""
    is_fraction = FRACTION[","].fullmatch(digits)
    is_grouped = GROUPED[","].fullmatch(digits)
    if is_fraction and mark == ",":
        return digits.replace(",", ".")
    if not (is_fraction or is_grouped):
        return digits  # Only a list is left, and its field splits it.
    # No item of a list starts with a zero.
    cannot_be_list = is_grouped and ",0" in digits
    if cannot_be_list and (mark == "." or not is_fraction):
        return without_separators(digits)
    spellings = [without_separators(digits)] if is_grouped else []
    if is_fraction:
        # With just three decimals, the point would be as ambiguous as the comma.
        spellings.append(digits.replace(",", ".") + ("0" if is_grouped else ""))
    advice = f"write {' or '.join(spellings)}"
    if not cannot_be_list:
        advice += f" or, for a list, {digits.replace(',', ', ')}"
    if is_fraction and not mark:
        marks = '"." or ","' if cannot_be_list else '","'
        advice += f"; or declare decimal = {marks} beside format = 2"
    raise Unreadable(f"the comma in {digits} is ambiguous: {advice}")
