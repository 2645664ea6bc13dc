"""One section's definitions, by name, id or tag."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.tags import NO_TAGS, lineage
from tickwright.combat.problems import unknown
from tickwright.sim import RulesError

D = TypeVar("D", bound=Definition, covariant=True)


class Library(Generic[D]):
    """The definitions in one section of the content, such as `rules.buffs`.

    `library["burn"]` finds one by name, and `library[row.kind]` by id. Both raise RulesError if
    there is none. A loop goes in order of name.
    """

    def __init__(self, section: str, definitions: Iterable[D]) -> None:
        self.section = section
        self._all = sorted(definitions, key=lambda each: each.name)
        self._by_key = {key: each for each in self._all for key in (each.name, each.id)}

    def __getitem__(self, key: str | int) -> D:
        try:
            return self._by_key[key]
        except KeyError:
            what = self.section.removesuffix("s").replace("_", " ")
            raise RulesError(unknown(what, str(key), (each.name for each in self))) from None

    def __contains__(self, key: str | int) -> bool:
        return key in self._by_key

    def __iter__(self) -> Iterator[D]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def tagged(self, tag: str) -> list[D]:
        """The definitions that have this tag, or one beneath it."""
        return [
            each
            for each in self
            if any(tag in lineage(name) for name in getattr(each, "tags", NO_TAGS).names)
        ]
