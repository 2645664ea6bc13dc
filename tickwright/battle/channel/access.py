"""Finds a channel call's match, and checks that the caller may be there."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from tickwright.battle.channel.callers import CallerOutlet, Callers
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.battle.seat import Player
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import ROUTE_KEPT_S
from tickwright.protocol.pb.control_pb2 import Viewer
from tickwright.protocol.tickets import SPECTATOR, Admission


class AdmittedViewer(NamedTuple):
    """A viewer who has been let into a match."""

    match: Match
    viewer: Viewer
    player: Player | None

    @property
    def has_view(self) -> bool:
        """Whether the viewer may see the seat's view.

        Until the world has a late joiner, that view is still the last occupant's.
        """
        return self.player is None or self.match.seats.in_world(self.player)


class Access:
    """Admits the channel's callers to a worker's matches."""

    def __init__(self, matches: Mapping[str, Match], idle_timeout_s: float) -> None:
        self._matches = matches
        self._callers = Callers(idle_timeout_s)
        self._loop = asyncio.get_running_loop()
        self._admitted_at = -math.inf

    @property
    def expecting_calls(self) -> bool:
        """Whether a gateway may still have a route to this worker.

        A draining worker stays until then, so that such a call is refused rather than left waiting.
        """
        return self._loop.time() - self._admitted_at < 2 * ROUTE_KEPT_S

    def admit(self, viewer: Viewer) -> AdmittedViewer:
        """Admit a viewer. Raises TickwrightError if the match is gone or the ticket is void."""
        match = self._matches.get(viewer.match_id)
        if match is None or match.phase in (Phase.CLOSED, Phase.ASLEEP):
            raise moved()
        self._admitted_at = self._loop.time()
        if viewer.operator:
            return AdmittedViewer(match, viewer, None)
        admission = Admission(match.id, match.epoch, viewer.seat, viewer.user_id)
        return AdmittedViewer(match, viewer, match.attendance.admit(admission, self._admitted_at))

    async def admit_to_look(self, viewer: Viewer) -> AdmittedViewer:
        """Admit a viewer once the world is at a durable tick, as it stays until the next await."""
        admitted = self.admit(viewer)
        while not admitted.match.is_published:
            await next_publish(admitted.match)
            admitted = self.admit(viewer)
        if viewer.seat == SPECTATOR and not viewer.operator and admitted.match.delayed:
            why = "this room delays its spectators, so they can watch only on a feed"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        return admitted

    def attend(self, admitted: AdmittedViewer) -> CallerOutlet:
        """Count the viewer as present, until its calls stop."""
        return self._callers.renew(*admitted)


async def next_publish(match: Match, timeout_s: float | None = None) -> None:
    """Wait until the match is next published or closed, or the time is up."""
    published = asyncio.Event()
    match.after_publish(published.set)
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await published.wait()


def moved() -> TickwrightError:
    """Make the error that has a gateway look for the match again."""
    return TickwrightError(wire.MATCH_MOVED, "the match is moving to another worker")
