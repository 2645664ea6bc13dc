"""The server's half of the state feed. It keeps a `Stream` for each distinct view.

This module is compiled, and state_feed.pxd declares its classes' attributes.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tickwright.protocol import wire
from tickwright.sim import Audience
from tickwright.sync.audience import NONE
from tickwright.sync.delta_encoder import DeltaEncoder
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.stream import EVENTS_KEPT, ShownEvent, Stream
from tickwright.sync.subscriber import Subscriber
from tickwright.sync.viewpoint import Viewpoint

_MAX_IDLE_SPECTATOR_STREAMS = 64
_BACKEND = Audience.BACKEND


class History(NamedTuple):
    """The recent events of one view."""

    events: Sequence[wire.WorldEvent]
    whole_from: int
    """The first tick of which no event is missing."""


class StateFeed:
    """Sends each subscriber the deltas and events of its view.

    Those with one view share a stream.
    """

    def __init__(self, replicated: ReplicatedWorld, *, spectators_see_all: bool) -> None:
        self._replicated = replicated
        self._world = replicated.world
        self._spectators_see_all = spectators_see_all
        self._encoder = DeltaEncoder(replicated.schema)
        self._streams: dict[tuple[str, object], Stream] = {}
        self._stream_of: dict[Subscriber, Stream] = {}
        self._first_events: dict[int, int] = {}
        game = self._world.game
        self._by_seat = bool(game.interest) or Audience.OWNER in game.audiences
        self._by_team = bool(game.vision) or Audience.TEAM in game.audiences

    def welcome(self, seat: int) -> None:
        """Start a new player's view of a seat.

        Their events start here, and nothing is inherited.
        """
        earlier = self._streams.pop(("seat", seat), None)
        stream = self._stream_for(seat, "")
        for operator in list(earlier.subscribers) if earlier else ():  # They follow the seat.
            self.unsubscribe(operator)
            self.subscribe(operator, None)
        stream.first_tick = min(stream.first_tick, self._world.tick)
        self._first_events[seat] = stream.next_event

    def subscribe(
        self, subscriber: Subscriber, last_event: int | None, *, all_seeing: bool = False
    ) -> None:
        """Add a subscriber. `last_event` is where a resuming client had got to.

        One that takes only events, and has no seat, hears those of the whole map. It hears hidden
        ones too if it, or any spectator, is `all_seeing`.
        """
        if subscriber.events_only and subscriber.seat == NONE:
            stream = self._whole_map_stream(all_seeing or self._spectators_see_all)
        else:
            stream = self._stream_for(subscriber.seat, subscriber.user_id)
        self._stream_of[subscriber] = stream
        stream.subscribers.append(subscriber)
        subscriber.need_full_state()
        start = stream.next_event
        if not subscriber.events_only:
            start = self._first_events.pop(subscriber.seat, start)
        subscriber.start_events_at(start if last_event is None else last_event + 1)

    def resume_after(self, subscriber: Subscriber, tick: int, *, complete: bool) -> None:
        """Resume a client's events after its last tick, since its numbers were another owner's."""
        stream = self._stream_of[subscriber]
        missed = sum(event.tick > tick for event in stream.events)
        has_gap = not complete or missed == EVENTS_KEPT
        subscriber.start_events_at(stream.next_event - missed, gap=has_gap)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        """Stop sending to a subscriber. Its stream stays, so that it can resume."""
        stream = self._stream_of.pop(subscriber)
        stream.subscribers.remove(subscriber)
        idle = [key for key, s in self._streams.items() if key[0] == "user" and not s.subscribers]
        if len(idle) > _MAX_IDLE_SPECTATOR_STREAMS:
            del self._streams[idle[0]]

    def history(self, subscriber: Subscriber) -> History:
        """The recent events of a subscriber's view."""
        stream = self._stream_of[subscriber]
        events = stream.events
        has_overflowed = stream.next_event - 1 > len(events)
        return History(events, events[0].tick + 1 if has_overflowed else stream.first_tick)

    def set_viewport(self, subscriber: Subscriber, port: wire.Viewport) -> None:
        """Move the area of interest of a subscriber's view."""
        if stream := self._stream_of.get(subscriber):
            stream.viewpoint.set_viewport(port.x, port.y, port.half_width, port.half_height)

    def record(self) -> None:
        """Note the events of the tick just run, also for views whose players are away."""
        world = self._world
        for event in world.announced:
            if event.__table__.audience is _BACKEND:
                continue
            by_clearance: dict[int, ShownEvent] = {}
            for stream in self._streams.values():
                clearance = stream.viewpoint.hears(event)
                if clearance is None:
                    continue
                if clearance not in by_clearance:
                    message = self._replicated.schema.event_message(world.tick, event, clearance)
                    by_clearance[clearance] = ShownEvent(message)
                stream.add_event(by_clearance[clearance])

    def publish(self, last: bool = False) -> None:
        """Bring every client up to date. On the `last` tick even a backlogged one is."""
        if self._by_team and not self._by_seat:
            self._follow_team_changes()
        tick = self._world.tick
        for stream in self._streams.values():
            stream.publish(tick, last)

    def _follow_team_changes(self) -> None:
        for subscriber, stream in list(self._stream_of.items()):
            if subscriber.seat != NONE and self._stream_for(subscriber.seat, "") is not stream:
                self.unsubscribe(subscriber)
                self.subscribe(subscriber, None)

    def _new_stream(self, viewpoint: Viewpoint) -> Stream:
        return Stream(viewpoint, self._encoder, self._world.jump_log, self._world.tick + 1)

    def _whole_map_stream(self, all_seeing: bool) -> Stream:
        if not (self._by_seat or self._by_team):
            return self._stream_for(NONE, "")
        key = ("whole map", all_seeing)
        if key not in self._streams:
            viewpoint = Viewpoint(self._replicated, all_seeing=all_seeing, whole=True)
            self._streams[key] = self._new_stream(viewpoint)
        return self._streams[key]

    def _stream_for(self, seat: int, user_id: str) -> Stream:
        team = NONE
        all_seeing = False
        key: tuple[str, object]
        if not (self._by_seat or self._by_team):
            key = ("everyone", None)
            seat = NONE
        elif seat == NONE:
            all_seeing = self._spectators_see_all
            key = ("user", user_id) if self._world.game.interest else ("spectators", None)
        elif self._by_seat:
            key = ("seat", seat)
        else:
            team = self._world.seats[seat].team
            seat = NONE
            key = ("team", team)
        if key not in self._streams:
            viewpoint = Viewpoint(self._replicated, seat=seat, team=team, all_seeing=all_seeing)
            self._streams[key] = self._new_stream(viewpoint)
        return self._streams[key]
