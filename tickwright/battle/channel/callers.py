"""A subscriber for each of the channel's callers, for as long as its calls keep coming."""

import asyncio
from collections.abc import Callable

from tickwright.battle.match import Match
from tickwright.battle.seat import Player
from tickwright.cluster.background import wait_for_event
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb.control_pb2 import Viewer
from tickwright.sync.subscriber import Subscriber

_TIMER_SLACK_S = 0.01


class CallerOutlet:
    """Stands in for a connection, for a caller of the channel who is subscribed to events.

    A gateway reads events by their place in the match, which survives a move. So the frames that
    are sent to this outlet serve only to wake the calls that are waiting for events.
    """

    backlog = 0

    def __init__(
        self, match: Match, viewer: Viewer, lasts_s: float, on_closed: Callable[[], object]
    ) -> None:
        # An operator never makes a player count as connected, whichever seat's view it reads.
        user_id = "" if viewer.operator else viewer.user_id
        self.subscriber = Subscriber(self, user_id, viewer.seat, None, events_only=True)
        self._match = match
        self._lasts_s = lasts_s
        self._on_closed = on_closed
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._renewed_at = self._loop.time()
        self._timer: asyncio.TimerHandle | None = self._loop.call_later(lasts_s, self._expire)

    def renew(self) -> None:
        """Note that another call has come, which puts off the caller's expiry."""
        self._renewed_at = self._loop.time()

    async def wait_for_news(self, timeout_s: float) -> None:
        """Wait until the view has new events, or the match has ended or moved."""
        self._news.clear()
        await wait_for_event(self._news, timeout_s)

    def send(self, frames: bytes) -> None:
        """Wake the calls that are waiting for news. The frames themselves are not used."""
        self._news.set()

    def close(self, error: TickwrightError | None = None) -> None:
        """Stop the expiry timer, and wake any waiting call."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._on_closed()
            self._news.set()

    def _expire(self) -> None:
        left_s = self._renewed_at + self._lasts_s - self._loop.time()
        if left_s > _TIMER_SLACK_S:
            self._timer = self._loop.call_later(left_s, self._expire)
        else:
            self._match.attendance.leave(self.subscriber)
            self.close()


class Callers:
    """A worker's callers: one for each user of a match, and one for each seat an operator reads."""

    def __init__(self, lasts_s: float) -> None:
        self._lasts_s = lasts_s
        self._callers: dict[tuple[Match, int, str], CallerOutlet] = {}

    def renew(self, match: Match, viewer: Viewer, player: Player | None) -> CallerOutlet:
        """Find or make a viewer's caller, and put off its expiry.

        The caller makes its user count as connected, unless the user is on a feed.
        """
        key = (match, viewer.seat, "" if viewer.operator else viewer.user_id)
        caller = self._callers.get(key)
        if caller is None:
            caller = CallerOutlet(match, viewer, self._lasts_s, lambda: self._callers.pop(key))
            self._callers[key] = caller
            in_world = player is None or match.seats.in_world(player)
            match.live.subscribe_to_events(
                caller.subscriber, in_world=in_world, operator=viewer.operator
            )
        caller.renew()
        if not viewer.operator and match.attendance.attendant(viewer.user_id) is None:
            match.attendance.attend(caller.subscriber, player)
        return caller
