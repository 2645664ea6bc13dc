"""Stops rules that keep setting each other off within one tick."""

import logging
from typing import NamedTuple

MAX_DEPTH = 32
MAX_KNOCK_ONS = 10_000
"""Effects a tick from plans that other plans set off. A loop that branches reaches this first."""
MAX_REPORTS = 100

log = logging.getLogger("tickwright.combat")


class _Link(NamedTuple):
    name: str
    depth: int
    before: "_Link | None"


class Loops:
    def __init__(self) -> None:
        self.stopped: list[str] = []
        """Each distinct loop that was stopped in this match. It is output, not state."""
        self._links: dict[int, _Link] = {}
        self._knock_ons = 0

    def reset(self) -> None:
        self._links.clear()
        self._knock_ons = 0

    def inherit(self, key: int, parent: int) -> None:
        if parent in self._links:
            self._links[key] = self._links[parent]

    def count(self, parent: int, effects: int) -> None:
        if (link := self._links.get(parent)) and link.before:
            self._knock_ons += effects

    def enter(self, key: int, parent: int, name: str) -> str | None:
        """Note that a plan is to run, and that `key` will be its effects' parent; or refuse."""
        before = self._links.get(parent)
        link = _Link(name, before.depth + 1 if before else 1, before)
        self._knock_ons += before is not None
        if link.depth <= MAX_DEPTH and (before is None or self._knock_ons <= MAX_KNOCK_ONS):
            self._links[key] = link
            return None
        names = [name]
        while before and name not in names[1:]:
            names.append(before.name)
            before = before.before
        return self.report(f"a loop was stopped at its limit: {' -> '.join(reversed(names))}")

    def report(self, message: str) -> str:
        if message not in self.stopped and len(self.stopped) < MAX_REPORTS:
            self.stopped.append(message)
            log.warning(message)
        return message
