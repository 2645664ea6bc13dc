"""The columns of a new projectile, from its definition and from whoever fires it."""

from collections.abc import Callable

from tickwright.combat.content.definitions import ProjectileType
from tickwright.combat.engine import flight
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.placed import inherited_columns, placed_radius
from tickwright.combat.engine.targeting import TEAMS
from tickwright.combat.tables import NEVER, Projectile
from tickwright.sim import ONE, Fixed, Ints, fixed

MAX_SPEED = 100_000 * ONE

_FLIGHTS = {"straight": flight.STRAIGHT, "homing": flight.HOMING, "returning": flight.OUTBOUND}

# Each parameter, its column, and the column's value for the parameter's. They are evaluated in
# this order, which matters to those that roll dice.
_TUNABLE: tuple[tuple[str, str, Callable[[Fixed], int]], ...] = (
    ("radius", "radius", placed_radius),
    ("speed", "speed", lambda speed: fixed.clamp(speed, 0, MAX_SPEED)),
    ("distance", "distance", lambda distance: max(distance, 0) or NEVER),
    ("pierce", "hits_left", lambda pierce: 1 + max(pierce, 0) // ONE),
    ("damage", "damage", int),
    ("splash", "splash", int),
)


class Launcher:
    """Makes the columns of one type of projectile. What every shot shares is worked out once."""

    def __init__(self, core: Core, kind: ProjectileType, buffs: Buffs) -> None:
        rules = core.rules
        self._core = core
        self._kind = kind
        self._buffs = buffs
        self._buff = rules.buffs[kind.buff] if kind.buff else None
        self._locks_on = kind.flight == "homing" and not kind.turn
        shared = {
            "kind": kind.id,
            "flight": _FLIGHTS[kind.flight],
            "turn": kind.turn // 360,
            "rehit": core.ticks(kind.rehit) or NEVER,
            "teams": TEAMS[kind.teams],
            "layers": rules.mask("layers", kind.layers),
            "blocked_by": kind.blocked_by,
            "type": rules.place("damage_types", kind.type),
            "attack": kind.attack,
            "buff": self._buff.id if self._buff else 0,
            "scripted": bool(kind.on_hit or kind.on_end),
        }
        constants = rules.constant_params[id(kind)]
        self._varying = [each for each in _TUNABLE if each[0] not in constants]
        for param, column, convert in _TUNABLE:
            if param in constants:
                shared[column] = convert(constants[param])
        defaults = Projectile()
        self._shared = {name: it for name, it in shared.items() if it != getattr(defaults, name)}
        self._needs_context = bool(self._varying or self._buff or not kind.duration.is_constant)

    def columns(
        self, cause: BaseContext, delay: int | Ints, targeted: bool
    ) -> dict[str, int | Ints]:
        """The columns of shots that start after `delay` ticks. A `targeted` one may lock on."""
        core = self._core
        kind = self._kind
        context = cause.copy(definition=kind) if self._needs_context else cause
        starts = core.world.tick + delay
        columns: dict[str, int | Ints] = {**self._shared, **inherited_columns(cause)}
        columns["target"] = cause.target.id
        columns["starts"] = starts
        columns["ends"] = starts + core.lasts(kind.duration, kind.duration(context))
        locked = self._locks_on and targeted
        for param, column, convert in self._varying:
            if not (locked and param == "pierce"):
                columns[column] = convert(context.param(param))
        if locked:
            columns["flight"] = flight.LOCKED
            columns["hits_left"] = 1
        if self._buff:
            columns["buff_ticks"] = self._buffs.ticks_for(self._buff, context, context.strength)
        return columns
