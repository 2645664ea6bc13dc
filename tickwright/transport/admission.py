"""Decides who may have a session, and keeps count of those who do."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from math import ceil

from tickwright.protocol import PROTOCOL_VERSION, TickwrightError, encode, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.rate import KeyedBuckets, TokenBucket
from tickwright.transport.connection import LINGER_S, ByteTotals, Connection
from tickwright.transport.counts import ConnectionCounts
from tickwright.transport.endpoint import is_loopback
from tickwright.transport.handshake_queue import HandshakeQueue
from tickwright.transport.limits import Limits
from tickwright.transport.retry_times import LATEST_S, RetryTimes
from tickwright.transport.session import Session, SessionRegistry

OpenSession = Callable[[Connection, SessionRegistry], Session]

_MAX_LINGERING = 4096
_HANDSHAKE_BURST_S = 5
_ONE_ADDRESS_SHARE = 0.25
_MAX_ADDRESSES_TRACKED = 10_000
_EXPLANATIONS_A_SECOND = 256
_WHEN_FULL_RETRY_S = 5.0
"""The retry time when the server is full. It is long, since only a departure frees a place."""
_CHECKS_A_TURN = 1000
_DAY_S = 86_400


class AdmissionControl:
    """Applies one process's `Limits` to the peers of all its listening sockets."""

    def __init__(
        self, limits: Limits, open_session: OpenSession, public_seal_key: bytes, *, encrypted: bool
    ) -> None:
        self.limits = limits
        self.public_seal_key = public_seal_key
        self.handshake_queue = HandshakeQueue()
        self._open_session = open_session
        self._loop = asyncio.get_running_loop()
        rate = limits.handshakes_per_second
        share = rate * _ONE_ADDRESS_SHARE
        self._handshakes = TokenBucket(rate, rate * _HANDSHAKE_BURST_S)
        self._handshakes_by_address = KeyedBuckets(
            share, ceil(share * _HANDSHAKE_BURST_S), _MAX_ADDRESSES_TRACKED
        )
        self._arrivals_per_second = limits.arrivals_per_second(encrypted=encrypted)
        self._retry_times = RetryTimes()
        # A refused socket stays open for a moment to be told why, and those must not pile up.
        self._explanations = TokenBucket(_EXPLANATIONS_A_SECOND, _EXPLANATIONS_A_SECOND)
        self._sessions = ConnectionCounts[Session](limits)
        self._anonymous: set[Session] = set()
        self._closed_at: deque[float] = deque(maxlen=_MAX_LINGERING)
        self._refusals: Counter[int] = Counter()
        self._drops: Counter[str] = Counter()
        self._totals = ByteTotals()

    def may_shake_hands(self, host: str) -> bool:
        """Whether there is time for the public-key work of one more handshake."""
        now = self._loop.time()
        address = self.limits.counted_as(host)
        within_share = not address or self._handshakes_by_address[address].take(now)
        if within_share and (is_loopback(host) or self._handshakes.take(now)):
            return True
        self.count_drop("handshakes")
        return False

    def refusal(self, host: str) -> TickwrightError | None:
        """Return the error with which to turn a new peer away, or None if it may connect."""
        limits = self.limits
        closed_at = self._closed_at
        if len(self._sessions) >= limits.max_connections:
            why = "the server is full"
            retry_after_s = _WHEN_FULL_RETRY_S
        elif self._sessions.is_at_limit(host):
            why = "too many connections from this address"
            retry_after_s = _WHEN_FULL_RETRY_S
        elif len(self._anonymous) >= limits.max_anonymous:
            why = "too many logins are under way"
            retry_after_s = self.next_retry_s()
        elif len(closed_at) == _MAX_LINGERING and self._loop.time() - closed_at[0] < LINGER_S:
            why = "too many connections are still closing"
            retry_after_s = self.next_retry_s()
        else:
            return None
        self.count_refusal(wire.SERVER_FULL)
        return TickwrightError(wire.SERVER_FULL, why, retry_after_s)

    def welcome(self) -> wire.Welcome:
        """Make the Welcome that tells a new session about this server."""
        limits = self.limits
        per_second = limits.handshakes_per_second
        # A client is told only once, so this allows for the number of clients to double.
        crowd = min(2 * len(self._sessions), limits.max_connections)
        return wire.Welcome(
            version=PROTOCOL_VERSION,
            seal_key=self.public_seal_key,
            idle_timeout_ms=int(limits.idle_timeout_s * 1000),
            handshake_wait_ms=int(min(limits.max_connections / per_second, _DAY_S) * 1000),
            longest_backoff_ms=int(min(crowd / per_second, LATEST_S) * 1000),
        )

    def next_retry_s(self) -> float:
        """How long one more refused client should stay away."""
        return self._retry_times.take(self._loop.time(), self._arrivals_per_second)

    def accept(self, connection: Connection) -> None:
        """Open a session, for a peer that has no `refusal`."""
        connection.count_in(self._totals)
        session = self._open_session(connection, self)
        self._sessions.add(session, connection.host)
        self._anonymous.add(session)

    def accept_or_refuse(self, connection: Connection) -> None:
        """Open a session, or tell the peer why not and close the connection."""
        refusal = self.refusal(connection.host)
        if refusal is None:
            self.accept(connection)
        elif self._explanations.take(self._loop.time()):
            connection.close(refusal)
        else:
            # The peer is still told, so that it keeps away, but delivery is not waited for.
            connection.send(encode(refusal.to_wire(fatal=True)))
            connection.drop(refusal)

    def count_as_anonymous(self, session: Session, is_anonymous: bool) -> None:
        """Say whether a session counts towards `max_anonymous`."""
        if is_anonymous and not session.connection.closed:
            self._anonymous.add(session)
        else:
            self._anonymous.discard(session)

    def on_closed(self, session: Session, *, lingers: bool) -> None:
        """Forget a session. If it `lingers`, its socket stays open for a moment yet."""
        self._sessions.remove(session)
        if lingers:
            self._closed_at.append(self._loop.time())
        self._anonymous.discard(session)

    def close_overdue(self, now: float) -> None:
        """Close each session that has been silent, slow to log in or slow to read for too long."""
        self._check(list(self._sessions), 0, now)

    def close_all(self, error: TickwrightError) -> None:
        """Close every session, and tell them to come back one after another."""
        for number, session in enumerate(list(self._sessions), 1):
            retry_after_s = number / self._arrivals_per_second % LATEST_S
            session.connection.close(TickwrightError(error.code, error.message, retry_after_s))

    def count_refusal(self, code: int) -> None:
        """Count an error that was sent to a peer, or that a peer closed with."""
        if code in wire.ErrorCode.DESCRIPTOR.values_by_number:  # A peer may close with any number.
            self._refusals[code] += 1

    def count_drop(self, reason: str) -> None:
        """Count something that was thrown away with no reply."""
        self._drops[reason] += 1

    def _check(self, sessions: list[Session], start: int, now: float) -> None:
        """Check some of these sessions, and leave the rest for the loop's next turn."""
        end = start + _CHECKS_A_TURN
        for session in sessions[start:end]:
            try:
                session.check(now)
            except TickwrightError as error:
                session.connection.close(error)
        if end < len(sessions):
            self._loop.call_soon(self._check, sessions, end, now)

    def metrics(self) -> Metrics:
        """Return the counts of connections, bytes, refusals and drops."""
        metrics: Metrics = {
            "connections": len(self._sessions),
            "received_bytes_total": self._totals.bytes_in,
            "sent_bytes_total": self._totals.bytes_out,
        }
        for code, count in self._refusals.items():
            metrics[labelled("refusals_total", wire.ErrorCode.Name(code))] = count
        for reason, count in self._drops.items():
            metrics[labelled("dropped_total", reason)] = count
        return metrics
