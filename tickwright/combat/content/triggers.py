"""Triggers, and hooks, which are triggers written in Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ModelWrapValidatorHandler, ValidationInfo, model_validator

from tickwright.combat.content.expressions import Amount
from tickwright.combat.content.names import fold
from tickwright.combat.content.nodes import AnyContext, Plan
from tickwright.combat.content.values import Choice, Model, Name, Whole, names_of, one_of

EVENTS = {
    "damage_taken": "A hit on the unit has been mitigated. Its amount can be changed.",
    "damage_dealt": "A hit by the unit has landed.",
    "attack_hit": "A hit by the unit that is an attack has landed.",
    "buff_adding": "A buff is about to be applied to the unit. It can be cancelled.",
    "buff_added": "A buff has been applied to the unit, or applied again.",
    "buff_removed": "A buff has left the unit.",
    "heal": "The unit is about to be healed. The amount can be changed.",
    "cast": "The unit is about to pay for a skill. It can be cancelled.",
    "spawn": "The unit has entered the world.",
    "tick": "Every tick, while the unit lives.",
    "death": "The unit has died. The target is its killer.",
    "kill": "The unit has the credit for a kill.",
    "respawn": "The unit has been revived.",
}
SIGNALS = {
    "order": "The game has given the unit an order.",
    "attack_start": "The game has begun one of the unit's attacks.",
    "release": "The key of a skill that is being cast has been let go.",
}
MAX_EVENTS = 62
"""Events and signals together: a unit has one bit for each, and one for immunities."""
TAKEN, DEALT, ATTACK_HIT, BUFF_ADDING, BUFF_ADDED = (1 << bit for bit in range(5))
IMMUNE = 1 << MAX_EVENTS

STAGES = ("validate", "power", "critical", "bonus", "mitigation", "shields", "health")
PHASES = ("early", "main", "late")
USUAL_STAGES = {"damage_taken": "mitigation", "damage_dealt": "health"}

Stage: TypeAlias = Literal[
    "validate", "power", "critical", "bonus", "mitigation", "shields", "health"
]
Phase: TypeAlias = Literal["early", "main", "late"]


class Trigger(Model):
    """A plan that runs when an event happens to a unit.

    Its source is the unit that has it, and its target is the other party to the event.
    """

    on: Annotated[str, one_of("events")]
    when: Amount | None = None
    do: Plan
    stage: Choice[Stage] | None = None
    """For damage, the stage after which it runs."""
    phase: Choice[Phase] = "main"
    priority: Whole = 0
    """Higher goes first."""
    name: Name | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _may_read_its_event(
        cls, value: Any, read: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        names = names_of(info)
        given = value if isinstance(value, Mapping) else {}
        names.event = fold(str(given.get("on")))
        names.stage = fold(str(given.get("stage") or USUAL_STAGES.get(names.event, ""))) or None
        try:
            trigger = read(value)
        finally:
            names.event = names.stage = None
        if trigger.stage and trigger.on not in USUAL_STAGES:
            raise ValueError(f"only {' and '.join(USUAL_STAGES)} have stages")
        return trigger


@dataclass(frozen=True)
class Hook:
    """A trigger that is written in Python. Make one with the `hook` decorator."""

    on: str
    """The event or signal that it listens to, such as "damage_taken"."""
    function: Callable[[AnyContext], object]
    """What it calls, with a `Context` whose source is the unit that has the hook."""
    stage: Stage | None = None
    """For damage, the stage after which it runs."""
    phase: Phase = "main"
    """Listeners run by phase first: "early", "main" and then "late"."""
    priority: int = 0
    """Within a phase, higher goes first."""

    @property
    def name(self) -> str:
        """The function's name, by which content lists it in `hooks`."""
        return self.function.__name__


def hook(
    on: str, *, stage: Stage | None = None, phase: Phase = "main", priority: int = 0
) -> Callable[[Callable[[AnyContext], object]], Hook]:
    """Make a function a hook, which units and buffs then list by its name in `hooks`.

    Pass the result in the `hooks` of `Rules`. The arguments are described under `Hook`.
    """
    return lambda function: Hook(on, function, stage, phase, priority)
