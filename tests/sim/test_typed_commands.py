"""Commands and external events in a world: declaring them, their order, and typed stepping."""

import json
from copy import copy
from dataclasses import replace

import pytest

from tests.support.command_games import Applied, Granted, Play, Purse, Taunt, Why, Win, cards
from tests.support.commands import invoke
from tests.support.games import walkers
from tickwright.protocol import wire
from tickwright.server.simulation import simulate
from tickwright.sim import (
    Batch,
    Command,
    Event,
    Frame,
    Game,
    Part,
    RulesError,
    SeatChange,
    SeatChanged,
    Setup,
    SetupError,
    World,
)
from tickwright.sync.messages import frame_from
from tickwright.sync.replay import Replay


def new_world(game=cards, players=2):
    return World(game, Setup.filled(game, players))


def test_commands_of_different_types_apply_in_order_and_each_has_its_answer():
    world = new_world()
    moves = [Taunt(number=1), Play(number=2), Play(number=3), Taunt(number=4, words="héllo")]
    world.step(commands=[*moves, Play(seat=1, number=9)])
    assert world.refusals == [None, None, Why.UNLUCKY, None, None]
    assert [each.number for each in world.announced] == [1, 2, 4, 9]
    assert (world.owned(Purse, 0).words, world.owned(Purse, 1).last) == ("héllo", 9)
    world.step()
    assert world.refusals == []


def test_nothing_is_handled_after_the_winning_command():
    world = new_world()
    world.step(commands=[Win(seat=1), Win(seat=0)])
    assert [each and each.name for each in world.refusals] == [None, "MATCH_OVER"]
    assert world.outcome().winners == [1]


def test_the_order_of_a_tick():
    seen = []

    class Due(Event, timed=True):
        pass

    class Dealt(Event, external=True, limit=2):
        number: int

    def note(name):
        return lambda: seen.append(name)

    def on_seat(_: Batch[SeatChanged]):
        seen.append("seat")

    def on_dealt(dealt: Batch[Dealt]):
        seen.append([each.number for each in dealt])

    def on_granted(_: Batch[Granted]):
        seen.append("granted")

    def on_play(world: World, _: Batch[Play]):
        seen.append("play")
        world.emit(Applied())

    def on_applied(_: Batch[Applied]):
        seen.append("applied")

    def on_due(_: Batch[Due]):
        seen.append("timer")

    game = Game(
        name="order",
        version=1,
        events=[Due, Applied, Granted, Dealt],
        systems=[note("system"), Part(commands=[Play], handlers=[on_play])],
        before_tick=[note("before")],
        after_tick=[note("after")],
        handlers=[on_seat, on_dealt, on_granted, on_applied, on_due],
    )
    world = World(game, Setup(seats=2, roster=[SeatChange(0)]))
    world.after(1, Due())
    seen.clear()
    events = [Dealt(number=1), Dealt(number=2), Dealt(number=3), Granted(), Dealt(number=4)]
    world.step(Frame(changes=(SeatChange(1),)), events=events, commands=[Play(), Play(seat=1)])
    assert seen == [
        *("before", "seat", [1, 2], [3], "granted", [4]),
        *("play", "applied", "play", "applied", "system", "timer", "after"),
    ]


def test_inputs_can_be_given_by_seat():
    typed, raw = new_world(walkers), new_world(walkers)
    typed.step({1: walkers.input(step=1)})
    values = [int(each.name == "step") for each in walkers.input_fields]
    raw.step(Frame(((1, 0, *values),)))
    assert typed.hash() == raw.hash()
    assert typed[walkers.input][1].step == 1
    with pytest.raises(SetupError, match="input step must be from"):
        typed.step({0: walkers.input(step=99)})


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"commands": [Play(number=-1)]}, SetupError, "play.number must be from 0"),
        ({"commands": [Play(seat=2)]}, SetupError, "seat must be from 0 to 1"),
        ({"commands": [Granted()]}, SetupError, "Granted is not among the game's commands"),
        ({"commands": Play()}, TypeError, "are a list"),
        ({"commands": [Play]}, TypeError, "must be a Row"),
        ({"events": [Applied()]}, SetupError, "not among the game's external events"),
        ({"events": [Granted(coins=100)]}, SetupError, "granted.coins must be from 0 to 99"),
        ({"frame": {0: Play()}}, TypeError, "the input of seat 0"),
        (
            {"frame": Frame().with_rows(commands=((0, 0, 1, 7),))},
            SetupError,
            "play.suit must be a Suit",
        ),
        (
            {"frame": Frame().with_rows(commands=((1, 0, 1, 255, 0),))},
            SetupError,
            "taunt.words must be",
        ),
        ({"frame": Frame().with_rows(commands=((3, 0),))}, SetupError, "no command of type 3"),
        ({"frame": Frame().with_rows(events=((0, 0),))}, SetupError, "has 2 cells, not 1"),
        ({"frame": Frame().with_rows(events=((0, 1 << 63, 0),))}, SetupError, "64-bit"),
        ({"frame": Frame().with_rows(events=((0, 0.5, 0),))}, TypeError, "is a tuple"),
    ],
)
def test_a_row_that_does_not_fit_raises_and_changes_nothing(given, error, words):
    world = new_world()
    before = world.hash()
    with pytest.raises(error, match=words):
        world.step(**given)
    assert world.hash() == before


