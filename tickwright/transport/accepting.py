"""A listening TCP socket that keeps up with a crowd.

uvloop accepts one connection a turn of the loop. On a busy worker a turn is a whole tick, so the
players of a worker that had died would queue for seconds.
"""

import asyncio
import socket
from collections.abc import Callable

_BACKLOG = 1024
_ACCEPTS_A_TURN = 32
_REST_S = 0.5


async def accept_streams(
    make: Callable[[], asyncio.Protocol], host: str, port: int
) -> tuple[Callable[[], None], int]:
    """Returns how to stop listening, and the port taken."""
    loop = asyncio.get_running_loop()
    if isinstance(loop, asyncio.BaseEventLoop):
        server = await loop.create_server(make, host, port, backlog=_BACKLOG)
        return server.close, server.sockets[0].getsockname()[1]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    return _Acceptor(listening, make).close, listening.getsockname()[1]


class _Acceptor:
    def __init__(self, listening: socket.socket, make: Callable[[], asyncio.Protocol]) -> None:
        listening.setblocking(False)
        self._listening = listening
        self._make = make
        self._loop = asyncio.get_running_loop()
        self._adopting: set[asyncio.Task[None]] = set()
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
        for _ in range(_ACCEPTS_A_TURN):
            try:
                accepted, _ = self._listening.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError:  # Out of descriptors, say. Trying again at once would spin.
                self._loop.remove_reader(self._listening.fileno())
                self._rest = self._loop.call_later(_REST_S, self._watch)
                return
            task = self._loop.create_task(self._adopt(accepted))
            self._adopting.add(task)
            task.add_done_callback(self._adopting.discard)

    async def _adopt(self, accepted: socket.socket) -> None:
        if self._listening.fileno() < 0:
            accepted.close()
            return
        try:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(self._make, accepted)
        except OSError:
            accepted.close()
