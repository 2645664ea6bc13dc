"""Sealed KCP's datagrams. docs/protocol.md has their layout and the handshake."""

import struct
from enum import IntEnum

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from tickwright.transport.kcp_engine import MAX_DATAGRAM_BYTES
from tickwright.transport.noise import KEY_BYTES, NONCE, TAG_BYTES, TrafficKeys

PREFIX = struct.Struct("<IB")
"""The conv and the kind, which is where a plain datagram has its KCP command."""
COOKIE_BYTES = 16
HELLO_BYTES = PREFIX.size + COOKIE_BYTES + KEY_BYTES + TAG_BYTES
REPLAY_WINDOW = 1024

_HEADER = struct.Struct("<IBQ")
_OVERHEAD = _HEADER.size + TAG_BYTES
_WINDOW_MASK = (1 << REPLAY_WINDOW) - 1


class Kind(IntEnum):
    HELLO = 0xE0
    COOKIE = 0xE1
    REPLY = 0xE2
    DATA = 0xE3
    PATH = 0xE4


def is_sealed(datagram: bytes) -> bool:
    return len(datagram) >= PREFIX.size and Kind.HELLO <= datagram[4] <= Kind.PATH


def prologue(conv: int) -> bytes:
    return b"tickwright/kcps/1" + conv.to_bytes(4, "little")


class Channel:
    """One end of a connection. Each direction has its own key, and counts its nonces from 0."""

    def __init__(self, conv: int, keys: TrafficKeys) -> None:
        self.newest = -1
        """The highest count that has been opened."""
        self._conv = conv
        self._sending = ChaCha20Poly1305(keys.sending)
        self._receiving = ChaCha20Poly1305(keys.receiving)
        self._sent = 0
        self._seen = 0  # Bit n stands for the count n below the newest.

    def seal(self, kind: Kind, payload: bytes) -> bytes:
        count, self._sent = self._sent, self._sent + 1
        header = _HEADER.pack(self._conv, kind, count)  # It raises rather than wraps.
        return header + self._sending.encrypt(NONCE.pack(count), payload, header)

    def open(self, datagram: bytes) -> bytes | None:
        """The payload, unless the datagram is forged, damaged, repeated or too old."""
        if not _OVERHEAD <= len(datagram) <= MAX_DATAGRAM_BYTES + _OVERHEAD:
            return None
        count = _HEADER.unpack_from(datagram)[2]
        age = self.newest - count
        if age >= REPLAY_WINDOW or (age >= 0 and self._seen >> age & 1):
            return None
        header, body = datagram[: _HEADER.size], datagram[_HEADER.size :]
        try:
            payload = self._receiving.decrypt(NONCE.pack(count), body, header)
        except InvalidTag:
            return None
        if age < 0:
            self._seen = (self._seen << min(-age, REPLAY_WINDOW) | 1) & _WINDOW_MASK
            self.newest = count
        else:
            self._seen |= 1 << age
        return payload
