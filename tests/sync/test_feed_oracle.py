"""For any game, every viewer is sent the bytes that the released state feed sent."""

from random import Random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracles.feed import decoder as released_decoder
from tests.oracles.feed import scene as released_scene
from tests.oracles.feed import schema as released_schema
from tests.oracles.feed import state_feed as released_feed
from tests.support.random_games import SEATS, random_game
from tickwright.protocol import FrameDecoder, TickwrightError, decode, encode, wire
from tickwright.sim import Frame, SeatChange, Setup, World
from tickwright.sync.delta_decoder import DeltaDecoder
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.schema import schema_of
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

TICKS = 14


class Outlet:
    def __init__(self):
        self.backlog = 0
        self.sent = []

    def send(self, frames):
        self.sent.append(frames)

    def states(self):
        return [decode(*frame) for frame in FrameDecoder(1 << 24).feed(b"".join(self.sent))]


class BothFeeds:
    """One world on the native feed and on the released one. A viewer is a subscriber to each."""

    def __init__(self, random):
        game, see_all = random_game(random), random.random() < 0.5
        self.random = random
        self.world = World(game, Setup.filled(game, SEATS, random.randrange(100)))
        self.feeds = (
            StateFeed(ReplicatedWorld(self.world), spectators_see_all=see_all),
            released_feed.StateFeed(released_scene.Scene(self.world), spectators_see_all=see_all),
        )
        self.viewers = []

    def join(self, seat):
        user = f"user{self.random.randrange(2)}"
        viewer = (
            Subscriber(Outlet(), user, seat, None),
            released_feed.Subscriber(Outlet(), user, seat),
        )
        self.viewers.append(viewer)
        for feed, subscriber in zip(self.feeds, viewer, strict=True):
            feed.subscribe(subscriber, None)

    def unsettle(self):
        """Perhaps one viewer arrives, falls behind or catches up, and looks elsewhere."""
        random = self.random
        if random.random() < 0.2:
            self.join(random.randrange(-1, SEATS))
        viewer = random.choice(self.viewers)
        backlog = random.choice([0, 0, released_feed.SKIP_ABOVE_BYTES + 1])
        size = random.choice([0, 10, 40, 1 << 40])
        port = wire.Viewport(x=random.randrange(90), y=30, half_width=size, half_height=25)
        looks_elsewhere = random.random() < 0.3
        for feed, subscriber in zip(self.feeds, viewer, strict=True):
            subscriber.outlet.backlog = backlog
            if looks_elsewhere:
                feed.set_viewport(subscriber, port)

    def tick(self):
        random, changes = self.random, ()
        if random.random() < 0.1:
            changes = (SeatChange(random.randrange(SEATS), team=random.randrange(2)),)
        self.world.step(Frame((), changes))
        is_published = random.random() < 0.85
        for feed in self.feeds:
            feed.record()
            if is_published:
                feed.publish()


def played(seed):
    both = BothFeeds(Random(seed))
    for seat in (*range(SEATS - 1), -1):
        both.join(seat)
    with np.errstate(over="ignore"):
        for _ in range(TICKS):
            both.unsettle()
            both.tick()
    return both


def without_jump_history(frame):
    """A full state has gained that one field, which released clients skip."""
    (state,) = (decode(*each) for each in FrameDecoder(1 << 24).feed(frame))
    if state.back:
        return frame
    state.ClearField("jump_history")
    return encode(state)


@settings(max_examples=60)
@given(st.integers(0))
def test_every_viewer_is_sent_the_released_bytes(seed):
    for ours, theirs in played(seed).viewers:
        sent = [without_jump_history(each) for each in ours.outlet.sent]
        assert sent == theirs.outlet.sent, (ours.outlet.states(), ours.seat)


def decoded(decoder, schema, baseline, tick, delta):
    """A snapshot and its cells, or None twice if the delta is refused."""
    try:
        with np.errstate(over="ignore"):
            snapshot = decoder.decode(baseline, tick, delta)
    except TickwrightError:
        return None, None
    widths = [2 + 2 * len(each) for each in schema.columns]
    return snapshot, [snapshot.table(at)[:, :width].tolist() for at, width in enumerate(widths)]


@settings(max_examples=15)
@given(st.integers(0))
def test_deltas_whole_or_damaged_decode_as_they_did_or_are_refused_alike(seed):
    both, random = played(seed), Random(seed)
    schema = schema_of(both.world.game)
    ours = DeltaDecoder(schema)
    theirs = released_decoder.DeltaDecoder(released_schema.schema_of(both.world.game))
    our_snapshot = their_snapshot = None
    for state in both.viewers[0][0].outlet.states():
        our_base, their_base = (our_snapshot, their_snapshot) if state.back else (None, None)
        damaged = [bytearray(state.delta) for _ in range(4)]
        for each in damaged:
            each[random.randrange(len(each))] ^= 1 << random.randrange(8)
        for delta in map(bytes, (*damaged, state.delta[:-1], state.delta)):
            our_snapshot, our_cells = decoded(ours, schema, our_base, state.tick, delta)
            their_snapshot, their_cells = decoded(theirs, schema, their_base, state.tick, delta)
            assert our_cells == their_cells
        assert our_snapshot is not None
