"""What a unit keeps besides buffs: tags that code has given it, and its blackboard."""

from tickwright.combat.content.tags import tags_of
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.stats import Stats
from tickwright.combat.tables import Note, TagCount, Unit
from tickwright.sim import Fixed


class CountedTags:
    """Tests units' tags, and gives them more. It is `combat.tags`.

    A tag that was added twice is held until it has been removed twice. A method raises RulesError
    for a tag that the content lacks.
    """

    def __init__(self, core: Core, stats: Stats) -> None:
        self._core = core
        self._stats = stats
        self._table = core.world[TagCount]

    def has(self, unit: Unit, tag: str) -> bool:
        """Whether a unit holds this tag or one beneath it, from its type, a buff or `add`."""
        return bool(tags_of(unit) >> self._core.rules.place("tags", tag) & 1)

    def add(self, unit: Unit, *tags: str) -> None:
        """Give a unit these tags, at once."""
        self._count(unit, tags, 1)

    def remove(self, unit: Unit, *tags: str) -> None:
        """Undo one `add` of each of these tags. Those from a buff or the unit's type stay."""
        self._count(unit, tags, -1)

    def held(self, unit: Unit) -> int:
        """The mask of the tags that `add` has given a unit, and of their parents."""
        return self._stats.counted_tags(unit)

    def _count(self, unit: Unit, tags: tuple[str, ...], change: int) -> None:
        if not (tags and unit.id):
            return
        for tag in (self._core.rules.place("tags", name) for name in tags):
            row = next((it for it in self._table.where("unit", unit.id) if it.tag == tag), None)
            row = row or self._core.world.spawn(TagCount(unit=unit.id, tag=tag))
            row.count += change
            if row.count <= 0:
                self._table.despawn(row.id)
        self._stats.refresh(unit)


class Board:
    """Keeps numbers for each unit, under the keys in the content's `board`.

    It is `combat.board`.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = core.world[Note]

    def get(self, unit: Unit, key: str) -> Fixed:
        """A unit's number, or 0 if it was never set. Raises RulesError for an unknown key."""
        row = self._find(unit, key)
        return row.value if row else 0

    def set(self, unit: Unit, key: str, value: Fixed) -> None:
        """Store a unit's number. Raises RulesError for an unknown key."""
        if row := self._find(unit, key):
            row.value = value
        else:
            place = self._core.rules.place("board", key)
            self._core.world.spawn(Note(unit=unit.id, key=place, value=value))

    def _find(self, unit: Unit, key: str) -> Note | None:
        place = self._core.rules.place("board", key)
        return next((it for it in self._table.where("unit", unit.id) if it.key == place), None)
