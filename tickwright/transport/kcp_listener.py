"""Decides which of a server's datagrams deserve a KCP session."""

import asyncio
from collections.abc import Callable, Hashable
from functools import partial

from tickwright.protocol import encode
from tickwright.recent import RecentDict
from tickwright.transport.admission import AdmissionControl
from tickwright.transport.connection import Connection
from tickwright.transport.cookies import Cookies, is_challenge
from tickwright.transport.endpoint import is_loopback
from tickwright.transport.kcp import KcpLayer, KcpTimers
from tickwright.transport.kcp_segment import ACK, PUSH, Segment, reset_datagram, untimed
from tickwright.transport.layer import stack
from tickwright.transport.sealed_listener import SealedListener
from tickwright.transport.sealing import is_sealed
from tickwright.transport.security import Security, needs_encryption
from tickwright.transport.sockets import open_udp_port
from tickwright.transport.udp_port import Peer, UdpPort

_REMEMBER_CLOSED_S = 10.0
_MAX_REMEMBERED = 8192
_MAX_FIRST_PUSHES = 1024


async def listen_kcp(
    host: str, port: int, admission: AdmissionControl, security: Security
) -> Callable[[], None]:
    """Listen for KCP on a UDP port, and return a function that stops listening."""
    listener = _KcpListener(admission, security)
    return (await open_udp_port(listener.on_unrouted, host, port)).close


class _KcpListener:
    """Opens a session once a peer has shown that it receives at its address."""

    def __init__(self, admission: AdmissionControl, security: Security) -> None:
        self._admission = admission
        self._allow_plain = security.allow_plain
        self._cookies = Cookies()
        self._loop = asyncio.get_running_loop()
        self._timers = KcpTimers()
        self._sealed = SealedListener(security.seal_keys, admission, self._timers)
        self._closed_at: RecentDict[tuple[Hashable, int], float] = RecentDict(_MAX_REMEMBERED)
        """When each recently closed session closed, by address and conv."""
        self._first_pushes: RecentDict[tuple[Hashable, int], bytes] = RecentDict(_MAX_FIRST_PUSHES)
        """What the peers that were last challenged had sent, by address and conv."""

    def on_unrouted(self, port: UdpPort, data: bytes, address: Hashable, arrived_at: float) -> None:
        if is_sealed(data):
            self._sealed.on_unrouted(port, data, address, arrived_at)
            return
        segment = Segment.first_of(data)
        if segment is None:
            self._admission.count_drop("junk")
        elif segment.una or self._recently_closed(address, segment.conv):
            # A restart, or a client whose address changed: tell it, so that it resumes at once.
            if data != (reset := reset_datagram(segment.conv)):
                port.send(reset, address)
        elif self._check_address(port, segment, address):
            first_push = self._first_pushes.pop((address, segment.conv), None)
            if self._open(port, segment.conv, address):
                port.receive(data, address, arrived_at)
                if first_push:
                    port.receive(untimed(first_push), address, arrived_at)
        elif segment.is_first_push:
            self._keep_first_push(address, segment.conv, data)

    def _keep_first_push(self, address: Hashable, conv: int, datagram: bytes) -> None:
        """Keep a challenged peer's datagram, which a stock KCP would repeat only after 200 ms.

        A flood pushes out the oldest. Those peers lose only the 200 ms, since the challenge itself
        needs nothing to be kept.
        """
        self._first_pushes[address, conv] = datagram

    def _check_address(self, port: UdpPort, segment: Segment, address: Hashable) -> bool:
        """Whether this segment proves its sender's address. A first push gets a challenge."""
        now = self._loop.time()
        if segment.is_first_push:
            if is_loopback(port.host_of(address)):
                return True
            port.send(self._cookies.challenges(address, segment.conv, now)[0].pack(), address)
        elif segment.command == ACK and is_challenge(segment):
            asked = self._cookies.challenges(address, segment.conv, now)
            return (segment.sn, segment.timestamp) in [(each.sn, each.timestamp) for each in asked]
        return False

    def _open(self, port: UdpPort, conv: int, address: Hashable) -> bool:
        """Open a session, or send the reason why not."""
        host = port.host_of(address)
        refusal = self._admission.refusal(host) if self._allow_plain else needs_encryption()
        if refusal:
            # This acknowledges nothing, so if it is lost the client asks again and gets another.
            port.send(Segment(conv, PUSH).pack(encode(refusal.to_wire(fatal=True))), address)
            return False
        peer = Peer(port, address, conv, partial(self._note_closed, address, conv), sealed=False)
        connection = Connection(host)
        stack(peer, KcpLayer(conv, self._timers), connection)
        self._admission.accept(connection)
        return True

    def _note_closed(self, address: Hashable, conv: int) -> None:
        self._closed_at[address, conv] = self._loop.time()

    def _recently_closed(self, address: Hashable, conv: int) -> bool:
        closed_at = self._closed_at.get((address, conv))
        return closed_at is not None and self._loop.time() - closed_at < _REMEMBER_CLOSED_S
