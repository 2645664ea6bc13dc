"""A network in memory, beneath asyncio's transport interface, for the real TCP and KCP code."""

import asyncio
import errno
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tickwright.transport.conditions import Conditions, Pipe

SERVER_HOST = "192.0.2.1"
CLIENT_HOST = "192.0.2.2"
"""Addresses reserved for documentation. Only loopback is spared the network's conditions."""

_Address = tuple[str, int]


@dataclass(eq=False)
class Link:
    """One client socket's path to a server. A test may break it in several ways."""

    kind: str
    client: _Address
    server: _Address
    blocked: bool = False
    """While set, datagrams vanish and a stream's bytes wait, both ways."""
    reading: bool = True
    """Clear it and the client takes in nothing, though it still sends."""
    received: bytearray = field(default_factory=bytearray)
    """The last megabyte that reached the client."""
    ends: list[Any] = field(default_factory=list)

    def set(self, *, blocked: bool = False, reading: bool = True) -> None:
        self.blocked, self.reading = blocked, reading
        for end in self.ends:
            end.deliver_waiting()

    def cut(self) -> None:
        """Fail at both ends, as a reset does."""
        for end in self.ends:
            end.fail()

    def note_received(self, data: bytes) -> None:
        self.received += data
        del self.received[: -(1 << 20)]


class _End(asyncio.Transport):
    def __init__(self, protocol: Any, **extra: Any) -> None:
        super().__init__(extra)
        self.protocol = protocol
        self._closing = False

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
            asyncio.get_running_loop().call_soon(self.protocol.connection_lost, error)


class _StreamEnd(_End):
    other: "_StreamEnd"

    def __init__(self, protocol: Any, link: Link, pipe: Pipe, *, is_client: bool) -> None:
        super().__init__(protocol, peername=link.server if is_client else link.client)
        self._link, self._pipe, self._is_client = link, pipe, is_client
        self._waiting: deque[bytes] = deque()
        self._ended = False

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

    def fail(self) -> None:
        self._lose(ConnectionResetError(errno.ECONNRESET, "Connection reset by peer"))

    def get_write_buffer_size(self) -> int:
        return sum(map(len, self.other._waiting))

    def deliver_waiting(self) -> None:
        link = self._link
        while self._waiting and not link.blocked and (link.reading or not self._is_client):
            data = self._waiting.popleft()
            if self._closing:
                continue
            if self._is_client:
                link.note_received(data)
            if data:
                self.protocol.data_received(data)
            elif not self.protocol.eof_received():
                self.close()

    def _carry(self, data: bytes) -> None:
        def arrive() -> None:
            self.other._waiting.append(data)
            self.other.deliver_waiting()

        self._pipe.carry(arrive)


class _DatagramEnd(_End):
    def __init__(self, network: "Network", protocol: Any, address: _Address) -> None:
        super().__init__(protocol, sockname=address)
        self.address = address
        self.link: Link | None = None
        self.pipes: tuple[Pipe, ...] = ()
        self._network = network

    def sendto(self, data: bytes, addr: _Address | None = None) -> None:
        sockets, source = self._network.datagram_sockets, self.address
        target = self.link.server if self.link else addr
        client = self if self.link else sockets.get(target) if target else None
        if self._closing or not (target and client and client.link) or client.link.blocked:
            return
        link = client.link

        def arrive() -> None:
            receiver = sockets.get(target)
            if receiver is None or (receiver is client and not link.reading):
                return
            if receiver is client:
                link.note_received(data)
            receiver.protocol.datagram_received(data, source)

        client.pipes[client is not self].carry(arrive)

    def close(self) -> None:
        if self._network.datagram_sockets.get(self.address) is self:
            del self._network.datagram_sockets[self.address]
        super().close()

    def deliver_waiting(self) -> None:
        """Datagrams never wait."""

    def fail(self) -> None:
        """Move to another port, as a client behind a NAT may, so that the session is lost."""
        if self._network.datagram_sockets.pop(self.address, None):
            self.address = (self.address[0], self._network.free_port())
            self._network.datagram_sockets[self.address] = self


class _Server:
    def __init__(self, address: _Address, close: Callable[[], object]) -> None:
        self.close = close
        self.sockets = [self]
        self._address = address

    def getsockname(self) -> _Address:
        return self._address


class Network:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        """For links made from now on."""
        self.links: deque[Link] = deque(maxlen=4096)
        """Oldest first, loopback aside."""
        self.unreachable: set[tuple[str, int]] = set()
        """("tcp" or "udp", port) pairs that new links cannot get through to."""
        self.datagram_sockets: dict[_Address, _DatagramEnd] = {}
        self._listeners: dict[_Address, Callable[[], Any]] = {}
        self._ports = count(20_000)

    def free_port(self) -> int:
        return next(self._ports)

    def listen(self, factory: Callable[[], Any], host: str, port: int) -> _Server:
        address = self._bind(self._listeners, host, port)
        self._listeners[address] = factory
        return _Server(address, lambda: self._listeners.pop(address, None))

    def connect(self, factory: Callable[[], Any], host: str, port: int) -> tuple[Any, Any]:
        if (host, port) not in self._listeners or ("tcp", port) in self.unreachable:
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
        link, (up, down) = self._new_link("tcp", (host, port))
        client = _StreamEnd(factory(), link, up, is_client=True)
        server = _StreamEnd(self._listeners[host, port](), link, down, is_client=False)
        client.other, server.other, link.ends = server, client, [client, server]
        for end in link.ends:
            end.protocol.connection_made(end)
        return client, client.protocol

    def open_datagrams(
        self, factory: Callable[[], Any], local: _Address | None, remote: _Address | None
    ) -> tuple[Any, Any]:
        if remote:
            link, pipes = self._new_link("udp", remote)
            end = _DatagramEnd(self, factory(), link.client)
            end.link, end.pipes, link.ends = link, pipes, [end]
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
