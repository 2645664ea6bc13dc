"""How content picks units."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from tickwright.combat.content.expressions import ROLES, Amount
from tickwright.combat.content.names import fold
from tickwright.combat.content.tags import TagQuery
from tickwright.combat.content.values import Choice, LayerName, Listed, Model, Size, Whole
from tickwright.combat.problems import unknown

Teams: TypeAlias = Choice[Literal["enemies", "allies", "all"]]
Spot: TypeAlias = Choice[Literal["point", "source", "target"]]


class Filter(Model):
    """Which living, targetable units count, wherever they are."""

    teams: Teams = "enemies"
    """Whose units count, as the source's team sees them: "enemies", "allies" or "all"."""
    layers: Listed[LayerName] = ()
    """The layers that a target may be on. With none listed, any layer will do."""
    having: TagQuery | None = None
    """The tags that a unit needs, as a query with `all`, `any` and `none`."""
    others: bool = False
    """Leave out the source."""


class Targets(Filter):
    """The living units whose bodies reach into a circle, or the `count` best of them."""

    within: Amount
    around: Spot = "point"
    arc: Size = 0
    """The width in degrees of the cone, centred on the aim, that a target must be in."""
    where: Amount | None = None
    best: Choice[Literal["nearest", "farthest", "weakest", "strongest", "random"]] | None = None
    score: Amount | None = None
    """Highest first, in place of `best`."""
    count: Annotated[Whole, Field(ge=0)] = 0


def _read_recipients(value: object, info: ValidationInfo) -> str | Targets:
    if not isinstance(value, str):
        return Targets.model_validate(value, context=info.context)
    if fold(value) not in ROLES:
        raise ValueError(unknown("role", value, ROLES))
    return fold(value)


Recipients: TypeAlias = Annotated[
    str | Targets,
    PlainValidator(_read_recipients),
    PlainSerializer(lambda to: to if isinstance(to, str) else to.source()),
]
