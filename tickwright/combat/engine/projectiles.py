"""Launching projectiles, and what follows when they land."""

import numpy as np

from tickwright.combat.engine import flight
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.impacts import (
    count_effects,
    count_follow_ups,
    end_spent_touches,
    fill_effects,
    fill_touches,
)
from tickwright.combat.engine.launcher import Launcher
from tickwright.combat.engine.placed import context_of
from tickwright.combat.engine.targeting import CERTAIN, Targeting, X, Y
from tickwright.combat.engine.travel import Travel
from tickwright.combat.space import Obstacle
from tickwright.combat.tables import MAX_VOLLEY, BuffChange, Hit, Projectile, Touch, Unit
from tickwright.sim import ONE, Fixed, Ints, Matrix, fixed


class Projectiles:
    """Fires projectiles and flies them. It is `combat.projectiles`."""

    def __init__(self, core: Core, targets: Targeting, travel: Travel, buffs: Buffs) -> None:
        self._core = core
        self._targets = targets
        self._travel = travel
        self._buffs = buffs
        self._kinds = core.rules.projectiles
        self._launchers: dict[str, Launcher] = {}
        world = core.world
        self._table = world[Projectile]
        self._units = world[Unit]
        self._touches = world[Touch]
        self._obstacles = world[Obstacle]
        self._impacts = np.zeros((0, flight.IMPACT_WIDTH), np.int64)

    def shoot(
        self, name: str, cause: BaseContext, *, origin: tuple[Fixed, Fixed] | None = None
    ) -> None:
        """Fire a projectile in its pattern, from the cause's source or `origin`, towards its aim.

        Raises RulesError if the content has no such projectile, or the table is full.
        """
        core = self._core
        kind = self._kinds[name]
        x, y = origin or cause.spot("source")
        to_x, to_y = cause.spot("target") if kind.flight == "homing" else (cause.x, cause.y)
        angle = fixed.atan2(to_y - y, to_x - x) if (to_x, to_y) != (x, y) else cause.angle
        if kind.pattern == "single":
            self.launch(name, 1, cause, x=x, y=y, angle=angle)
            return
        count = fixed.clamp(cause.copy(definition=kind).param("count") // ONE, 0, MAX_VOLLEY)
        spread = kind.spread // 360
        numbers = np.arange(count)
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
        """Launch `count` projectiles with no pattern, which start after `delay` ticks.

        Each of `columns` is a value or an array for a column of `Projectile`, and overrides the
        definition. Give at least `x`, `y` and `angle`. Raises as `shoot` does.
        """
        core = self._core
        kind = self._kinds[name]
        launcher = self._launchers.get(name)
        if launcher is None:
            launcher = self._launchers[name] = Launcher(core, kind, self._buffs)
        declared = launcher.columns(cause, delay, bool(cause.target.id) or "target" in columns)
        declared.update(columns)
        rows = core.world.spawn_many(Projectile, count, **declared)
        if core.trace.recording:
            for shot in map(self._table.__getitem__, range(-len(rows), 0)):
                core.trace.record(
                    shot.id, "projectile", name, shot.parent, shot.source, shot.target
                )

    def fly(self) -> None:
        """Move every projectile by one tick, and land its hits. The toolkit calls it."""
        shots = self._table
        units = self._units
        touches = self._touches
        core = self._core
        if not len(shots):
            return
        if len(self._impacts) <= len(units) + len(shots):
            self._impacts = np.zeros((2 * (len(units) + len(shots)), flight.IMPACT_WIDTH), np.int64)
        offsets, farthest = self._travel.measure()
        batches = []
        start = 0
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
                core.world.tick,
                core.tick_hz,
            )
            if count:
                batches.append(self._impacts[:count].copy())
        if batches:
            self._land(batches[0] if len(batches) == 1 else np.concatenate(batches))

    def _land(self, impacts: Matrix) -> None:
        """Raise what the impacts do to their victims, and remove the projectiles that are spent."""
        shots = self._table
        touches = self._touches
        world = self._core.world
        for pairs in self._targets.gather(impacts):
            if len(pairs):
                self._raise_effects(impacts, pairs)
        piercing, scripted = count_follow_ups(shots, impacts)
        if piercing:
            world.spawn_many(Touch, piercing)
            fill_touches(shots, impacts, touches, world.tick)
        if scripted:
            self._run_plans([it for it in impacts.tolist() if shots[it[flight.SHOT]].scripted])
        if len(touches):
            end_spent_touches(shots, touches, touches.index("effect"), world.tick)
            touches.despawn_where(touches.column("until") <= world.tick)
        for spent in shots.at_most("hits_left", 0):
            shots.despawn(spent.id)

    def _raise_effects(self, impacts: Matrix, pairs: Matrix) -> None:
        world = self._core.world
        hits, changes = count_effects(self._table, impacts, pairs)
        if hits:
            world.spawn_many(Hit, hits)
        if changes:
            world.spawn_many(BuffChange, changes)
        fill_effects(self._table, impacts, pairs, world[Hit], world[BuffChange])

    def _run_plans(self, impacts: list[list[int]]) -> None:
        core = self._core
        for impact, following in zip(impacts, [*impacts[1:], None], strict=True):
            shot = self._table[impact[flight.SHOT]]
            kind = self._kinds[shot.kind]
            context = context_of(core, shot, kind, core.unit(impact[CERTAIN]))
            context.x, context.y = impact[X], impact[Y]
            if impact[CERTAIN]:
                context.perform(kind.on_hit)
            is_its_last = following is None or following[flight.SHOT] != impact[flight.SHOT]
            if is_its_last and not shot.hits_left:
                context.perform(kind.on_end)
