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
    """The members of a `RunContext` that this module reads and writes."""

    definition: Definition | None
    state: dict[int, int]
    wake: int
    completed: bool


class Runs:
    """Starts, pauses and stops casts and behaviours, each of which is a run. It is `combat.runs`.

    A run costs nothing while it sleeps: only those whose `wake` has come are ticked.
    """

    def __init__(self, core: Core, new_context: Callable[[Run, dict[int, int]], OpenRun]) -> None:
        self._core = core
        self._new_context = new_context
        self._table = core.world[Run]
        self._states = core.world[NodeState]

    def start(self, unit: Unit, behaviour: str, cause: BaseContext | None = None) -> Run:
        """Run one of the content's behaviours on a unit, aimed as `cause` is.

        Raises RulesError if the content has no such behaviour.
        """
        kind = self._core.rules.behaviours[behaviour]
        run = self.spawn(Run(behaviour=kind.id), unit, cause or self._core.by(unit))
        self._core.trace.record(run.id, "behaviour", behaviour, run.parent, unit.id, run.target)
        return run

    def of(self, unit: Unit) -> list[Run]:
        """A unit's casts and behaviours that have not been stopped, oldest first."""
        return [run for run in self._table.where("source", unit.id) if not run.stopping]

    def pause(self, run: Run) -> None:
        """Stop ticking a run, and stop its clock, until `resume`."""
        if run.paused_at == NEVER:
            run.paused_at = self._core.tick
            run.wake = NEVER

    def resume(self, run: Run) -> None:
        """Let a paused run go on from where its clock stood."""
        if run.paused_at != NEVER:
            run.started += self._core.tick - run.paused_at
            run.paused_at = NEVER
            run.wake = self._core.tick

    def wake(self, run: Run) -> None:
        """Have a sleeping run ticked at the next chance, unless it is paused or stopped."""
        if run.paused_at == NEVER and not run.stopping:
            run.wake = self._core.tick

    def stop(self, run: Run, why: str = "it was stopped") -> None:
        """End a run, and trace `why`. Its scopes and states are left after this tick's systems."""
        if not run.stopping:
            run.stopping = True
            run.wake = NEVER
            self._core.world.emit(RunStopped(run=run.id))
            rules = self._core.rules
            name = (rules.skills[run.skill] if run.skill else rules.behaviours[run.behaviour]).name
            self._core.trace.record(0, "interrupted", name, run.id, 0, run.source, why)

    def stop_all(self, unit: Unit, why: str) -> None:
        """Stop each of a unit's runs."""
        for run in self.of(unit):
            self.stop(run, why)

    # The rest serves the toolkit.

    def spawn(self, run: Run, unit: Unit, cause: BaseContext) -> Run:
        """Spawn a loose `Run` that names a skill or a behaviour, on a unit and aimed as `cause` is.

        It pays no cost and checks nothing, so `start` and `skills.press` are the usual ways in.
        """
        run.source = unit.id
        run.target = cause.target.id
        run.x, run.y = cause.x, cause.y
        run = self._core.world.spawn(run)
        run.parent = cause.parent
        run.root = cause.root or run.id
        run.rank = cause.rank
        run.started = run.wake = self._core.world.tick
        return run

    def check_requirements(self, unit: Unit) -> None:
        """Stop the unit's casts whose skills need tags that it no longer has."""
        rules = self._core.rules
        for run in [run for run in self.of(unit) if run.skill]:
            skill = rules.skills[run.skill]
            tags = tags_of(unit)
            if skill.interruptible and not skill.requires.matches(tags):
                self.stop(run, f"its unit {skill.requires.explain(tags, rules.tags)}")

    def notify(self, unit: Unit, signal: int) -> None:
        """Wake each of a unit's runs, and tell it of the signal at this place among the events."""
        for run in self.of(unit):
            run.signals |= 1 << signal
            self.wake(run)

    def advance(self) -> None:
        """Tick every run that is due. The toolkit calls it."""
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
        """Leave the nodes of the run with this id, and despawn it, at once."""
        if run := self._table.get(entity):
            root, context, rows = self._open(run)
            root.halt(context, 0)
            self._close(run, rows)

    def halt_all(self, unit: Unit) -> None:
        """Halt each of a unit's runs, including those that were already stopped."""
        for run in self._table.where("source", unit.id):
            self.halt(run.id)

    def _open(self, run: Run) -> tuple[Node, OpenRun, list[NodeState]]:
        rules = self._core.rules
        rows = self._states.where("run", run.id)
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
        """Tick one run, store its nodes' state, and return whether it is over."""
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
