from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.games import Keys, Walker, walkers
from tickwright.sim import (
    Audience,
    Batch,
    Difference,
    Event,
    Frame,
    Game,
    Input,
    Option,
    Rng,
    Row,
    RulesError,
    Setup,
    SetupError,
    SnapshotError,
    Table,
    Tick,
    World,
    column,
    kernel,
)


class Thing(Row, limit=100):
    hp: int = 10
    alive: bool = True


def world_of(*systems, **declared):
    game = Game(name="t", version=1, input=Keys, systems=systems, **{"tables": [Thing], **declared})
    return World(game, Setup.filled(game, 1))


def test_rows_read_and_write_like_objects():
    world = world_of()
    thing = world.spawn(Thing())
    thing.hp -= 3
    assert (world[Thing].get(thing.id).hp, thing.alive, len(world["thing"])) == (7, True, 1)


def test_floats_typos_and_huge_numbers_are_errors_that_name_the_column():
    world = world_of()
    thing = world.spawn(Thing())
    with pytest.raises(TypeError, match=r"thing\.hp holds integers"):
        thing.hp = 1.0
    with pytest.raises(TypeError, match=r"thing\.hp"):
        Thing(hp=0.5)
    with pytest.raises(TypeError, match=r"thing\.hp"):
        world.spawn_many(Thing, 2, hp=np.array([0.5, 1.5]))
    with pytest.raises(OverflowError, match=r"thing\.hp"):
        thing.hp = 1 << 63
    with pytest.raises(AttributeError):
        thing.hpp = 1
    assert len(world[Thing]) == 1


def test_a_float_in_a_kernel_does_not_compile():
    def halve(things: Table[Thing]):
        things[0].hp = things[0].hp / 2

    with pytest.raises(RulesError, match="computes a float"):
        kernel(halve).load()


def test_a_kernel_cannot_write_outside_its_table():
    @kernel
    def stray(things: Table[Thing]):
        things[5].hp = 1

    with pytest.raises(IndexError):
        world_of(stray).step()


def test_a_table_stops_at_its_limit():
    world = world_of()
    world.spawn_many(Thing, 100)
    with pytest.raises(RulesError, match="thing is full: its limit is 100"):
        world.spawn(Thing())
    world.despawn(world[Thing][0])
    assert world.spawn(Thing()).id > 100


@given(st.lists(st.one_of(st.none(), st.integers(0, 99)), max_size=90))
def test_rows_keep_their_identity_through_growth_and_removal(steps):
    world, expected, held = world_of(), {}, {}
    for number, step in enumerate(steps):
        if step is None or not expected:
            row = world.spawn(Thing(hp=number))
            expected[row.id], held[row.id] = number, row
        else:
            entity = list(expected)[step % len(expected)]
            world.despawn(held.pop(entity))
            del expected[entity]
            if step % 3 == 0:
                world.hash()
        assert {entity: row.hp for entity, row in held.items()} == expected
    assert [(row.id, row.hp) for row in world[Thing]] == list(expected.items())


def test_a_loop_skips_rows_removed_during_it_and_rows_added():
    world = world_of()
    things = [world.spawn(Thing(hp=n)) for n in range(4)]
    visited = []
    for thing in world[Thing]:
        visited.append(thing.hp)
        world.despawn(things[2])
        world.spawn(Thing(hp=9))
        world.hash()
    assert visited == [0, 1, 3]


def test_one_decorator_compiles_a_system_without_changing_it():
    def wear(things: Table[Thing], rng: Rng, tick: Tick):
        for thing in things:
            thing.hp += rng.between(-tick, tick)

    plain, compiled = world_of(wear), world_of(kernel(wear))
    for world in (plain, compiled):
        world.spawn_many(Thing, 20)
        for _ in range(10):
            world.step()
    assert plain.hash() == compiled.hash()
    assert len(set(plain[Thing].column("hp"))) > 1


def test_restoring_in_a_fresh_world_repeats_the_same_rolls():
    def gamble(world: World, rng: Rng):
        world.spawn(Thing(hp=rng.below(1000)))

    first, second = world_of(gamble), world_of(gamble)
    first.step()
    second.restore(second.parse_snapshot(first.snapshot().to_bytes(), 1))
    for world in (first, second) * 5:
        world.step()
    assert first.hash() == second.hash()


def test_free_rows_never_reach_a_hash():
    worlds = world_of(), world_of()
    for hp, world in enumerate(worlds):
        world.despawn(world.spawn(Thing(hp=hp)))
    assert worlds[0].hash() == worlds[1].hash()


def test_a_diff_names_table_entity_field_and_both_values():
    left, right = world_of(), world_of()
    for world in (left, right):
        world.spawn_many(Thing, 3)
    right[Thing].get(2).hp = 4
    left[Thing].despawn(3)
    assert list(left.snapshot().diff(right.snapshot())) == [
        Difference("thing", 2, "hp", 10, 4),
        Difference("thing", 3, "id", None, 3),
    ]


@given(st.data())
def test_damaged_states_are_refused_or_usable(data):
    world = World(walkers, Setup.filled(walkers, 2))
    state = bytearray(world.snapshot().to_bytes())
    state[data.draw(st.integers(0, len(state) - 1))] ^= data.draw(st.integers(1, 255))
    state = bytes(state[: data.draw(st.sampled_from([None, -1, 8]))])
    try:
        world.restore(world.parse_snapshot(state, 0))
    except SnapshotError:
        return
    assert (world.snapshot().to_bytes(), world.tick, len(world.seats)) == (state, 0, 2)


