from dataclasses import replace

import pytest

from tests.support.feeds import Theatre, frame_message
from tests.support.games import Cast, Walker, walkers
from tickwright.protocol import wire
from tickwright.sim import EntityPredictor, Frame, GlobalPredictor, Setup, World
from tickwright.sync.follower import Certainty, Stats
from tickwright.sync.frame_follower import FrameFollower
from tickwright.sync.outbox import Outbox
from tickwright.sync.schema import schema_of
from tickwright.sync.state_follower import StateFollower


def frame_client(max_prediction=30):
    setup, outbox, stats = Setup.filled(walkers, 2), Outbox(walkers.input_fields), Stats()
    client = FrameFollower(walkers, setup, 0, outbox, stats, max_prediction)
    client.receive(wire.Checkpoint(state=World(walkers, setup).snapshot().to_bytes()), 0, 0)
    return client, outbox, stats


def casts(client):
    return [(certainty, e.number) for certainty, e in client.notices if isinstance(e, Cast)]


def test_a_rollback_neither_repeats_nor_loses_an_event():
    client, outbox, stats = frame_client()
    outbox.add(3, (0, 11), 0)
    client.advance(5)
    client.receive(frame_message(1, Frame(((1, 0, 1, 22),))), 0, 0)
    client.advance(5)
    assert (stats.rollbacks, stats.rollback_depth, client.view[Walker][1].x) == (1, 4, 5)
    client.receive(frame_message(2, Frame()), 0, 0)
    client.receive(frame_message(3, Frame(((0, 0, 0, 11),))), 1, 0)
    client.advance(6)
    early, confirmed = Certainty.EARLY, Certainty.CONFIRMED
    assert casts(client) == [(early, 11), (early, 22), (confirmed, 22), (confirmed, 11)]
    assert stats.rollbacks == 1


def test_a_predicted_event_that_comes_late_is_undone_and_then_confirmed_once():
    client, outbox, _ = frame_client()
    outbox.add(1, (0, 11), 0)
    client.advance(2)
    client.receive(frame_message(1, Frame()), 0, 0)
    client.receive(frame_message(2, Frame(((0, 0, 0, 11),))), 1, 0)
    client.advance(3)
    assert [certainty for certainty, _ in casts(client)] == [
        Certainty.EARLY,
        Certainty.UNDONE,
        Certainty.EARLY,
        Certainty.CONFIRMED,
    ]


def test_input_delay_covers_what_prediction_may_not_and_is_shed_slowly():
    client, _, stats = frame_client(max_prediction=4)
    client.advance(10)
    assert (client.view.tick, stats.input_delay) == (4, 6)
    delays = []
    for tick in range(1, 90):
        client.receive(frame_message(tick, Frame()), 0, 0)
        client.advance(tick + 4)
        delays.append(stats.input_delay)
    assert delays == sorted(delays, reverse=True)
    assert (delays[20], delays[-1]) == (6, 0)


@pytest.mark.parametrize(("per_entity", "replayed"), [(True, {2}), (False, {1, 2})])
def test_a_correction_replays_later_inputs_for_the_wrong_entity_or_for_all(per_entity, replayed):
    stepped = []

    def step(view, walker, keys):
        stepped.append(walker.id)
        walker.x += keys.step

    def step_all(view, seat, keys):
        for walker in view[Walker]:
            step(view, walker, keys)

    theatre = Theatre(replace(walkers), players=1)
    world, tap = theatre.world, theatre.viewer(0)
    second = world.spawn(Walker(seat=0))
    theatre.tick()
    outbox, stats = Outbox(walkers.input_fields), Stats()
    predictor = EntityPredictor(Walker, step) if per_entity else GlobalPredictor(step_all)
    client = StateFollower(schema_of(walkers), {}, 30, 0, [predictor], outbox, stats)
    client.receive(tap.states[0], 0, 0)
    for tick in range(2, 7):
        outbox.add(tick, (1, 0), 0)
        client.advance(tick)

    def confirm(sequence):
        stepped.clear()
        world.step(Frame(((0, 0, 1, 0),)))
        theatre.feed.publish()
        client.receive(tap.states[-1], sequence, 0)
        client.advance(6)
        return [walker.x for walker in client.view[Walker]], set(stepped), stats.rollbacks

    assert confirm(1) == ([5, 5], set(), 0)
    second.x += 100
    assert confirm(2) == ([5, 105], replayed, 1)
    assert confirm(3) == ([5, 105], set(), 1)
