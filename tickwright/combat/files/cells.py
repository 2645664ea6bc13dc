"""Numbers as spreadsheets write them, turned into one spelling."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal

from tickwright.combat.files.limits import Unreadable


class Cell(str):
    """A table cell's trimmed text. Its numbers have a decimal point and no thousands separator."""

    __slots__ = ()


_NUMBER = re.compile(r"([-+]?)(\d(?:[\d.,' ]{0,38}\d)?|[.,]\d{1,38})([eE][-+]?\d\d?)? ?(%|m?s)?")
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_ITEMS = re.compile(r", +|; *")
_SPACED = re.compile(r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?")
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d+)?")
    for mark, other in (",.", ".,")
}
_DECIMAL = {mark: re.compile(rf"\d*[{mark}]\d+") for mark in ".,"}
_SPREADSHEET_DIGITS = Context(prec=15)


def tidy_number(number: Decimal) -> str:
    """Without an exponent, and without the binary noise that lies past a spreadsheet's digits."""
    return format(number.normalize(_SPREADSHEET_DIGITS), "f")


def _numbers_in(text: str) -> list[re.Match[str]]:
    """The items of a cell that holds a number or a spaced list of them; nothing for other text."""
    items = _ITEMS.split(unicodedata.normalize("NFKC", text).translate(_SIGNS))
    found = [match for item in items if (match := _NUMBER.fullmatch(item))]
    return found if len(found) == len(items) else []


def _digits_in(texts: Iterable[str]) -> list[str]:
    return [match[2] for text in texts for match in _numbers_in(text)]


def _shows_decimal(digits: str, mark: str) -> bool:
    """Whether `mark` is in the place of a decimal mark here, and not of a thousands separator."""
    if _SPACED.fullmatch(digits) or _GROUPED[".,".replace(mark, "")].fullmatch(digits):
        return mark in digits
    return bool(_DECIMAL[mark].fullmatch(digits)) and not _GROUPED[mark].fullmatch(digits)


def decimal_mark(texts: Iterable[str], delimiter: str) -> str:
    """A table's decimal mark, or "" if its numbers leave that open."""
    numbers = [each for each in _digits_in(texts) if not each.isdigit()]
    point = any(_shows_decimal(each, ".") for each in numbers)
    commas = [each for each in numbers if _shows_decimal(each, ",")]
    if delimiter == ",":
        # Here 10,20 is more likely a list, so only something like 0,8 or 2,05 counts.
        sure = any(re.search(r"^0?,|,0\d|[. ']", each) for each in commas)
        return "," if sure and not point else "" if sure else "."
    return "" if point == bool(commas) else "." if point else ","


class Column:
    """Reads one column's cells. The rest of the column tells a list from a number with commas."""

    def __init__(self, texts: Sequence[str], mark: str) -> None:
        self._mark = mark
        numbers = _digits_in(texts)
        grouped = [each for each in numbers if _GROUPED[","].fullmatch(each)]
        self._has_plain = any("," not in each for each in numbers)
        self._has_thousands = any(re.search(r",0|\.", each) for each in grouped)
        self._has_lists = any(each.count(",") > 1 for each in set(numbers) - set(grouped))

    def read(self, text: str) -> Cell:
        return Cell(", ".join(map(self._number, _numbers_in(text))) or text)

    def _number(self, match: re.Match[str]) -> str:
        sign, digits, exponent, unit = match.groups("")
        digits = self._with_point(digits)
        if re.fullmatch(r"\d*\.?\d+", digits) and (exponent or ("." in digits and digits[16:])):
            digits, exponent = tidy_number(Decimal(digits + exponent)), ""
        return sign + digits + exponent + unit

    def _with_point(self, digits: str) -> str:
        if _SPACED.fullmatch(digits):
            return re.sub("[ ']", "", digits).replace(",", ".")
        bare = digits.replace(".", "").replace(",", "")
        if _GROUPED["."].fullmatch(digits):
            if self._mark == "," or "," in digits:
                return digits.replace(".", "").replace(",", ".")
            if not self._mark and digits.count(".") == 1:
                raise Unreadable(f"{digits} may be {bare} or a fraction: write {bare} or {digits}0")
        elif self._mark == "," and _DECIMAL[","].fullmatch(digits):
            return digits.replace(",", ".")
        elif _GROUPED[","].fullmatch(digits) and (
            self._mark or not _DECIMAL[","].fullmatch(digits)
        ):
            return self._without_thousands(digits)
        elif _DECIMAL[","].fullmatch(digits) and not (self._mark and self._has_lists):
            whole = f"{bare}, " if _GROUPED[","].fullmatch(digits) else ""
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
