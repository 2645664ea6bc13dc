"""What is wrong with a game's content, and where."""

import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from tickwright.sim.problems import ContentError, ContentWarning, Problem

__all__ = ["ContentError", "ContentWarning", "Problem", "unknown", "warn_of"]

_LISTED = 8
_WARNED_OF = 20


def warn_of(doubts: Sequence[Problem], folder: object) -> None:
    """Give a `ContentWarning` for each of the first doubts about a folder, and one for the rest."""
    for each in doubts[:_WARNED_OF]:
        warnings.warn(ContentWarning(f"{folder}: {each}", [each]), stacklevel=3)
    if rest := doubts[_WARNED_OF:]:
        message = f"{folder}: there are {len(rest):,} more warnings; tickwright check lists them"
        warnings.warn(ContentWarning(message, rest), stacklevel=3)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such name, and which one was probably meant."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1, cutoff=0.5):
        return f"there is no {what} {name!r}; did you mean {close[0]!r}?"
    if not names:
        return f"there is no {what} {name!r}; none is declared"
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return f"there is no {what} {name!r}; choose from {listed}"
