"""What is wrong with a game's content, and where."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NamedTuple

from tickwright.sim import RulesError

_LISTED = 8
_WARNED_OF = 20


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


class ContentWarning(UserWarning):
    """Content that was guessed at or passed over, so that it may not mean what was meant."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)


def warn_of(doubts: Sequence[Problem], folder: object) -> None:
    """Give a `ContentWarning` for each of the first doubts about a folder, and one for the rest."""
    for each in doubts[:_WARNED_OF]:
        warnings.warn(ContentWarning(f"{folder}: {each}", [each]), stacklevel=3)
    if rest := doubts[_WARNED_OF:]:
        message = f"{folder}: there are {len(rest):,} more warnings; tickwright check lists them"
        warnings.warn(ContentWarning(message, rest), stacklevel=3)


@contextmanager
def collected_warnings() -> Iterator[list[Problem]]:
    """Collect what each `ContentWarning` is about instead of showing it. Others are shown."""
    collected: list[Problem] = []
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any, **keywords: Any) -> None:
        if isinstance(message, ContentWarning):
            collected.extend(message.problems)
        else:
            show_other(message, *details, **keywords)

    with warnings.catch_warnings(action="always", category=ContentWarning):
        warnings.showwarning = show
        yield collected


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such name, and which one was probably meant."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1, cutoff=0.5):
        return f"there is no {what} {name!r}; did you mean {close[0]!r}?"
    if not names:
        return f"there is no {what} {name!r}; none is declared"
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return f"there is no {what} {name!r}; choose from {listed}"
