"""Works round two faults of asyncio's loop for Windows, by which one client can stop a port."""

import asyncio
import socket
import sys
from asyncio.proactor_events import BaseProactorEventLoop
from collections.abc import Callable
from typing import Any

import structlog

log = structlog.get_logger()

_SIO_UDP_CONNRESET = 0x9800000C
_SIO_UDP_NETRESET = 0x9800000F
_REST_S = 0.05


def is_proactor(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether this is the loop that Windows has by default."""
    return isinstance(loop, BaseProactorEventLoop)


def ignore_udp_resets(udp: Any) -> None:
    """Stop Windows from failing a socket's next read because a datagram could not be delivered.

    After such a failure, asyncio never reads the socket again. Other systems need nothing.
    """
    if sys.platform == "win32":
        from ctypes import byref, c_size_t, c_ulong, sizeof, windll

        # `socket.ioctl` refuses these codes.
        handle = c_size_t(udp.fileno())
        off = c_ulong(0)
        written = c_ulong()
        for code in (_SIO_UDP_CONNRESET, _SIO_UDP_NETRESET):
            windll.ws2_32.WSAIoctl(
                handle, c_ulong(code), byref(off), sizeof(off), None, 0, byref(written), None, None
            )


class ProactorAcceptor:
    """Accepts connections, and goes on after one that fails.

    asyncio's own server closes its listening socket if a client resets before it is accepted.
    """

    def __init__(
        self, listening: socket.socket, new_protocol: Callable[[], asyncio.Protocol]
    ) -> None:
        self._listening = listening
        self._new_protocol = new_protocol
        self._loop = asyncio.get_running_loop()
        self._task = self._loop.create_task(self._accept_forever())

    def close(self) -> None:
        """Stop listening."""
        self._task.cancel()
        self._listening.close()

    async def _accept_forever(self) -> None:
        while True:
            try:
                await self._accept()
            except OSError as error:
                log.debug("a connection cannot be accepted", error=str(error))
                await asyncio.sleep(_REST_S)  # If the cause lasts, trying at once would spin.

    async def _accept(self) -> None:
        accepted, _ = await self._loop.sock_accept(self._listening)
        try:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(self._new_protocol, accepted)
        except OSError:
            accepted.close()
            raise