def test_a_stored_frame_with_a_bad_row_is_malformed():
    frame = wire.Frame(tick=4, commands=[wire.FrameRow(type=0, values=[0, 1, 1])])
    assert frame_from(frame, new_world()).commands == ((0, 0, 1, 1),)
    with pytest.raises(Exception, match=r"tick 4: there is no command of type 0.*MALFORMED"):
        frame_from(frame, new_world(walkers))


def test_mistakes_in_a_declaration_are_named():
    class Idle(Command):
        pass

    with pytest.raises(RulesError, match=r"a handler that takes Batch\[Idle\]"):
        replace(cards, commands=[*cards.commands, Idle])
    with pytest.raises(RulesError, match="needs Idle in commands"):
        replace(cards, events=[Idle])
    with pytest.raises(RulesError, match="handles Win: add it to commands"):
        new_world(replace(cards, commands=[Play, Taunt]))


def test_whatever_numbers_a_frames_rows_is_in_the_rules_hash():
    """So no release can play a journal's rows with rules that do not declare them."""

    class Plain(Event, name="granted"):
        __annotations__ = Granted.__annotations__
        coins = Granted.__table__.columns[2]

    games = [
        cards,
        replace(cards, commands=[]),
        replace(cards, commands=[Taunt, Play, Win]),
        replace(cards, events=[Plain, Applied]),
    ]
    assert len({game.rules_hash for game in games}) == len(games)


def test_bots_commands_are_simulated_rolled_back_and_replayed():
    def recorded(game):
        journal = bytearray()
        run = simulate(game, Setup.filled(game, 2), check_rollback=True, journal=journal.extend)
        return run.world, Replay(bytes(journal))

    world, replay = recorded(cards)
    assert (world.outcome().winners, world.outcome().scores) == ([0], {0: 10, 1: 10})
    assert replay.verify(cards) is None

    def another_refused_play(view, seat, rng):
        moves = cards.bot(view, seat, rng)
        return [*moves, Play(number=13)] if view.tick == 2 else moves

    found = replay.diff(recorded(replace(cards, bot=another_refused_play))[1], cards)
    assert (found.tick, found.reason) == (3, "the inputs differ")
    with pytest.raises(RulesError, match=r"seat 0 gave a bad command: play.number"):
        recorded(replace(cards, bot=lambda *_: Play(number=-1)))


def test_the_command_line_counts_and_lists_commands(tmp_path):
    game = ["--game", "tests.support.command_games:cards", "--json"]
    file = tmp_path / "cards.replay"
    done = invoke("sim", *game, "--players", 2, "--ticks", 50, "--record", file)
    assert done.summary["commands"] == {"accepted": 21, "UNLUCKY": 10, "MATCH_OVER": 1}
    done = invoke("replay", "commands", file, *game)
    assert done.summary["commands"] == 32
    assert json.loads(done.stdout.splitlines()[1]) == {
        "tick": 1,
        "command": "play",
        "fields": {"seat": 0, "number": 13, "suit": "HEARTS"},
        "answer": "UNLUCKY",
    }


def test_a_frame_with_rows_still_unpacks_as_a_pair_and_equals_no_other():
    plain = Frame(((0, 0),))
    frame = plain.with_rows(commands=((0, 0, 1, 1),))
    inputs, changes = frame
    assert (inputs, changes) == plain == plain.with_rows()
    assert frame == plain.with_rows(commands=((0, 0, 1, 1),)) == copy(frame)
    assert plain != frame != plain.with_rows(events=frame.commands)
