"""A network in memory, beneath asyncio's transport interface, for the real TCP and KCP code."""

import asyncio
import errno
from collections import deque
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tickwright.testing.process import CURRENT_PROCESS, VirtualProcess
from tickwright.transport.conditions import Conditions, Pipe

SERVER_HOST = "192.0.2.1"
CLIENT_HOST = "192.0.2.2"
"""Addresses reserved for documentation. Only loopback is spared the network's conditions."""

_Address = tuple[str, int]
_RETRANSMIT_S = 0.2


def _on_the_wire(pipe: Pipe, arrive: Callable[[], None]) -> None:
    """Send a packet outside any process, so that it arrives whatever becomes of its sender."""
    Context().run(pipe.carry, arrive)


@dataclass(eq=False)
class Link:
    """One client socket's path to a server. A test may break it in several ways."""

    kind: str
    client: _Address
    server: _Address
    blocked: bool = False
    """While set, datagrams vanish and a stream's bytes wait, both ways."""
    reading: bool = True
    """While this is False, the client takes in nothing, though it still sends."""
    received: bytearray = field(default_factory=bytearray)
    """The last megabyte that reached the client."""
    ends: list[Any] = field(default_factory=list)

    def set(self, *, blocked: bool = False, reading: bool = True) -> None:
        """Block or unblock the link, and say whether the client reads. The defaults mend it."""
        self.blocked = blocked
        self.reading = reading
        for end in self.ends:
            end.deliver_waiting()

    def cut(self) -> None:
        """Fail at both ends, as a reset does."""
        for end in self.ends:
            end.fail()

    def note_received(self, data: bytes) -> None:
        """Add bytes to `received`."""
        self.received += data
        del self.received[: -(1 << 20)]


class _End(asyncio.Transport):
    """One socket, as an asyncio transport that belongs to a process."""

    def __init__(self, protocol: Any, **extra: Any) -> None:
        super().__init__(extra)
        self.protocol = protocol
        self.process = CURRENT_PROCESS.get()
        self._closing = False
        if self.process:
            self.process.sockets[self] = self.close

    @property
    def cut_off(self) -> bool:
        return self.process is not None and self.process.deaf

    def run_as_owner(self, callback: Callable[..., object], *arguments: Any) -> None:
        """Run a callback as the socket's owner, if and when that is running."""
        if self.process:
            self.process.call(asyncio.get_running_loop().call_soon, callback, *arguments)
        else:
            Context().run(callback, *arguments)

    def is_closing(self) -> bool:
        return self._closing

    def get_write_buffer_size(self) -> int:
        return 0

    def close(self) -> None:
        self._lose(None)

    def abort(self) -> None:
        self.close()

    def _lose(self, error: Exception | None) -> None:
        if not self._closing:
            self._closing = True
            if self.process:
                self.process.sockets.pop(self, None)
                self.run_as_owner(self.protocol.connection_lost, error)
            else:
                Context().run(
                    asyncio.get_running_loop().call_soon, self.protocol.connection_lost, error
                )


class _StreamEnd(_End):
    """One end of a TCP connection."""

    other: "_StreamEnd"

    def __init__(self, protocol: Any, link: Link, pipe: Pipe, *, is_client: bool) -> None:
        super().__init__(protocol, peername=link.server if is_client else link.client)
        self._link = link
        self._pipe = pipe
        self._is_client = is_client
        self._waiting: deque[bytes] = deque()
        self._ended = False
        self._paused = False
        self._retrying = False

    def write(self, data: Any) -> None:
        if data and not self._closing:
            self._carry(bytes(data))

    def write_eof(self) -> None:
        if not self._ended:
            self._ended = True
            self._carry(b"")

    def close(self) -> None:
        self.write_eof()
        super().close()

    def pause_reading(self) -> None:
        self._paused = True

    def resume_reading(self) -> None:
        self._paused = False
        self.deliver_waiting()

    def fail(self) -> None:
        self._lose(ConnectionResetError(errno.ECONNRESET, "Connection reset by peer"))

    def get_write_buffer_size(self) -> int:
        return sum(map(len, self.other._waiting))

    def deliver_waiting(self) -> None:
        link = self._link
        if self.cut_off or self.other.cut_off:
            crashed = any(each.process and each.process.crashed for each in (self, self.other))
            if not (self._retrying or crashed):
                self._retrying = True
                Context().run(asyncio.get_running_loop().call_later, _RETRANSMIT_S, self._retry)
            return
        is_reading = not self._paused and (link.reading or not self._is_client)
        while self._waiting and is_reading and not link.blocked:
            data = self._waiting.popleft()
            if self._closing:
                continue
            if self._is_client:
                link.note_received(data)
            self.run_as_owner(self._receive, data)

    def _retry(self) -> None:
        self._retrying = False
        self.deliver_waiting()

    def _receive(self, data: bytes) -> None:
        if self._closing:
            return
        if data:
            self.protocol.data_received(data)
        elif not self.protocol.eof_received():
            self.close()

    def _carry(self, data: bytes) -> None:
        def arrive() -> None:
            self.other._waiting.append(data)
            self.other.deliver_waiting()

        _on_the_wire(self._pipe, arrive)


