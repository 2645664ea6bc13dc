"""The matches that a worker has, from their arrival until the worker lets them go."""

import asyncio

from tickwright.battle.capacity import Capacity
from tickwright.battle.departures import Departures
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

KEEP_ENDED_S = 30
"""An ended match stays this long, so that a player who was away can still fetch its result."""


class MatchTable:
    """A worker's matches by id, and which of them the worker still answers for.

    A match is *owned* until the lobby has stored its result, or the match has moved or been put
    away. Only owned matches are reported to the lobby, and only they count towards `max_matches`.
    """

    def __init__(self, capacity: Capacity, departures: Departures, changed: asyncio.Event) -> None:
        """`changed` is set whenever a match stops being owned."""
        self.by_id: dict[str, Match] = {}
        """Every match, including those that have ended and are kept for `KEEP_ENDED_S`."""
        self.owned: dict[Match, None] = {}
        """The owned matches, oldest first."""
        self._capacity = capacity
        self._departures = departures
        self._changed = changed
        self._ended_at: dict[Match, float] = {}

    def add(self, match: Match, start: control.StartMatch, setup_s: float) -> None:
        """Put a match on the tick loop, in place of any earlier epoch of the same match."""
        if earlier := self.by_id.get(match.id):
            self.drop(earlier)
        self.by_id[match.id] = match
        self.owned[match] = None
        self._capacity.add(match, start, setup_s)

    def running(self, match_id: str) -> Match:
        """Find a match that can take an order. Raises NOT_FOUND, or MATCH_MOVED if it is asleep."""
        match = self.by_id.get(match_id)
        if match is None or match.result:
            raise TickwrightError(wire.NOT_FOUND, "that match is not running here")
        if match.phase is Phase.ASLEEP:
            raise TickwrightError(wire.MATCH_MOVED, "the match is going to sleep; try again")
        return match

    def note_ended(self, match: Match, now: float) -> bool:
        """Record that a match has published its result, and return whether that is news."""
        is_news = match not in self._ended_at
        self._ended_at.setdefault(match, now)
        return is_news

    def note_result_stored(self, match: Match) -> None:
        """Stop owning a match whose result the lobby has stored, and close its journal."""
        self.owned.pop(match, None)
        match.journal.writer.close()
        self._changed.set()

    def drop(self, match: Match, *, discard: bool = False) -> None:
        """Forget a match and disconnect its clients. With `discard`, delete its journal too."""
        if match in self.owned and not discard:
            error = TickwrightError(wire.MATCH_MOVED, "the match has moved")
        else:
            error = TickwrightError(wire.MATCH_NOT_FOUND, "the match is over")
        self.owned.pop(match, None)
        self._ended_at.pop(match, None)
        self._capacity.remove(match)
        del self.by_id[match.id]
        self._departures.let_go(match, error, discard=discard)
        self._changed.set()

    def drop_long_ended(self, now: float) -> None:
        """Drop each ended match that nobody has needed for `KEEP_ENDED_S`."""
        for match, ended_at in list(self._ended_at.items()):
            is_watched = match.delayed is not None and match.delayed.is_watched
            if is_watched or match in self.owned:
                self._ended_at[match] = now
            elif now - ended_at > KEEP_ENDED_S:
                self.drop(match)
