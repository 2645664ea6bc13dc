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
    @property
    def parent(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Cause:
    tick: int
    kind: str
    """input, spawn, behaviour, cast, projectile, area, buff, trigger, signal, heal, hit, damage
    or death; or one of `DECISIONS`."""
    name: str
    source: int
    target: int
    detail: str
    parent: "Cause | None"
    origin: str
    """The kind of its first cause."""

    def chain(self) -> list["Cause"]:
        """From the first cause to this one."""
        chain = [self]
        while (parent := chain[-1].parent) and len(chain) < MAX_CHAIN:
            chain.append(parent)
        return chain[::-1]

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("parent", "origin")}

    def __str__(self) -> str:
        detail = f": {self.detail}" if self.detail else ""
        return f"tick {self.tick}: {self.kind} {self.name}{detail}"


def number(value: Fixed) -> str:
    return str(round(from_fixed(value), 2))


class Trace:
    """Call `start`, and then read `recent`, or add to `watchers` to hear of every cause."""

    def __init__(self, world: World, rules: Rules) -> None:
        self.recording = False
        self.recent: deque[Cause] = deque(maxlen=MAX_RECENT)
        self.watchers: list[Callable[[Cause], object]] = []
        self._world = world
        self._rules = rules
        self._by_id: OrderedDict[int, Cause] = OrderedDict()

    def start(self) -> None:
        """Record from now on. The units and runs that exist already count as first causes."""
        self.recording, rules, world = True, self._rules, self._world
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
        """`key` is what its effects give as their parent: a row's id, or an event's negated."""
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
        self.record(0, decision, name, cause.parent, target=unit, detail=why)

    def last(self, kind: str, target: int = 0) -> Cause | None:
        matching = (it for it in reversed(self.recent) if it.kind == kind)
        return next((it for it in matching if target in (0, it.target)), None)

    def describe(self, unit: int) -> str:
        row = self._world[Unit].get(unit)
        return f"{self._rules.units[row.kind].name} {unit}" if row else f"unit {unit}"
