"""Reads a view's events from those that the state feed keeps, so that a tick does no more work."""

from itertools import takewhile

from tickwright.battle.match import Match
from tickwright.protocol.pb import control_pb2 as control
from tickwright.sync.subscriber import Subscriber


def present(match: Match) -> control.EventPlace:
    """Return the place just after a match's latest event.

    Until the first tick, the place is before the events of the setup, so that a reader gets those.
    """
    tick = match.world.tick
    return control.EventPlace(epoch=match.epoch, tick=tick + 1 if tick else 0)


def events_from(
    match: Match, subscriber: Subscriber, start: control.EventPlace
) -> control.EventBatch:
    """Return the events of a subscriber's view from a place on.

    The batch is marked as having a gap if some of those events are no longer kept.
    """
    live = match.live
    end = match.world.tick + 1
    history = live.states.history(subscriber)
    # A restored world does not raise its checkpoint's own events again.
    whole_from = max(history.whole_from, live.first_tick + 1 if live.first_tick else 0)
    last_seen = start.tick if start.skip else start.tick - 1
    same_history = start.epoch == match.epoch or match.inherits(start.epoch, last_seen)
    if not same_history or last_seen >= end:
        first = control.EventPlace(epoch=match.epoch, tick=end)
        gap = True
    elif start.tick < whole_from:
        first = control.EventPlace(epoch=match.epoch, tick=whole_from)
        gap = True
    else:
        first = control.EventPlace(epoch=match.epoch, tick=start.tick, skip=start.skip)
        gap = False
    newest_first = list(takewhile(lambda event: event.tick >= first.tick, reversed(history.events)))
    return control.EventBatch(
        start=first,
        next=control.EventPlace(epoch=match.epoch, tick=end),
        gap=gap,
        events=newest_first[::-1][first.skip :],
    )
