"""Finds a result in a match as it is played again, with the causes that led to it."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tickwright.combat.engine.combat import Combat
from tickwright.combat.engine.trace import DECISIONS, Cause
from tickwright.sim import RulesError, World

MAX_DECISIONS = 200


class Explanation(NamedTuple):
    chain: list[Cause]
    """From the first cause to the result; empty if there was no such result."""
    decisions: list[Cause]
    """The latest things that were blocked, refused, paused or ended."""


def explain(
    worlds: Iterator[World], kind: str, *, unit: int = 0, until: int | None = None
) -> Explanation:
    """The last `kind` of result up to a tick: on one unit, or else the last due to any input."""
    world = next(worlds)
    if Combat not in world.services.declared:
        raise RulesError(f"{world.game.name} does not use the combat toolkit, so it has no trace")
    latest: dict[bool, Cause] = {}
    decisions: deque[Cause] = deque(maxlen=MAX_DECISIONS)

    def watch(cause: Cause) -> None:
        if unit not in (0, cause.target):
            return
        if cause.kind == kind:
            latest[not unit and cause.origin == "input"] = cause
        elif cause.kind in DECISIONS:
            decisions.append(cause)

    trace = world.service(Combat).trace
    trace.start()
    trace.watchers.append(watch)
    while world.tick != until and next(worlds, None):
        pass
    return Explanation(latest[max(latest)].chain() if latest else [], list(decisions))
