"""Data merged from many files, and where each value came from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.settings import Settings
from tickwright.combat.problems import Problem

Path = tuple[str | int, ...]
Fields = Mapping[str, Mapping[str, FieldInfo]]
"""Every section, with the fields of those that the game adds."""


class Origin(NamedTuple):
    """The file and the line or row in which a value was written."""

    place: str
    implied: int = 0
    """How many leading keys of a path go without saying there, as a row's section and name do."""


def _describe(origins: Mapping[Path, Origin], path: Path) -> str:
    known = (path[:length] for length in range(len(path), -1, -1))
    origin = next((origins[each] for each in known if each in origins), Origin(""))
    keys = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in path[origin.implied :])
    return ", ".join(filter(None, (origin.place, keys.removeprefix(".")))) or "content"


class Sources:
    """Content as it was written, before any check of its meaning."""

    def __init__(self, fields: Fields | None = None) -> None:
        self.fields = fields or {}
        self.settings = Settings()
        self.in_toml: set[Path] = set()
        """The section and name of each definition in TOML, known before any table is read."""
        self.data: dict[str, Any] = {}
        """`{section: {name: {field: value}}}`, or a list for a section such as `tags`."""
        self.problems: list[Problem] = []
        self._warnings: dict[Problem, None] = {}
        self._empty: list[Problem] = []
        self._origins: dict[Path, Origin] = {}
        self._definitions: dict[tuple[Path, str], str] = {}

    @property
    def warnings(self) -> tuple[Problem, ...]:
        """What did not stop the reading, but may not be what the designer meant. None repeats."""
        return tuple(self._warnings)

    def place(self, path: Path) -> str:
        """Where a value was written or, if it is absent, where the nearest thing round it was."""
        return _describe(self._origins, tuple(path))

    def causes_first(self, later: Sequence[Problem]) -> list[Problem]:
        """The problems of reading, then those found `later` in the data, which often follow."""
        places = {each.place for each in self.problems}
        # A cell that could not be read is left out, and its field would be called missing too.
        later = [each for each in later if each.place not in places]
        return [*self.problems, *(self._empty if later else ()), *later]

    # The rest serves the readers.

    def report(self, place: str, message: str) -> None:
        """Note a problem, which keeps the content from loading."""
        self.problems.append(Problem(place, message))

    def warn(self, place: str, message: str) -> None:
        """Note something doubtful, which does not keep the content from loading."""
        self._warnings[Problem(place, message)] = None

    def doubt(self, place: str, advice: str, *, guess: str) -> None:
        """Report something ambiguous or, in format 1, warn of the `guess` that is made instead."""
        if self.settings.guesses:
            self.warn(place, f"format 1 {guess}, but {advice}")
        else:
            self.report(place, advice)

    def warn_unread(self, place: str, what: str) -> None:
        """Warn of something that format 1 passes over, since to read it would change the rules."""
        self.warn(place, f"format 1 does not read {what}; write format = 2 in a TOML file for that")

    def report_empty(self, place: str, what: str) -> None:
        """Warn of a file that defines nothing, and name it as a cause of any later problems."""
        advice = "restore what it held or, if it is meant to be empty, start its name with #"
        self.warn(place, f"{what}; {advice}")
        self._empty.append(Problem(place, f"{what}, which may be the cause of what follows"))

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        """Catch `Unreadable` in a block, and report it as a problem at this place."""
        try:
            yield
        except Unreadable as error:
            self.report(f"{place}, {error.where}" if error.where else place, str(error))

    def add(self, data: Mapping[str, Any], origins: Mapping[Path, Origin], kind: str) -> None:
        """Merge data in. A definition may come once from each `kind` of file."""
        origins = dict(origins)
        for section, given in data.items():
            present = self.data.get(section)
            if isinstance(given, list) and isinstance(present, list):
                for path in [each for each in origins if each[:1] == (section,) and each[1:]]:
                    moved = (section, int(path[1]) + len(present), *path[2:])
                    self._origins[moved] = origins.pop(path)
                present += given
            elif isinstance(given, dict) and isinstance(self.data.setdefault(section, {}), dict):
                for name, value in given.items():
                    self._define((section, name), value, origins, kind)
            elif section != "format" or given != present:  # Each file may say its format.
                self._merge(self.data, (section,), given, origins)
        for path, origin in origins.items():
            self._origins.setdefault(path, origin)

    def _define(self, path: Path, value: Any, origins: Mapping[Path, Origin], kind: str) -> None:
        place = _describe(origins, path)
        if (path, kind) in self._definitions:
            self.report(place, f"{path[1]!r} is already defined at {self._definitions[path, kind]}")
        else:
            self._definitions[path, kind] = place
            self._merge(self.data[str(path[0])], path, value, origins)

    def _merge(
        self, into: dict[Any, Any], path: Path, value: Any, origins: Mapping[Path, Origin]
    ) -> None:
        if path[-1] not in into:
            into[path[-1]] = value
        elif isinstance(value, dict) and isinstance(into[path[-1]], dict):
            for key, each in value.items():
                self._merge(into[path[-1]], (*path, key), each, origins)
        else:
            self.report(_describe(origins, path), f"this is already given at {self.place(path)}")
