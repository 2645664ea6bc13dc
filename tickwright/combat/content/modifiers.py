"""How modifiers are declared, and how they combine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import PlainValidator, ValidationInfo, model_validator

from tickwright.combat.content.expressions import MAX_VALUE, BuffAmount
from tickwright.combat.content.names import describe, fold
from tickwright.combat.content.values import Model, names_of, one_of
from tickwright.combat.problems import unknown
from tickwright.sim import ONE, Fixed, fixed

OPERATIONS = ("add", "percent", "multiply", "override")
_HUNDRED = 100 * ONE


def _read_stat(value: object, info: ValidationInfo) -> str:
    names = names_of(info)
    if not isinstance(value, str):
        raise ValueError(f"expected an attribute or a parameter, not {describe(value)}")
    stat = fold(value)
    owner, _, parameter = stat.rpartition(".")
    if not owner:
        return names.resolve("attributes", stat)
    if parameter not in names.parameters.get(owner, ()):
        known = (f"{owner}.{each}" for owner, listed in names.parameters.items() for each in listed)
        raise ValueError(unknown("parameter", stat, known))
    return stat


class Modifier(Model):
    """A buff's change to one attribute or parameter."""

    stat: Annotated[str, PlainValidator(_read_stat)]
    """An attribute, or a parameter such as `skills.fireball.cost` or `projectiles.*.speed`."""
    add: BuffAmount | None = None
    percent: BuffAmount | None = None
    multiply: BuffAmount | None = None
    override: BuffAmount | None = None
    group: Annotated[str, one_of("groups")] | None = None

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if all(getattr(self, each) is None for each in OPERATIONS):
            raise ValueError(f"a modifier needs one of {', '.join(OPERATIONS)}")
        return self

    def changes(self, buff: object, exclusive: bool) -> Iterator["Change"]:
        """Evaluate each of its operations for one copy of a buff."""
        for operation in OPERATIONS:
            if amount := getattr(self, operation):
                yield Change(operation, amount(buff), self.group, exclusive)


class Change(NamedTuple):
    """One evaluated operation of a modifier, such as adding 20."""

    operation: str
    value: Fixed
    group: str | None = None
    exclusive: bool = False


def _grouped(changes: Iterable[Change]) -> list[Change]:
    """One change for each group and operation: the strongest, or the sum."""
    merged: dict[object, Change] = {}
    for place, change in enumerate(changes):
        key = (change.group, change.operation) if change.group else place
        rest = ONE if change.operation == "multiply" else 0
        if (first := merged.get(key)) is None:
            merged[key] = change
        elif not change.exclusive and change.operation != "override":
            merged[key] = first._replace(value=first.value + change.value - rest)
        elif change.exclusive and abs(change.value - rest) > abs(first.value - rest):
            merged[key] = change
    return list(merged.values())


def modified(base: Fixed, changes: Sequence[Change]) -> Fixed:
    """(base + adds) x each percent x each multiplier, rounded once; or the first override."""
    if not changes:
        return base
    numerator = denominator = 1
    for operation, value, _, _ in _grouped(changes):
        if operation == "override":
            return value
        if operation == "add":
            base += value
        elif operation == "percent":
            numerator, denominator = numerator * max(_HUNDRED + value, 0), denominator * _HUNDRED
        else:
            numerator, denominator = numerator * value, denominator * ONE
    return fixed.clamp((base * numerator + denominator // 2) // denominator, -MAX_VALUE, MAX_VALUE)
