"""The only module that touches aiokcp: its KCP state machine, made safe to run for months."""

import ctypes
import struct
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import NamedTuple

import structlog
from aiokcp import kcp as extension
from aiokcp.exceptions import KCPException

log = structlog.get_logger()

MTU = 1200
MAX_DATAGRAM_BYTES = 1400
CONV_BYTES = 4
WINDOW = 128
INTERVAL_MS = 10

PUSH, ACK, WINDOW_SIZE = 81, 82, 84
_SEGMENT = struct.Struct("<IBBHIIII")
# The engine refuses a message of more than 127 fragments.
_MAX_MESSAGE_BYTES = 32 << 10
_COMMAND_AT, _SEQUENCE_AT = 4, 12
_RESEND_AFTER_SKIPS = 2
_TICK_SLACK_MS = 45
_REPEATS = 3
_MAX_REPEATED_BYTES = 360
_REPEAT_FOR_MESSAGES = 150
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
            resend_count=_RESEND_AFTER_SKIPS,
            no_congestion_control=True,
            send_window_size=WINDOW,
            receive_window_size=WINDOW,
        )
        self._kcp.set_output_handler(self._emit)
        self._output = output
        self._newest = b""
        """While it is being sent, a message that is small enough to repeat."""
        self._repeats_left = 0
        self._recent: deque[bytes] = deque(maxlen=_REPEATS)
        self.unacknowledged: Callable[[], int] = self._kcp.get_waitsnd
        """How many segments are queued or in flight."""
        self.update(now)  # flush() does nothing before the first update().

    def update(self, now: float) -> None:
        """Acknowledgements are timed against the last update."""
        self._kcp.update(_milliseconds(now))

    def allow_for_ticks(self) -> None:
        """An acknowledgement that just misses a tick waits for the next, and is not a loss."""
        self._kcp.set_nodelay(True, _TICK_SLACK_MS, _RESEND_AFTER_SKIPS, True)

    def send(self, data: bytes, now: float) -> None:
        if len(data) <= _MAX_REPEATED_BYTES:
            self._kcp.enqueue(data)
            self._newest = data
        else:
            self._recent.clear()
            for start in range(0, len(data), _MAX_MESSAGE_BYTES):
                self._kcp.enqueue(data[start : start + _MAX_MESSAGE_BYTES])
        self.flush(now)
        self._newest = b""

    def flush(self, now: float) -> None:
        self._kcp.update(_milliseconds(now))
        self._kcp.flush()

    def receive(self, datagram: bytes) -> bytes:
        """The stream bytes that a datagram completes. Junk completes none."""
        kcp = self._kcp
        try:
            kcp.receive(datagram)
        except KCPException:
            return b""
        pieces = []
        while kcp.get_peeksize() >= 0:
            pieces.append(kcp.get_received())
        return b"".join(pieces)

    def release(self) -> None:
        """Free the C state, which the extension never does. Nothing may be called afterwards."""
        kcp = self._kcp
        del self._kcp, self.unacknowledged
        kcp.set_output_handler(None)
        # The pointer follows the object's header and Cython's method table. The structure it
        # points at starts with the conv, which guards against a build laid out otherwise.
        slot = ctypes.c_void_p.from_address(id(kcp) + object.__basicsize__ + _POINTER_BYTES)
        release, state = _release_function(), slot.value
        if release and state and ctypes.c_uint32.from_address(state).value == self._conv:
            slot.value = None
            release(state)

    def _emit(self, _: object, datagram: bytes) -> None:
        # First come acknowledgements, which are bare headers, then what is resent, then the new.
        start = len(datagram) - len(self._newest) - _SEGMENT.size
        if self._newest and datagram.endswith(self._newest):
            if PUSH in datagram[_COMMAND_AT : start : _SEGMENT.size]:
                self._repeats_left = _REPEAT_FOR_MESSAGES
            if self._repeats_left:
                datagram = self._with_repeats(datagram, datagram[start:])
        self._output(datagram)

    def _with_repeats(self, datagram: bytes, newest: bytes) -> bytes:
        """On a path that loses datagrams, each also carries the last few unacknowledged messages.

        A loss then costs one tick, where a timeout costs a round trip. Any KCP ignores the copies.
        """
        self._repeats_left -= 1
        head = Segment.first_of(newest)
        if head is None or head.conv != self._conv or head.length != len(self._newest):
            return datagram
        for earlier in islice(self._recent, max(self.unacknowledged() - 1, 0)):
            if len(datagram) + len(earlier) <= MTU:
                # With its old time, its acknowledgement would pass for a slow round trip.
                datagram += newest[:_SEQUENCE_AT] + earlier[_SEQUENCE_AT:]
        self._recent.appendleft(newest)
        if not self._repeats_left:
            self._recent.clear()
        return datagram
