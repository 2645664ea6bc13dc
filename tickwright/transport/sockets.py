"""Opens a server's sockets: native ones on Linux, and the event loop's own anywhere else."""

import asyncio
import socket
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import structlog

from tickwright.transport.endpoint import unmapped
from tickwright.transport.limits import ACCEPTS_A_TURN
from tickwright.transport.loop_sockets import LoopStream, LoopUdpPort
from tickwright.transport.stream_socket import StreamSocket
from tickwright.transport.udp_port import UdpPort
from tickwright.transport.udp_socket import UdpSocket
from tickwright.transport.windows_sockets import ProactorAcceptor, ignore_udp_resets, is_proactor

log = structlog.get_logger()

Stream = StreamSocket | LoopStream
HAS_NATIVE_SOCKETS = sys.platform == "linux"

_ANY_IPV6 = "::"
_BACKLOG = 4096
"""The length of the kernel's queue of new connections, at Linux's usual ceiling.

A client that overflows it is ignored, and tries again a second later.
"""
_REST_S = 0.5
# The kernel would otherwise queue megabytes for a stalled client before we saw any backlog.
_TCP_SEND_BUFFER_BYTES = 128 << 10
_UDP_BUFFER_SIZES = (4 << 20, 2 << 20, 1 << 20)


async def listen_for_streams(
    on_stream: Callable[[Stream, str], None],
    host: str,
    port: int,
    accepts_a_turn: int = ACCEPTS_A_TURN,
) -> tuple[Callable[[], None], int]:
    """Call `on_stream(stream, peer's host)` for each TCP client. The host "::" takes IPv4 too.

    Returns how to stop listening, and the port taken.
    """
    loop = asyncio.get_running_loop()
    if _is_virtual(loop):
        server = await loop.create_server(lambda: LoopStream(on_stream), host, port)
        return server.close, server.sockets[0].getsockname()[1]
    listening = socket.create_server(
        (host, port), family=_family(host), backlog=_BACKLOG, dualstack_ipv6=host == _ANY_IPV6
    )
    listening.setblocking(False)
    # Accepted sockets inherit these.
    listening.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _TCP_SEND_BUFFER_BYTES)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listening.getsockname()[1]
    if HAS_NATIVE_SOCKETS:
        return _Acceptor(listening, on_stream, accepts_a_turn).close, port
    if is_proactor(loop):
        return ProactorAcceptor(listening, lambda: LoopStream(on_stream)).close, port
    server = await loop.create_server(
        lambda: LoopStream(on_stream), sock=listening, backlog=_BACKLOG
    )
    return server.close, port


async def open_udp_port(
    on_unrouted: Callable[[UdpPort, bytes, Hashable, float], None], host: str, port: int
) -> UdpPort:
    """Bind a UDP port, with `on_unrouted` as in `UdpPort`. The host "::" takes IPv4 too."""
    loop = asyncio.get_running_loop()
    if _is_virtual(loop):
        opening = loop.create_datagram_endpoint(lambda: LoopUdpPort(on_unrouted), (host, port))
        return (await opening)[1]
    bound = socket.socket(_family(host), socket.SOCK_DGRAM)
    try:
        if host == _ANY_IPV6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        bound.bind((host, port))
        bound.setblocking(False)
        enlarge_udp_buffers(bound)
        if HAS_NATIVE_SOCKETS:
            return UdpSocket(bound, on_unrouted)
        ignore_udp_resets(bound)
        opening = loop.create_datagram_endpoint(lambda: LoopUdpPort(on_unrouted), sock=bound)
        return (await opening)[1]
    except BaseException:
        bound.close()
        raise


def enlarge_udp_buffers(udp: Any) -> None:
    """Ask for room for a burst of datagrams.

    Linux grants as much as it may. macOS refuses a size above its limit, so smaller ones are tried.
    """
    for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        for size in _UDP_BUFFER_SIZES:
            with suppress(OSError):
                udp.setsockopt(socket.SOL_SOCKET, option, size)
                break


def is_reserved(port: int) -> bool:
    """Whether the system forbids a port, as Windows does those that Hyper-V has set aside."""
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        with socket.socket(socket.AF_INET, kind) as trial:
            try:
                trial.bind(("127.0.0.1", port))
            except OSError as error:
                if isinstance(error, PermissionError):
                    return True
    return False


def _is_virtual(loop: asyncio.AbstractEventLoop) -> bool:
    return getattr(loop, "has_virtual_sockets", False)


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


class _Acceptor:
    """Accepts many connections in each turn of the loop.

    On a busy worker a turn is a whole tick. At one a turn, the players of a worker that had died
    would queue for seconds.
    """

    def __init__(
        self, listening: socket.socket, on_stream: Callable[[Stream, str], None], a_turn: int
    ) -> None:
        self._a_turn = a_turn
        self._listening = listening
        self._on_stream = on_stream
        self._loop = asyncio.get_running_loop()
        self._rest: asyncio.TimerHandle | None = None
        self._watch()

    def close(self) -> None:
        if self._rest:
            self._rest.cancel()
        self._loop.remove_reader(self._listening.fileno())
        self._listening.close()

    def _watch(self) -> None:
        self._loop.add_reader(self._listening.fileno(), self._accept)

    def _accept(self) -> None:
        for _ in range(self._a_turn):
            try:
                accepted, address = self._listening.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:
                # The process may be out of descriptors. Trying again at once would spin.
                log.warning("a connection cannot be accepted", error=str(error))
                self._loop.remove_reader(self._listening.fileno())
                self._rest = self._loop.call_later(_REST_S, self._watch)
                return
            self._on_stream(StreamSocket(accepted), unmapped(address[0]))
