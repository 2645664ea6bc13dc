"""The matches that wait for a worker with the capacity for them, in order."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from tickwright.gateway.placement.state import Placement

_TELL_AFTER_S = 1.5
"""How long a match waits before its players are told.

A shorter wait is usually just a worker measuring its last few matches.
"""


class Obstacle(Enum):
    """Why the first match in a line has no worker."""

    NO_WORKERS = auto()
    NO_RULES = auto()
    """There are workers, and none could run it even if it were empty."""
    FULL = auto()


@dataclass(eq=False)
class Line:
    """The waiting matches of one build and one sort: new, set aside, or being recovered."""

    is_recovery: bool
    placements: OrderedDict[str, Placement] = field(default_factory=OrderedDict)
    obstacle: Obstacle | None = None
    obstacle_since_s: float = 0

    @property
    def first(self) -> Placement:
        """The match at the front of the line."""
        return next(iter(self.placements.values()))

    @property
    def last(self) -> Placement:
        """The match at the back of the line."""
        return next(reversed(self.placements.values()))


class _LineKey(NamedTuple):
    """What the matches in one line have in common."""

    rules_hash: str
    is_recovery: bool = False
    is_set_aside: bool = False
    other_rules_hash: str = ""
    has_failed_upgrade: bool = False


class Waitlist:
    """Keeps waiting matches in lines. Only a line's first is looked at, so length costs nothing.

    It keeps time by `advance`, and not by the clock, which leaves out a stall of the lobby's own.
    """

    def __init__(self) -> None:
        self._lines: dict[_LineKey, Line] = {}
        self._untold: OrderedDict[str, Placement] = OrderedDict()
        self._numbers = count(1)
        self._now_s = 0.0

    def __bool__(self) -> bool:
        return bool(self._lines)

    def count(self, *, recoveries: bool) -> int:
        """Return how many recoveries are waiting, or else how many new matches."""
        lines = self._lines.values()
        return sum(len(each.placements) for each in lines if each.is_recovery == recoveries)

    def has_line(self, rules_hash: str) -> bool:
        """Whether a new match of a build would have to wait behind others."""
        keys = (_LineKey(rules_hash), _LineKey(rules_hash, is_recovery=True))
        return any(each in self._lines for each in keys)

    def lines(self) -> list[Line]:
        """Return the lines in order: recoveries first, and then by their first match's wait."""
        return sorted(
            self._lines.values(), key=lambda each: (not each.is_recovery, each.first.search.number)
        )

    def add(self, placement: Placement) -> None:
        """Put a match at the back of its line or, if it has had its turn and failed, the front."""
        line = self._lines.setdefault(_key(placement), Line(placement.begun))
        line.placements[placement.id] = placement
        self._untold[placement.id] = placement
        if placement.search.number:
            line.placements.move_to_end(placement.id, last=False)
        else:
            placement.search.number = next(self._numbers)
            placement.search.joined_at_s = self._now_s

    def discard(self, placement: Placement) -> None:
        """Take a match off the list, if it is there."""
        self._leave_line(placement)
        self._untold.pop(placement.id, None)

    def set_aside(self, placement: Placement) -> None:
        """Move a new match to the back of a line that holds up no other. Its wait goes on."""
        self._leave_line(placement)
        placement.search.is_set_aside = True
        line = self._lines.setdefault(_key(placement), Line(is_recovery=False))
        line.placements[placement.id] = placement

    def advance(self, seconds: float) -> None:
        """Move the list's own clock on."""
        self._now_s += seconds

    def note_obstacle(self, line: Line, obstacle: Obstacle) -> None:
        """Record why a line is blocked, and since when."""
        if obstacle is not line.obstacle:
            line.obstacle = obstacle
            line.obstacle_since_s = self._now_s

    def waited_s(self, placement: Placement) -> float:
        """Return how long a match has been looking for a worker."""
        return self._now_s - placement.search.joined_at_s

    def blocked_s(self, line: Line) -> float:
        """How long the line's first match has waited for its present obstacle to go."""
        return min(self.waited_s(line.first), self._now_s - line.obstacle_since_s)

    def take_untold(self) -> Iterator[Placement]:
        """Yield the matches whose players should now be told that they are waiting."""
        while self._untold:
            placement = next(iter(self._untold.values()))
            if self.waited_s(placement) < _TELL_AFTER_S:
                return
            yield self._untold.pop(placement.id)

    def _leave_line(self, placement: Placement) -> None:
        line = self._lines.get(_key(placement))
        if line and line.placements.pop(placement.id, None) and not line.placements:
            del self._lines[_key(placement)]


def _key(placement: Placement) -> _LineKey:
    record = placement.record
    return _LineKey(
        record.rules_hash,
        placement.begun,
        placement.search.is_set_aside,
        record.other_rules_hash,
        bool(placement.upgrade.error),
    )
