"""The types of content's fields. Each also reads the text of a table's cell."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from tickwright.combat.content.names import Names, clean_name, describe, fold
from tickwright.sim import ONE, Fixed

T = TypeVar("T")

MAX_NUMBER = 1_000_000_000
MAX_TEXT = 4000
_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?")
_DIGITS_OF_FIXED = 5


def names_of(info: ValidationInfo) -> Names:
    if not isinstance(info.context, Names):
        raise TypeError("definitions are made by Rules, from plain data")
    return info.context


def to_fixed(value: object) -> Fixed:
    text = str(value).strip() if isinstance(value, int | float | Decimal | str) else ""
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"expected a number, not {describe(value)}")
    exact = Fraction(text)
    if abs(exact) > MAX_NUMBER:
        raise ValueError(f"{text} is beyond the limit of {MAX_NUMBER:,}")
    return round(exact * ONE)


def from_fixed(value: Fixed) -> int | float:
    """The shortest decimal that reads back as this value. It is for JSON and people, not rules."""
    if value % ONE == 0:
        return value // ONE
    shorter = (round(value / ONE, digits) for digits in range(1, _DIGITS_OF_FIXED))
    fitting = (each for each in shorter if round(Fraction(str(each)) * ONE) == value)
    return next(fitting, round(value / ONE, _DIGITS_OF_FIXED))


def _whole(value: object) -> int:
    whole, part = divmod(to_fixed(value), ONE)
    if part:
        raise ValueError(f"expected a whole number, not {describe(value)}")
    return whole


def _not_negative(value: object) -> Fixed:
    if (number := to_fixed(value)) < 0:
        raise ValueError(f"expected 0 or more, not {describe(value)}")
    return number


def _as_fixed(parse: Callable[[object], Fixed]) -> PlainValidator:
    def validate(value: object, info: ValidationInfo) -> Fixed:
        if isinstance(info.context, Names):
            info.context.fixed_fields.add(info.field_name)
        return parse(value)

    return PlainValidator(validate)


def as_list(value: object) -> object:
    """One item stands for a list of one, and a cell's text is split at its commas."""
    if isinstance(value, str):
        return [part.strip() for part in re.split("[,;\uff0c\u3001\n]", value) if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


def _distinct_keys(value: object) -> object:
    spellings: dict[str, object] = {}
    for key in value if isinstance(value, Mapping) else ():
        if (first := spellings.setdefault(fold(str(key)), key)) != key:
            raise ValueError(f"{first!r} and {key!r} are the same name")
    return value


def _folded(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


def one_of(section: str) -> PlainValidator:
    """Check a content field against a section's names, as in `Annotated[str, one_of("buffs")]`."""
    return PlainValidator(lambda value, info: names_of(info).resolve(section, value))


Number: TypeAlias = Annotated[int, _as_fixed(to_fixed), PlainSerializer(from_fixed)]
"""A content field that is written as a decimal, within a thousand million, and held as `Fixed`."""
Size: TypeAlias = Annotated[int, _as_fixed(_not_negative), PlainSerializer(from_fixed)]
"""A `Number` that is not negative: a length, or a time in seconds."""
Whole: TypeAlias = Annotated[int, BeforeValidator(_whole)]
"""A content field that takes a whole number, and holds it as a plain `int`."""
Text: TypeAlias = Annotated[str, Field(max_length=MAX_TEXT)]
Name: TypeAlias = Annotated[str, PlainValidator(clean_name)]
Listed: TypeAlias = Annotated[tuple[T, ...], BeforeValidator(as_list)]
"""`Listed[T]` is a content field held as a tuple. It takes a list, one item, or "a, b" as text."""
Keyed: TypeAlias = Annotated[T, BeforeValidator(_distinct_keys)]
"""A dictionary by names, none of which is another's in a different spelling."""
Choice: TypeAlias = Annotated[T, BeforeValidator(_folded)]
"""`Choice[Literal[...]]` is a content field that takes one of those words, in any case."""

AttributeName: TypeAlias = Annotated[str, one_of("attributes")]
BuffName: TypeAlias = Annotated[str, one_of("buffs")]
DamageTypeName: TypeAlias = Annotated[str, one_of("damage_types")]
LayerName: TypeAlias = Annotated[str, one_of("layers")]
ProjectileName: TypeAlias = Annotated[str, one_of("projectiles")]
SignalName: TypeAlias = Annotated[str, one_of("signals")]
SkillName: TypeAlias = Annotated[str, one_of("skills")]
UnitName: TypeAlias = Annotated[str, one_of("units")]


class Model(BaseModel):
    """The base of every piece of content: a frozen Pydantic model that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_fields(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, Mapping):
            for key in value:
                if key not in cls.model_fields:
                    names_of(info).fields[key] = cls.model_fields
        return value

    def source(self) -> dict[str, Any]:
        """The piece as JSON data in one canonical spelling, which loads back to the same thing."""
        return self.model_dump(mode="json", exclude_defaults=True)
