"""Buffs and continuous effects. Changes are events, so they land in the order they were asked."""

from collections.abc import Sequence

from tickwright.combat.content.definitions import BuffType
from tickwright.combat.content.tags import tags_of
from tickwright.combat.content.triggers import BUFF_ADDED, BUFF_ADDING, IMMUNE
from tickwright.combat.engine.auras import Auras
from tickwright.combat.engine.buff_plans import BuffPlans
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.requests import (
    ADD,
    DISPEL,
    EXPIRE,
    HAND_OVER,
    HOLD,
    PULSE,
    RELEASE,
    REMOVE,
    TOGGLE,
    Recipients,
    request,
)
from tickwright.combat.engine.stats import Stats
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.tables import NEVER, Buff, BuffChange, Unit
from tickwright.sim import ONE, Batch, Fixed, Index, Table, kernel

MAX_BUFFS = 256
"""On one unit."""

_RESET, _KEEP, _EXTEND, _LONGER = range(1, 5)
_TIMINGS = {"reset": _RESET, "keep": _KEEP, "extend": _EXTEND, "longer": _LONGER}
_NEEDS_PYTHON = BUFF_ADDING | BUFF_ADDED | IMMUNE


def _renew(buff: Buff, change: BuffChange, timing: int, tick: int) -> None:
    if change.operation in (PULSE, HAND_OVER):  # An aura never shortens a copy from elsewhere.
        timing = _LONGER
    if timing == _RESET:
        buff.ends = min(tick + change.ticks, NEVER)
    elif timing == _EXTEND:
        buff.ends = min(buff.ends + change.ticks, NEVER)
    elif timing == _LONGER:
        buff.ends = max(buff.ends, min(tick + change.ticks, NEVER))
    buff.source = change.source
    buff.team = change.team
    buff.parent = change.parent
    buff.root = change.root


@kernel
def _renew_plain(
    changes: Batch[BuffChange],
    start: int,
    units: Table[Unit],
    by_id: Index,
    buffs: Table[Buff],
    by_unit: Index,
    tick: int,
) -> int:
    """Serve changes that only move a buff's end, or that remove a buff which is not there.

    Returns the place of the first change that does more.
    """
    for place in range(start, len(changes)):
        change = changes[place]
        holder = by_id.first(change.target)
        held = by_unit.first(change.target)
        while held >= 0 and buffs[held].kind != change.kind:
            held = by_unit.next(held)
        if change.operation == REMOVE and held < 0:
            continue
        if change.operation > PULSE or change.stacks < 1:
            return place
        if holder < 0 or held < 0:
            return place
        buff = buffs[held]
        unit = units[holder]
        alike = buff.rank == change.rank and buff.strength == change.strength
        if not (alike and buff.renewal and unit.hp):
            return place
        if unit.listens & _NEEDS_PYTHON:
            return place
        _renew(buff, change, buff.renewal, tick)
    return len(changes)


