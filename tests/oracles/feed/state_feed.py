"""The server's half of the state feed."""

from collections import deque
from itertools import islice

from tests.oracles.feed.audience import NONE
from tests.oracles.feed.encoder import DeltaEncoder
from tests.oracles.feed.viewpoint import Viewpoint
from tickwright.protocol import encode, wire
from tickwright.sim import Audience

SKIP_ABOVE_BYTES = 16 << 10
EVENTS_KEPT = 512
_MAX_IDLE_SPECTATOR_STREAMS = 64


class Subscriber:
    def __init__(self, outlet, user_id, seat):
        self.outlet, self.user_id, self.seat = outlet, user_id, seat
        self.send = outlet.send
        self.tick, self.next_event, self.event_gap = -1, 0, False


class _Stream:
    """A view, and its events. They are numbered by view, so a number betrays no hidden event."""

    def __init__(self, viewpoint, first_tick):
        self.viewpoint = viewpoint
        self.first_tick = first_tick
        self.subscribers = []
        self.tick = -1
        self.events = deque(maxlen=EVENTS_KEPT)
        self.next_event = 1
        self.unsent = []
        """Since the last update. Those who are keeping up get them all, however many."""


class StateFeed:
    def __init__(self, scene, *, spectators_see_all):
        self._scene = scene
        self._world = scene.world
        self._spectators_see_all = spectators_see_all
        self._encoder = DeltaEncoder(scene.schema)
        self._streams = {}
        self._stream_of = {}
        self._first_events = {}
        game = self._world.game
        self._by_seat = game.interest is not None or Audience.OWNER in game.audiences
        self._by_team = game.vision is not None or Audience.TEAM in game.audiences

    def welcome(self, seat):
        """A player has entered the world. Their events start here, and nothing is inherited."""
        self._streams.pop(("seat", seat), None)
        stream = self._stream_for(seat, "")
        stream.first_tick = min(stream.first_tick, self._world.tick)
        self._first_events[seat] = stream.next_event

    def subscribe(self, subscriber, last_event):
        """`last_event` is where a resuming client had got to."""
        stream = self._stream_of[subscriber] = self._stream_for(subscriber.seat, subscriber.user_id)
        stream.subscribers.append(subscriber)
        subscriber.tick = -1
        start = self._first_events.pop(subscriber.seat, stream.next_event)
        subscriber.next_event = start if last_event is None else last_event + 1

    def unsubscribe(self, subscriber):
        stream = self._stream_of.pop(subscriber)
        stream.subscribers.remove(subscriber)
        idle = [key for key, s in self._streams.items() if key[0] == "user" and not s.subscribers]
        if len(idle) > _MAX_IDLE_SPECTATOR_STREAMS:
            del self._streams[idle[0]]

    def set_viewport(self, subscriber, port):
        if stream := self._stream_of.get(subscriber):
            stream.viewpoint.set_viewport(port.x, port.y, port.half_width, port.half_height)

    def record(self):
        """Note the events of the tick just run, also for views whose players are away."""
        world = self._world
        for event in world.announced:
            messages = {}
            for stream in self._streams.values():
                clearance = stream.viewpoint.hears(event)
                if clearance is None:
                    continue
                if clearance not in messages:
                    schema = self._scene.schema
                    messages[clearance] = schema.event_message(world.tick, event, clearance)
                stream.events.append(messages[clearance])
                stream.unsent.append(messages[clearance])
                stream.next_event += 1

    def publish(self, *, last=False):
        """Bring every client up to date. On the `last` tick even a backlogged one is."""
        if self._by_team and not self._by_seat:
            self._follow_team_changes()
        tick = self._world.tick
        for stream in self._streams.values():
            due = [
                s
                for s in stream.subscribers
                if s.tick != tick and (last or s.outlet.backlog <= SKIP_ABOVE_BYTES)
            ]
            if due:
                self._update(stream, due, tick)
            stream.unsent.clear()

    def _update(self, stream, due, tick):
        viewpoint, baseline, shared = stream.viewpoint, stream.tick, b""
        first_unsent = stream.next_event - len(stream.unsent)
        if baseline != tick:
            stream.tick, picture = tick, viewpoint.look()
            state = wire.State(
                tick=tick,
                back=tick - baseline,
                delta=self._encoder.encode(viewpoint.previous, picture),
            )
            if stream.unsent:
                state.events.extend(stream.unsent)
                state.first_event = first_unsent
            shared = encode(state)
        full = b""
        for subscriber in due:
            if subscriber.tick == baseline != -1 and subscriber.next_event == first_unsent:
                subscriber.send(shared)
            else:
                full = full or self._encoder.encode(None, viewpoint.picture)
                catch_up = self._catch_up(stream, subscriber.next_event, full)
                catch_up.event_gap |= subscriber.event_gap
                subscriber.event_gap = False
                subscriber.send(encode(catch_up))
            subscriber.tick, subscriber.next_event = tick, stream.next_event

    def _catch_up(self, stream, wanted, full):
        oldest = stream.next_event - len(stream.events)
        gap = not oldest <= wanted <= stream.next_event
        first = oldest if gap else wanted
        events = islice(stream.events, first - oldest, None)
        return wire.State(
            tick=stream.tick, delta=full, events=events, first_event=first, event_gap=gap
        )

    def _follow_team_changes(self):
        for subscriber, stream in list(self._stream_of.items()):
            if self._stream_for(subscriber.seat, subscriber.user_id) is not stream:
                self.unsubscribe(subscriber)
                self.subscribe(subscriber, None)

    def _stream_for(self, seat, user_id):
        team, all_seeing = NONE, False
        if not (self._by_seat or self._by_team):
            key, seat = ("everyone", None), NONE
        elif seat == NONE:
            all_seeing = self._spectators_see_all
            key = ("user", user_id) if self._world.game.interest else ("spectators", None)
        elif self._by_seat:
            key = ("seat", seat)
        else:
            seat, team = NONE, self._world.seats[seat].team
            key = ("team", team)
        if key not in self._streams:
            viewpoint = Viewpoint(self._scene, seat=seat, team=team, all_seeing=all_seeing)
            self._streams[key] = _Stream(viewpoint, self._world.tick + 1)
        return self._streams[key]
