"""Runs the triggers and hooks that listen to an event."""

from collections.abc import Iterable
from typing import NamedTuple

from tickwright.combat.content.listeners import Listener
from tickwright.combat.engine.context import BaseContext, TriggerResult
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.runs import Runs
from tickwright.combat.tables import Buff, Effect, Signal, Unit
from tickwright.sim import ONE, Fixed


class UnitListener(NamedTuple):
    """A listener, on one unit, with the numbers of the buff that gave it."""

    listener: Listener
    unit: Unit
    other: Unit
    rank: int = 1
    stacks: int = 1
    strength: Fixed = ONE


class Triggers:
    """Raises signals, and runs the triggers and hooks that listen. It is `combat.triggers`."""

    def __init__(self, core: Core, runs: Runs) -> None:
        self._core = core
        self._runs = runs
        self._rules = rules = core.rules
        self._buffs = core.world[Buff]
        self._bits = {event: 1 << place for place, event in enumerate(rules.events)}

    def signal(
        self,
        unit: Unit,
        name: str,
        other: Unit | None = None,
        amount: Fixed = 0,
        cause: BaseContext | None = None,
    ) -> None:
        """Raise one of the content's `signals` for a unit, with `other` as its triggers' target.

        Triggers hear it after this tick's systems, and runs on the next tick. Raises RulesError for
        an unknown signal.
        """
        self._rules.place("signals", name)
        cause = cause or self._core.by(unit)
        self._core.world.emit(
            Signal(
                source=unit.id,
                target=other.id if other else 0,
                kind=self._rules.place("events", name),
                amount=amount,
                parent=cause.parent,
                root=cause.root,
            )
        )

    def deliver(self, signal: Signal) -> None:
        """Give a signal to its unit's runs and triggers. The toolkit's handler calls it."""
        core = self._core
        name = self._rules.events[signal.kind]
        unit = core.unit(signal.source)
        core.trace.record(-signal.id, "signal", name, signal.parent, unit.id, signal.target)
        self._runs.notify(unit, signal.kind)
        self.fire(name, unit, core.unit(signal.target), signal)

    def tick_units(self) -> None:
        """Run the "tick" triggers of every living unit that has any."""
        units = self._core.world[Unit]
        bit = self._bits["tick"]
        if self._rules.listened_to & bit:
            places = (units.column("listens") & bit).nonzero()[0].tolist()
            for unit in [units[place] for place in places]:
                if unit.hp:
                    self.fire("tick", unit)

    def fire(
        self,
        event: str,
        unit: Unit,
        other: Unit | None = None,
        cause: Effect | BaseContext | None = None,
        subject: str = "",
    ) -> str | None:
        """Run a unit's listeners to an event now. Returns the name of any that cancelled it."""
        if not unit.listens & self._bits[event]:
            return None
        listening = self.gather(event, unit, other or self._core.nobody)
        return self.run(listening, cause or self._core.by(unit), subject)

    def gather(self, event: str, unit: Unit, other: Unit) -> list[UnitListener]:
        """A unit's listeners to an event, for `run`: globals, its type's, then its buffs'."""
        if not unit.listens & self._bits[event]:
            return []
        rules = self._rules
        listening = [
            UnitListener(listener, unit, other)
            for listeners in (rules.global_listeners, rules.unit_listeners[unit.kind])
            for listener in listeners.by_event.get(event, ())
        ]
        for buff in self._buffs.where("unit", unit.id):
            for listener in rules.buff_listeners[buff.kind].by_event.get(event, ()):
                if not buff.paused:
                    listening.append(
                        UnitListener(listener, unit, other, buff.rank, buff.stacks, buff.strength)
                    )
        return listening

    def run(
        self, heard: Iterable[UnitListener], cause: Effect | BaseContext, subject: str
    ) -> str | None:
        """Run listeners by phase and priority. Returns the name of any that cancelled the event."""
        core = self._core
        verdict = TriggerResult()
        blocker = None
        event = None
        parent = cause.parent
        if isinstance(cause, Effect):
            event = cause
            parent = -cause.id
            core.loops.inherit(parent, cause.parent)
        for listener, unit, other, *numbers in sorted(heard, key=lambda it: it.listener.order):
            if blocker and blocker[0] == listener.order[0] and blocker < listener.order:
                continue
            context = core.new_context(unit, other, parent, cause.root)
            context.rank, context.stacks, context.strength = numbers
            context.event = event
            context.subject = subject
            context.verdict = verdict
            context.definition = listener.definition
            if listener.when and not listener.when.evaluate(context):
                continue
            context.parent = key = core.world.new_id()
            if loop := core.loops.enter(key, parent, listener.name):
                core.trace.record(0, "blocked", listener.name, parent, 0, unit.id, loop)
                continue
            core.trace.record(key, "trigger", listener.name, parent, unit.id, other.id)
            listener.run(context)
            if verdict.cancel or verdict.stop:
                return listener.name if verdict.cancel else None
            if verdict.block:
                blocker = listener.order
                verdict.block = False
        return None
