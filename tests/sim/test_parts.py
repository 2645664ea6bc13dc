"""Timers, keyed indexes, services, hooks, parts and the profiler."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickwright.sim import (
    Batch,
    Event,
    Frame,
    Game,
    Index,
    Input,
    Lifetime,
    Part,
    Profiler,
    Row,
    RulesError,
    Service,
    Setup,
    Table,
    World,
    column,
    kernel,
)
from tickwright.sim.checks import step_checked


class Nothing(Input):
    pass


class Item(Row, extensible=True):
    bag: int = column(key=True)
    weight: int = 1


class Gem(Item):
    shine: int = 7


class Bell(Event, timed=True):
    tone: int


def world_of(profiler=None, **fields):
    game = Game(name="parts", version=1, input=Nothing, **fields)
    return World(game, Setup.filled(game, 1), profiler)


def note_bells(world: World, bells: Batch[Bell]) -> None:
    for bell in bells:
        world.spawn(Item(bag=world.tick, weight=bell.tone))


def test_timers_fire_on_their_tick_repeat_cancel_and_roll_back():
    world = world_of(tables=[Item], events=[Bell], handlers=[note_bells])
    repeating = world.after(2, Bell(tone=1), every=3)
    world.after(2, Bell(tone=2))
    world.cancel(world.after(1, Bell(tone=3)))
    for tick in range(1, 12):
        step_checked(world, Frame(), rollback=True, overflow=False)
        if tick == 8:
            world.cancel(repeating)
    assert [(item.bag, item.weight) for item in world[Item]] == [(2, 1), (2, 2), (5, 1), (8, 1)]
    with pytest.raises(RulesError, match="due in 0 ticks"):
        world.after(0, Bell(tone=1))


@kernel
def weigh(items: Table[Item], by_bag: Index, bag: int) -> int:
    total, place = 0, by_bag.first(bag)
    while place >= 0:
        total += items[place].weight
        place = by_bag.next(place)
    return total


BAGS = st.sampled_from([0, 1, 2, -5, 1 << 20, 1 << 62])


@given(st.lists(st.tuples(st.sampled_from("aaarmks"), BAGS, st.integers(0, 99)), max_size=60))
def test_a_keyed_index_agrees_with_a_scan_whatever_happens_to_its_table(steps):
    world = world_of(tables=[Gem])
    items, saved = world[Item], world.snapshot()
    for step, bag, number in steps:
        chosen = list(items)[number % len(items)] if len(items) else None
        if step == "a":
            world.spawn(Gem(bag=bag, weight=number))
        elif step == "r" and chosen:
            world.despawn(chosen)
        elif step == "m" and chosen:
            chosen.bag = bag
        elif step == "k":
            assert weigh(items, items.index("bag"), bag) == sum(
                item.weight for item in items if item.bag == bag
            )
        elif step == "s":
            now = world.snapshot()
            world.restore(saved)
            saved = now
        assert items.where("bag", bag) == [item for item in items if item.bag == bag]


def test_only_a_key_column_is_indexed():
    world = world_of(tables=[Item])
    with pytest.raises(RulesError, match=r"item.weight must be declared as column\(key=True\)"):
        world[Item].index("weight")


def test_a_part_brings_its_tables_and_gives_way_to_one_that_extends_them():
    def add_item(world: World) -> None:
        world.spawn(Item(bag=3))

    world = world_of(tables=[Gem], systems=[Part(tables=[Item], systems=[add_item])])
    world.step()
    assert [(gem.bag, gem.shine) for gem in world[Gem]] == [(3, 7)]


def test_services_live_as_long_as_they_are_declared_to():
    class Shared: ...

    class Fresh:
        def __init__(self, world): ...

    class Cache(Fresh): ...

    class Kept(Fresh):
        restores = 0

        def on_restore(self):
            self.restores += 1

    seen = []

    def look(shared: Shared, fresh: Fresh, cache: Cache, kept: Kept) -> None:
        seen.append((shared, fresh, cache, kept))

    services = [
        Service(Shared, lifetime=Lifetime.PROCESS),
        Service(Fresh, lifetime=Lifetime.USE),
        Service(Cache),
        Service(Kept),
    ]
    world, other = (world_of(systems=[look], services=services) for _ in range(2))
    world.step()
    world.step()
    world.restore(world.snapshot())
    world.step()
    other.step()
    assert [len(set(map(id, kind))) for kind in zip(*seen, strict=True)] == [1, 4, 3, 2]
    assert world.service(Kept).restores == 1


def test_hooks_surround_a_tick_and_the_profiler_times_each_step():
    order = []

    def before() -> None:
        order.append("before")

    def ring(world: World) -> None:
        order.append("ring")
        world.emit(Bell(tone=1))

    def hear(bells: Batch[Bell]) -> None:
        order.append("hear")

    def after(world: World) -> None:
        order.append("after")
        world.emit(Bell(tone=2))

    profiler = Profiler(count(step=5).__next__)
    hooks = {"before_tick": [before], "after_tick": [after]}
    world = world_of(profiler, systems=[ring], events=[Bell], handlers=[hear], **hooks)
    order.clear()
    world.step()
    assert order == ["before", "ring", "hear", "after", "hear"]
    assert (profiler.costs["ring"].total_ns, profiler.costs["hear"].calls) == (5, 3)
