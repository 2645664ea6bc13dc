"""Linux's record of when a socket's bytes arrived."""

import socket
import struct
import sys
from collections.abc import Sequence

STAMPED = sys.platform == "linux"
STAMP_BYTES = 64

_SO_TIMESTAMP = 29
_TIMEVAL = struct.Struct("@ll")


def ask_for_stamps(own: socket.socket) -> None:
    own.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)


def waited_s(stamps: Sequence[tuple[int, int, bytes]], now: float, longest_s: float) -> float:
    """From `recvmsg`'s ancillary data. It is clamped, as the wall clock may step."""
    if not stamps:
        return 0.0
    seconds, micros = _TIMEVAL.unpack(stamps[0][2])
    waited: float = now - seconds - micros / 1e6
    return 0.0 if waited < 0 else longest_s if waited > longest_s else waited
