"""The header of a KCP segment, for the few datagrams that are handled outside a session."""

import struct
from typing import NamedTuple

from tickwright.transport.kcp import MAX_DATAGRAM_BYTES, WINDOW

PUSH = 81
ACK = 82
WINDOW_SIZE = 84

FAR_AHEAD_MS = 1 << 29
"""KCP times no round trip by an acknowledgement whose timestamp is this far in the future."""

_HEADER = struct.Struct("<IBBHIIII")


class Segment(NamedTuple):
    """One segment's header, with the field names of `ikcp.c` where it has no plain ones."""

    conv: int
    command: int
    fragment: int = 0
    window: int = WINDOW
    timestamp: int = 0
    sn: int = 0
    una: int = 0
    length: int = 0

    @classmethod
    def first_of(cls, datagram: bytes) -> "Segment | None":
        """The first header of a datagram, if it could be KCP at all."""
        if not _HEADER.size <= len(datagram) <= MAX_DATAGRAM_BYTES:
            return None
        segment = cls(*_HEADER.unpack_from(datagram))
        fits = segment.length <= len(datagram) - _HEADER.size
        return segment if fits and PUSH <= segment.command <= WINDOW_SIZE else None

    @property
    def is_first_push(self) -> bool:
        """Whether it carries the first bytes of a session."""
        return self.command == PUSH and self.sn == 0 and self.length > 0

    def pack(self, payload: bytes = b"") -> bytes:
        """Encode the header and a payload, with `length` set to fit."""
        return _HEADER.pack(*self._replace(length=len(payload))) + payload


def reset_datagram(conv: int) -> bytes:
    """Make the datagram that says a session is unknown. A stock KCP ignores it."""
    return Segment(conv, WINDOW_SIZE, sn=0xFFFFFFFF).pack()


def restamped(datagram: bytes, now: float) -> bytes:
    """Return a datagram's first segment with the time now, to send again.

    With its old time it would pass for a slow round trip.
    """
    segment = Segment(*_HEADER.unpack_from(datagram))
    payload = datagram[_HEADER.size :][: segment.length]
    return segment._replace(timestamp=int(now * 1000) & 0xFFFFFFFF).pack(payload)


def untimed(datagram: bytes) -> bytes:
    """Return a datagram's first segment, dated in the future.

    Its sender then takes no round trip from the acknowledgement.
    """
    sent_at_ms = Segment(*_HEADER.unpack_from(datagram)).timestamp
    return restamped(datagram, (sent_at_ms + FAR_AHEAD_MS) / 1000)