def test_held_inputs_repeat_and_commands_apply_once():
    world = World(walkers, Setup.filled(walkers, 1))
    for frame in (Frame(((0, 0, 1, 5),)), Frame(), Frame()):
        world.step(frame)
    assert (world[Walker][0].x, world[Walker][0].casts) == (3, 1)


class Blow(Event, max_loops=2):
    target: int
    amount: int


def test_reflected_damage_stops_at_max_loops_and_carries_over():
    def reflect(world: World, blows: Batch[Blow], things: Table[Thing]):
        for blow in blows:
            things[blow.target].hp -= blow.amount
            world.emit(Blow(target=1 - blow.target, amount=blow.amount // 2))

    world = world_of(events=[Blow], handlers=[reflect])
    a, b = world.spawn(Thing(hp=100)), world.spawn(Thing(hp=100))
    world.emit(Blow(target=1, amount=80))
    world.step()
    assert (a.hp, b.hp, [each.amount for each in world[Blow]]) == (60, 20, [20])


class Ping(Event):
    n: int


class Pong(Event):
    n: int


def test_each_handler_sees_each_event_once_in_passes():
    seen = []

    def first(world: World, pings: Batch[Ping]):
        seen.append(("first", [each.n for each in pings]))
        if pings[0].n == 1:
            world.emit(Ping(n=3))
            world.emit(Pong(n=4))

    def second(pings: Batch[Ping]):
        seen.append(("second", [each.n for each in pings]))

    def third(pongs: Batch[Pong]):
        seen.append(("pong", [each.n for each in pongs]))

    world = world_of(events=[Ping, Pong], handlers=[third, first, second])
    world.spawn_many(Ping, 2, n=np.array([1, 2]))
    world.step()
    world.step()
    assert seen == [
        ("first", [1, 2]),
        ("second", [1, 2]),
        ("pong", [4]),
        ("first", [3]),
        ("second", [3]),
    ]


def test_a_runaway_event_is_named():
    def echo(world: World, pongs: Batch[Pong]):
        world.emit(Pong(n=0))

    world = world_of(events=[Ping, Pong], handlers=[echo])
    world.emit(Pong(n=0))
    with pytest.raises(RulesError, match="event pong was still being raised after 100,000"):
        world.step()


def test_the_rules_hash_follows_version_schema_and_content_but_not_code():
    changes = [{"version": 2}, {"tables": [Walker, Thing]}, {"content": {"hp": 1}}]
    assert len({replace(walkers, **each).rules_hash for each in [{}, *changes]}) == 4
    assert replace(walkers, systems=[]).rules_hash == walkers.rules_hash


def test_options_are_checked():
    game = replace(walkers, options=[Option("n", 1, 1, 9), Option("map", "a", choices=("a", "b"))])
    assert game.resolve_options({"n": " 7"}) == {"ticks": 0, "n": 7, "map": "a"}
    for given_options, words in [({"n": 10}, "1 to 9"), ({"map": "c"}, "a, b"), ({"m": 1}, "'m'")]:
        with pytest.raises(SetupError, match=words):
            game.resolve_options(given_options)


def test_mistakes_in_a_declaration_are_named():
    with pytest.raises(RulesError, match=r"Bad\.speed: a column is int"):

        class Bad(Row):
            speed: float

    with pytest.raises(RulesError, match="needs owner="):

        class Ownerless(Row):
            gold: int = column(audience=Audience.OWNER)

    class Unranged(Input):
        x: int

    with pytest.raises(RulesError, match="input field x"):
        replace(walkers, input=Unranged)
    with pytest.raises(RulesError, match="annotate 'what'"):
        world_of(lambda what: None)


def test_what_a_despawned_row_does_never_depends_on_the_tables_capacity():
    world = world_of()
    for hp in range(40):
        thing = world.spawn(Thing(hp=hp))
        other = world[Thing].get(thing.id)
        world.despawn(thing)
        with pytest.raises(RulesError, match="after it was despawned"):
            _ = other.hp
        assert [world.spawn(Thing(hp=thing.hp)).hp for _ in range(2)] == [hp, hp]


def test_an_event_cannot_be_despawned():
    def swallow(world: World, pings: Batch[Ping]):
        world.despawn(pings[0])

    world = world_of(events=[Ping], handlers=[swallow])
    world.emit(Ping(n=1))
    with pytest.raises(RulesError, match="ping cannot be despawned"):
        world.step()


def test_secrets_are_inherited_and_make_statesync_the_default():
    class Private(Row, owner="seat", audience=Audience.OWNER):
        seat: int

    class Card(Private):
        rank: int

    assert world_of(tables=[Card]).game.modes == ("statesync", "framesync")
    assert world_of().game.modes == ("framesync", "statesync")


def test_rows_can_be_spawned_and_despawned_in_bulk():
    world = world_of()
    world.spawn_many(Thing, 5, hp=np.array([3, 0, 2, -1, 1]))
    last = world[Thing][4]
    world[Thing].despawn_where(world[Thing].column("hp") <= 0)
    assert ([thing.id for thing in world[Thing]], last.hp) == ([1, 3, 5], 1)
