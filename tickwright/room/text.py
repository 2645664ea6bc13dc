"""Checks text that players type: names, titles and chat."""

import unicodedata

from tickwright.room.errors import RefusalCode, require

MAX_NAME_CHARS = 32
MAX_TITLE_CHARS = 64
MAX_CHAT_CHARS = 500
MAX_PASSWORD_CHARS = 128

# These reorder the text after them, which would let one name rewrite a whole line of a page.
_DIRECTION_OVERRIDES = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}
# Spaces, formatting characters, and marks, which show only on another character.
_INVISIBLE_CATEGORIES = {"Zs", "Cf", "Mn", "Me"}
# Letters and symbols that are drawn blank: Hangul's fillers, Braille's space, a null notehead.
_BLANKS = set("\u115f\u1160\u3164\uffa0\u2800\U0001d159")
# Unicode keeps these for characters that are not to be drawn, including ones not yet assigned.
_IGNORABLE_RANGES = (range(0x2060, 0x2070), range(0xFFF0, 0xFFF9), range(0xE0000, 0xE1000))


def clean_text(text: str, what: str, max_chars: int, *, optional: bool = False) -> str:
    """Normalize a line of text that others will see, and check that it shows something.

    An `optional` text that shows nothing becomes empty. Raises RoomError, naming `what`.
    """
    text = normalize_line(text, what, max_chars)
    if any(map(_is_visible, text)):
        return text
    fault = "has only invisible characters" if text else "is empty"
    require(optional, RefusalCode.INVALID_ARGUMENT, f"the {what} {fault}")
    return ""


def normalize_line(text: str, what: str, max_chars: int) -> str:
    """Make text one trimmed line in normal form C.

    Raises RoomError if it is too long, or has a control character.
    """
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    require(
        len(text) <= max_chars,
        RefusalCode.INVALID_ARGUMENT,
        f"the {what} has {len(text)} characters; the limit is {max_chars}",
    )
    require(
        not any(map(_is_control, text)),
        RefusalCode.INVALID_ARGUMENT,
        f"the {what} contains a control character",
    )
    return text


def _is_control(character: str) -> bool:
    # A lone surrogate, which JSON can carry, cannot be stored or sent as UTF-8.
    return unicodedata.category(character) in ("Cc", "Cs") or character in _DIRECTION_OVERRIDES


def _is_visible(character: str) -> bool:
    if unicodedata.category(character) in _INVISIBLE_CATEGORIES or character in _BLANKS:
        return False
    return not any(ord(character) in each for each in _IGNORABLE_RANGES)
