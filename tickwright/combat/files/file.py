"""One file of a content folder, or one that a map there refers to."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tickwright.combat.files.limits import MAX_FILE_BYTES, Unreadable
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.text import decode

_SAMPLE_LENGTH = 60


@dataclass(frozen=True)
class File:
    """A file to read, with the `Sources` to which its problems are reported."""

    path: Path
    root: Path
    """The content folder."""
    sources: Sources

    @cached_property
    def name(self) -> str:
        """The name that problems give for it: its path within the folder, if it is there."""
        return self.path.relative_to(self.root).as_posix() if self.is_inside else self.path.name

    @cached_property
    def suffix(self) -> str:
        """Its extension, in lower case and with the dot."""
        return self.path.suffix.lower()

    @cached_property
    def is_inside(self) -> bool:
        """Whether it is within the content folder."""
        return self.path.is_relative_to(self.root)

    def beside(self, reference: str) -> "File":
        """The file that this one refers to by a relative path."""
        return File(Path(os.path.normpath(self.path.parent / reference)), self.root, self.sources)

    def size(self) -> int:
        """Its size in bytes, or 0 if that cannot be found."""
        try:
            return self.path.stat().st_size
        except OSError:  # Reading it will say why.
            return 0

    def read_bytes(self) -> bytes:
        """Its bytes. Raises `Unreadable` if it is missing, too large or cannot be read."""
        try:
            if not self.path.is_file():
                raise Unreadable("there is no such file")
            with self.path.open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Unreadable(f"it cannot be read: {error.strerror}") from None
        if len(data) > MAX_FILE_BYTES:
            raise Unreadable(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return data

    def read_text(self) -> str:
        """Its text. An encoding that had to be guessed is warned of, with a line to judge it by."""
        settings = self.sources.settings
        decoded = decode(self.read_bytes(), settings.legacy_encodings)
        if settings.guesses and not decoded.is_unicode:
            lines = enumerate(decoded.text.split("\n"), 1)
            number, line = next((each for each in lines if not each[1].isascii()), (1, ""))
            first = next((at for at, character in enumerate(line) if not character.isascii()), 0)
            sample = line[max(first - _SAMPLE_LENGTH // 2, 0) :][:_SAMPLE_LENGTH]
            self.sources.doubt(
                f"{self.name}, line {number}",
                "the file does not say: save it as UTF-8, or declare encoding beside format = 2",
                guess=f"takes the encoding for {decoded.encoding}, which gives {sample!r}",
            )
        return decoded.text
