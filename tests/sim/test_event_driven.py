"""Worlds that step only when something happens: their rules, `sim`, and their replays."""

from dataclasses import replace

import pytest

from tests.support.duel import HZ, Board, Move, duel, ticking_duel
from tests.support.play import RawClient
from tickwright.protocol import wire
from tickwright.server.replay_viewer import replay_viewer
from tickwright.server.simulation import simulate
from tickwright.sim import GlobalPredictor, RulesError, Setup, SetupError, World
from tickwright.sync.replay import Replay
from tickwright.sync.replay_rows import replay_rows

DAY = 86_400 * HZ


def world_of(game=duel, **options):
    return World(game, Setup.filled(game, 2, options=options))


def test_a_month_passes_in_as_many_steps_as_there_are_timers():
    world = world_of(turn_s=86_400)
    world.wait(30 * DAY + 5)
    board = world[Board][0]
    assert (world.tick, board.timeouts, board.last_timeout) == (30 * DAY + 5, 30, 30 * DAY)
    assert board.steps == 31
    world.step(commands=[Move(seat=0, points=3)])
    assert (world.refusals, world.due_tick) == ([None], 31 * DAY + 6)


def test_waiting_in_any_other_game_steps_on_every_tick():
    world = world_of(ticking_duel, turn_s=1)
    world.wait(3 * HZ)
    assert (world[Board][0].steps, world[Board][0].timeouts) == (3 * HZ, 3)


def test_the_ticks_option_ends_a_world_in_which_nothing_happens():
    world = world_of(ticks=5000)
    world.wait(DAY)
    assert (world.over, world.tick, world[Board][0].steps) == (True, 5000, 2)


@pytest.mark.parametrize("tick", [0, HZ, HZ + 1, 1 << 40])
def test_a_world_skips_neither_back_nor_over_a_timer(tick):
    world = world_of(turn_s=1)
    world.step()
    before = world.hash()
    with pytest.raises(SetupError, match="cannot skip"):
        world.skip_to(tick)
    assert world.hash() == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tick_hz": 10}, "tick_hz of at least 30"),
        ({"modes": ("framesync",)}, "without framesync"),
        ({"predictors": [GlobalPredictor(print)]}, "no predictors"),
        ({"event_driven": 1}, "True or False"),
        ({"event_driven": False}, "to have whose_turn"),
        ({"whose_turn": 0}, "a function for whose_turn"),
    ],
)
def test_what_needs_every_tick_is_refused(change, words):
    with pytest.raises(RulesError, match=words):
        replace(duel, **change)


@pytest.mark.parametrize("given", [0, [2], [None], ["0"]])
def test_whose_turn_must_name_seats(given):
    with pytest.raises(RulesError, match="a list of seats"):
        world_of(replace(duel, whose_turn=lambda _: given)).whose_turn()


def test_being_event_driven_is_part_of_the_rules_hash():
    assert replace(ticking_duel, name=duel.name).rules_hash != duel.rules_hash


def test_bots_play_it_and_its_replay_verifies_and_seeks_to_any_tick():
    recorded, hashes = bytearray(), {}
    slow = replace(duel, bot_interval=DAY)
    world, steps = simulate(
        slow,
        Setup.filled(duel, 2, seed=1, options={"goal": 900}),
        check_rollback=False,
        journal=recorded.extend,
        on_tick=lambda world: hashes.update({world.tick: world.hash()}),
    )
    replay = Replay(bytes(recorded))
    assert world.tick == replay.ticks == 1 + DAY * (len(steps) - 1)
    assert len(replay.checkpoint_ticks) > 1
    assert replay.verify(slow) is None
    assert [each.tick for each in replay.play(slow)] == [0, *hashes]
    assert len(list(replay_rows(replay, slow))) == len(steps) - 1
    for tick in (1, 1 + 7 * DAY, replay.checkpoint_ticks[1], replay.ticks):
        assert replay.seek(slow, tick).hash() == hashes[tick]
    between = replay.seek(slow, 7 * DAY + 500)
    assert (between.tick, between[Board][0].steps) == (7 * DAY + 500, 8)
    replay.step_strictly(between)
    assert between.hash() == hashes[1 + 8 * DAY]


async def test_the_viewer_cuts_a_long_wait_short():
    recorded, slow = bytearray(), replace(duel, bot_interval=DAY)
    simulate(slow, Setup.filled(duel, 2, options={"goal": 10}), journal=recorded.extend)
    replay = Replay(bytes(recorded))
    async with replay_viewer(replay, slow, "127.0.0.1", 0) as url:
        viewer = await RawClient.open(url.replace("http", "ws", 1))
        viewer.send(wire.JoinMatch(last_tick=DAY // 2))
        viewer.send(wire.SetPace(speed=16))
        ticks = [(await viewer.next(wire.State)).tick]
        while ticks[-1] < replay.ticks:
            ticks.append((await viewer.next(wire.State)).tick)
        viewer.connection.close()
    assert ticks[0] >= DAY // 2
    assert replay.ticks > 2 * DAY and len(ticks) < 200


def test_rollback_checks_hold_across_skipped_ticks_and_a_stalemate_is_explained():
    setup = Setup.filled(duel, 2, options={"turn_s": 1, "ticks": 200, "goal": 99})
    assert simulate(replace(duel, bot_interval=45), setup, check_rollback=True).world.tick == 200
    with pytest.raises(SetupError, match="nothing happens after tick 1: its bots have no move"):
        simulate(replace(duel, bot=lambda *_: None), Setup.filled(duel, 2))
