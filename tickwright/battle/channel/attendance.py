"""Counts a channel's caller as connected to a match, for as long as its calls keep coming."""

import asyncio

from tickwright.battle.match import Match
from tickwright.battle.seats import Player
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb.control_pb2 import Viewer
from tickwright.sync.subscriber import Subscriber


class _Lease:
    """It stands where a connection would, and is sent nothing."""

    backlog = 0

    def __init__(self, match: Match, viewer: Viewer, lasts_s: float) -> None:
        self.subscriber = Subscriber(self, viewer.user_id, viewer.seat, None)
        self._loop = asyncio.get_running_loop()
        self.renewed_at = self._loop.time()
        self._match, self._lasts_s = match, lasts_s
        self._timer = self._loop.call_later(lasts_s, self._look)

    def send(self, frames: bytes) -> None:
        pass

    def close(self, error: TickwrightError | None = None) -> None:
        self._timer.cancel()

    def _look(self) -> None:
        if (left_s := self.renewed_at + self._lasts_s - self._loop.time()) > 0.01:
            self._timer = self._loop.call_later(left_s, self._look)
        else:
            self._match.disconnect(self.subscriber)


def attend(match: Match, viewer: Viewer, player: Player | None, lasts_s: float) -> None:
    """A connection on a feed keeps its place, and may take this one's."""
    now, attendant = asyncio.get_running_loop().time(), match.attendant(viewer.user_id)
    if attendant is None:
        match.attend(_Lease(match, viewer, lasts_s).subscriber, player, now)
    elif isinstance(attendant.outlet, _Lease):
        attendant.outlet.renewed_at = now
