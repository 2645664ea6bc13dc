"""What projectiles and areas share: they carry their maker's context to a later tick."""

from tickwright.combat.content.definitions import MAX_RADIUS, Definition
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import Placed, Unit
from tickwright.sim import ONE, Fixed, fixed


def inherited_columns(context: BaseContext) -> dict[str, int]:
    """What a projectile or an area keeps of the context that made it."""
    return {
        "source": context.source.id,
        "parent": context.parent,
        "root": context.root,
        "seat": context.source.seat,
        "team": context.team,
        "rank": context.rank,
        "strength": context.strength,
    }


def placed_radius(wanted: Fixed) -> Fixed:
    return fixed.clamp(wanted, 0, 4 * MAX_RADIUS * ONE)


def context_of(core: Core, row: Placed, kind: Definition, target: Unit) -> BaseContext:
    context = core.new_context(core.unit(row.source), target, row.id, row.root)
    context.definition = kind
    context.team = row.team
    context.heading = row.angle
    context.x, context.y = row.x, row.y
    context.rank = row.rank
    context.strength = row.strength
    return context
