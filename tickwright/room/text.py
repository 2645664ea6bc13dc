"""Text that players type."""

import unicodedata

from tickwright.room.errors import Refusal, require

MAX_NAME_CHARS = 32
MAX_TITLE_CHARS = 64
MAX_CHAT_CHARS = 500
MAX_PASSWORD_CHARS = 128

# These reorder the text after them, which would let one name rewrite a whole line of a page.
_DIRECTION_OVERRIDES = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}


def clean_text(text: str, what: str, max_chars: int, *, optional: bool = False) -> str:
    """One line of text, trimmed and in normal form C."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    require(text or optional, Refusal.INVALID_ARGUMENT, f"the {what} is empty")
    require(
        len(text) <= max_chars,
        Refusal.INVALID_ARGUMENT,
        f"the {what} has {len(text)} characters; the limit is {max_chars}",
    )
    require(
        not any(
            unicodedata.category(each) == "Cc" or each in _DIRECTION_OVERRIDES for each in text
        ),
        Refusal.INVALID_ARGUMENT,
        f"the {what} contains a control character",
    )
    return text
