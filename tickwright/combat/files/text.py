"""Bytes to text, in the encodings that editors and spreadsheets save."""

import codecs
import re

from tickwright.combat.files.limits import Unreadable

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western accents come singly, or in pairs inside a word. Chinese is longer runs of high bytes.
_ACCENTS = re.compile(
    rb"(?<![\x80-\xff])(?:[\x80-\xff]|(?<=[A-Za-z])[\x80-\xff]{2})(?![\x80-\xff])"
)
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def decode(data: bytes) -> str:
    try:
        text = data.decode(_encoding(data))
    except UnicodeError:
        raise Unreadable("cannot tell which text encoding this is; save it as UTF-8") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable("it has a NUL character; remove that, and save as UTF-8", f"line {line}")
    return normal_lines(text)


def normal_lines(text: str) -> str:
    return re.sub(r"\r+\n?" if "\r\r\n" in text else r"\r\n?", "\n", text.strip("\ufeff\x1a"))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if 4 * data[:256].count(0) > len(data[:256]):
        return "utf-16-le" if data[1:256:2].count(0) > data[:256:2].count(0) else "utf-16-be"
    if len(data.decode("utf-8", "ignore").encode()) == len(data):
        return "utf-8"
    runs, accents = len(_NOT_ASCII.findall(data)), len(_ACCENTS.findall(data))
    if not data.decode("utf-8", "ignore").isascii() and accents > runs // 2:
        raise UnicodeError  # Partly UTF-8: two files were pasted together.
    if 2 * accents > runs:
        return "cp1252"
    # Other East Asian encodings also decode as GBK, but to characters that are seldom used.
    text = data.decode("gb18030")
    rare = len(text) - len(text.encode("gb2312", "ignore").decode("gb2312"))
    if 4 * rare > len(data) - len(text):
        raise UnicodeError
    return "gb18030"
