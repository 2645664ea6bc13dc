"""Hierarchical tags as bits: whoever holds `state.stunned` also holds `state`."""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, TypeAlias

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from tickwright.combat.content.values import Model, as_list, names_of
from tickwright.combat.tables import Unit

WORD_BITS = 48
MAX_TAGS = 4 * WORD_BITS
BUILT_IN_TAGS = (
    "state",
    "state.dead",
    "state.stunned",
    "state.rooted",
    "state.silenced",
    "state.invulnerable",
    "state.untargetable",
)
STATE, DEAD, STUNNED, ROOTED, SILENCED, INVULNERABLE, UNTARGETABLE = (
    1 << bit for bit in range(len(BUILT_IN_TAGS))
)
_WORD = (1 << WORD_BITS) - 1


def lineage(tag: str) -> list[str]:
    """A tag's parents and then itself, such as `state` and `state.stunned`."""
    parts = tag.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


def tags_of(unit: Unit) -> int:
    """All the tags that a unit holds, as one mask."""
    upper = unit.tags1 | unit.tags2 << WORD_BITS | unit.tags3 << 2 * WORD_BITS
    return unit.tags0 | upper << WORD_BITS


def store_tags(unit: Unit, mask: int) -> None:
    unit.tags0 = mask & _WORD
    unit.tags1 = mask >> WORD_BITS & _WORD
    unit.tags2 = mask >> 2 * WORD_BITS & _WORD
    unit.tags3 = mask >> 3 * WORD_BITS


class TagSet(NamedTuple):
    """Some tags by name, with their bits."""

    names: tuple[str, ...] = ()
    exact: int = 0
    """The bits to look for."""
    held: int = 0
    """The bits of whoever holds these tags, which include their parents'."""

    @classmethod
    def of(cls, tags: Iterable[str], order: Sequence[str]) -> "TagSet":
        """The set of these tags, where `order` lists every tag by its bit."""
        names = sorted(set(tags))
        family = {parent for name in names for parent in lineage(name)}
        exact, held = (sum(1 << order.index(tag) for tag in each) for each in (names, family))
        return cls(tuple(names), exact, held)


def _read_tags(value: object, info: ValidationInfo) -> TagSet:
    names = names_of(info)
    listed = as_list(value)
    assert isinstance(listed, list | tuple)
    return TagSet.of((names.resolve("tags", each) for each in listed), names.declared["tags"])


Tags: TypeAlias = Annotated[
    TagSet, PlainValidator(_read_tags), PlainSerializer(lambda tags: list(tags.names))
]
NO_TAGS = TagSet()


class TagQuery(Model):
    """A test of the tags that a unit holds: `all` of these, `any` of these, `none` of these."""

    all: Tags = NO_TAGS
    any: Tags = NO_TAGS
    none: Tags = NO_TAGS

    def matches(self, held: int) -> bool:
        """Whether a unit with this mask of tags passes."""
        needed = self.all.exact
        wanted = self.any.exact
        lacking = held & needed != needed or (wanted and not held & wanted)
        return not (lacking or held & self.none.exact)

    def explain(self, held: int, order: Sequence[str]) -> str:
        """Why a unit passes or fails, for the trace, such as "has wet and lacks hidden"."""

        def named(mask: int) -> str:
            return ", ".join(tag for bit, tag in enumerate(order) if mask >> bit & 1)

        needed = self.all.exact
        wanted = self.any.exact
        barred = self.none.exact
        if self.matches(held):
            has, lacks = (needed | wanted) & held, barred
        else:
            has, lacks = barred & held, needed & ~held | (0 if wanted & held else wanted)
        facts = [f"has {named(has)}"] * bool(has) + [f"lacks {named(lacks)}"] * bool(lacks)
        return " and ".join(facts)
