"""Sockets that the event loop owns, as the bottoms of stacks.

Clients use these. So do servers on the virtual network and off Linux, and all that is above them
is the same as on a native socket.
"""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, cast

from tickwright.protocol import TickwrightError
from tickwright.transport.endpoint import unmapped
from tickwright.transport.layer import Layer, lost
from tickwright.transport.retransmission import retransmit_sooner
from tickwright.transport.udp_port import UdpPort

_MAX_UNSENT_DATAGRAM_BYTES = 4 << 20


class LoopStream(Layer, asyncio.Protocol):
    """A TCP socket. Once it is connected, `on_connected(stream, host)` builds the stack on it."""

    _transport: asyncio.Transport

    def __init__(self, on_connected: Callable[["LoopStream", str], None]) -> None:
        self._on_connected = on_connected
        self._time = asyncio.get_running_loop().time
        self._finishing = False
        self._peer_finished = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer = transport.get_extra_info("peername")
        if peer is None:  # It was reset before it could be accepted.
            self.abort()
        else:
            self._on_connected(self, unmapped(peer[0]))

    def data_received(self, data: bytes) -> None:
        self.receive(data, self._time())

    def eof_received(self) -> bool:
        self._peer_finished = True
        self.on_eof(may_reply=True)
        return not self._finishing

    def connection_lost(self, exc: Exception | None) -> None:
        why = f"the connection broke: {exc}" if exc else "the peer closed the connection"
        self.on_lost(lost(why))

    def pause_writing(self) -> None:
        self.on_congestion(True)

    def resume_writing(self) -> None:
        self.on_congestion(False)

    def pause_reading(self) -> None:
        self._transport.pause_reading()

    def resume_reading(self) -> None:
        self._transport.resume_reading()

    def write(self, data: bytes) -> None:
        if not (self._finishing or self._transport.is_closing()):
            self._transport.write(data)

    def start_ticking(self, batch: object) -> None:
        if player := self._transport.get_extra_info("socket"):
            retransmit_sooner(player)

    def unsent_bytes(self) -> int:
        return 0 if self._transport.is_closing() else self._transport.get_write_buffer_size()

    def finish(self, error: TickwrightError | None) -> None:
        self._finishing = True
        if self._peer_finished:
            self._transport.close()
        elif not self._transport.is_closing():
            # Closing with input unread would send a reset, which can wipe out our last frame.
            with suppress(OSError):  # The peer has already gone, as the next read will show.
                self._transport.write_eof()

    def abort(self) -> None:
        self._transport.abort()


class LoopDatagrams(Layer, asyncio.DatagramProtocol):
    """A client's UDP socket, which is connected to one server."""

    _transport: asyncio.DatagramTransport

    def __init__(self) -> None:
        self._time = asyncio.get_running_loop().time

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self.receive(data, self._time())

    def error_received(self, exc: Exception) -> None:
        """Pass an ICMP error up. Anyone can forge one, so a layer above decides what it means."""
        if isinstance(exc, ConnectionError):
            self.on_fault(lost(f"the port is closed: {exc}"))

    def connection_lost(self, exc: Exception | None) -> None:
        self.on_lost(lost("the socket closed"))

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.sendto(data)

    def abort(self) -> None:
        self._transport.close()


class LoopUdpPort(UdpPort, asyncio.DatagramProtocol):
    """A server's UDP socket. An address is the event loop's (host, port, ...) tuple."""

    _transport: Any

    def __init__(self, on_unrouted: Callable[[UdpPort, bytes, Hashable, float], None]) -> None:
        super().__init__(on_unrouted)
        self._time = asyncio.get_running_loop().time

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self.receive(data, addr, self._time())

    def error_received(self, exc: Exception) -> None:
        """Ignore one peer's unreachable port. That peer's session will time out."""

    def connection_lost(self, exc: Exception | None) -> None:
        super().close()

    def send(self, data: bytes, address: Hashable) -> None:
        transport = self._transport
        if transport.is_closing() or transport.get_write_buffer_size() > _MAX_UNSENT_DATAGRAM_BYTES:
            return
        transport.sendto(data, address)

    def host_of(self, address: Any) -> str:
        return unmapped(address[0])

    def close(self) -> None:
        self._transport.close()
