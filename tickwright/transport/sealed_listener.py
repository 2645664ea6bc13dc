"""The server's half of sealed KCP: handshakes, and following a client to a new address."""

import asyncio
import hmac
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tickwright.transport.connection import Door
from tickwright.transport.cookies import Cookies
from tickwright.transport.kcp_connection import KcpConnection, Pump
from tickwright.transport.noise import HandshakeError, TrafficKeys, respond
from tickwright.transport.sealing import COOKIE_BYTES, HELLO_BYTES, PREFIX, Channel, Kind, prologue
from tickwright.transport.udp_port import UdpPort


@dataclass
class _Peer:
    addr: Any
    channel: Channel
    hello: bytes
    reply: bytes
    connection: KcpConnection
    moves: int = 0


class SealedListener:
    def __init__(self, keys: Sequence[bytes], door: Door, pump: Pump, port: UdpPort) -> None:
        self._keys = keys
        self._door = door
        self._pump = pump
        self._port = port
        self._send = port.send
        self._cookies = Cookies()
        self._loop = asyncio.get_running_loop()
        self._peers: dict[int, _Peer] = {}

    def connections(self) -> list[KcpConnection]:
        return [peer.connection for peer in self._peers.values()]

    def datagram_received(self, datagram: bytes, addr: Any, held_s: float) -> None:
        conv, kind = PREFIX.unpack_from(datagram)
        if kind == Kind.HELLO and len(datagram) == HELLO_BYTES and self._keys:
            self._greet(conv, datagram[PREFIX.size :], addr)
            return
        peer = self._peers.get(conv)
        newest = peer.channel.newest if peer else 0
        if peer is None or (payload := peer.channel.open(datagram)) is None:
            self._door.note_drop("unopened")
            return
        if addr != peer.addr:
            # Anyone on the way can resend a datagram from elsewhere, so replies go to a new address
            # only once the client has shown that it receives there. Each move voids older proofs.
            proof = self._cookies.sign(addr, b"path %d " % peer.moves + peer.reply)[:8]
            if kind == Kind.PATH and hmac.compare_digest(payload, proof):
                peer.addr, peer.moves = addr, peer.moves + 1
            elif kind == Kind.DATA and peer.channel.newest > newest and len(payload) >= len(proof):
                self._send(peer.channel.seal(Kind.PATH, proof), addr)
        if kind == Kind.DATA:
            peer.connection.datagram_received(payload, held_s)

    def _greet(self, conv: int, body: bytes, addr: Any) -> None:
        cookie, hello = body[:COOKIE_BYTES], body[COOKIE_BYTES:]
        valid = self._cookies.valid(addr, prologue(conv) + hello, self._loop.time())
        if not any(hmac.compare_digest(cookie, each) for each in valid):
            self._send(PREFIX.pack(conv, Kind.COOKIE) + valid[0], addr)
        elif peer := self._peers.get(conv):
            if hello == peer.hello:  # The first reply was lost, or the client has moved since.
                self._send(peer.reply, addr)
        elif self._door.may_shake_hands(addr[0]):
            refusal = self._door.refusal(addr[0])
            said = refusal.to_wire(fatal=True).SerializeToString() if refusal else b""
            for key in self._keys:
                with suppress(HandshakeError):
                    keys, reply = respond(key, prologue(conv), hello, said)
                    break
            else:
                self._door.note_drop("unknown_key")
                return
            reply = PREFIX.pack(conv, Kind.REPLY) + reply
            self._send(reply, addr)
            if refusal is None:
                self._open(conv, addr, keys, hello, reply)

    def _open(self, conv: int, addr: Any, keys: TrafficKeys, hello: bytes, reply: bytes) -> None:
        def send(datagram: bytes) -> None:
            self._send(peer.channel.seal(Kind.DATA, datagram), peer.addr)

        def forget() -> None:
            del self._peers[conv]

        connection = KcpConnection(addr[0], conv, self._pump, send, forget, self._port)
        connection.encrypted = True
        peer = self._peers[conv] = _Peer(addr, Channel(conv, keys), hello, reply, connection)
        self._door.accept(connection)
