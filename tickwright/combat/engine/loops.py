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
    """Follows chains of plans within a tick, and stops one at its limit. It is `combat.loops`."""

    def __init__(self) -> None:
        self.stopped: list[str] = []
        """A description of each distinct loop that was stopped, up to 100. It is not state."""
        self._links: dict[int, _Link] = {}
        self._knock_ons = 0

    def reset(self) -> None:
        """Forget the chains of the last tick. The toolkit calls it."""
        self._links.clear()
        self._knock_ons = 0

    def inherit(self, key: int, parent: int) -> None:
        """Make the effects of the cause `key` continue the chain of the cause `parent`."""
        if parent in self._links:
            self._links[key] = self._links[parent]

    def count(self, parent: int, effects: int) -> None:
        """Count so many effects of the cause `parent` against the tick's limit on knock-ons."""
        if (link := self._links.get(parent)) and link.before:
            self._knock_ons += effects

    def enter(self, key: int, parent: int, name: str) -> str | None:
        """Note that a plan is about to run, whose effects will have `key` as their parent.

        Returns None if it may run, and otherwise the reason why not.
        """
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
        """Log a stopped loop and add it to `stopped`, unless it is there. Returns the message."""
        if message not in self.stopped and len(self.stopped) < MAX_REPORTS:
            self.stopped.append(message)
            log.warning(message)
        return message
