"""RFC 6455's frames, as a layer over a byte stream.

The libraries that have this either own the socket, which then cannot be read once a tick, or cost
more for each message than the rest of its path does.
"""

import os
import struct
from collections.abc import Callable

from tickwright.protocol import TickwrightError, wire

MAX_SENT_BYTES = 64 << 10
"""A peer may hold each message whole, so longer data is split."""

_CONTINUATION, _TEXT, _BINARY, _CLOSE, _PING, _PONG = 0, 1, 2, 8, 9, 10
_FINAL = _MASKED = 0x80
_SHORT = 125
_HEADS = {126: struct.Struct(">BBH"), 127: struct.Struct(">BBQ")}
_SHORT_BINARY = [bytes((_FINAL | _BINARY, size)) for size in range(_SHORT + 1)]
_NORMAL_CLOSURE = (1000).to_bytes(2)
_MASK_BYTES = 4
# A frame takes two bytes to send and microseconds to read, so a flood of them needs a limit.
_FREE_FRAMES, _BYTES_A_FRAME = 256, 4
_SHORT_HEAD_BYTES = 2 + _MASK_BYTES
_SHORT_MASKED_SIZES = {
    bytes((_FINAL | _BINARY, _MASKED | size)): size for size in range(_BYTES_A_FRAME, _SHORT + 1)
}
_number = int.from_bytes  # Looking it up each time costs as much as calling it.


class PeerClosedError(Exception):
    """It carries the stream's last bytes, which came before the close frame."""


def _masked(data: bytes, mask: bytes) -> bytes:
    size = len(data)
    return (_number(data) ^ _number((mask * (size // 4 + 1))[:size])).to_bytes(size)


def _malformed(why: str) -> TickwrightError:
    return TickwrightError(wire.MALFORMED, why)


class Framing:
    """Payloads are passed on as they arrive, so no message is ever held whole."""

    def __init__(self, reply: Callable[[bytes], None], *, client: bool) -> None:
        self._reply = reply
        self._client = client
        self._short_sizes = {} if client else _SHORT_MASKED_SIZES
        self._partial = b""
        """The start of a frame whose header, or whole control payload, has yet to arrive."""
        self._owed = 0
        """What is left of the current payload."""
        self._mask = b""
        self._credit = _FREE_FRAMES * _BYTES_A_FRAME

    def wrap(self, data: bytes) -> bytes:
        if len(data) <= _SHORT and not self._client:
            return _SHORT_BINARY[len(data)] + data
        starts = range(0, len(data), MAX_SENT_BYTES)
        return b"".join([self._frame(_BINARY, data[at : at + MAX_SENT_BYTES]) for at in starts])

    def closing(self) -> bytes:
        return self._frame(_CLOSE, _NORMAL_CLOSURE)

    def unwrap(self, data: bytes) -> bytes:
        """The stream bytes in `data`. Raises TickwrightError or PeerClosedError."""
        size = len(data) - _SHORT_HEAD_BYTES
        # Nearly every read from a player is one short frame.
        if self._short_sizes.get(data[:2]) == size and not (self._partial or self._owed):
            self._credit += size - _BYTES_A_FRAME
            return _masked(data[_SHORT_HEAD_BYTES:], data[2:_SHORT_HEAD_BYTES])
        if self._partial:
            data, self._partial = self._partial + data, b""
        pieces, at, size = list[bytes](), 0, len(data)
        while at < size:
            if not self._owed:
                at = self._open_frame(data, at, pieces)
            if self._owed and at < size:
                piece, mask = data[at : at + self._owed], self._mask
                taken = len(piece)
                pieces.append(_masked(piece, mask) if mask else piece)
                at, self._owed, self._credit = at + taken, self._owed - taken, self._credit + taken
                if self._owed:
                    self._mask = mask[taken % 4 :] + mask[: taken % 4]
        return b"".join(pieces)

    def _open_frame(self, data: bytes, start: int, pieces: list[bytes]) -> int:
        """Read a header, or all of a control frame. Returns the place after it."""
        size, at = len(data), start + 2
        if at <= size:
            first, length = data[start], data[start + 1] & 127
            if (data[start + 1] >= _MASKED) == self._client:
                raise _malformed("a WebSocket client masks its frames, and a server does not")
            if length > _SHORT and (at := start + _HEADS[length].size) <= size:
                length = _HEADS[length].unpack_from(data, start)[2]
            mask = b"" if self._client else data[at : (at := at + _MASK_BYTES)]
            kind = first & 127  # With the reserved bits, which no agreed extension gives a meaning.
            binary = kind in (_BINARY, _CONTINUATION)
            if at <= size and not binary:
                self._check_control(first, length)
                at += length
        if at > size:
            self._partial = data[start:]
            return size
        self._credit -= _BYTES_A_FRAME
        if self._credit < 0 and not self._client:
            raise TickwrightError(wire.RATE_LIMITED, "too many WebSocket frames carry nothing")
        if binary:
            self._owed, self._mask = length, mask
        elif kind == _CLOSE:
            raise PeerClosedError(b"".join(pieces))
        elif kind == _PING:
            payload = data[at - length : at]
            self._reply(self._frame(_PONG, _masked(payload, mask) if mask else payload))
        return at

    def _check_control(self, first: int, length: int) -> None:
        if first & 127 == _TEXT:
            raise _malformed("send binary messages, not text")
        if first - _FINAL not in (_CLOSE, _PING, _PONG) or length > _SHORT:
            raise _malformed(f"no WebSocket frame begins with {first:#04x} and has {length} bytes")

    def _frame(self, kind: int, payload: bytes) -> bytes:
        size, flag = len(payload), _MASKED * self._client
        if size <= _SHORT:
            head = bytes((_FINAL | kind, flag | size))
        else:
            code = 126 if size < 1 << 16 else 127
            head = _HEADS[code].pack(_FINAL | kind, flag | code, size)
        if not self._client:
            return head + payload
        mask = os.urandom(_MASK_BYTES)
        return head + mask + _masked(payload, mask)
