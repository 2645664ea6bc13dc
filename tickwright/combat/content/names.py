"""The names that content declares, against which its references are checked."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import xxhash

from tickwright.combat.problems import unknown

MAX_NAME = 64
MAX_ID = (1 << 24) - 1

_NAME = re.compile(r"\w+(\.\w+)*")


def fold(text: str) -> str:
    """One spelling for names that differ only in case, spacing or Unicode form."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", text).strip().casefold())


def clean_name(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected a name, not {describe(value)}")
    name = fold(value)
    if len(name) > MAX_NAME or not _NAME.fullmatch(name):
        raise ValueError(f"a name is up to {MAX_NAME} letters, digits and _, not {describe(value)}")
    return name


def describe(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "a table" if isinstance(value, Mapping) else "a list"
    text = repr(str(value)) if isinstance(value, str) else str(value).lower()
    return text if len(text) <= MAX_NAME else f"{text[:MAX_NAME]}..."


def stable_id(name: str) -> int:
    """Depends on the name alone, so adding or moving other definitions keeps it."""
    return xxhash.xxh32_intdigest(name.encode()) % MAX_ID + 1


@dataclass
class Names:
    """What validators may consult while content is being loaded."""

    declared: dict[str, list[str]]
    """The names in each section or list, in the order that gives a name its place."""
    columns: Mapping[str, bool]
    """What an expression may read of a unit, and whether each is fixed-point already."""
    steps: Mapping[str, Any]
    parameters: Mapping[str, Collection[str]]
    """What a modifier may change, by `section.name`."""
    behaviour: Callable[[str], Any] = lambda name: None
    params: Collection[str] = ()
    """The names of the `params` of the definition being read."""
    event: str | None = None
    """What the trigger being read listens to."""
    stage: str | None = None
    depth: int = 0
    deepest: int = 0
    fields: dict[str, Iterable[str]] = field(default_factory=dict)
    """For each unknown field that was met, the fields that would have been valid there."""
    fixed_fields: set[str | None] = field(default_factory=set)
    """The `Fixed` fields of the definition being read. Their bounds are fixed-point too."""

    def resolve(self, section: str, value: object) -> str:
        """The standard spelling of a declared name.

        Raises ValueError, with a suggestion, if unknown.
        """
        name = clean_name(value)
        if name not in self.declared[section]:
            what = section.removesuffix("s").replace("_", " ")
            raise ValueError(unknown(what, name, self.declared[section]))
        return name

    def place(self, section: str, value: object) -> int:
        """The place of a declared name in its list. Raises as `resolve` does."""
        return self.declared[section].index(self.resolve(section, value))
