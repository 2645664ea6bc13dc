"""The server's half of sealed KCP: handshakes, and following a client to a new address."""

import asyncio
import hmac
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tickwright.transport.admission import AdmissionControl
from tickwright.transport.connection import Connection
from tickwright.transport.cookies import Cookies
from tickwright.transport.kcp import KcpLayer, KcpTimers
from tickwright.transport.layer import stack
from tickwright.transport.noise import HandshakeError, TrafficKeys, respond
from tickwright.transport.sealing import (
    COOKIE_BYTES,
    HELLO_BYTES,
    PREFIX,
    DatagramCipher,
    Kind,
    SealLayer,
    prologue,
)
from tickwright.transport.udp_port import Peer, UdpPort

_PATH_PROOF_BYTES = 8


@dataclass
class _SealedSession:
    """What the listener keeps of an open session, to follow its client to a new address."""

    peer: Peer
    cipher: DatagramCipher
    kcp: KcpLayer
    hello: bytes
    reply: bytes
    """The reply to the client's hello, kept in case the client repeats that."""
    moves: int = 0


class SealedListener:
    """Handles sealed handshakes, and sessions' datagrams that come from a new address."""

    def __init__(
        self, keys: Sequence[bytes], admission: AdmissionControl, timers: KcpTimers
    ) -> None:
        self._keys = keys
        self._admission = admission
        self._timers = timers
        self._cookies = Cookies()
        self._loop = asyncio.get_running_loop()
        self._sessions: dict[int, _SealedSession] = {}
        """The open sessions, by conv."""

    def on_unrouted(self, port: UdpPort, data: bytes, address: Hashable, arrived_at: float) -> None:
        """Handle a hello, or a session's datagram from a new address."""
        conv, kind = PREFIX.unpack_from(data)
        if kind == Kind.HELLO and len(data) == HELLO_BYTES and self._keys:
            self._on_hello(port, conv, data[PREFIX.size :], address)
            return
        session = self._sessions.get(conv)
        next_count = session.cipher.next_count if session else 0
        if session is None or (payload := session.cipher.open(data)) is None:
            self._count_unopened()
            return
        if address != session.peer.address:
            # Anyone on the way can resend a datagram from elsewhere, so replies go to a new address
            # only once the client has shown that it receives there. Each move voids older proofs.
            subject = b"path %d " % session.moves + session.reply
            proof = self._cookies.sign(address, subject)[:_PATH_PROOF_BYTES]
            is_newest = session.cipher.next_count > next_count
            if kind == Kind.PATH and hmac.compare_digest(payload, proof):
                session.peer.move_to(address)
                session.moves += 1
            elif kind == Kind.DATA and is_newest and len(payload) >= len(proof):
                port.send(session.cipher.seal(Kind.PATH, proof), address)
        if kind == Kind.DATA:
            session.kcp.receive(payload, arrived_at)

    def _on_hello(self, port: UdpPort, conv: int, body: bytes, address: Hashable) -> None:
        cookie = body[:COOKIE_BYTES]
        hello = body[COOKIE_BYTES:]
        valid = self._cookies.valid(address, prologue(conv) + hello, self._loop.time())
        if not any(hmac.compare_digest(cookie, each) for each in valid):
            port.send(PREFIX.pack(conv, Kind.COOKIE) + valid[0], address)
        elif session := self._sessions.get(conv):
            if hello == session.hello:  # The first reply was lost, or the client has moved since.
                port.send(session.reply, address)
        elif self._admission.may_shake_hands(port.host_of(address)):
            self._shake_hands(port, conv, hello, address)

    def _shake_hands(self, port: UdpPort, conv: int, hello: bytes, address: Hashable) -> None:
        """Reply to a hello, and open a session unless the reply carries a refusal."""
        host = port.host_of(address)
        refusal = self._admission.refusal(host)
        payload = refusal.to_wire(fatal=True).SerializeToString() if refusal else b""
        response = self._respond(conv, hello, payload)
        if response is None:
            self._admission.count_drop("unknown_key")
            return
        keys, message = response
        reply = PREFIX.pack(conv, Kind.REPLY) + message
        port.send(reply, address)
        if refusal:
            return
        peer = Peer(port, address, conv, lambda: self._forget(conv), sealed=True)
        cipher = DatagramCipher(conv, keys)
        kcp = KcpLayer(conv, self._timers)
        connection = Connection(host)
        stack(peer, SealLayer(cipher, self._count_unopened), kcp, connection)
        self._sessions[conv] = _SealedSession(peer, cipher, kcp, hello, reply)
        self._admission.accept(connection)

    def _respond(self, conv: int, hello: bytes, payload: bytes) -> tuple[TrafficKeys, bytes] | None:
        """Noise's response with whichever of the server's keys the hello was made for."""
        for key in self._keys:
            with suppress(HandshakeError):
                return respond(key, prologue(conv), hello, payload)
        return None

    def _forget(self, conv: int) -> None:
        del self._sessions[conv]

    def _count_unopened(self) -> None:
        self._admission.count_drop("unopened")
