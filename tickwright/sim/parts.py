"""A part: tables and the systems that run them, for a game to take in whole."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tickwright.sim.commands import Command
from tickwright.sim.errors import RulesError
from tickwright.sim.preconditions import check_declared_list, check_declared_number, is_subclass
from tickwright.sim.rows import Event, Row, extended_kinds
from tickwright.sim.services import Service

System = Callable[..., object]

# For each list of a part, what it holds, and the test of that.
_ITEMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "systems": ("a function or a Part", lambda item: callable(item) or isinstance(item, Part)),
    "tables": ("a Row class", lambda item: is_subclass(item, Row)),
    "events": ("an Event class", lambda item: is_subclass(item, Row)),
    "commands": ("a Command class", lambda item: is_subclass(item, Command)),
    "handlers": ("a function", callable),
    "streams": ("a name", lambda item: isinstance(item, str)),
    "services": ("a Service", lambda item: isinstance(item, Service)),
    "before_tick": ("a function", callable),
    "after_tick": ("a function", callable),
    "revisions": ("a Revision", lambda item: isinstance(item, Revision)),
}


@dataclass(frozen=True)
class Revision:
    """A numbered change to the behaviour of a part that many games share.

    A journal names the revisions that it was played with, and is played again without later ones.
    So the part must keep its earlier behaviour for a world whose `game.revisions` lacks this one.
    Raises RulesError for a number below 2.
    """

    part: str
    """The name of the part, which is the same in all its revisions."""
    number: int
    """The revision's number, from 2, since a part begins at revision 1."""
    tables: tuple[type[Row], ...] = ()
    """The tables that came with this revision, which earlier matches do without."""

    def __post_init__(self) -> None:
        check_declared_number(self.number, "a revision's number")
        if self.number < 2:
            raise RulesError(f"revisions of {self.part} are numbered from 2, not {self.number}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    """A reusable piece of a game: systems, with the tables, events and services that they need.

    Put a part in the `systems` of a game or of another part. Its systems run at that place, and its
    other lists are merged in ahead of the owner's. Raises RulesError for an item of the wrong kind,
    and if two parts have different content under one key.
    """

    systems: "Sequence[System | Part]" = ()
    """The functions that run on every tick, in order, and any parts.

    A system's annotations say what it is given: `World`, `Table[...]`, `Tick`, `Jumps`, a service,
    or the `Rng` stream that has the parameter's name.
    """
    tables: Sequence[type[Row]] = ()
    """The `Row` classes whose tables hold the state."""
    events: Sequence[type[Event]] = ()
    """The `Event` classes that may be raised, in the order in which their batches are handled."""
    commands: Sequence[type[Command]] = ()
    """The `Command` classes that players may send. Each needs a handler."""
    handlers: Sequence[System] = ()
    """Functions that each take one `Batch` of an event or a command, and run in this order.

    A handler may also ask for whatever a system may.
    """
    streams: Sequence[str] = ()
    """The names of the random streams."""
    services: Sequence[Service] = ()
    """The caches and helpers that systems may ask for by type."""
    before_tick: Sequence[System] = ()
    """Systems that run before all others, with the tick's inputs in place."""
    after_tick: Sequence[System] = ()
    """Systems that run after the tick's events, and after those of the setup."""
    content: Mapping[str, Any] = field(default_factory=dict)
    """The JSON data the rules read. It is hashed, journalled and sent to clients."""
    revisions: Sequence[Revision] = ()
    """The changes that have been made to a shared part's behaviour."""

    def __post_init__(self) -> None:
        self._check_lists()
        parts = [each for each in self.systems if isinstance(each, Part)]
        nested = (each.systems if isinstance(each, Part) else [each] for each in self.systems)
        merged: dict[str, Any] = {"systems": [system for each in nested for system in each]}
        # A part's handlers go first, so that its user's see what they made of an event.
        for name in (name for name in _ITEMS if name != "systems"):
            merged[name] = _once_each(getattr(each, name) for each in (*parts, self))
        merged["tables"] = _most_derived(merged["tables"])
        merged["content"] = {}
        for each in (*parts, self):
            for key, value in each.content.items():
                if merged["content"].setdefault(key, value) != value:
                    raise RulesError(f"two parts of a game have content called {key!r}")
        for name, value in merged.items():
            object.__setattr__(self, name, value)

    def _check_lists(self) -> None:
        for name, (wanted, fits) in _ITEMS.items():
            check_declared_list(getattr(self, name), name)
            items = list(getattr(self, name))
            object.__setattr__(self, name, items)  # It may have been a generator.
            for item in items:
                if not fits(item):
                    raise RulesError(f"each of {name} must be {wanted}, not {item!r:.60}")
        if not isinstance(self.content, Mapping):
            raise RulesError(f"content must be a mapping, not {self.content!r:.60}")


def _once_each(lists: Iterable[Sequence[Any]]) -> list[Any]:
    return list(dict.fromkeys(item for each in lists for item in each))


def _most_derived(tables: Sequence[type[Row]]) -> list[type[Row]]:
    """An extensible table gives its place to the table that extends it."""
    heirs = {base: kind for kind in tables for base in extended_kinds(kind)}
    placed = []
    for kind in tables:
        while kind in heirs:
            kind = heirs[kind]
        placed.append(kind)
    return _once_each([placed, [kind for kind in tables if kind not in heirs]])
