"""What a content folder declares about how its files are written."""

from dataclasses import dataclass, replace
from typing import Self

from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.text import is_encoding

FORMAT_2_KEYS = ("decimal", "encoding")
_GUESSED_ENCODINGS = ("gb18030", "cp1252", "cp932")


@dataclass(frozen=True)
class Settings:
    """The format, decimal mark and encoding that a folder's files are read by."""

    guesses: bool = True
    """True in format 1, which guesses at what is ambiguous. Format 2 reports it."""
    decimal: str = ""
    """The decimal mark of tables, if it is declared."""
    encoding: str = ""
    """The encoding of files that are not in Unicode, if it is declared."""

    @property
    def legacy_encodings(self) -> tuple[str, ...]:
        """The encodings to try for a file that is not in Unicode."""
        if self.guesses:
            return _GUESSED_ENCODINGS
        return (self.encoding,) if self.encoding else ()

    def declaring(self, key: str, value: object) -> Self:
        """These settings with one of `FORMAT_2_KEYS` set. Raises `Unreadable` for a bad value."""
        if self.guesses:
            raise Unreadable(f"{key} belongs to format 2; write format = 2 above it")
        if (earlier := getattr(self, key)) and earlier != value:
            raise Unreadable(f'another file declares {key} = "{earlier}"; a folder has one {key}')
        if key == "decimal":
            if value not in (".", ","):
                raise Unreadable('write decimal = "." or decimal = ","')
            return replace(self, decimal=str(value))
        if not (isinstance(value, str) and is_encoding(value)):
            raise Unreadable('write the name of an encoding, such as "windows-1250" or "gbk"')
        return replace(self, encoding=value)
