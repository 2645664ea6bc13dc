"""The order of logins, and the times that refused clients are given."""

import pytest

from tests.support.play import refused
from tickwright.gateway.login_queue import AT_ONCE, LoginKind, LoginQueue
from tickwright.protocol import TickwrightError, wire
from tickwright.transport.retry_times import LATEST_S, SOONEST_S, RetryTimes


def tokens(queue, count):
    return [queue.enter(LoginKind.TOKEN, f"user {n}", 0) for n in range(count)]


def test_a_line_starts_its_logins_in_order_and_holds_up_no_other_line():
    queue, at_once = LoginQueue(max_unproven=99), AT_ONCE[LoginKind.PASSWORD]
    slow = [queue.enter(LoginKind.PASSWORD, "", 0) for _ in range(at_once + 3)]
    guest = queue.enter(LoginKind.OTHER, "", 0)
    assert queue.take_startable(0) == [*slow[:at_once], guest]
    queue.leave(slow[at_once], 1)  # Its client has gone.
    assert queue.take_startable(1) == []
    queue.leave(slow[0], 1)
    assert (queue.take_startable(1), len(queue)) == ([slow[at_once + 1]], 1)


def test_nobody_else_starts_while_a_player_of_a_live_match_waits():
    queue, at_once = LoginQueue(max_unproven=1), AT_ONCE[LoginKind.PLAYING]
    idle, *players = tokens(queue, at_once + 2)
    for each in players:
        queue.promote(each, 0)
    assert queue.take_startable(0) == players[:at_once]
    queue.leave(players[0], 0)
    assert queue.take_startable(0) == [players[-1], idle]


def test_one_token_can_fill_neither_the_queue_nor_the_first_line():
    queue = LoginQueue(max_unproven=1)
    places = [queue.enter(LoginKind.TOKEN, "pest", 0) for _ in range(4)]
    with refused(wire.SERVER_FULL):
        queue.enter(LoginKind.TOKEN, "pest", 0)
    for each in places:
        queue.promote(each, 0)
        queue.leave(each, 0)
    again = queue.enter(LoginKind.TOKEN, "pest", 0)
    queue.promote(again, 0)
    assert [each.kind for each in (places[-1], again)] == [LoginKind.PLAYING, LoginKind.TOKEN]


def test_those_turned_away_come_back_at_the_rate_that_their_line_has_shown():
    queue, at_once = LoginQueue(max_unproven=40), AT_ONCE[LoginKind.PASSWORD]
    for now in range(0, 600, 2):
        place = queue.enter(LoginKind.PASSWORD, "", now)
        queue.take_startable(now)
        queue.leave(place, now + 2)
    *_, last = [queue.enter(LoginKind.PASSWORD, "", 600) for _ in range(40)]
    assert queue.outlook(last).wait_ms == pytest.approx(39 * 2000 / at_once, rel=0.01)
    times_s = []
    for _ in range(81):
        with pytest.raises(TickwrightError) as caught:
            queue.enter(LoginKind.PASSWORD, "", 600)
        times_s.append(caught.value.retry_after_s)
    assert times_s[-1] - times_s[0] == pytest.approx(80 * 2 / at_once, rel=0.01)


def test_clients_that_ignore_their_retry_times_cannot_push_them_back_without_end():
    times = RetryTimes()
    given = [times.take(0, per_second=10) for _ in range(5000)]
    assert min(given) >= SOONEST_S and LATEST_S - 1 < max(given) <= LATEST_S
    assert times.take(2 * LATEST_S, per_second=10) == SOONEST_S
