"""Text in integer cells: UTF-8, six bytes to a cell, the first byte lowest, padded with zeros.

Six bytes keep a cell, and the differences that the state feed sends, exact in a JavaScript number.
`protocol/rows.py` has the same layout, for code that loads no simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tickwright.sim.errors import RulesError

BYTES_PER_CELL = 6
MAX_TEXT_BYTES = 1024
_CELL_MASK = (1 << 8 * BYTES_PER_CELL) - 1


@dataclass(frozen=True)
class TextSize:
    """What `Text[n]` gives: the annotation of a column that holds up to `n` bytes of UTF-8."""

    size: int

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 1 <= self.size <= MAX_TEXT_BYTES:
            raise RulesError(f"Text takes 1 to {MAX_TEXT_BYTES} bytes, not {self.size!r:.60}")

    def __class_getitem__(cls, size: int) -> "TextSize":
        return cls(size)


Text: Any = TextSize
"""`words: Text[48]` declares a column of up to 48 bytes of UTF-8, which reads as a `str`.

Python's types cannot take a number, so mypy sees that column as `Any`. To have it seen as a `str`,
write `words: Annotated[str, Text[48]]`.
"""


def cell_count(size: int) -> int:
    """How many cells hold `size` bytes."""
    return -(-size // BYTES_PER_CELL)


def pack_text(text: object, size: int, label: str) -> list[int]:
    """The cells of a text column of `size` bytes.

    Raises TypeError for anything but a `str`, and ValueError for text that is too long, or that
    has a NUL or a lone surrogate. Each message begins with `label`.
    """
    if not isinstance(text, str):
        raise TypeError(f"{label} holds text, not the {type(text).__name__} {text!r:.60}")
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{label} cannot hold a lone surrogate") from None
    if len(data) > size:
        raise ValueError(f"{label} holds {size} bytes of UTF-8, not {len(data)}")
    if 0 in data:
        raise ValueError(f"{label} cannot hold a NUL character")
    starts = range(0, size, BYTES_PER_CELL)
    return [int.from_bytes(data[start : start + BYTES_PER_CELL], "little") for start in starts]


def unpack_text(cells: Sequence[int], size: int) -> str:
    """The text in a column's cells. Bytes that are not UTF-8 read as U+FFFD, so it never fails."""
    data = b"".join([(cell & _CELL_MASK).to_bytes(BYTES_PER_CELL, "little") for cell in cells])
    return data[:size].partition(b"\0")[0].decode(errors="replace")


def is_packed_text(cells: Sequence[int], size: int) -> bool:
    """Whether these are exactly the cells that `pack_text` gives for some text."""
    text = unpack_text(cells, size)
    return len(text.encode()) <= size and pack_text(text, size, "text") == list(cells)
