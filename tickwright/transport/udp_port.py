"""A server's UDP socket. The event loop reads it, unless a tick loop is doing so."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from tickwright.transport.stamps import STAMP_BYTES, ask_for_stamps, waited_s

_BUFFER_BYTES = 4 << 20
_MAX_BACKLOG_BYTES = 4 << 20
_READ_BYTES = 2048
_CHARGED_BYTES = 2304
"""About what a small datagram takes of the kernel's buffer."""
_MOST_A_WAKE, _MOST_A_DRAIN = 64, 1024
_LOOK_EVERY_S = 0.1
_CALM_AFTER_S = 2.0


def enlarge_buffers(transport: asyncio.BaseTransport) -> None:
    if (raw := transport.get_extra_info("socket")) is not None:
        with suppress(OSError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)


class UdpPort(asyncio.DatagramProtocol):
    def __init__(
        self, receive: Callable[[bytes, Any, float], None], on_close: Callable[[], None]
    ) -> None:
        """`receive` gets a datagram, its sender, and how long it waited to be read."""
        self._receive = receive
        self._on_close = on_close
        self._loop = asyncio.get_running_loop()
        self._own: socket.socket | None = None
        self._roomy = 0
        """How many datagrams may gather between two drains with no risk of losing one."""
        self._drained = False
        self._crowded_until = 0.0
        self._looking: asyncio.TimerHandle | None = None
        """Set while the event loop leaves the socket to `drain`."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)
        enlarge_buffers(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._own is None:
            self._on_close()

    def error_received(self, exc: Exception) -> None:
        """One peer's unreachable port is no concern of the others; its session will time out."""

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._receive(data, addr, 0.0)

    def send(self, datagram: bytes, addr: Any) -> None:
        """When the socket is backed up this drops, and KCP sends it again."""
        if self._own is not None:
            try:  # noqa: SIM105 (`suppress` costs as much as the call)
                self._own.sendto(datagram, addr)
            except OSError:
                pass
        elif not self._transport.is_closing() and (
            self._transport.get_write_buffer_size() < _MAX_BACKLOG_BYTES  # type: ignore[attr-defined]
        ):
            self._transport.sendto(datagram, addr)

    def open_own_socket(self) -> None:
        """Take over from the transport, which can neither pause nor give timestamps."""
        raw = None if self._transport.is_closing() else self._transport.get_extra_info("socket")
        if raw is None:
            return
        own: socket.socket = raw.dup()
        own.setblocking(False)
        ask_for_stamps(own)
        capacity = own.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // _CHARGED_BYTES
        self._roomy = min(capacity // 2, _MOST_A_DRAIN)
        self._own = own
        self._transport.close()
        self._loop.add_reader(own.fileno(), self._read_now)

    def drain(self, now: float, longest_s: float) -> None:
        """Handle what has gathered. The event loop takes over again when these calls stop."""
        if self._own is None or self._own.fileno() < 0:
            return
        reads, self._drained = self._read(self._roomy), True
        if len(reads) == self._roomy:  # A flood must not push players' datagrams out.
            self._crowded_until = self._loop.time() + _CALM_AFTER_S
            self._hand_back()
        elif self._looking is None and self._loop.time() >= self._crowded_until:
            self._loop.remove_reader(self._own.fileno())
            self._look()
        for data, stamps, _, addr in reads:
            self._receive(data, addr, waited_s(stamps, now, longest_s))

    def close(self) -> None:
        if self._own is None:
            self._transport.close()
        elif self._own.fileno() >= 0:
            self._hand_back()
            self._loop.remove_reader(self._own.fileno())
            self._own.close()
            self._loop.call_soon(self._on_close)

    def _look(self) -> None:
        if self._drained:
            self._drained, self._looking = False, self._loop.call_later(_LOOK_EVERY_S, self._look)
        else:
            self._hand_back()

    def _hand_back(self) -> None:
        if self._looking and self._own:
            self._looking.cancel()
            self._looking = None
            self._loop.add_reader(self._own.fileno(), self._read_now)

    def _read_now(self) -> None:
        for data, _, _, addr in self._read(_MOST_A_WAKE):
            self._receive(data, addr, 0.0)

    def _read(self, most: int) -> list[tuple[bytes, Any, int, Any]]:
        assert self._own
        reads, read = [], self._own.recvmsg
        with suppress(OSError):
            for _ in range(most):
                reads.append(read(_READ_BYTES, STAMP_BYTES))
        return reads
