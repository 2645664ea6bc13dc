"""Finding units: candidates from a spatial index, then filters, a score and the best few."""

from collections.abc import Iterator

import numpy as np

from tickwright.combat.content.tags import UNTARGETABLE, tags_of
from tickwright.combat.content.targets import Filter, Targets
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import Unit
from tickwright.sim import ONE, Fixed, Ints, Matrix, SpatialIndex, Table, fixed, kernel

ENEMIES, ALLIES, ALL = range(3)
TEAMS = {"enemies": ENEMIES, "allies": ALLIES, "all": ALL}
# A query has these. With a radius below 0 it gives only its CERTAIN unit, if that is not 0.
X, Y, RADIUS, TEAM, SIDES, LAYERS, CERTAIN, QUERY_WIDTH = range(8)

_MAX_RADIUS = 20_000 * ONE
_ANY_ENEMY = Filter.model_construct()


def is_candidate(unit: Unit, team: int, sides: int, layers: int) -> bool:
    if unit.hp == 0 or unit.tags0 & UNTARGETABLE or not unit.layer & layers:
        return False
    return sides == ALL or (unit.team == team) == (sides == ALLIES)


def sort_first(values: Ints, count: int) -> None:
    """A Shell sort, because NumPy's takes seconds to compile."""
    gap = count
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for place in range(gap, count):
            value = values[place]
            slot = place
            while slot >= gap and values[slot - gap] > value:
                values[slot] = values[slot - gap]
                slot -= gap
            values[slot] = value


@kernel
def _gather(
    queries: Matrix,
    start: int,
    units: Table[Unit],
    space: SpatialIndex,
    widest: Fixed,
    found: Ints,
    pairs: Matrix,
) -> tuple[int, int]:
    """Fill `pairs` with (query, unit id). Returns the next query to do, and how many pairs."""
    count = 0
    for query in range(start, len(queries)):
        if count + len(units) >= len(pairs):
            return query, count
        x, y = queries[query, X], queries[query, Y]
        certain = queries[query, CERTAIN]
        radius = min(queries[query, RADIUS], _MAX_RADIUS)
        kept = 0
        team = queries[query, TEAM]
        sides = queries[query, SIDES]
        layers = queries[query, LAYERS]
        for place in range(space.in_circle(x, y, radius + widest, found) if radius >= 0 else 0):
            unit = units[found[place]]
            dx, dy = unit.x - x, unit.y - y
            reach = radius + unit.radius
            near = dx * dx + dy * dy <= reach * reach and unit.id != certain
            if near and is_candidate(unit, team, sides, layers):
                found[kept] = unit.id
                kept += 1
        if certain:
            found[kept] = certain
            kept += 1
        sort_first(found, kept)
        for place in range(kept):
            pairs[count, 0], pairs[count, 1] = query, found[place]
            count += 1
    return len(queries), count


