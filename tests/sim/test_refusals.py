"""Every public call of `sim` checks first, names what it refuses, and leaves the world alone."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tickwright import sim
from tickwright.sim import (
    Box,
    Event,
    Game,
    Input,
    Row,
    RulesError,
    Setup,
    World,
    column,
    held,
    once,
)


class Keys(Input):
    step: int = held(-1, 1)
    cast: int = once(0, 9)


class Creep(Row, limit=6, owner="seat", position=("x", "y"), rewind=True):
    seat: int = column(key=True)
    x: int = 0
    y: int = 0


class Wall(Box):
    pass


class Stranger(Row):
    hp: int = 0


class Ring(Event, timed=True):
    pitch: int = 0


GAME = Game(
    name="yard",
    version=1,
    input=Keys,
    tables=[Creep, Wall],
    events=[Ring],
    teams=2,
    picks=["scout"],
)


def yard():
    world = World(GAME, Setup.filled(GAME, 2))
    world.spawn_many(Creep, 4, x=[1, 2, 3, 4])
    world.after(5, Ring())
    world.step()
    return world


def declare(base=Row, columns=None, **keywords):
    columns = columns or {"hp": 0}
    namespace = {**columns, "__annotations__": dict.fromkeys(columns, int)}
    return type(Row)("Odd", (base,), namespace, **keywords)


def names_for(world):
    """What the calls below can use."""
    grid = sim.Grid(4)
    grid.rebuild(world[Creep])
    return {
        **globals(),
        **{name: getattr(sim, name) for name in sim.__all__},
        "world": world,
        "creeps": world[Creep],
        "batch": sim.Batch(world[Ring]),
        "rng": world.rng(),
        "grid": grid,
        "found": np.zeros(4, np.int64),
        "wall": Wall(left=1, top=-1, right=2, bottom=1),
        "saved": world.snapshot(),
        "game": lambda **changes: replace(GAME, **changes),
        "interest": lambda **changes: sim.Interest(
            **{"follow": Creep, "radius": 9, "margin": 1, **changes}
        ),
    }


# For each public call, some bad ones, and what the error must say.
REFUSALS = {
    "Batch": {"Batch(Ring)": "table"},
    "Batch.column": {"batch.column('pich')": "no column 'pich'", "batch['a']": "position"},
    "EntityPredictor": {
        "game(predictors=[EntityPredictor(5, print)])": "predictor's table",
        "game(predictors=[EntityPredictor(Creep, 5)])": "predictor's step",
    },
    "Game": {
        "game(name=5)": "name",
        "game(version='1')": "version",
        "game(input=Creep)": "input",
        "game(tables=Creep)": "tables",
        "game(tables=[Creep()])": "tables",
        "game(events=[Creep])": "events",
        "game(systems=[5])": "systems",
        "game(options=['speed'])": "options",
        "game(setup=5)": "setup",
        "game(bot=5)": "bot",
        "game(tick_hz='30')": "tick_hz",
        "game(max_players=None)": "max_players",
        "game(teams=-1)": "teams",
        "game(picks='scout')": "picks",
        "game(interest=5)": "interest",
        "game(vision=True)": "vision",
        "game(predictors=[print])": "predictors",
    },
    "Game.from_content": {"Game.from_content(2, lambda content: GAME)": "content"},
    "Game.with_revisions": {"GAME.with_revisions(2)": "revisions"},
    "GlobalPredictor": {"game(predictors=[GlobalPredictor(5)])": "predictor's step"},
    "Grid": {"Grid(0)": "cell size", "Grid(1.5)": "cell size", "Grid(1 << 64)": "cell size"},
    "Index": {"Index('seat')": "column"},
    "Index.first": {"creeps.index().first('a')": "key"},
    "Index.next": {"creeps.index().next(99)": "position", "creeps.index().next(-2)": "position"},
    "DropIn": {"DropIn(hold_s=1.5)": "hold_s", "DropIn(replay_s=1)": "replay_s"},
    "Interest": {
        "interest(follow='creep')": "follow",
        "interest(radius='9')": "radius",
        "interest(radius=0)": "radius",
        "interest(margin=None)": "margin",
        "interest(periods=2)": "periods",
        "interest(periods=(1, 'a', 1))": "periods",
    },
    "Option": {
        "game(options=[Option('speed', 9, high=3)])": "speed",
        "game(options=[Option('speed', 1, high='3')])": "speed's high",
    },
    "Outcome.by_score": {"Outcome.by_score([1, 2])": "scores"},
    "Part": {
        "Part(streams='loot')": "streams",
        "Part(handlers=print)": "handlers",
        "Part(services=[Grid])": "services",
        "Part(content=[1])": "content",
    },
    "Profiler": {"Profiler(5)": "clock_ns"},
    "Profiler.timed": {"Profiler(int).timed('a', 5)": "run"},
    "Revision": {"Revision('a', 1)": "numbered from 2", "Revision('a', '2')": "number"},
    "Rng": {"Rng(7)": "cells", "Rng([1, 2])": "cells", "Rng.__new__(Rng).word()": "__init__"},
    "Rng.below": {
        "rng.below(0)": "bound",
        "rng.below(2.5)": "bound",
        "rng.below(1 << 70)": "bound",
    },
    "Rng.between": {"rng.between(3, 1)": "low and high", "rng.between('a', 1)": "low"},
    "Rng.chance": {"rng.chance('a')": "probability", "rng.chance(float('nan'))": "probability"},
    "Row": {
        "Creep(hp=1)": "no column 'hp'",
        "Creep(id=1)": "no column 'id'",
        "Creep(x='a')": "creep.x",
        "setattr(creeps[0], 'x', 0.5)": "creep.x",
        "setattr(creeps[0], 'x', 1 << 63)": "creep.x",
        "setattr(creeps[0], 'id', 9)": "id",
        "delattr(creeps[0], 'x')": "creep.x",
        "Creep.__new__(Creep).x": "__init__",
    },
    "Command.__init_subclass__": {"declare(Command, {'seat': 0})": "has `seat` already"},
    "Command.refuse": {
        "Command().refuse('no')": "enum",
        "Command().refuse(Presence.LEFT)": "handled",
    },
    "Row.__init_subclass__": {
        "declare(name=5)": "name",
        "declare(limit=0)": "limit",
        "declare(limit='9')": "limit",
        "declare(audience='owner')": "audience",
        "declare(audience=4)": "position=.* for Audience.VIEWERS",
        "declare(audience=Audience.OWNER)": "owner=.* Audience.OWNER",
        "declare(audience=Audience.TEAM)": "team=.* Audience.TEAM",
        "declare(columns={'x': column(predicted=True)})": "owner=.* x has predicted=True",
        "declare(columns={'x': 0.5})": "Odd.x",
        "declare(columns={'x': 1 << 63})": "odd.x",
        "declare(owner='seat')": "'seat', for its owner",
        "declare(position='hp')": "position",
        "declare(position=5)": "position",
        "declare(position=('hp',) * 4)": "two columns as position, or three",
        "declare(shared='yes')": "shared",
        "declare(Creep, shared=True)": "only one of shared and rewind",
        "declare(sight='hp')": "for sight",
        "declare(rewind=True)": "position=.* for rewind",
        "declare(priority=16)": "priority",
        "declare(Event, max_loops='a')": "max_loops",
    },
    "Service": {"Service(5)": "kind", "Service(Grid, lifetime='MATCH')": "lifetime"},
    "Setup": {
        "World(GAME, Setup(seats=0, roster=[]))": "seats",
        "World(GAME, Setup(seats=2.0, roster=[]))": "seats",
        "World(GAME, Setup(seats=2, roster=[0, 1]))": "SeatChange",
        "World(GAME, Setup(seats=2, roster=[SeatChange(2)]))": "no seat 2",
        "World(GAME, Setup(seats=2, roster=[], options=5))": "options",
        "World(GAME, Setup(seats=2, roster=[], options={'tics': 1}))": "no option 'tics'",
    },
    "Setup.filled": {"Setup.filled('yard', 2)": "game", "Setup.filled(GAME, '2')": "players"},
    "Snapshot.diff": {
        "saved.diff(world)": "snapshot",
        "saved.diff(Snapshot(saved.specs[1:], saved.tables[1:]))": "tables",
    },
    "Snapshot.rows": {"saved.rows(99)": "no table 99", "saved.rows(Creep)": "table's place"},
    "SpatialIndex.in_box": {
        "grid.in_box(0, 0, 'a', 1, found)": "half_width",
        "grid.in_box(0, 0, 9, 9, found[:1])": "found is too short",
        "grid.in_box(0, 0, 9, 9, [0] * 4)": "found",
    },
    "SpatialIndex.in_circle": {
        "grid.in_circle(None, 0, 1, found)": "x",
        "grid.in_circle(0, 0, 9, found[::2])": "found",
        "grid.in_circle(0, 0, 9, found.astype(np.int32))": "found",
    },
    "SpatialIndex.near": {"grid.near(0, 0, '9')": "radius"},
    "SpatialIndex.rebuild": {
        "grid.rebuild(Creep)": "Table",
        "grid.rebuild(world[Wall])": "position",
        "SpatialIndex().rebuild(creeps)": "abstract",
    },
    "Table": {
        "Table(Creep())": "kind",
        "Table.__new__(Table)": "argument",
        "creeps[4]": "no row 4",
        "creeps['a']": "position",
    },
    "Table.append": {
        "creeps.append(Creep(), 2)": "id of 2",
        "creeps.append(Creep(), 'a')": "entity",
        "creeps.append(Stranger(), 99)": "Stranger",
        "creeps.append(creeps[0], 99)": "already in a world",
        "world.seats.append(Seat(), 99)": "same rows",
    },
    "Table.at_most": {"creeps.at_most('hp', 1)": "'hp'", "creeps.at_most('x', 'a')": "value"},
    "Table.column": {"creeps.column('hp')": "no column 'hp'", "creeps.column(['x'])": "column"},
    "Table.despawn": {
        "creeps.despawn(creeps[0])": "id",
        "world[Ring].despawn(1)": "event ring",
        "world[Keys].despawn(1)": "same rows",
    },
    "Table.despawn_where": {
        "creeps.despawn_where([True])": "4 rows, not 1",
        "creeps.despawn_where(True)": "mask",
        "creeps.despawn_where(np.ones((4, 1), bool))": "mask",
        "creeps.despawn_where(np.ones(4))": "mask",
    },
    "Table.extend": {
        "creeps.extend(-1, 99)": "count",
        "creeps.extend(3, 99)": "full",
        "creeps.extend(1, 1)": "id of 1",
        "creeps.extend(2, (1 << 63) - 1)": "id",
        "creeps.extend(1, 99, [1, 2])": "values",
        "creeps.extend(1, 99, 5)": "values",
    },
    "Table.first": {"creeps.first(-1)": "count"},
    "Table.get": {"creeps.get('a')": "id"},
    "Table.index": {"creeps.index('x')": r"creep.x .*key=True", "creeps.index(1)": "column"},
    "Table.load": {
        "creeps.load([[1, 2]])": "rows must have 4 columns",
        "creeps.load(creeps.matrix()[::-1])": "rising",
        "creeps.load(np.arange(28).reshape(7, 4))": "full",
        "creeps.load(np.ones((1, 4)))": "rows",
    },
    "Table.reset": {
        "creeps.reset(-1)": "count",
        "creeps.reset(7)": "full",
        "world.seats.reset(0)": "same rows",
    },
    "Text": {"Text['48']": "1 to 1024 bytes", "Text[0]": "1 to 1024 bytes"},
    "Table.where": {"creeps.where('x', 1)": "key=True", "creeps.where('seat', 'a')": "key"},
    "View": {
        "View(Creep, {})": "kinds",
        "View([5], {})": "kind",
        "world[Stranger]": "no table Stranger",
        "world[['creep']]": "no table",
        "World.__new__(World)[Creep]": "no table Creep",
    },
    "View.mark_jump": {
        "world.mark_jump(1)": "what jumped must be",
        "world.mark_jump(Stranger())": "no table Stranger",
    },
    "World.mark_jump": {
        "world.mark_jump(Creep())": "spawned here",
        "world.mark_jump(Ring())": "spawned here",
        "world.mark_jump(yard()[Creep][0])": "spawned here",
    },
    "View.option": {"world.option('speed')": "'speed'", "world.option([])": "option"},
    "View.owned": {"world.owned(Wall, 0)": "owner", "world.owned(Creep, 'a')": "seat"},
    "Vision": {"Vision(obstacles=Stranger)": "obstacles", "Vision(obstacles=wall)": "obstacles"},
    "World": {
        "World('yard', world.setup)": "game",
        "World(GAME, 2)": "setup",
        "World(GAME, world.setup, True)": "profiler",
    },
    "World.after": {
        "world.after(0, Ring())": "due in 0 ticks",
        "world.after(1.5, Ring())": "ticks",
        "world.after(1 << 63, Ring())": "timer_due",
        "world.after(1, Ring(), every=-1)": "every -1",
        "world.after(1, Ring)": "instance of an Event",
        "world.after(1, SeatChanged())": "timed=True",
    },
    "World.cancel": {"world.cancel(None)": "timer"},
    "World.free_seat": {
        "world.free_seat('0', 'why')": "seat",
        "world.free_seat(0, None)": "reason",
        "world.free_seat(0, 'why')": "needs drop_in",
    },
    "World.despawn": {
        "world.despawn(1)": "despawned must be",
        "world.despawn(Stranger())": "no table Stranger",
        "world.despawn(yard()[Creep][0])": "another world",
        "world.despawn(world.seats[0])": "same rows",
    },
    "World.emit": {"world.emit(Ring)": "emitted must be"},
    "World.skip_to": {"world.skip_to('5')": "tick to skip to", "world.skip_to(99)": "must step"},
    "World.wait": {"world.wait(1.5)": "ticks to wait", "world.wait(-1)": "cannot wait"},
    "World.restore": {
        "world.restore(saved.to_bytes())": "snapshot",
        "world.restore(Snapshot(saved.specs, (b'', b'a', *saved.tables[2:])))": "table wall",
        "world.restore(Snapshot(saved.specs, (b'',) * len(saved.tables)))": "table keys",
    },
    "World.rng": {"world.rng('loot')": "stream 'loot'", "world.rng(['rng'])": "stream"},
    "World.seen_by": {
        "world.seen_by(2, creeps[0])": "no seat 2",
        "world.seen_by('a', creeps[0])": "seat",
        "world.seen_by(0, 1)": "row",
        "world.seen_by(0, wall)": "rewind=True",
    },
    "World.service": {
        "world.service(Grid)": "no service Grid",
        "world.service('a')": "service 'a'",
    },
    "World.spawn": {
        "world.spawn(Creep)": "spawned must be",
        "world.spawn(Stranger())": "no table Stranger",
        "world.spawn(creeps[0])": "already in a world",
        "world.spawn(Creep.__new__(Creep))": "__init__",
        "world.spawn(Seat())": "same rows",
    },
    "World.spawn_many": {
        "world.spawn_many(Creep, -2)": "count",
        "world.spawn_many(Creep, 1.0)": "count",
        "world.spawn_many(Creep, 3)": "full",
        "world.spawn_many(Creep, 1 << 62, x=np.int64(1))": "full",
        "world.spawn_many(Creep, 2, hp=1)": "no column 'hp'",
        "world.spawn_many(Creep, 2, id=1)": "no column 'id'",
        "world.spawn_many(Creep, 2, x=[1, 2, 3])": "creep.x",
        "world.spawn_many(Creep, 2, x=[[1], [2, 3]])": "creep.x",
        "world.spawn_many(Creep, 2, x=1 << 63)": "creep.x",
        "world.spawn_many(Creep, 2, x=[1, 1 << 63])": "creep.x",
        "world.spawn_many(Creep, 2, x=0.5)": "creep.x",
    },
    "World.step": {
        "world.step([(0, 0, 1, 0)])": "takes a Frame",
        "world.step(Frame(5))": "inputs",
        "world.step(Frame((0, 0, 1, 0)))": r"tuple \(seat, lag, step, cast\)",
        "world.step(Frame(((0, 1),)))": r"tuple \(seat, lag, step, cast\)",
        "world.step(Frame(((0, 0, 1, 0), (1, 0, 99, 0))))": "step must be from -1 to 1, not 99",
        "world.step(Frame(((0, 0, 0.5, 0),)))": "input step",
        "world.step(Frame(((2, 0, 1, 0),)))": "seat must be",
        "world.step(Frame(((-1, 0, 1, 0),)))": "seat must be",
        "world.step(Frame(((0, 99, 1, 0),)))": "lag must be",
        "world.step(Frame(((0, 0, 9, 0),), (SeatChange(0, Presence.LEFT),)))": "input step",
        "world.step(Frame((), SeatChange(0)))": "sequence of SeatChange",
        "world.step(Frame((), (SeatChange(0), SeatChange(2))))": "no seat 2",
        "world.step(Frame((), (SeatChange(0, 7),)))": "presence 7",
        "world.step(Frame((), (SeatChange(0, team=2),)))": "teams",
        "world.step(Frame((), (SeatChange(0, pick=1),)))": "picks",
        "world.step(Frame((), (SeatChange(0, team='a'),)))": "team",
    },
    "column": {
        "column(precision=3)": "precision",
        "column(angle=1)": "angle",
        "column(angle=6.28)": "angle",
        "column(audience='owner')": "audience",
        "column(audience=Audience.VIEWERS)": "VIEWERS",
        "column(audience=3, predicted=True)": "predicted",
    },
    "find_game": {"find_game('nothing')": "no game 'nothing'", "find_game(GAME)": "reference"},
    "held": {"held(1, 2)": "range", "held('a', 1)": "low"},
    "once": {"once(0, None)": "high"},
    "kernel": {"kernel(5)": "function", "lazy_kernel(lambda a: a).load()": "annotate 'a'"},
    "lazy_kernel": {"lazy_kernel(Grid)": "function"},
    "load_kernels": {"load_kernels(True)": "progress"},
    "ray_box": {"ray_box(0.5, 0, 1, 1, wall)": "ray's x"},
    "ray_boxes": {"ray_boxes(0, 0, 1, 'a', [wall])": "ray's dy"},
    "atan2": {"fixed.atan2(0.5, 1)": "atan2's y"},
    "cos": {"fixed.cos(0.5)": "cos's angle"},
    "div": {"fixed.div(1, 0)": "div's b", "fixed.div('a', 1)": "div's a"},
    "length": {"fixed.length(1, None)": "length's y"},
    "mul": {"fixed.mul(1, 0.5)": "mul's b"},
    "of": {
        "fixed.of(1.5)": "not a float",
        "fixed.of('1,5')": "of's value",
        "fixed.of('1/0')": "of's value",
        "fixed.of(None)": "of's value",
    },
    "resize": {"fixed.resize(1, 1, 0.5)": "resize's size"},
    "sin": {"fixed.sin('a')": "sin's angle"},
    "sqrt": {"fixed.sqrt(-1)": "sqrt's value"},
}
# These have no world to spoil. They hold what they are given, or do plain arithmetic on it.
UNCHECKED = {
    "cross3",
    "dot3",
    "length3",
    "resize3",
    "mark_jump",
    "Rng.seeded",
    "Outcome",
    "PickCard",
    "clamp",
    "ray_circle",
}
ERRORS = (RulesError, TypeError, ValueError, ArithmeticError, IndexError, AttributeError)
CALLS = {call: says for calls in REFUSALS.values() for call, says in calls.items()}


@pytest.mark.parametrize("call", CALLS)
def test_a_bad_call_names_its_cause_and_changes_nothing(call):
    world, twin = yard(), yard()
    with pytest.raises(ERRORS, match=CALLS[call]):
        eval(call, names_for(world))
    assert world.hash() == twin.hash()
    for each in (world, twin):
        each.spawn(Creep())
        each.step()
    assert world.hash() == twin.hash()


def test_every_public_call_that_takes_an_argument_is_tried():
    listing = (Path(__file__).parents[1] / "fixtures" / "public_api.txt").read_text()
    of_sim = listing[: listing.index("# tickwright.combat")]
    calls = re.findall(r"^ *([\w.]+)\([^)]", of_sim, re.MULTILINE)
    assert len(calls) > 60
    assert {each.removesuffix(".__init__") for each in calls} - set(REFUSALS) == UNCHECKED
