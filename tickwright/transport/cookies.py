"""Checks that a peer receives at the address it claims, without keeping any state."""

import hmac
import secrets
from collections.abc import Hashable

from tickwright.transport.kcp_segment import FAR_AHEAD_MS, PUSH, Segment

_PERIOD_S = 5
_BELOW_ZERO = 0xC000_0000


class Cookies:
    """Makes keyed tokens that only a peer who receives at an address can echo."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def sign(self, address: Hashable, subject: bytes) -> bytes:
        """Return a token for this address and subject, which never expires."""
        claim = f"{address!r} ".encode() + subject
        return hmac.digest(self._key, claim, "sha256")[:16]

    def valid(self, address: Hashable, subject: bytes, now: float) -> list[bytes]:
        """Return the cookies that are valid: the one to give out now, and the one before it."""
        return [self.sign(address, b"%d " % period + subject) for period in _periods(now)]

    def challenges(self, address: Hashable, conv: int, now: float) -> list[Segment]:
        """Return the valid cookies as empty KCP pushes, whose `sn` and timestamp any KCP echoes.

        An `sn` below zero is never delivered, and a timestamp in the future is never taken for a
        round trip, so neither end's state is touched. They carry 58 bits between them.
        """
        found = []
        for period, cookie in zip(
            _periods(now), self.valid(address, b"%d" % conv, now), strict=True
        ):
            high, low = divmod(int.from_bytes(cookie) % (1 << 58), 1 << 30)
            timestamp = (period * _PERIOD_S * 1000 + FAR_AHEAD_MS + high) & 0xFFFFFFFF
            found.append(Segment(conv, PUSH, timestamp=timestamp, sn=_BELOW_ZERO | low))
        return found


def is_challenge(segment: Segment) -> bool:
    """Whether a segment is one of `Cookies.challenges`, or its acknowledgement."""
    return segment.sn >= _BELOW_ZERO and not (segment.una or segment.length)


def _periods(now: float) -> tuple[int, int]:
    period = int(now // _PERIOD_S)
    return period, period - 1
