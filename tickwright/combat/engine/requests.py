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
    columns["source"] = cause.source.id
    columns["parent"] = cause.parent
    columns["root"] = cause.root
    if isinstance(targets, Unit):
        columns["target"] = targets.id
        core.loops.count(cause.parent, 1)
        core.world.emit(kind(**columns))  # type: ignore[arg-type]
    elif len(targets):
        columns["target"] = np.asarray(targets)
        core.loops.count(cause.parent, len(targets))
        core.world.spawn_many(kind, len(targets), **columns)
