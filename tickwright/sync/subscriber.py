"""One connection's place on a feed."""

from typing import Protocol

from tickwright.protocol import TickwrightError
from tickwright.sync.inbox import Inbox

SKIP_ABOVE_BYTES = 16 << 10
"""A client with a larger backlog is skipped before anything is queued, and catches up later."""


class Outlet(Protocol):
    @property
    def backlog(self) -> int: ...

    def send(self, frames: bytes) -> None: ...
    def close(self, error: TickwrightError | None = None) -> None: ...


class Subscriber:
    def __init__(self, outlet: Outlet, user_id: str, seat: int, inbox: Inbox | None) -> None:
        self.outlet = outlet
        self.user_id = user_id
        self.seat = seat
        self.inbox = inbox
        self.tick = -1
        """The last tick it was sent, or -1 if it needs a whole state."""
        self.next_event = 0
        self.event_gap = False

    def send(self, latest: bytes, earlier: bytes = b"") -> None:
        """One write, with any acknowledgement just before the tick that it belongs to."""
        ack = self.inbox.acknowledgement() if self.inbox else b""
        self.outlet.send(earlier + ack + latest)
