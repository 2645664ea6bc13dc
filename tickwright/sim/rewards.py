"""Checks the stats and grants of an `Outcome`, before a result carries them out of the match."""

import re
from collections.abc import Mapping
from operator import index
from typing import Any

from tickwright.sim.errors import RulesError

Figures = dict[int, dict[str, int]]
"""Stats or grants, by seat and then by the name of a stat or a currency."""

MAX_FIGURE = 2**53 - 1
"""The largest integer that JavaScript holds exactly."""
MAX_FIGURES_A_SEAT = 16
MAX_FIGURES = 1024
"""The most figures for all seats together, which keeps a page of a player's history small."""
_NAME = re.compile(r"[a-z][a-z0-9_]{0,31}")


def checked_figures(given: Any, field: str, seats: int) -> Figures:
    """An outcome's stats or grants as plain integers, in order of seat and name.

    Raises RulesError, which names the `field` and the first value that cannot be used.
    """
    if not isinstance(given, Mapping):
        raise RulesError(f"Outcome.{field} must be a dict by seat, not {given!r:.60}")
    figures: Figures = {}
    for seat, of_seat in given.items():
        if not (hasattr(seat, "__index__") and 0 <= index(seat) < seats):
            raise RulesError(f"Outcome.{field} has seat {seat!r:.60}, but there are {seats} seats")
        figures[index(seat)] = _checked_seat(of_seat, f"Outcome.{field}[{index(seat)}]")
    if (count := sum(map(len, figures.values()))) > MAX_FIGURES:
        raise RulesError(f"Outcome.{field} has {count} values in all; the most is {MAX_FIGURES}")
    return dict(sorted(figures.items()))


def _checked_seat(given: Any, where: str) -> dict[str, int]:
    if not isinstance(given, Mapping):
        raise RulesError(f"{where} must be a dict of integers by name, not {given!r:.60}")
    if len(given) > MAX_FIGURES_A_SEAT:
        raise RulesError(f"{where} has {len(given)} names; the most is {MAX_FIGURES_A_SEAT}")
    for name, value in given.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise RulesError(
                f"{where} has the name {name!r:.60}; a name is up to 32 of a-z, 0-9 and _, "
                "and begins with a letter"
            )
        if not (hasattr(value, "__index__") and abs(index(value)) <= MAX_FIGURE):
            raise RulesError(
                f"{where}[{name!r}] must be an integer within 2**53 - 1 of 0, not {value!r:.60}"
            )
    return {name: index(given[name]) for name in sorted(given)}