class _DatagramEnd(_End):
    """A UDP socket."""

    def __init__(self, network: "Network", protocol: Any, address: _Address) -> None:
        super().__init__(protocol, sockname=address)
        self.address = address
        self.link: Link | None = None
        self.pipes: tuple[Pipe, ...] = ()
        self._network = network

    def sendto(self, data: bytes, addr: _Address | None = None) -> None:
        sockets = self._network.datagram_sockets
        source = self.address
        target = self.link.server if self.link else addr
        if self._closing or target is None:
            return
        client = self if self.link else sockets.get(target)
        if client is None or client.link is None or client.link.blocked:
            return
        link = client.link

        def arrive() -> None:
            receiver = sockets.get(target)
            if receiver is None or (receiver is client and not link.reading):
                return
            if self.cut_off or receiver.cut_off:
                return
            if receiver is client:
                link.note_received(data)
            receiver.run_as_owner(receiver.protocol.datagram_received, data, source)

        _on_the_wire(client.pipes[client is not self], arrive)

    def close(self) -> None:
        if self._network.datagram_sockets.get(self.address) is self:
            del self._network.datagram_sockets[self.address]
        super().close()

    def deliver_waiting(self) -> None:
        """Do nothing, since datagrams never wait."""

    def fail(self) -> None:
        """Move to another port, as a client behind a NAT may, so that the session is lost."""
        if self._network.datagram_sockets.pop(self.address, None):
            self.address = (self.address[0], self._network.free_port())
            self._network.datagram_sockets[self.address] = self


class _Server:
    """As much of `asyncio.Server` as a listener uses."""

    def __init__(self, address: _Address, close: Callable[[], object]) -> None:
        self.close = close
        self.sockets = [self]
        self._address = address

    def getsockname(self) -> _Address:
        return self._address


class Network:
    """Every virtual socket, and the links between them."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        """The conditions of the links that are made from now on."""
        self.links: deque[Link] = deque(maxlen=4096)
        """Every link but those on loopback, oldest first."""
        self.unreachable: set[tuple[str, int]] = set()
        """("tcp" or "udp", port) pairs that new links cannot get through to."""
        self.load_balancers: dict[_Address, deque[_Address]] = {}
        """A connection to one of these goes to the next of its servers that is listening."""
        self.datagram_sockets: dict[_Address, _DatagramEnd] = {}
        self._listeners: dict[_Address, tuple[Callable[[], Any], VirtualProcess | None]] = {}
        self._ports = count(20_000)

    def free_port(self) -> int:
        """Return a port number that has not been given out."""
        return next(self._ports)

    def listen(self, factory: Callable[[], Any], host: str, port: int) -> _Server:
        """Open a TCP port. Raises OSError if it is taken."""
        address = self._bind(self._listeners, host, port)
        listener = self._listeners[address] = (factory, process := CURRENT_PROCESS.get())

        def close() -> None:
            if self._listeners.get(address) is listener:
                del self._listeners[address]

        if process:
            process.sockets[address] = close
        return _Server(address, close)

    def connect(self, factory: Callable[[], Any], host: str, port: int) -> tuple[Any, Any]:
        """Open a TCP connection, and return its transport and protocol. Raises OSError."""
        servers = self.load_balancers.get((host, port), deque())
        for _ in range(len(servers)):
            servers.rotate()
            host, port = servers[0]
            if servers[0] in self._listeners:
                break
        if (host, port) not in self._listeners or ("tcp", port) in self.unreachable:
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
        link, (up, down) = self._new_link("tcp", (host, port))
        client = _StreamEnd(factory(), link, up, is_client=True)
        accept, process = self._listeners[host, port]
        as_server = process.call if process else Context().run
        server = as_server(lambda: _StreamEnd(accept(), link, down, is_client=False))
        client.other = server
        server.other = client
        link.ends = [client, server]
        client.protocol.connection_made(client)
        as_server(server.run_as_owner, server.protocol.connection_made, server)
        return client, client.protocol

    def open_datagrams(
        self, factory: Callable[[], Any], local: _Address | None, remote: _Address | None
    ) -> tuple[Any, Any]:
        """Open a client's UDP socket to `remote`, or a server's at `local`."""
        if remote:
            link, pipes = self._new_link("udp", remote)
            end = _DatagramEnd(self, factory(), link.client)
            end.link = link
            end.pipes = pipes
            link.ends = [end]
            link.blocked = ("udp", remote[1]) in self.unreachable
        else:
            assert local
            end = _DatagramEnd(self, factory(), self._bind(self.datagram_sockets, *local))
        self.datagram_sockets[end.address] = end
        end.protocol.connection_made(end)
        return end, end.protocol

    def _bind(self, taken: dict[_Address, Any], host: str, port: int) -> _Address:
        if (host, port) in taken:
            raise OSError(errno.EADDRINUSE, "Address already in use")
        return host, port or self.free_port()

    def _new_link(self, kind: str, server: _Address) -> tuple[Link, tuple[Pipe, ...]]:
        local = server[0] == "127.0.0.1"
        link = Link(kind, (server[0] if local else CLIENT_HOST, self.free_port()), server)
        if not local:
            self.links.append(link)
        conditions = Conditions() if local else self.conditions
        ways = (f"{link.client[1]}/up", f"{link.client[1]}/down")
        return link, tuple(Pipe(conditions, way, stream=kind == "tcp") for way in ways)
