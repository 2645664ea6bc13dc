"""Ticks nodes on behalf of runs, and keeps what the nodes remember in the world."""

from collections.abc import Callable
from typing import Protocol

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.nodes import RUNNING, Node
from tickwright.combat.content.tags import tags_of
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import NEVER, NodeState, Run, RunStopped, Unit


class OpenRun(Protocol):
    """What is read and written here of the `RunContext` that nodes are ticked with."""

    definition: Definition | None
    state: dict[int, int]
    wake: int
    completed: bool


class Runs:
    """A run costs nothing while it sleeps: only those whose `wake` has come are ticked."""

    def __init__(self, core: Core, new_context: Callable[[Run, dict[int, int]], OpenRun]) -> None:
        self._core = core
        self._new_context = new_context
        self._table = core.world[Run]
        self._states = core.world[NodeState]

    def start(self, unit: Unit, behaviour: str, cause: BaseContext | None = None) -> Run:
        """Run one of the content's behaviours on a unit, aimed as `cause` is."""
        kind = self._core.rules.behaviours[behaviour]
        run = self.spawn(Run(behaviour=kind.id), unit, cause or self._core.by(unit))
        self._core.trace.record(run.id, "behaviour", behaviour, run.parent, unit.id, run.target)
        return run

    def of(self, unit: Unit) -> list[Run]:
        return [run for run in self._table.where("source", unit.id) if not run.stopping]

    def pause(self, run: Run) -> None:
        """Its clock stands still until it is resumed."""
        if run.paused_at == NEVER:
            run.paused_at, run.wake = self._core.tick, NEVER

    def resume(self, run: Run) -> None:
        if run.paused_at != NEVER:
            run.started += self._core.tick - run.paused_at
            run.paused_at, run.wake = NEVER, self._core.tick

    def wake(self, run: Run) -> None:
        if run.paused_at == NEVER and not run.stopping:
            run.wake = self._core.tick

    def stop(self, run: Run, why: str = "it was stopped") -> None:
        """It does no more, and its scopes and states are left in this tick's events."""
        if not run.stopping:
            run.stopping, run.wake = True, NEVER
            self._core.world.emit(RunStopped(run=run.id))
            rules = self._core.rules
            name = (rules.skills[run.skill] if run.skill else rules.behaviours[run.behaviour]).name
            self._core.trace.record(0, "interrupted", name, run.id, 0, run.source, why)

    def stop_all(self, unit: Unit, why: str) -> None:
        for run in self.of(unit):
            self.stop(run, why)

    # The rest serves the toolkit.

    def spawn(self, run: Run, unit: Unit, cause: BaseContext) -> Run:
        run.source, run.target, run.x, run.y = unit.id, cause.target.id, cause.x, cause.y
        run = self._core.world.spawn(run)
        run.parent, run.root, run.rank = cause.parent, cause.root or run.id, cause.rank
        run.started = run.wake = self._core.world.tick
        return run

    def check_requirements(self, unit: Unit) -> None:
        """Stop the unit's casts whose skills need tags that it no longer has."""
        rules = self._core.rules
        for run in [run for run in self.of(unit) if run.skill]:
            skill, tags = rules.skills[run.skill], tags_of(unit)
            if skill.interruptible and not skill.requires.matches(tags):
                self.stop(run, f"its unit {skill.requires.verdict(tags, rules.tags)}")

    def notify(self, unit: Unit, signal: int) -> None:
        for run in self.of(unit):
            run.signals |= 1 << signal
            self.wake(run)

    def advance(self) -> None:
        if not len(self._table):
            return
        # Twice, so that a skill which a behaviour presses starts on the same tick.
        for _ in range(2):
            due = self._core.due(self._table, "wake")
            count = len(self._table)
            for run in due:
                if run.id in self._table and run.wake != NEVER:
                    count -= self._advance(run)
            if len(self._table) == count:
                return

    def halt(self, entity: int) -> None:
        if run := self._table.get(entity):
            root, context, rows = self._open(run)
            root.halt(context, 0)
            self._close(run, rows)

    def halt_all(self, unit: Unit) -> None:
        for run in self._table.where("source", unit.id):
            self.halt(run.id)

    def _open(self, run: Run) -> tuple[Node, OpenRun, list[NodeState]]:
        rules, rows = self._core.rules, self._states.where("run", run.id)
        state = {}
        for row in rows:
            state[row.slot], state[row.slot + 1] = row.first, row.second
        context = self._new_context(run, state)
        if run.skill:
            context.definition = skill = rules.skills[run.skill]
            assert skill.phases is not None
            return skill.phases, context, rows
        context.definition = behaviour = rules.behaviours[run.behaviour]
        return behaviour.do, context, rows

    def _close(self, run: Run, rows: list[NodeState]) -> None:
        for row in rows:
            self._states.despawn(row.id)
        self._table.despawn(run.id)

    def _advance(self, run: Run) -> bool:
        """Returns whether it is over."""
        root, context, rows = self._open(run)
        status = root.tick(context, 0)
        if context.completed:
            root.halt(context, 0)
        if status is not RUNNING or context.completed:
            self._close(run, rows)
            return True
        run.signals = 0
        if run.wake != NEVER:
            run.wake = context.wake
        state = context.state
        for row in rows:
            if row.slot in state:
                row.first, row.second = state.pop(row.slot), state.pop(row.slot + 1)
            else:
                self._states.despawn(row.id)
        for slot in sorted(state)[::2]:
            kept = NodeState(run=run.id, slot=slot, first=state[slot], second=state[slot + 1])
            self._core.world.spawn(kept)
        return False
