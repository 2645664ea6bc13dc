"""Spreads a burst of TLS handshakes over several turns of the event loop.

The budget for handshakes allows a thousand at once. In one turn they would take seconds, in which
the process would run no tick, renew no lease and answer no probe.
"""

from collections import deque
from collections.abc import Callable

from tickwright.throttling import TurnBudget
from tickwright.transport.layer import Layer, lost, stack

HANDSHAKES_A_TURN = 16
_MAX_EARLY_BYTES = 64 << 10


class HandshakeQueue:
    """Begins at most `HANDSHAKES_A_TURN` handshakes in a turn of the loop, in order.

    Each that waits has been counted against `handshakes_per_second`, which bounds their number.
    """

    def __init__(self) -> None:
        self._budget = TurnBudget(HANDSHAKES_A_TURN, on_refill=self._begin_waiting)
        self._waiting: deque[Callable[[], None]] = deque()

    def begin(self, handshake: Callable[[], None]) -> None:
        """Call `handshake` now if this turn of the loop has room, or else in a later turn."""
        if self._budget.try_spend():
            handshake()
        else:
            self._waiting.append(handshake)

    def _begin_waiting(self) -> None:
        while self._waiting and self._budget.try_spend():
            handshake = self._waiting.popleft()
            handshake()


class HandshakeGate(Layer):
    """Sits under a server's `TlsLayer`, holds the client's hello until its turn, and then leaves.

    A client that hangs up meanwhile costs no public-key work.
    """

    def __init__(self, queue: HandshakeQueue) -> None:
        self._queue = queue
        self._early = b""
        self._arrived_at = 0.0

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Keep the client's first bytes, and queue its handshake."""
        is_first = not self._early
        self._early += data
        self._arrived_at = arrived_at
        if is_first:
            self._queue.begin(self._open)
        elif len(self._early) > _MAX_EARLY_BYTES:
            self.sever(lost("it sent too much before its handshake"))

    def _open(self) -> None:
        stream = self.below
        tls = self.above
        if stream and tls:
            stack(stream, tls)
            tls.receive(self._early, self._arrived_at)
