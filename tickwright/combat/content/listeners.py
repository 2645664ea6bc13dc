"""Triggers and hooks in the one form in which they are run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import methodcaller
from typing import Any, NamedTuple

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.expressions import Expression
from tickwright.combat.content.triggers import PHASES, USUAL_STAGES, Hook, Trigger


class Listener(NamedTuple):
    """A trigger or a hook, ready to run, with the definition that has it."""

    order: tuple[int, int]
    """The key by which listeners are sorted: the phase, and then the priority negated."""
    name: str
    stage: str | None
    when: Expression | None
    run: Callable[[Any], object]
    definition: Definition


class Listeners:
    """The triggers and hooks of one unit type, of one buff, or of every unit, by event."""

    def __init__(
        self, definitions: Iterable[Definition], hooks: Mapping[str, Hook], events: Sequence[str]
    ) -> None:
        self.by_event: dict[str, list[Listener]] = {}
        for definition in definitions:
            for trigger in vars(definition)["triggers"]:
                self._add(definition, trigger, trigger.when, methodcaller("perform", trigger.do))
            for name in getattr(definition, "hooks", ()):
                self._add(definition, hooks[name], None, hooks[name].function)
        self.mask = sum(1 << events.index(event) for event in self.by_event)

    def _add(
        self,
        definition: Definition,
        given: Trigger | Hook,
        when: Expression | None,
        run: Callable[[Any], object],
    ) -> None:
        name = f"{definition.name}.{given.name or given.on}"
        order = PHASES.index(given.phase), -given.priority
        stage = given.stage or USUAL_STAGES.get(given.on)
        listener = Listener(order, name, stage, when, run, definition)
        self.by_event.setdefault(given.on, []).append(listener)
