"""The only module that touches aiokcp: its KCP state machine, made safe to run for months."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import structlog
from aiokcp import kcp as extension
from aiokcp.exceptions import KCPException

log = structlog.get_logger()

MTU = 1200
MAX_DATAGRAM_BYTES = 1400
WINDOW = 128
INTERVAL_MS = 10

PUSH, ACK, WINDOW_SIZE = 81, 82, 84
_SEGMENT = struct.Struct("<IBBHIIII")
# The engine refuses a message of more than 127 fragments.
_MAX_MESSAGE_BYTES = 32 << 10
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


class Segment(NamedTuple):
    """The header of a KCP segment."""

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
        if not _SEGMENT.size <= len(datagram) <= MAX_DATAGRAM_BYTES:
            return None
        segment = cls(*_SEGMENT.unpack_from(datagram))
        fits = segment.length <= len(datagram) - _SEGMENT.size
        return segment if fits and PUSH <= segment.command <= WINDOW_SIZE else None

    def pack(self, payload: bytes = b"") -> bytes:
        return _SEGMENT.pack(*self._replace(length=len(payload))) + payload


def _milliseconds(now: float) -> int:
    return int(now * 1000) & 0xFFFFFFFF


def restamped(datagram: bytes, now: float) -> bytes:
    """Its first segment, to send again. With its old time it would pass for a slow round trip."""
    segment = Segment(*_SEGMENT.unpack_from(datagram))._replace(timestamp=_milliseconds(now))
    return segment.pack(datagram[_SEGMENT.size :][: segment.length])


@cache
def _release_function() -> Callable[[int], None] | None:
    try:
        release = ctypes.PyDLL(extension.__file__).ikcp_release
    except (OSError, AttributeError):
        log.warning("this build of aiokcp hides ikcp_release, so each KCP session leaks about 5 KB")
        return None
    release.argtypes, release.restype = [ctypes.c_void_p], None
    return release


class Engine:
    def __init__(self, conv: int, output: Callable[[bytes], None], now: float) -> None:
        self._conv = conv
        self._kcp = extension.KCP(
            conv,
            max_transmission=MTU,
            no_delay=True,
            update_interval=INTERVAL_MS,
            resend_count=2,
            no_congestion_control=True,
            send_window_size=WINDOW,
            receive_window_size=WINDOW,
        )
        self._kcp.set_output_handler(lambda _, datagram: output(datagram))
        self._update(now)  # flush() does nothing before the first update().

    @property
    def unacknowledged(self) -> int:
        """Segments queued or in flight."""
        return int(self._kcp.get_waitsnd())

    def queue(self, data: bytes) -> None:
        for start in range(0, len(data), _MAX_MESSAGE_BYTES):
            self._kcp.enqueue(data[start : start + _MAX_MESSAGE_BYTES])

    def flush(self, now: float) -> None:
        self._update(now)
        self._kcp.flush()

    def receive(self, datagram: bytes, now: float) -> bytes | None:
        """The stream bytes that a datagram completes, or None if it is junk."""
        self._update(now)  # Acknowledgements are timed against the last update.
        try:
            self._kcp.receive(datagram)
        except KCPException:
            return None
        data = bytearray()
        while self._kcp.get_peeksize() >= 0:
            data += self._kcp.get_received()
        return bytes(data)

    def release(self) -> None:
        """Free the C state, which the extension never does. Nothing may be called afterwards."""
        kcp = self._kcp
        del self._kcp
        kcp.set_output_handler(None)
        # The pointer follows the object's header and Cython's method table. The structure it
        # points at starts with the conv, which guards against a build laid out otherwise.
        slot = ctypes.c_void_p.from_address(id(kcp) + object.__basicsize__ + _POINTER_BYTES)
        release, state = _release_function(), slot.value
        if release and state and ctypes.c_uint32.from_address(state).value == self._conv:
            slot.value = None
            release(state)

    def _update(self, now: float) -> None:
        self._kcp.update(_milliseconds(now))
