"""Runs the triggers and hooks that listen to an event."""

from collections.abc import Iterable
from typing import NamedTuple

from tickwright.combat.content.listeners import Listener
from tickwright.combat.engine.context import BaseContext, Verdict
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.runs import Runs
from tickwright.combat.tables import Buff, Effect, Signal, Unit
from tickwright.sim import ONE, Fixed


class Heard(NamedTuple):
    """A listener, on one unit, with the numbers of the buff that gave it."""

    listener: Listener
    unit: Unit
    other: Unit
    rank: int = 1
    stacks: int = 1
    strength: Fixed = ONE


class Triggers:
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
        """Raise a signal. Triggers hear it in this tick's events, and runs on the next tick."""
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
        core, name = self._core, self._rules.events[signal.kind]
        unit = core.unit(signal.source)
        core.trace.record(-signal.id, "signal", name, signal.parent, unit.id, signal.target)
        self._runs.notify(unit, signal.kind)
        self.fire(name, unit, core.unit(signal.target), signal)

    def tick_units(self) -> None:
        units, bit = self._core.world[Unit], self._bits["tick"]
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
        """Run a unit's listeners now. Returns the name of the one that cancelled, if any did."""
        if not unit.listens & self._bits[event]:
            return None
        heard = self.gather(event, unit, other or self._core.nobody)
        return self.run(heard, cause or self._core.by(unit), subject)

    def gather(self, event: str, unit: Unit, other: Unit) -> list[Heard]:
        """In order of registration: everyone's, the unit type's, then each buff's."""
        if not unit.listens & self._bits[event]:
            return []
        rules = self._rules
        heard = [
            Heard(listener, unit, other)
            for listeners in (rules.global_listeners, rules.unit_listeners[unit.kind])
            for listener in listeners.by_event.get(event, ())
        ]
        for buff in self._buffs.where("unit", unit.id):
            for listener in rules.buff_listeners[buff.kind].by_event.get(event, ()):
                if not buff.paused:
                    heard.append(
                        Heard(listener, unit, other, buff.rank, buff.stacks, buff.strength)
                    )
        return heard

    def run(self, heard: Iterable[Heard], cause: Effect | BaseContext, subject: str) -> str | None:
        core, verdict, blocker = self._core, Verdict(), None
        event, parent = None, cause.parent
        if isinstance(cause, Effect):
            event, parent = cause, -cause.id
            core.loops.inherit(parent, cause.parent)
        for listener, unit, other, *numbers in sorted(heard, key=lambda it: it.listener.order):
            if blocker and blocker[0] == listener.order[0] and blocker < listener.order:
                continue
            context = core.new_context(unit, other, parent, cause.root)
            context.rank, context.stacks, context.strength = numbers
            context.event, context.subject, context.verdict = event, subject, verdict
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
                blocker, verdict.block = listener.order, False
        return None
