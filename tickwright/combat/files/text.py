"""Decodes the bytes of a content file to text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tickwright.combat.files.limits import Unreadable

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_PLAIN_ASCII = re.compile(rb"[\x01-\x7f]*+")


class Decoded(NamedTuple):
    """A file's text, and the encoding that it was found to be in."""

    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """Whether the encoding is ASCII or one of Unicode's, and so was no guess."""
        return self.encoding.lower().startswith(("utf", "ascii"))


def decode(data: bytes, legacy: Sequence[str]) -> Decoded:
    """Decode a file that is in Unicode, or in one of the `legacy` encodings."""
    # chardet takes longer to start than a game's content takes to read, and ASCII does not need it.
    encoding = "ascii" if _PLAIN_ASCII.fullmatch(data) else _encoding_of(data, legacy)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            f"this is not {' or '.join(['UTF-8', *legacy])} text; save the file as UTF-8, or name "
            'its encoding beside format = 2, as in encoding = "windows-1250"',
            f"line {line}",
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable("it has a NUL character; remove that, and save as UTF-8", f"line {line}")
    return Decoded(normal_lines(text), encoding)


def is_encoding(name: str) -> bool:
    """Whether `decode` takes this name."""
    try:
        _encoding_of(b"", [name])
    except ValueError:
        return False
    return True


def normal_lines(text: str) -> str:
    return re.sub(r"\r+\n?" if "\r\r\n" in text else r"\r\n?", "\n", text.strip("\ufeff\x1a"))


def _encoding_of(data: bytes, legacy: Sequence[str]) -> str:
    import chardet

    found = chardet.detect(
        data,
        include_encodings=[*_UNICODE, *legacy],
        # A few Chinese, Japanese or Korean characters are too little for chardet to name any.
        no_match_encoding=legacy[0] if len(legacy) == 1 else None,
        max_bytes=len(data) + 1,
    )
    return found["encoding"] or "utf-8"
