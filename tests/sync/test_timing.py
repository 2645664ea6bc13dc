from types import SimpleNamespace

import pytest

from tests.support.games import walkers
from tests.support.play import refused
from tickwright.protocol import FrameDecoder, decode, wire
from tickwright.sync.inbox import Inbox
from tickwright.sync.inputs import InputQueue
from tickwright.sync.schedule import Schedule


@pytest.fixture
def inbox():
    inbox = Inbox(walkers.input_fields, InputQueue(walkers.input_fields, max_lag=12), 30)
    schedule = Schedule(30, 0)
    schedule.set_pace(1, False)

    def send(sequence, tick, *values, view_tick=0):
        message = wire.Input(sequence=sequence, tick=tick, values=values, view_tick=view_tick)
        return inbox.accept(message.SerializeToString(), 0, schedule)

    return SimpleNamespace(
        send=send,
        again=lambda: inbox.accept_again(0, schedule),
        **{name: getattr(inbox, name) for name in dir(inbox) if name[0] != "_"},
    )


def test_late_inputs_merge_but_each_command_gets_its_own_tick(inbox):
    for sequence, values in enumerate([(1, 0), (-1, 7), (0, 8), (1, 0), (-1, 0)], 1):
        inbox.send(sequence, sequence, *values)
    assert [inbox.queue.take(t) for t in range(9, 13)] == [(0, -1, 7), (0, 0, 8), (0, -1, 0), None]


def test_an_early_input_waits_for_its_tick(inbox):
    inbox.send(1, 3, 1, 0)
    assert [inbox.queue.take(tick) for tick in (1, 2, 3)] == [None, None, (0, 1, 0)]


def test_a_repeat_is_acknowledged_and_not_applied_again(inbox):
    inbox.send(1, 1, 0, 5)
    assert inbox.queue.take(1) and inbox.take_acknowledgement() and not inbox.take_acknowledgement()
    inbox.send(1, 2, 0, 5)
    assert inbox.queue.take(2) is None
    assert decode(*next(FrameDecoder(99).feed(inbox.take_acknowledgement()))).sequence == 1


@pytest.mark.parametrize(
    ("tick", "values", "words"),
    [
        (121, (1, 0), "more than 120 ticks"),
        (1, (2, 0), "step must be from -1 to 1"),
        (1, (1,), "2 values"),
    ],
)
def test_a_bad_input_is_refused_and_never_queued(inbox, tick, values, words):
    error = inbox.send(1, tick, *values)
    assert (error.code, error.request, words in error.message) == (wire.INPUT_REFUSED, 1, True)
    assert inbox.queue.take(999) is None
    assert inbox.send(2, 120, 1, 0) is None


def test_a_flood_or_a_huge_input_is_fatal(inbox):
    with refused(wire.TOO_LARGE, "4096"):
        inbox.send(1, 1, *[0] * 5000)
    with refused(wire.RATE_LIMITED, "60 inputs a second"):
        for sequence in range(1, 130):
            inbox.send(sequence, 1, 0, 0)


@pytest.mark.parametrize(("view_tick", "lag"), [(95, 5), (1, 12), (500, 0), (0, 0)])
def test_lag_is_clamped_before_it_is_journalled(inbox, view_tick, lag):
    inbox.send(1, 100, 1, 0, view_tick=view_tick)
    assert inbox.queue.take(100) == (lag, 1, 0)


def test_slow_ticks_do_not_drift_and_a_stall_is_repaid_five_at_a_time():
    schedule, now, ticks = Schedule(20, 0), 0.0, 0
    schedule.set_pace(1, False)
    while now < 60:
        now = max(now, schedule.next_at)
        ticks += schedule.take_due(now)
        now += 0.020
    assert ticks == 1200
    assert [schedule.take_due(now + 2) for _ in range(9)] == [5] * 8 + [0]


def test_input_again_is_the_last_input_one_tick_on(inbox):
    with refused(wire.OUT_OF_TURN, "expected Input"):
        inbox.again()
    inbox.send(1, 5, 1, 7, view_tick=2)
    inbox.again()
    taken = [inbox.queue.take(tick) for tick in (4, 5, 6, 7)]
    assert (taken, inbox.queue.applied) == ([None, (3, 1, 7), (3, 1, 7), None], 2)
    inbox.send(3, 8, 2, 0)
    assert inbox.again().request == 4
    inbox.reconnect(rewinds=True)
    with refused(wire.OUT_OF_TURN):
        inbox.again()


def acknowledged(inbox):
    return decode(*next(FrameDecoder(99).feed(inbox.take_acknowledgement()))).sequence


def test_a_stalled_clients_inputs_are_all_acknowledged_though_most_are_repeats(inbox):
    inbox.send(1, 1, 1, 0)
    for _ in range(99):
        inbox.again()
    assert inbox.queue.take(100) == (0, 1, 0)
    assert acknowledged(inbox) == 100


def test_a_long_run_that_changes_nothing_is_acknowledged_when_its_tick_comes(inbox):
    inbox.send(1, 1, 0, 5)
    inbox.send(2, 2, 0, 0)
    for _ in range(99):
        inbox.again()
    assert inbox.queue.take(1) and acknowledged(inbox) == 1
    assert inbox.queue.take(2) is None and acknowledged(inbox) == 101


def test_inputs_sent_again_to_a_match_that_is_gathering_are_acknowledged(inbox):
    gathering = Schedule(30, 0)
    for number in range(1, 101):
        message = wire.Input(sequence=number, tick=number, values=(0, 0))
        inbox.accept(message.SerializeToString(), 0, gathering)
    assert acknowledged(inbox) == 100


def test_a_sequence_cannot_be_walked_past_what_an_acknowledgement_holds(inbox):
    with refused(wire.MALFORMED, "sequence"):
        inbox.send(2**32 - 1, 1, 1, 0)
    inbox.send(2**31 - 1, 1, 1, 0)
    inbox.again()
    inbox.queue.take(2)
    assert acknowledged(inbox) == 2**31
