"""The toolkit as one part of a game: its systems and handlers, in the order they run."""

from collections.abc import Callable, Mapping
from functools import partial

from tickwright.combat.engine.combat import Combat, StageFunction
from tickwright.combat.engine.core import STREAM
from tickwright.combat.rules import Rules
from tickwright.combat.space import movement_part
from tickwright.combat.tables import EVENTS, STATE, BuffChange, Died, Heal, Hit, RunStopped, Signal
from tickwright.sim import ONE, Batch, Grid, Part, Service, SpatialIndex


def open_tick(combat: Combat) -> None:
    combat.loops.reset()
    combat.travel.open_tick()
    combat.targets.moved()


def advance_runs(combat: Combat) -> None:
    combat.triggers.tick_units()
    combat.runs.advance()
    combat.areas.before_moves()


def fly_projectiles(combat: Combat) -> None:
    combat.targets.moved()
    combat.projectiles.fly()


def sweep_areas(combat: Combat) -> None:
    combat.areas.sweep()


def age_effects(combat: Combat) -> None:
    combat.buffs.age()
    combat.shields.expire()
    combat.units.regenerate()


def change_buffs(combat: Combat, changes: Batch[BuffChange]) -> None:
    combat.buffs.change(changes)


def resolve_hits(combat: Combat, hits: Batch[Hit]) -> None:
    combat.damage.resolve(hits)


def resolve_heals(combat: Combat, heals: Batch[Heal]) -> None:
    for heal in heals:
        combat.damage.resolve_heal(heal)


def resolve_deaths(combat: Combat, deaths: Batch[Died]) -> None:
    combat.units.resolve_deaths(deaths)


def deliver_signals(combat: Combat, signals: Batch[Signal]) -> None:
    for signal in signals:
        combat.triggers.deliver(signal)


def halt_runs(combat: Combat, stops: Batch[RunStopped]) -> None:
    for stop in stops:
        combat.runs.halt(stop.run)


def remove_units(combat: Combat) -> None:
    combat.units.sweep()


def combat_part(
    rules: Rules,
    *,
    movement: Part | None = None,
    index: Callable[[], SpatialIndex] = lambda: Grid(128 * ONE),
    stages: Mapping[str, StageFunction] | None = None,
) -> Part:
    """The whole toolkit as a `Part`. Put it in a game's `systems`, after those that give orders.

    - `rules`: The content, which becomes the game's.
    - `movement`: A `movement_part` with other settings than the defaults.
    - `index`: Makes the spatial index of units.
    - `stages`: By name, functions `(combat, hit, source, target)` that replace stages of the damage
      pipeline. With any, every hit is resolved in Python.
    """
    make = partial(Combat, rules=rules, index=index, stages=stages or {})
    return Part(
        before_tick=[open_tick],
        systems=[
            advance_runs,
            movement or movement_part(),
            fly_projectiles,
            sweep_areas,
            age_effects,
        ],
        handlers=[
            change_buffs,
            resolve_hits,
            resolve_heals,
            resolve_deaths,
            deliver_signals,
            halt_runs,
        ],
        after_tick=[remove_units],
        tables=[rules.unit_table, *STATE],
        events=EVENTS,
        streams=[STREAM],
        services=[Service(Combat, make)],
        content=rules.content,
    )
