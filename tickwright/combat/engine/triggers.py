"""Runs the triggers and hooks that listen to an event."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from tickwright.combat.content.listeners import Listener
from tickwright.combat.engine.context import Context, Verdict
from tickwright.combat.tables import Buff, Effect, Signal, Unit
from tickwright.sim import ONE, Fixed

if TYPE_CHECKING:
    from tickwright.combat.engine.combat import Combat


class Heard(NamedTuple):
    """A listener, on one unit, with the numbers of the buff that gave it."""

    listener: Listener
    unit: Unit
    other: Unit
    rank: int = 1
    stacks: int = 1
    strength: Fixed = ONE


class Triggers:
    def __init__(self, combat: "Combat") -> None:
        self._combat = combat
        self._rules = rules = combat.rules
        self._buffs = combat.world[Buff]
        self._bits = {event: 1 << place for place, event in enumerate(rules.events)}

    def signal(
        self,
        unit: Unit,
        name: str,
        other: Unit | None = None,
        amount: Fixed = 0,
        cause: Context | None = None,
    ) -> None:
        """Raise a signal. Triggers hear it in this tick's events, and runs on the next tick."""
        self._rules.place("signals", name)
        cause = cause or self._combat.by(unit)
        self._combat.world.emit(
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
        combat, name = self._combat, self._rules.events[signal.kind]
        unit = combat.unit(signal.source)
        combat.trace.record(-signal.id, "signal", name, signal.parent, unit.id, signal.target)
        combat.runs.notify(unit, signal.kind)
        self.fire(name, unit, combat.unit(signal.target), signal)

    def tick_units(self) -> None:
        units, bit = self._combat.world[Unit], self._bits["tick"]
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
        cause: Effect | Context | None = None,
        subject: str = "",
    ) -> str | None:
        """Run a unit's listeners now. Returns the name of the one that cancelled, if any did."""
        if not unit.listens & self._bits[event]:
            return None
        heard = self.gather(event, unit, other or self._combat.nobody)
        return self.run(heard, cause or self._combat.by(unit), subject)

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

    def run(self, heard: Iterable[Heard], cause: Effect | Context, subject: str) -> str | None:
        combat, verdict, blocker = self._combat, Verdict(), None
        event, parent = None, cause.parent
        if isinstance(cause, Effect):
            event, parent = cause, -cause.id
            combat.loops.inherit(parent, cause.parent)
        for listener, unit, other, *numbers in sorted(heard, key=lambda it: it.listener.order):
            if blocker and blocker[0] == listener.order[0] and blocker < listener.order:
                continue
            context = Context(combat, unit, other, parent, cause.root)
            context.rank, context.stacks, context.strength = numbers
            context.event, context.subject, context.verdict = event, subject, verdict
            context.definition = listener.definition
            if listener.when and not listener.when.evaluate(context):
                continue
            context.parent = key = combat.world.new_id()
            if loop := combat.loops.enter(key, parent, listener.name):
                combat.trace.record(0, "blocked", listener.name, parent, 0, unit.id, loop)
                continue
            combat.trace.record(key, "trigger", listener.name, parent, unit.id, other.id)
            listener.run(context)
            if verdict.cancel or verdict.stop:
                return listener.name if verdict.cancel else None
            if verdict.block:
                blocker, verdict.block = listener.order, False
        return None