class Buffs:
    """Applies, removes and finds buffs. It is `combat.buffs`.

    A change is an event, so it lands after this tick's systems. `targets` is a unit, or the ids of
    many. A method raises RulesError for a buff or a tag that the content lacks.
    """

    def __init__(
        self,
        core: Core,
        auras: Auras,
        triggers: Triggers,
        buff_plans: BuffPlans,
        stats: Stats,
    ) -> None:
        self._core = core
        self._auras = auras
        self._triggers = triggers
        self._buff_plans = buff_plans
        self._stats = stats
        self._kinds = core.rules.buffs
        self._table = core.world[Buff]
        self._units = core.world[Unit]

    def add(
        self,
        targets: Recipients,
        name: str,
        cause: BaseContext | None = None,
        *,
        seconds: Fixed | None = None,
        stacks: int = 1,
        strength: Fixed = ONE,
    ) -> None:
        """Apply a buff at the cause's rank, for its own duration or for `seconds`.

        0 seconds is permanent. `strength` is a number for the buff's expressions to read. A unit
        holds at most 256 buffs, and refuses more.
        """
        self._request(ADD, targets, name, cause, seconds, stacks=stacks, strength=strength)

    def remove(self, targets: Recipients, name: str, cause: BaseContext | None = None) -> None:
        """Remove every copy of a buff from these units."""
        self._request(REMOVE, targets, name, cause, 0)

    def toggle(self, targets: Recipients, name: str, cause: BaseContext | None = None) -> None:
        """Remove a buff from each unit that has it, and apply it to the others."""
        self._request(TOGGLE, targets, name, cause, None)

    def hold(self, name: str, run: BaseContext) -> None:
        """Give a run's source a copy of a buff that lasts until the run calls `release`."""
        self._request(HOLD, run.source, name, run, 0)

    def release(self, name: str, run: BaseContext) -> None:
        """Remove the copy of a buff that `hold` gave for this run."""
        self._request(RELEASE, run.source, name, run, 0)

    def dispel(
        self, unit: Unit, tags: Sequence[str], cause: BaseContext | None = None, *, count: int = 0
    ) -> None:
        """Remove a unit's present buffs that have any of these tags: all, or the oldest `count`."""
        mask = self._core.rules.tag_set(tags).exact
        found = [buff for buff in self.on(unit) if self._kinds[buff.kind].tags.held & mask]
        for buff in found[: count or None]:
            request(
                self._core,
                BuffChange,
                unit,
                cause or self._core.by(),
                operation=DISPEL,
                kind=buff.id,
            )

    def on(self, unit: Unit, name: str | None = None) -> list[Buff]:
        """A unit's buffs, or those of one kind, oldest first."""
        buffs = self._table.where("unit", unit.id)
        return buffs if name is None else [it for it in buffs if it.kind == self._kinds[name].id]

    def stacks(self, unit: Unit, name: str) -> int:
        """The total stacks in a unit's copies of a buff, which is 0 if it has none."""
        return sum(buff.stacks for buff in self.on(unit, name))

    def ticks_for(self, kind: BuffType, cause: BaseContext, strength: Fixed = ONE) -> int:
        """How long a buff lasts when this context applies it."""
        if not kind.duration.is_constant:
            cause = cause.copy(definition=kind, strength=strength)
        return self._core.lasts(kind.duration, kind.duration(cause))

    # The rest is driven by the toolkit's systems.

    def change(self, changes: Batch[BuffChange]) -> None:
        """Carry out the changes that were asked for, in order. The toolkit's handler calls it."""
        place = 0
        units = self._units
        buffs = self._table
        tick = self._core.tick
        while place < len(changes):
            if not self._core.trace.recording:
                by_id = units.index()
                by_unit = buffs.index("unit")
                place = _renew_plain(changes, place, units, by_id, buffs, by_unit, tick)
            if place < len(changes):
                self._change(changes[place])
                place += 1

    def age(self) -> None:
        """Run the periodic plans and auras that are due, and end the buffs whose time is up."""
        if not len(self._table):
            return
        core = self._core
        for buff in core.due(self._table, "ticks_at"):
            if buff.id in self._table:
                kind = self._kinds[buff.kind]
                buff.ticks_at += core.ticks(kind.every)
                if not buff.paused:
                    self._buff_plans.context(buff).perform(kind.on_tick)
        for buff in core.due(self._table, "pulses_at"):
            self._auras.pulse(buff)
        if expiring := core.due(self._table, "ends"):
            self._expire(expiring)

    def remove_on_death(self, unit: Unit) -> None:
        """Remove the buffs of a unit that has died, except those that survive death."""
        for buff in self.on(unit):
            if buff.id in self._table and not self._kinds[buff.kind].survives_death:
                self._core.world.despawn(buff)
                self._buff_plans.after_removal(buff, unit, "its unit died")
        self._stats.refresh(unit)

    def _expire(self, expiring: list[Buff]) -> None:
        core = self._core
        claimed = self._auras.hand_over(expiring) if core.revised else ()
        for buff in expiring:
            if buff.id not in self._table:
                continue
            if buff.id in claimed:  # It goes only if the aura's request is then refused.
                unit = core.unit(buff.unit)
                request(core, BuffChange, unit, core.by(), operation=EXPIRE, kind=buff.id)
            else:
                self._remove(buff, "its time ran out")

    def _request(
        self,
        operation: int,
        targets: Recipients,
        name: str,
        cause: BaseContext | None,
        seconds: Fixed | None,
        stacks: int = 1,
        strength: Fixed = ONE,
    ) -> None:
        kind = self._kinds[name]
        cause = cause or self._core.by()
        if seconds is None:
            ticks = self.ticks_for(kind, cause, strength)
        else:
            ticks = self._core.ticks(seconds) or NEVER
        request(
            self._core,
            BuffChange,
            targets,
            cause,
            operation=operation,
            kind=kind.id,
            team=cause.team,
            ticks=ticks,
            stacks=stacks,
            rank=cause.rank,
            strength=strength,
        )

    def _change(self, change: BuffChange) -> None:
        unit = self._core.unit(change.target)
        if change.operation == DISPEL:
            if buff := self._table.get(change.kind):
                self._remove(buff, "it was dispelled", change.parent)
            return
        if change.operation == EXPIRE:
            if (buff := self._table.get(change.kind)) and buff.ends <= self._core.tick:
                self._remove(buff, "its time ran out")
            return
        kind = self._kinds[change.kind]
        held = self.on(unit, kind.name)
        if change.operation == RELEASE:
            for buff in [it for it in held if it.holder == change.parent][:1]:
                self._remove(buff, "its scope was left", change.parent)
        elif change.operation == REMOVE or (change.operation == TOGGLE and held):
            for buff in held:
                self._remove(buff, "it was removed", change.parent)
        elif why := self._apply(change, kind, unit, [it for it in held if not it.holder]):
            self._core.trace.decide(change.target, kind.name, "blocked", why, change)

    def _apply(
        self, change: BuffChange, kind: BuffType, unit: Unit, copies: list[Buff]
    ) -> str | None:
        core = self._core
        if why := self._why_blocked(change, kind, unit):
            return why
        source = core.unit(change.source)
        if unit.listens & BUFF_ADDING:
            core.trace.record(-change.id, "buff", kind.name, change.parent, source.id, unit.id)
        if canceller := self._triggers.fire("buff_adding", unit, source, change, kind.name):
            return f"{canceller} cancelled it"
        from_aura = change.operation in (PULSE, HAND_OVER)
        buff = self._copy_to_renew(change, kind, copies)
        power = (change.strength, change.rank)
        taken_over = False
        if buff and change.operation == HAND_OVER and buff.ends <= core.tick:
            buff.strength, buff.rank = power
            taken_over = True
        if buff and (why := self._why_not_renewed(change, kind, buff)):
            return why
        if buff and kind.reapply == "replace" and not from_aura:
            self._remove(buff, "it was replaced", change.parent)
            buff = None
        is_new = buff is None
        alters = buff is None or power != (buff.strength, buff.rank) or kind.max_stacks > 1
        if buff is None and len(self.on(unit)) >= MAX_BUFFS:
            return f"its unit has {MAX_BUFFS} buffs already"
        if buff is None:
            buff = self._spawn(change, kind, unit)
        else:
            # A weaker aura adds its stack, but must not keep a strength alive that it lacks.
            if not (from_aura and core.revised and power < (buff.strength, buff.rank)):
                _renew(buff, change, _TIMINGS[kind.timing], core.tick)
            if change.operation != HAND_OVER:
                buff.stacks = min(buff.stacks + change.stacks, kind.max_stacks)
            buff.strength, buff.rank = max(power, (buff.strength, buff.rank))
        detail = f"{buff.stacks} stacks" if buff.stacks > 1 else ""
        core.trace.record(buff.id, "buff", kind.name, change.parent, source.id, unit.id, detail)
        context = (
            self._buff_plans.context(buff) if kind.on_add or kind.aura or unit.listens else None
        )
        core.loops.inherit(buff.id, change.parent)
        if alters or taken_over:
            self._stats.refresh(unit)
        if context and buff.id in self._table:
            if is_new:
                self._buff_plans.perform(kind.on_add, context, change.parent, f"{kind.name}.on_add")
                if kind.aura:
                    is_loop = core.loops.enter(context.parent, change.parent, f"{kind.name}.aura")
                    if not is_loop:
                        self._auras.pulse(buff)
            self._triggers.fire("buff_added", unit, source, context, kind.name)
        return None

    def _copy_to_renew(self, change: BuffChange, kind: BuffType, held: list[Buff]) -> Buff | None:
        """The copy that a change applies again, or None if it makes a new one."""
        held = [it for it in held if it.id in self._table]  # A trigger may have ended one.
        if change.operation == HOLD:
            return None
        if kind.reapply != "separate":
            return next(
                (it for it in held if not kind.per_source or it.source == change.source), None
            )
        if change.operation in (PULSE, HAND_OVER) and self._core.revised:  # One for each aura.
            return next((it for it in held if it.parent == change.parent), None)
        return None

    def _why_not_renewed(self, change: BuffChange, kind: BuffType, present: Buff) -> str | None:
        if kind.reapply == "ignore":
            # An aura keeps up a copy that would lapse before its next pulse.
            from_aura = change.operation in (PULSE, HAND_OVER) and self._core.revised
            if not (from_aura and present.ends <= self._core.tick + change.ticks):
                return "it is there already"
        is_weaker = (change.strength, change.rank) < (present.strength, present.rank)
        return "a stronger one is there already" if is_weaker and kind.reapply != "stack" else None

    def _why_blocked(self, change: BuffChange, kind: BuffType, unit: Unit) -> str | None:
        rules = self._core.rules
        if not unit.id or not (unit.hp or kind.survives_death):
            return "its unit is dead or gone"
        if change.stacks < 1:
            return "it has no stacks"
        if kind.requires and not kind.requires.matches(tags := tags_of(unit)):
            return f"its unit {kind.requires.explain(tags, rules.tags)}"
        if unit.listens & IMMUNE:
            active = (self._kinds[buff.kind] for buff in self.on(unit) if not buff.paused)
            for guard in (rules.units[unit.kind], *active):
                if guard.immune_to.exact & kind.tags.held:
                    return f"{guard.name} is immune to {', '.join(guard.immune_to.names)}"
        return None

    def _spawn(self, change: BuffChange, kind: BuffType, unit: Unit) -> Buff:
        core = self._core
        plain = kind.reapply == "refresh" and not (kind.per_source or kind.requires)
        holder = change.parent if change.operation == HOLD else 0
        buff = Buff(
            unit=unit.id,
            seat=unit.seat,
            kind=kind.id,
            stacks=min(change.stacks, kind.max_stacks),
            rank=change.rank,
            strength=change.strength,
            ticks_at=core.tick + core.ticks(kind.every) if kind.on_tick else NEVER,
            ends=0,
            holder=holder,
            renewal=_TIMINGS[kind.timing] if plain and not holder else 0,
        )
        _renew(buff, change, _RESET, core.tick)
        return core.world.spawn(buff)

    def _remove(self, buff: Buff, why: str, parent: int = 0) -> None:
        if buff.id in self._table:
            unit = self._core.unit(buff.unit)
            self._core.world.despawn(buff)
            self._stats.refresh(unit)
            self._buff_plans.after_removal(buff, unit, why, parent)