class Targeting:
    """Finds units by position and by filter. It is `combat.targets`."""

    def __init__(self, core: Core, space: SpatialIndex) -> None:
        self._core = core
        self._units = core.world[Unit]
        self._space = space
        self._built: tuple[int, int] | None = None
        self.widest: Fixed = max((each.radius for each in core.rules.units), default=0)
        """The largest radius in the content. No unit's radius may be set above it."""
        self.found = np.zeros(0, np.int64)
        """Scratch space for a search of `space()`."""
        self._pairs = np.zeros((0, 2), np.int64)
        self._query = np.zeros((1, QUERY_WIDTH), np.int64)

    def moved(self) -> None:
        """Mark the spatial index as stale. Call this after moving a unit yourself.

        It matters only if something looks for units later in the same tick.
        """
        self._built = None

    def space(self) -> SpatialIndex:
        """The spatial index of all units, for a kernel of your own."""
        units = self._units
        units.settle()
        if self._built != (now := (units.layout, len(units))):
            self._space.rebuild(units)
            self._built = now
            if len(self.found) <= len(units):
                self.found = np.zeros(2 * len(units) + 1, np.int64)
                self._pairs = np.zeros((8 * len(units) + 256, 2), np.int64)
        return self._space

    def near(
        self, x: Fixed, y: Fixed, radius: Fixed, team: int = 0, teams: str = "all", layers: int = -1
    ) -> list[int]:
        """The ids of living, targetable units whose bodies reach into a circle, lowest first.

        `teams` is "all", or the "enemies" or "allies" of `team`. `layers` is a mask from
        `Rules.mask`.
        """
        self._query[0] = x, y, max(radius, 0), team, TEAMS[teams], layers, 0
        space = self.space()
        _, count = _gather(self._query, 0, self._units, space, self.widest, self.found, self._pairs)
        found: list[int] = self._pairs[:count, 1].tolist()
        return found

    def gather(self, queries: Matrix) -> Iterator[Matrix]:
        """Search many circles, and yield (query, unit id) pairs in as many matrices as it takes.

        Each row of `queries` is x, y, radius, team, sides (0 for enemies, 1 for allies, 2 for all),
        a mask of layers, and the id of a unit to include in any case, or 0. Each matrix is
        overwritten by the next.
        """
        start = 0
        while start < len(queries):
            space = self.space()
            start, count = _gather(
                queries, start, self._units, space, self.widest, self.found, self._pairs
            )
            yield self._pairs[:count]

    def accepts(self, wanted: Filter | None, unit: Unit, context: BaseContext) -> bool:
        """Whether a unit is alive, targetable and passes a filter. None accepts any enemy."""
        wanted = wanted or _ANY_ENEMY
        layers = self._core.rules.mask("layers", wanted.layers)
        if not is_candidate(unit, context.team, TEAMS[wanted.teams], layers):
            return False
        if wanted.others and unit.id == context.source.id:
            return False
        return not wanted.having or wanted.having.matches(tags_of(unit))

    def candidates(
        self, wanted: Filter, x: Fixed, y: Fixed, radius: Fixed, context: BaseContext
    ) -> list[int]:
        """The ids of the units that reach into a circle and pass a filter, lowest first."""
        core = self._core
        layers = core.rules.mask("layers", wanted.layers)
        ids = self.near(x, y, radius, context.team, wanted.teams, layers)
        if wanted.others and context.source.id in ids:
            ids.remove(context.source.id)
        if having := wanted.having:
            return [each for each in ids if having.matches(tags_of(core.unit(each)))]
        return ids

    def select(self, wanted: Targets, context: BaseContext) -> list[int]:
        """The ids of the units that a selection in the content picks, best first.

        Ties, and selections with no order, go to the lower id.
        """
        x, y = context.spot(wanted.around)
        ids = self.candidates(wanted, x, y, wanted.within(context), context)
        narrows = wanted.arc or wanted.where
        orders = wanted.score or wanted.best
        if not ids or not (narrows or orders):
            return ids[: wanted.count or None]
        asking = context.copy()
        scored = []
        for unit in map(self._core.unit, ids):
            asking.target = unit
            dx, dy = unit.x - x, unit.y - y
            if wanted.arc and (dx or dy):
                aside = (fixed.atan2(dy, dx) - context.angle + ONE // 2) % ONE - ONE // 2
                if abs(aside) * 720 > wanted.arc:
                    continue
            if not wanted.where or wanted.where.evaluate(asking):
                score = wanted.score(asking) if wanted.score else self._score(wanted, unit, dx, dy)
                scored.append((-score, unit.id))
        return [entity for _, entity in sorted(scored)[: wanted.count or None]]

    def _score(self, wanted: Targets, unit: Unit, dx: Fixed, dy: Fixed) -> int:
        match wanted.best:
            case "nearest" | "farthest":
                return (dx * dx + dy * dy) * (1 if wanted.best == "farthest" else -1)
            case "weakest" | "strongest":
                return unit.hp if wanted.best == "strongest" else -unit.hp
            case "random":
                return self._core.rng.word()
        return 0
