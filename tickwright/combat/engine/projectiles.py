"""Launching projectiles, and what follows when they land."""

import numpy as np

from tickwright.combat.content.definitions import ProjectileType
from tickwright.combat.engine import flight
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.placed import context_of, placed_columns
from tickwright.combat.engine.targeting import CERTAIN, TEAMS, Targeting, X, Y
from tickwright.combat.engine.travel import Travel
from tickwright.combat.space import Obstacle
from tickwright.combat.tables import MAX_VOLLEY, NEVER, BuffChange, Hit, Projectile, Touch, Unit
from tickwright.sim import ONE, Fixed, Ints, Matrix, fixed

MAX_SPEED = 100_000 * ONE

_FLIGHTS = {"straight": flight.STRAIGHT, "homing": flight.HOMING, "returning": flight.OUTBOUND}
_COLUMN = Projectile.__table__.index


class Projectiles:
    def __init__(self, core: Core, targets: Targeting, travel: Travel, buffs: Buffs) -> None:
        self._core = core
        self._targets = targets
        self._travel = travel
        self._buffs = buffs
        self._kinds = core.rules.projectiles
        world = core.world
        self._table, self._units = world[Projectile], world[Unit]
        self._touches, self._obstacles = world[Touch], world[Obstacle]
        self._impacts = np.zeros((0, flight.IMPACT_WIDTH), np.int64)

    def shoot(
        self, name: str, cause: BaseContext, *, origin: tuple[Fixed, Fixed] | None = None
    ) -> None:
        """Fire in the projectile's pattern, from the source or `origin`, towards the aim."""
        core, kind = self._core, self._kinds[name]
        x, y = origin or cause.spot("source")
        to_x, to_y = cause.spot("target") if kind.flight == "homing" else (cause.x, cause.y)
        angle = fixed.atan2(to_y - y, to_x - x) if (to_x, to_y) != (x, y) else cause.angle
        if kind.pattern == "single":
            self.launch(name, 1, cause, x=x, y=y, angle=angle)
            return
        count = fixed.clamp(cause.copy(definition=kind).param("count") // ONE, 0, MAX_VOLLEY)
        spread, numbers = kind.spread // 360, np.arange(count)
        if kind.pattern == "scatter":
            turns = np.array([core.rng.between(0, spread) for _ in numbers], np.int64) - spread // 2
        elif kind.pattern == "fan" and spread == ONE:
            turns = numbers * ONE // max(count, 1)
        elif kind.pattern == "fan" and count > 1:
            turns = numbers * spread // (count - 1) - spread // 2
        else:
            turns = numbers * 0
        delays = numbers * core.ticks(kind.interval)
        self.launch(name, count, cause, x=x, y=y, angle=(angle + turns) % ONE, delay=delays)

    def launch(
        self,
        name: str,
        count: int,
        cause: BaseContext,
        /,
        delay: int | Ints = 0,
        **columns: int | Ints,
    ) -> None:
        """Launch many at once. Each of `columns`, a value or an array, overrides the definition."""
        core, kind = self._core, self._kinds[name]
        context = cause.copy(definition=kind)
        starts = core.tick + delay
        lasts = core.lasts(kind.duration, kind.duration(context))
        timing = {"starts": starts, "ends": starts + lasts}
        declared = self._declared(kind, context, bool(cause.target.id) or "target" in columns)
        rows = core.world.spawn_many(Projectile, count, **declared | timing | columns)
        if core.trace.recording:
            for shot in map(self._table.__getitem__, range(-len(rows), 0)):
                core.trace.record(
                    shot.id, "projectile", name, shot.parent, shot.source, shot.target
                )

    def fly(self) -> None:
        shots, units, touches, core = self._table, self._units, self._touches, self._core
        if not len(shots):
            return
        if len(self._impacts) <= len(units) + len(shots):
            self._impacts = np.zeros((2 * (len(units) + len(shots)), flight.IMPACT_WIDTH), np.int64)
        offsets, farthest = self._travel.measure()
        lots, start = [], 0
        while start < len(shots):
            start, count = flight.fly(
                shots,
                start,
                units,
                units.index(),
                self._targets.space(),
                self._targets.widest,
                offsets,
                farthest,
                touches,
                touches.index("effect"),
                self._obstacles,
                self._targets.found,
                self._impacts,
                core.tick,
                core.tick_hz,
            )
            if count:
                lots.append(self._impacts[:count].copy())
        if lots:
            self._land(lots[0] if len(lots) == 1 else np.concatenate(lots))

    def _declared(
        self, kind: ProjectileType, context: BaseContext, targeted: bool
    ) -> dict[str, int]:
        core, rules = self._core, self._core.rules
        locked = kind.flight == "homing" and not kind.turn and targeted
        buff = rules.buffs[kind.buff] if kind.buff else None
        return placed_columns(kind, context) | {
            "target": context.target.id,
            "speed": fixed.clamp(context.param("speed"), 0, MAX_SPEED),
            "distance": max(context.param("distance"), 0) or NEVER,
            "flight": flight.LOCKED if locked else _FLIGHTS[kind.flight],
            "turn": kind.turn // 360,
            "hits_left": 1 if locked else 1 + max(context.param("pierce"), 0) // ONE,
            "rehit": core.ticks(kind.rehit) or NEVER,
            "teams": TEAMS[kind.teams],
            "layers": rules.mask("layers", kind.layers),
            "blocked_by": kind.blocked_by,
            "damage": context.param("damage"),
            "type": rules.place("damage_types", kind.type),
            "attack": kind.attack,
            "splash": context.param("splash"),
            "buff": buff.id if buff else 0,
            "buff_ticks": self._buffs.ticks_for(buff, context, context.strength) if buff else 0,
            "scripted": bool(kind.on_hit or kind.on_end),
        }

    def _land(self, impacts: Matrix) -> None:
        shots = self._table
        landed = shots.matrix()[impacts[:, flight.SHOT]]
        for pairs in self._targets.gather(impacts):
            if len(pairs):
                self._strike(landed[pairs[:, 0]], pairs[:, 1])
        self._remember_touches(landed, impacts[:, CERTAIN])
        if (scripted := landed[:, _COLUMN["scripted"]]).any():
            self._run_plans(impacts[scripted != 0])
        spent = shots.column("hits_left") <= 0
        if len(touches := self._touches):
            stale = touches.column("until") <= self._core.tick
            touches.despawn_where(
                stale | np.isin(touches.column("effect"), shots.column("id")[spent])
            )
        shots.despawn_where(spent)

    def _strike(self, shots: Matrix, victims: Ints) -> None:
        def raise_events(kind: type[Hit | BuffChange], needs: str, /, **names: str) -> None:
            wanted = shots[:, _COLUMN[needs]] > 0
            if count := int(np.count_nonzero(wanted)):
                rows, ids = (
                    (shots, victims) if count == len(shots) else (shots[wanted], victims[wanted])
                )
                names |= {"source": "source", "parent": "id", "root": "root"}
                columns = {name: rows[:, _COLUMN[column]] for name, column in names.items()}
                self._core.world.spawn_many(kind, count, target=ids, **columns)

        raise_events(Hit, "damage", amount="damage", type="type", attack="attack")
        same = {name: name for name in ("team", "rank", "strength")}
        raise_events(BuffChange, "buff", kind="buff", ticks="buff_ticks", **same)

    def _remember_touches(self, shots: Matrix, victims: Ints) -> None:
        flying = shots[:, _COLUMN["hits_left"]] > 0
        if count := int(np.count_nonzero(flying)):
            until = np.minimum(shots[flying, _COLUMN["rehit"]] + self._core.tick, NEVER)
            self._core.world.spawn_many(
                Touch, count, effect=shots[flying, 0], unit=victims[flying], until=until
            )

    def _run_plans(self, impacts: Matrix) -> None:
        core, rows = self._core, impacts.tolist()
        for impact, following in zip(rows, [*rows[1:], None], strict=True):
            shot = self._table[impact[flight.SHOT]]
            kind = self._kinds[shot.kind]
            context = context_of(core, shot, kind, core.unit(impact[CERTAIN]))
            context.x, context.y = impact[X], impact[Y]
            if impact[CERTAIN]:
                context.perform(kind.on_hit)
            if not shot.hits_left and not (
                following and following[flight.SHOT] == impact[flight.SHOT]
            ):
                context.perform(kind.on_end)
