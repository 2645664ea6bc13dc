"""What is wrong with a game's content, and where."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from tickwright.sim import RulesError

_LISTED = 8


class Problem(NamedTuple):
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class ContentError(RulesError):
    """Content that cannot be loaded. It lists every problem, not only the first."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        heading = f"the content has {len(problems)} problems:\n" if len(problems) > 1 else ""
        super().__init__(heading + "\n".join(map(str, problems)))


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such name, and which one was probably meant."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1, cutoff=0.5):
        return f"there is no {what} {name!r}; did you mean {close[0]!r}?"
    if not names:
        return f"there is no {what} {name!r}; none is declared"
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return f"there is no {what} {name!r}; choose from {listed}"
