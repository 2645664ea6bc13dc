"""The server's UDP socket: decides which datagrams deserve a KCP session."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, cast

from tickwright.protocol import TickwrightError, encode, wire
from tickwright.transport.connection import Acceptor, Gate, is_loopback, lost
from tickwright.transport.kcp import KcpConnection, Pump, enlarge_receive_buffer, reset_datagram
from tickwright.transport.kcp_engine import PUSH, Segment

_REMEMBER_CLOSED_S = 10.0
_MAX_REMEMBERED = 8192
_MAX_SOCKET_BACKLOG_BYTES = 4 << 20
_MAX_LINGERING = 4096

_Key = tuple[Any, int]


class _Listener(asyncio.DatagramProtocol):
    def __init__(self, gate: Gate, accept: Acceptor, max_connections: int) -> None:
        self._gate = gate
        self._accept = accept
        self._max_sessions = max_connections + _MAX_LINGERING
        self._loop = asyncio.get_running_loop()
        self._pump = Pump()
        self._sessions: dict[_Key, KcpConnection] = {}
        self._closed_at: OrderedDict[_Key, float] = OrderedDict()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)
        enlarge_receive_buffer(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        for session in list(self._sessions.values()):
            session.drop(lost("the listener closed"))
            session.release()

    def error_received(self, exc: Exception) -> None:
        """One peer's unreachable port is no concern of the others; its session will time out."""

    def datagram_received(self, data: bytes, addr: Any) -> None:
        segment = Segment.first_of(data)
        if segment is None:
            return
        key = (addr, segment.conv)
        session = self._sessions.get(key)
        if session:
            session.datagram_received(data)
        elif segment.una or self._recently_closed(key):
            # A restart, or a client whose address changed: tell it, so that it resumes at once.
            if data != (reset := reset_datagram(segment.conv)):
                self._send(reset, addr)
        elif segment.command == PUSH and segment.sn == 0 and segment.length:
            self._open(key, data)

    def _open(self, key: _Key, datagram: bytes) -> None:
        addr, conv = key
        refusal = self._gate(addr[0])
        if refusal is None and len(self._sessions) >= self._max_sessions:
            refusal = TickwrightError(wire.SERVER_FULL, "too many sessions are still closing")
        if refusal:
            # This acknowledges nothing, so if it is lost the client asks again and gets another.
            frame = encode(refusal.to_wire(fatal=True))
            self._send(Segment(conv, PUSH).pack(frame), addr)
            return
        session = KcpConnection(
            addr[0], conv, self._pump, lambda out: self._send(out, addr), lambda: self._forget(key)
        )
        session.proven = is_loopback(addr[0])
        self._sessions[key] = session
        self._accept(session)
        session.datagram_received(datagram)

    def _send(self, datagram: bytes, addr: Any) -> None:
        transport = self._transport
        # When the socket is backed up, drop: KCP will send it again.
        if not transport.is_closing() and (
            transport.get_write_buffer_size() < _MAX_SOCKET_BACKLOG_BYTES  # type: ignore[attr-defined]
        ):
            transport.sendto(datagram, addr)

    def _forget(self, key: _Key) -> None:
        del self._sessions[key]
        self._closed_at[key] = self._loop.time()
        if len(self._closed_at) > _MAX_REMEMBERED:
            self._closed_at.popitem(last=False)

    def _recently_closed(self, key: _Key) -> bool:
        closed_at = self._closed_at.get(key)
        return closed_at is not None and self._loop.time() - closed_at < _REMEMBER_CLOSED_S


async def listen_kcp(
    host: str, port: int, gate: Gate, accept: Acceptor, max_connections: int
) -> Callable[[], None]:
    """Returns how to stop listening."""
    transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: _Listener(gate, accept, max_connections), local_addr=(host, port)
    )
    return transport.close
