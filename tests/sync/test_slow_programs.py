"""What a client does when its own program is slow, or stands still for a while."""

import pytest

from tests.browser.motion_vectors import script
from tests.browser.vectors import messages_in
from tests.support.pitch import STRIDE, pitch
from tickwright.protocol import wire
from tickwright.sync.match_client import MatchClient, Netcode

PERIOD_S = 0.02


@pytest.fixture(scope="module")
def opening():
    """The MatchJoined and the first state of a match at 50 Hz."""
    made = script(1, 0)
    (joined,) = messages_in(bytes.fromhex(made["joined"]))
    _, state = messages_in(bytes.fromhex(made["steps"][0]["receive"]))
    return joined, state


def joined_client(joined, **changes):
    changed = wire.MatchJoined(**changes)
    changed.MergeFrom(joined)
    client = MatchClient(changed, pitch, Netcode(feed="state"))
    client.on_joined(changed)
    client.receive(wire.Pace(next_tick=1, next_in_us=20_000, speed=1), 0, 0)
    return client


def at_tick(state, tick):
    return wire.State(tick=tick, delta=state.delta)


@pytest.mark.parametrize("frame_s", [0.007, 0.033, 0.07])
def test_a_predicted_row_moves_evenly_though_its_ticks_run_late(opening, frame_s):
    joined, state = opening
    client = joined_client(joined)
    client.receive(state, 0, 0)
    client.set_input({"move": -1})
    leads = []
    for frame in range(1, int(0.6 / frame_s)):
        now = frame * frame_s
        client.advance(now)
        drawn = client.follower.interpolated(now)["disc"][0]
        if now > 0.3:
            leads.append(-drawn.x / STRIDE - now / PERIOD_S)
    assert leads == pytest.approx([leads[0]] * len(leads), abs=0.02)
    assert drawn.x - client.follower.view["disc"][0].x <= 1.05 * STRIDE


@pytest.mark.parametrize("event_driven", [False, True])
def test_a_pace_that_waited_to_be_read_does_not_leave_the_clock_behind(opening, event_driven):
    joined, state = opening
    client = joined_client(joined, event_driven=event_driven)
    client.receive(at_tick(state, 250), 0, 0)
    client.advance(1)
    assert (client.present_tick(1) if event_driven else client.local_tick) == 300
