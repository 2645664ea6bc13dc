"""TOML files, with the line of every key and array item."""

import re
import tomllib
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from tickwright.combat.files.limits import MAX_DEPTH, MAX_FILE_BYTES, Unreadable
from tickwright.combat.files.sources import Origin, Path, Sources
from tickwright.combat.files.text import normal_lines

_TOKENS = re.compile(
    r"""
    \#[^\n]*
    | \"{3}(?:[^"\\]|\\[\s\S]?|"(?!""))*+"{0,5} | '{3}(?:[^']|'(?!''))*+'{0,5}
    | "(?:[^"\\\n]|\\.)*+"? | '[^'\n]*+'?
    | [^\s\[\]{}=,.\#"']+ | [\[\]{}=,\n]
    """,
    re.VERBOSE,
)
_LOOKALIKES = re.compile("[\\u00a0\\u2018\\u2019\\u201c\\u201d\\u3000\\uff0c\\uff1d]")
_POSITION = re.compile(r"(.*) \(at (?:(line \d+), column \d+|end of document)\)", re.DOTALL)


class Document(NamedTuple):
    """A parsed TOML file, with the line of each path in it."""

    data: dict[str, Any]
    origins: dict[Path, Origin]


def read_toml(text: str, name: str = "content.toml") -> Sources:
    """Read TOML that is already text. `name` stands for it in places."""
    sources = Sources()
    with sources.reporting(name):
        document = parse_toml(normal_lines(text), name)
        sources.add(document.data, document.origins, "toml")
    return sources


def parse_toml(text: str, name: str) -> Document:
    if len(text) > MAX_FILE_BYTES:
        raise Unreadable(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    lines = _Lines(text).found  # First, because it refuses nesting that would stall the parser.
    try:
        data = tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError) as error:
        parts = _POSITION.fullmatch(str(error))
        reason, where = (parts[1], parts[2] or "at the end") if parts else (str(error), "")
        line = text.split("\n")[int(where[5:]) - 1] if where[5:].isdigit() else ""
        if odd := _LOOKALIKES.search(line):
            reason += f"; the line has a {unicodedata.name(odd[0]).lower()}"
        raise Unreadable(f"this is not valid TOML: {reason}", where) from None
    origins = {path: Origin(f"{name}, line {line}") for path, line in lines.items()}
    return Document(data, origins)


def _key(token: str) -> str:
    if token[0] in "\"'":
        with suppress(tomllib.TOMLDecodeError):
            return str(tomllib.loads(f"key = {token}")["key"])
    return token


class _Lines:
    """Finds the line of each path, which tomllib does not tell. It leaves syntax errors to that."""

    def __init__(self, text: str) -> None:
        self.found: dict[Path, int] = {}
        self._line = 1
        self._table: Path = ()
        self._counts: dict[Path, int] = {}
        self._open: list[tuple[str, Path]] = []
        self._keys: list[str] = []
        self._value: Path | None = None
        self._brackets = 0
        for match in _TOKENS.finditer(text):
            if (token := match[0])[0] != "#":
                if self._value is None:
                    self._in_key(token)
                else:
                    self._in_value(token, self._value)
                self._line += token.count("\n")

    def _in_key(self, token: str) -> None:
        if token == "[":
            self._brackets += 1
        elif token == "]" and self._keys:
            self._enter_table()
        elif token == "=":
            self._value = (*(self._open[-1][1] if self._open else self._table), *self._keys)
            self._keys = []
            self._note(self._value)
        elif token == "}" and self._open:
            self._value = self._open.pop()[1]
        elif token == "\n":
            self._keys = []
            self._brackets = 0
        elif token != "]":
            self._keys.append(_key(token))
            self._refuse_depth(len(self._keys))

    def _in_value(self, token: str, path: Path) -> None:
        inside, outer = self._open[-1] if self._open else ("", ())
        if token == "\n":
            self._value = path if inside else None
        elif token in ("]", "}"):
            self._value = self._open.pop()[1] if inside else path
        elif token == ",":
            self._value = (*outer, int(path[-1]) + 1) if inside == "[" else None
        else:
            self._note(path)
            if token in ("[", "{"):
                self._open.append((token, path))
                self._refuse_depth(len(self._open))
                self._value = (*path, 0) if token == "[" else None

    def _enter_table(self) -> None:
        path: Path = ()
        for number, key in enumerate(self._keys, 1):
            path = (*path, key)
            if self._brackets == 2 and number == len(self._keys):
                self._counts[path] = self._counts.get(path, -1) + 1
            if path in self._counts:
                path = (*path, self._counts[path])
        self._table = path
        self._keys = []
        self._brackets = 0
        self._note(path)

    def _note(self, path: Path) -> None:
        self._refuse_depth(len(path))
        while path and path not in self.found:
            self.found[path] = self._line
            path = path[:-1]

    def _refuse_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"this is nested more than {MAX_DEPTH} deep", f"line {self._line}")
