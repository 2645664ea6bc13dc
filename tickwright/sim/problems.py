"""Faults in a game's content or source, each with its place.

They are apart from the toolkit, so that checking a game that does without it never loads it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tickwright.sim.errors import RulesError


class Problem(NamedTuple):
    """One fault in a game's content or source."""

    place: str
    """Where the fault is, such as a file and a line, or a path such as `units.wolf.radius`."""
    message: str
    """What is wrong there."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class ContentError(RulesError):
    """Content cannot be loaded. `problems` has every `Problem`, not only the first."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        heading = f"the content has {len(problems)} problems:\n" if len(problems) > 1 else ""
        super().__init__(heading + "\n".join(map(str, problems)))


class ContentWarning(UserWarning):
    """Warns of content that was guessed at or ignored. `problems` has each place."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)
