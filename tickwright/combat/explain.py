"""Finds a result in a match as it is played again, with the causes that led to it."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tickwright.combat.engine.combat import Combat
from tickwright.combat.engine.trace import DECISIONS, Cause
from tickwright.sim import RulesError, World

MAX_DECISIONS = 200


class Explanation(NamedTuple):
    """A result's chain of causes, and the decisions that were made meanwhile."""

    chain: list[Cause]
    """From the first cause to the result; empty if there was no such result."""
    decisions: list[Cause]
    """The latest things that were blocked, refused, paused or ended."""


class Search:
    """Watches a world, as it is stepped, for a `kind` of result."""

    def __init__(self, world: World, kind: str, unit: int = 0) -> None:
        if Combat not in world.services.declared:
            name = world.game.name
            raise RulesError(f"{name} does not use the combat toolkit, so it has no trace")
        self._kind = kind
        self._unit = unit
        self._latest: dict[bool, Cause] = {}
        self._decisions: deque[Cause] = deque(maxlen=MAX_DECISIONS)
        trace = world.service(Combat).trace
        trace.start()
        trace.watchers.append(self._watch)

    def found(self) -> Explanation:
        """The last result so far: on the one unit, or else the last that is due to any input."""
        latest = self._latest
        return Explanation(latest[max(latest)].chain() if latest else [], list(self._decisions))

    def _watch(self, cause: Cause) -> None:
        if self._unit not in (0, cause.target):
            return
        if cause.kind == self._kind:
            self._latest[not self._unit and cause.origin == "input"] = cause
        elif cause.kind in DECISIONS:
            self._decisions.append(cause)


def explain(
    worlds: Iterator[World], kind: str, *, unit: int = 0, until: int | None = None
) -> Explanation:
    """Play worlds up to the tick `until`, and explain the last result of this `kind`."""
    world = next(worlds)
    search = Search(world, kind, unit)
    while world.tick != until and next(worlds, None):
        pass
    return search.found()
