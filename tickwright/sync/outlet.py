"""Where a subscriber's frames go."""

from typing import Protocol

from tickwright.protocol import TickwrightError


class Outlet(Protocol):
    """A `transport.Connection`, or what stands for one on the channel."""

    @property
    def backlog(self) -> int: ...

    def send(self, frames: bytes) -> None: ...
    def close(self, error: TickwrightError | None = None) -> None: ...
