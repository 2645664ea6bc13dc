"""Where a subscriber's frames go."""

from typing import Protocol

from tickwright.protocol import TickwrightError


class Outlet(Protocol):
    """A `transport.Connection`, or what stands for one on the channel."""

    @property
    def backlog(self) -> int:
        """How many bytes are waiting to be written."""

    def send(self, frames: bytes) -> None:
        """Write some whole frames."""

    def close(self, error: TickwrightError | None = None) -> None:
        """End the connection, and tell the peer of any error."""
