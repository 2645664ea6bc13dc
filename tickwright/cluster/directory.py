"""How processes reach each other by name, and agree on which gateway holds the lobby."""

from typing import Protocol

from tickwright.cluster.health import StoreHealth

EVERYONE = "everyone"
LEASE_S = 3.0
"""How long a gateway holds the lobby, or a worker its matches, without renewing."""


class Listener(Protocol):
    """A process, as its directory sees it."""

    id: str

    def on_data(self, data: bytes) -> None:
        """Take a message that was sent to this id, or to EVERYONE."""

    def on_link(self, up: bool) -> None:
        """Note that the link has come up or gone down. It comes back by itself.

        Messages are lost only around a link that goes down.
        """


class Directory(Protocol):
    """One process's link to the others."""

    health: StoreHealth

    async def open(self, listener: Listener) -> None:
        """Connect, and start delivering. Raises StoreError if the first connection fails."""

    def send(self, to: str, data: bytes) -> None:
        """Send to a listener's id or to EVERYONE. Messages arrive in order, and at most once."""

    async def hold(self, seconds: float) -> bool:
        """Take or renew the lobby's lease. Returns False if another has it, or the store fails."""

    async def release(self) -> None:
        """Give up the lease, if this process has it."""

    async def close(self) -> None:
        """Send what is queued, and disconnect."""
