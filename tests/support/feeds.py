"""Joins the two halves of the state feed by passing bytes, with no loop at all."""

from tickwright.protocol import FrameDecoder, decode, wire
from tickwright.sim import Setup, World
from tickwright.sync.follower import Certainty, Stats
from tickwright.sync.outbox import Outbox
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.schema import WireSchema, schema_of
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.state_follower import StateFollower
from tickwright.sync.subscriber import Subscriber


class Viewer:
    """A client with no game code: it has only the schema that was sent.

    It takes any game to run at 30 Hz, and draws three ticks behind.
    """

    def __init__(self, certainty, seat):
        schema = WireSchema.from_message(schema_of(certainty.world.game).to_message())
        self.seat, self.backlog, self.stats = seat, 0, Stats()
        self.follower = StateFollower(schema, {}, 30, seat, (), Outbox(()), self.stats, 0.1)
        self.subscriber = Subscriber(self, f"user{seat}", seat, None)
        self.states = []
        self._world = certainty.world

    def send(self, frames):
        for frame in FrameDecoder(1 << 24).feed(frames):
            state: wire.State = decode(*frame)
            self.states.append(state)
            self.follower.receive(state, 0, self._world.tick / 30)
        self.follower.confirm()

    def rows(self, table):
        return self.follower.view[table].matrix().tolist()

    @property
    def events(self):
        return [
            event for certainty, event in self.follower.notices if certainty is Certainty.CONFIRMED
        ]


class Theatre:
    def __init__(self, game, players=4, see_all=False):
        self.world = World(game, Setup.filled(game, players))
        self.feed = StateFeed(ReplicatedWorld(self.world), spectators_see_all=see_all)

    def viewer(self, seat):
        viewer = Viewer(self, seat)
        self.feed.subscribe(viewer.subscriber, None)
        return viewer

    def tick(self, count=1):
        for _ in range(count):
            self.world.step()
            self.feed.record()
            self.feed.publish()


def frame_message(tick, frame, world_hash=None):
    """A frame's message, built by protobuf."""
    inputs = [value for entry in frame.inputs for value in entry]
    changes = [each._asdict() for each in frame.changes]
    return wire.Frame(tick=tick, inputs=inputs, changes=changes, hash=world_hash)
