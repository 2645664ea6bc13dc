"""Reads and writes an `EventLog`: a run of a match's backend events, as journals and calls hold it.

A seating is written once for all the events that share it, since it may be far larger than they.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tickwright.protocol.pb.journal_pb2 import BackendEvent, EventLog, Seating


class LoggedEvent(NamedTuple):
    """A backend event, with its number and who had each seat when it was raised."""

    number: int
    """The event's number, which rises by one with each event in a match's history."""
    event: BackendEvent
    seating: Seating


def events_in(log: EventLog, last_tick: int | None = None) -> list[LoggedEvent]:
    """A log's events in order, up to any `last_tick`.

    A journal whose end is torn may have a tick's events and not its frame. Those never happened.
    """
    found = []
    seating = log.seatings.get(_first_seating(log), Seating())
    for number in range(log.stored + 1, log.raised + 1):
        event = log.events[number]
        if last_tick is not None and event.tick > last_tick:
            break
        seating = log.seatings.get(number, seating)
        found.append(LoggedEvent(number, event, seating))
    return found


def log_of(events: Sequence[LoggedEvent]) -> EventLog:
    """The log that has just these events, which follow one another."""
    log = EventLog()
    last_seating = None
    for number, event, seating in events:
        log.events[number].CopyFrom(event)
        if seating is not last_seating:
            log.seatings[number].CopyFrom(seating)
            last_seating = seating
    if events:
        log.stored = events[0].number - 1
        log.raised = events[-1].number
    return log


def trim(log: EventLog) -> None:
    """Delete whatever is outside a log's run. The next event may still need the last seating."""
    first_seating = _first_seating(log)
    for number in list(log.events):
        if not log.stored < number <= log.raised:
            del log.events[number]
    for number in list(log.seatings):
        if not first_seating <= number <= log.raised:
            del log.seatings[number]


def _first_seating(log: EventLog) -> int:
    """The key of the seating that holds at the start of the run."""
    latest = min(log.stored + 1, log.raised)
    return max((number for number in log.seatings if number <= latest), default=0)
