"""Why things happened. Recording changes nothing in a world, so a replay can be traced later."""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from tickwright.combat.content.values import from_fixed
from tickwright.combat.rules import Rules
from tickwright.combat.tables import Run, Unit
from tickwright.sim import Fixed, World

DECISIONS = ("blocked", "paused", "resumed", "ended", "interrupted", "refused", "failed")
MAX_CAUSES = 200_000
MAX_RECENT = 10_000
MAX_CHAIN = 1000


class HasCause(Protocol):
    """An event or a context, either of which knows the id of its direct cause."""

    @property
    def parent(self) -> int:
        """The id of the direct cause."""


@dataclass(frozen=True, eq=False)
class Cause:
    """One thing that happened in a match, with a link to what caused it."""

    tick: int
    """The tick on which it happened."""
    kind: str
    """What sort of thing it is.

    That is input, spawn, behaviour, cast, projectile, area, buff, trigger, signal, heal, hit,
    damage or death. Or it is a decision: blocked, paused, resumed, ended, interrupted, refused or
    failed.
    """
    name: str
    """The name of the skill, buff, unit type or the like."""
    source: int
    """The id of the unit that acted, or 0."""
    target: int
    """The id of the unit that was acted on, or 0."""
    detail: str
    """More in words, such as the damage that was dealt or the reason for a decision."""
    parent: "Cause | None"
    """Its direct cause, or None if it is a first cause."""
    origin: str
    """The kind of its first cause."""

    def chain(self) -> list["Cause"]:
        """The causes from the first to this one, or the last 1,000 of them."""
        chain = [self]
        while (parent := chain[-1].parent) and len(chain) < MAX_CHAIN:
            chain.append(parent)
        return chain[::-1]

    def as_json(self) -> dict[str, Any]:
        """Its own fields as JSON data, without its links."""
        return {key: value for key, value in vars(self).items() if key not in ("parent", "origin")}

    def __str__(self) -> str:
        detail = f": {self.detail}" if self.detail else ""
        return f"tick {self.tick}: {self.kind} {self.name}{detail}"


def number(value: Fixed) -> str:
    """A `Fixed` as text for people, to two decimal places."""
    return str(round(from_fixed(value), 2))


class Trace:
    """Records what caused what. It is `combat.trace`.

    Call `start`, and then read `recent`, or add a function to `watchers` to hear of every cause.
    """

    def __init__(self, world: World, rules: Rules) -> None:
        self.recording = False
        self.recent: deque[Cause] = deque(maxlen=MAX_RECENT)
        """The last 10,000 causes, oldest first."""
        self.watchers: list[Callable[[Cause], object]] = []
        """Functions that are each called with every `Cause`, as it is recorded."""
        self._world = world
        self._rules = rules
        self._by_id: OrderedDict[int, Cause] = OrderedDict()

    def start(self) -> None:
        """Record from now on. The units and runs that exist already count as first causes."""
        self.recording = True
        rules = self._rules
        world = self._world
        for unit in world[Unit]:
            self.record(unit.id, "spawn", rules.units[unit.kind].name, 0, target=unit.id)
        for run in world[Run]:
            kind, kinds = ("cast", rules.skills) if run.skill else ("behaviour", rules.behaviours)
            self.record(
                run.id, kind, kinds[run.skill or run.behaviour].name, run.parent, run.source
            )

    def record(
        self,
        key: int,
        kind: str,
        name: str,
        parent: int,
        source: int = 0,
        target: int = 0,
        detail: str = "",
    ) -> None:
        """Add a `Cause` under the cause whose id is `parent`, if recording has started.

        `key` is the id that its own effects give as their parent: a row's id, an event's negated,
        or 0 if it has no effects.
        """
        if not self.recording:
            return
        if before := self._by_id.get(parent):
            self._by_id.move_to_end(parent)
        origin = before.origin if before else kind
        cause = Cause(self._world.tick, kind, name, source, target, detail, before, origin)
        if key:
            self._by_id[key] = cause
            if len(self._by_id) > MAX_CAUSES:
                self._by_id.popitem(last=False)
        self.recent.append(cause)
        for watcher in self.watchers:
            watcher(cause)

    def decide(self, unit: int, name: str, decision: str, why: str, cause: HasCause) -> None:
        """Record a decision about a unit, such as that a buff was "blocked", and the reason."""
        self.record(0, decision, name, cause.parent, target=unit, detail=why)

    def last(self, kind: str, target: int = 0) -> Cause | None:
        """The newest of `recent` of this kind, on the unit `target` if given, or None."""
        matching = (it for it in reversed(self.recent) if it.kind == kind)
        return next((it for it in matching if target in (0, it.target)), None)

    def describe(self, unit: int) -> str:
        """A unit's type and id in words, such as "wolf 12"."""
        row = self._world[Unit].get(unit)
        return f"{self._rules.units[row.kind].name} {unit}" if row else f"unit {unit}"
