"""Reads a view's events from those that the state feed keeps, so that a tick does no more work."""

from itertools import takewhile

from tickwright.battle.match import Match
from tickwright.protocol.pb import control_pb2 as control
from tickwright.sync.subscriber import Subscriber


def present(match: Match) -> control.EventPlace:
    """Until the first tick, this takes in the events of the setup."""
    tick = match.world.tick
    return control.EventPlace(epoch=match.epoch, tick=tick + 1 if tick else 0)


def events_from(
    match: Match, subscriber: Subscriber, start: control.EventPlace
) -> control.EventBatch:
    """The events of a subscriber's view from a place on, with a gap if some are not kept."""
    live, end = match.live, match.world.tick + 1
    history = live.states.history(subscriber)
    # A restored world does not raise its checkpoint's own events again.
    whole_from = max(history.whole_from, live.first_tick + 1 if live.first_tick else 0)
    last_seen = start.tick if start.skip else start.tick - 1
    same_history = start.epoch == match.epoch or match.inherits(start.epoch, last_seen)
    tick, skip, gap = start.tick, start.skip, False
    if not same_history or last_seen >= end:
        tick, skip, gap = end, 0, True
    elif tick < whole_from:
        tick, skip, gap = whole_from, 0, True
    newest_first = list(takewhile(lambda event: event.tick >= tick, reversed(history.events)))
    return control.EventBatch(
        start=control.EventPlace(epoch=match.epoch, tick=tick, skip=skip),
        next=control.EventPlace(epoch=match.epoch, tick=end),
        gap=gap,
        events=newest_first[::-1][skip:],
    )
