"""Raises one effect for one unit, or the same effect for many."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import Effect, Unit
from tickwright.sim import Ints

Recipients: TypeAlias = Unit | Sequence[int] | Ints
"""A unit, or the ids of many."""

# What a `BuffChange` asks for. With DISPEL and EXPIRE, its `kind` is the id of one copy.
ADD, PULSE, HOLD, RELEASE, REMOVE, TOGGLE, DISPEL, HAND_OVER, EXPIRE = range(9)


def request(
    core: Core,
    kind: type[Effect],
    targets: Recipients,
    cause: BaseContext,
    /,
    **columns: int | Ints,
) -> None:
    columns |= {"source": cause.source.id, "parent": cause.parent, "root": cause.root}
    world = core.world
    core.loops.count(cause.parent, 1 if isinstance(targets, Unit) else len(targets))
    if isinstance(targets, Unit):
        world.emit(kind(target=targets.id, **columns))  # type: ignore[arg-type]
    elif len(targets):
        world.spawn_many(kind, len(targets), target=np.asarray(targets), **columns)
