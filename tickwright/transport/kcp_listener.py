"""Decides which of a server's datagrams deserve a KCP session."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from tickwright.protocol import encode
from tickwright.transport.connection import Door, is_loopback, lost
from tickwright.transport.cookies import Cookies, is_challenge
from tickwright.transport.kcp_connection import KcpConnection, Pump, reset_datagram
from tickwright.transport.kcp_engine import ACK, CONV_BYTES, MAX_DATAGRAM_BYTES, PUSH, Segment
from tickwright.transport.sealed_listener import SealedListener
from tickwright.transport.sealing import is_sealed
from tickwright.transport.security import Security, needs_encryption
from tickwright.transport.udp_port import UdpPort

_REMEMBER_CLOSED_S = 10.0
_MAX_REMEMBERED = 8192

_Key = tuple[Any, int]


class _Listener:
    def __init__(self, door: Door, security: Security) -> None:
        self.port = UdpPort(self._receive, self._closed)
        self._send = self.port.send
        self._door = door
        self._allow_plain = security.allow_plain
        self._cookies = Cookies()
        self._loop = asyncio.get_running_loop()
        self._pump = Pump()
        self._sealed = SealedListener(security.seal_keys, door, self._pump, self.port)
        self._sessions: dict[tuple[Any, bytes], KcpConnection] = {}
        """By address, and the conv as it begins each datagram."""
        self._closed_at: OrderedDict[_Key, float] = OrderedDict()

    def _closed(self) -> None:
        for session in (*self._sessions.values(), *self._sealed.connections()):
            session.drop(lost("the listener closed"))
            session.release()

    def _receive(self, data: bytes, addr: Any, held_s: float) -> None:
        session = self._sessions.get((addr, data[:CONV_BYTES]))
        if session and len(data) <= MAX_DATAGRAM_BYTES:
            session.datagram_received(data, held_s)
        elif is_sealed(data):
            self._sealed.datagram_received(data, addr, held_s)
        elif segment := Segment.first_of(data):
            self._meet(segment, data, addr)
        else:
            self._door.note_drop("junk")

    def _meet(self, segment: Segment, data: bytes, addr: Any) -> None:
        key = (addr, segment.conv)
        if segment.una or self._recently_closed(key):
            # A restart, or a client whose address changed: tell it, so that it resumes at once.
            if data != (reset := reset_datagram(segment.conv)):
                self._send(reset, addr)
        elif segment.command == PUSH and segment.sn == 0 and segment.length:
            if not is_loopback(addr[0]):
                challenge = self._cookies.challenges(*key, self._loop.time())[0]
                self._send(challenge.pack(), addr)
            elif session := self._open(key):
                session.datagram_received(data)
        elif segment.command == ACK and is_challenge(segment):
            asked = self._cookies.challenges(*key, self._loop.time())
            echoed = any(
                (each.sn, each.timestamp) == (segment.sn, segment.timestamp) for each in asked
            )
            if echoed and (session := self._open(key)):
                session.datagram_received(data)

    def _open(self, key: _Key) -> KcpConnection | None:
        """For an address that is proven."""
        addr, conv = key
        if refusal := self._door.refusal(addr[0]) if self._allow_plain else needs_encryption():
            # This acknowledges nothing, so if it is lost the client asks again and gets another.
            frame = encode(refusal.to_wire(fatal=True))
            self._send(Segment(conv, PUSH).pack(frame), addr)
            return None
        session = self._sessions[addr, conv.to_bytes(CONV_BYTES, "little")] = KcpConnection(
            addr[0],
            conv,
            self._pump,
            lambda out: self._send(out, addr),
            lambda: self._forget(key),
            self.port,
        )
        self._door.accept(session)
        return session

    def _forget(self, key: _Key) -> None:
        del self._sessions[key[0], key[1].to_bytes(CONV_BYTES, "little")]
        self._closed_at[key] = self._loop.time()
        if len(self._closed_at) > _MAX_REMEMBERED:
            self._closed_at.popitem(last=False)

    def _recently_closed(self, key: _Key) -> bool:
        closed_at = self._closed_at.get(key)
        return closed_at is not None and self._loop.time() - closed_at < _REMEMBER_CLOSED_S


async def listen_kcp(host: str, number: int, door: Door, security: Security) -> Callable[[], None]:
    """Returns how to stop listening."""
    port = _Listener(door, security).port
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: port, (host, number))
    return port.close
