"""Choices that the bot and the pilots make alike. Each reads only what the hero's seat is sent."""

import numpy as np

from tickwright.combat import Ability
from tickwright.games.moba.codex import Codex
from tickwright.games.moba.definitions import HERO_SKILLS, Item, Point
from tickwright.games.moba.heroes import why_not_learn
from tickwright.games.moba.tables import BAG_SIZE, HERO, TICK_HZ, Carried, Fighter, Hero, Site
from tickwright.sim import ONE, View, fixed

_BEHIND = 90 * ONE


def abilities_of(view: View, unit: int) -> dict[int, Ability]:
    table = view[Ability]
    rows = (table[place] for place in (table.column("unit") == unit).nonzero()[0].tolist())
    return {each.kind: each for each in rows}


def bag_of(view: View, unit: int) -> list[Carried]:
    table = view[Carried]
    return [table[place] for place in (table.column("unit") == unit).nonzero()[0].tolist()]


def next_skill_to_learn(codex: Codex, view: View, hero: Hero, unit: Fighter) -> int | None:
    """The slot to put a point in: the last skill, then the lowest of the others, then training."""
    if not hero.points:
        return None
    known = abilities_of(view, unit.id)
    bar = codex.bar(hero.kind)
    ranks = [known[skill.id].rank if skill.id in known else 0 for skill in bar]
    for slot in (
        HERO_SKILLS - 1,
        *sorted(range(HERO_SKILLS - 1), key=ranks.__getitem__),
        HERO_SKILLS,
    ):
        if not why_not_learn(bar[slot], ranks[slot], unit.level, hero.points):
            return slot
    return None


def next_purchase(codex: Codex, view: View, hero: Hero) -> Item | None:
    """The first item of its build that it lacks, if it has the gold and the room."""
    carried = [each.item for each in bag_of(view, hero.unit)]
    if len(carried) < BAG_SIZE:
        for item in map(codex.items.__getitem__, codex.units[hero.kind].build):
            if item.id not in carried:
                return item if item.cost <= hero.gold else None
            carried.remove(item.id)
    return None


def home(codex: Codex, view: View, team: int) -> Point:
    field = codex.field(view)
    fountain = field.fountains[team]
    core = field.cores[team]
    dx, dy = fixed.resize(core.x - fountain.x, core.y - fountain.y, fountain.width // 4)
    return fountain.x + dx, fountain.y + dy


def _lane_of(codex: Codex, view: View, unit: Fighter) -> int:
    """The lane that a hero should push. Until the rally, that is its own lane.

    Afterwards it is the lane with the fewest enemy towers. But if that lane still has a tower and
    one of the team's own lanes has none, the hero defends the open lane instead.
    """
    if view.tick * ONE < codex.scenario(view).rally * TICK_HZ:
        return unit.lane
    column = view[Site].column
    lanes = range(len(codex.field(view).lanes))
    standing = column("standing") > 0
    friendly = column("team") == unit.team
    ours, theirs = (column("lane")[standing & side].tolist() for side in (friendly, ~friendly))
    attacked = min(lanes, key=theirs.count)
    defended = min(lanes, key=ours.count)
    return defended if attacked in theirs and defended not in ours else attacked


def front(codex: Codex, view: View, unit: Fighter) -> Point:
    """Just behind the foremost creep or tower of a hero's lane."""
    column = view[Fighter].column
    cores = codex.field(view).cores
    in_lane = column("lane") == _lane_of(codex, view, unit)
    ours = in_lane & (column("team") == unit.team) & (column("role") != HERO)
    xs, ys = column("x")[ours], column("y")[ours]
    own = cores[unit.team]
    theirs = cores[1 - unit.team]
    if not len(xs):
        dx, dy = fixed.resize(theirs.x - own.x, theirs.y - own.y, 2 * _BEHIND)
        return own.x + dx, own.y + dy
    foremost = int(np.argmin((xs - theirs.x) ** 2 + (ys - theirs.y) ** 2))
    x, y = int(xs[foremost]), int(ys[foremost])
    dx, dy = fixed.resize(x - theirs.x, y - theirs.y, _BEHIND)
    return x + dx, y + dy


def is_bound_for(unit: Fighter, order: int, goal: Point) -> bool:
    """Whether giving this order would change little."""
    slack = max(fixed.length(unit.x - goal[0], unit.y - goal[1]) // 4, _BEHIND)
    return (
        unit.order == order and fixed.length(unit.goal_x - goal[0], unit.goal_y - goal[1]) < slack
    )
