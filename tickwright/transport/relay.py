"""Carries players' WebSockets from a gateway's HTTP port to battle workers.

    player --- [proxy] --- gateway --- worker

The gateway makes a WebSocket handshake of its own with the worker, answers the player's, and from
then on copies bytes both ways without reading them. Frames are masked, parsed and limited by the
two ends, exactly as on a direct connection.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable

import structlog
from websockets.client import ClientProtocol
from websockets.uri import WebSocketURI

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.transport.connection import LINGER_S
from tickwright.transport.connectors import connect_stream, system_trust
from tickwright.transport.counts import ConnectionCounts
from tickwright.transport.layer import Layer, stack
from tickwright.transport.limits import Limits
from tickwright.transport.sockets import Stream
from tickwright.transport.tls import TlsLayer
from tickwright.transport.web import RELAY_KEY_HEADER, WorkerAddress

log = structlog.get_logger()

_OPEN_TIMEOUT_S = 5.0
"""How long the relay waits for a worker.

This is less than the 6 s after which a client gives up, so that the failure is counted and logged.
"""
_MAX_EARLY_BYTES = 16 << 10
_END_OF_HEADERS = b"\r\n\r\n"
_FAILURES_REMEMBERED = 256


class Relay:
    """A gateway's relayed connections. They are limited like its sessions, but counted apart."""

    def __init__(
        self, limits: Limits, find_worker: Callable[[str], Awaitable[WorkerAddress | None]]
    ) -> None:
        self._limits = limits
        self._find_worker = find_worker
        self._tunnels = ConnectionCounts[Tunnel](limits)
        self._failures: Counter[str] = Counter()
        self._reported: deque[str] = deque(maxlen=_FAILURES_REMEMBERED)
        """Workers that the log already says are unreachable."""

    async def open(self, worker_name: str, player_host: str) -> "Tunnel":
        """Connect to a worker for a player. The caller must `join` or `abort` the tunnel.

        Raises TickwrightError: SERVER_FULL, NOT_FOUND, or UNAVAILABLE if the worker does not
        answer.
        """
        tunnel = self._admit(player_host)
        try:
            worker = await self._find_worker(worker_name)
            if worker is None:
                self._failures["unknown_worker"] += 1
                raise TickwrightError(wire.NOT_FOUND, "there is no such battle worker")
            await self._connect(tunnel, worker_name, worker, player_host)
        except BaseException:
            tunnel.abort()
            raise
        return tunnel

    def close_overdue(self, now: float) -> None:
        """Close tunnels with silent players. A worker does so sooner, unless it has vanished."""
        oldest = now - 2 * self._limits.idle_timeout_s
        for tunnel in [each for each in self._tunnels if each.player_heard_at < oldest]:
            tunnel.abort()

    def abort_all(self) -> None:
        """Close every tunnel at once."""
        for tunnel in list(self._tunnels):
            tunnel.abort()

    def metrics(self) -> Metrics:
        """Return the counts of tunnels and of failures to open one."""
        failures = {labelled("relay_failures_total", why): n for why, n in self._failures.items()}
        return {"relayed_connections": len(self._tunnels), **failures}

    def _admit(self, player_host: str) -> "Tunnel":
        if len(self._tunnels) >= self._limits.max_connections:
            self._failures["max_connections"] += 1
            raise TickwrightError(wire.SERVER_FULL, "the server is full")
        if self._tunnels.is_at_limit(player_host):
            self._failures["max_connections_per_address"] += 1
            raise TickwrightError(wire.SERVER_FULL, "too many connections from this address")
        tunnel = Tunnel(self._tunnels.remove)
        self._tunnels.add(tunnel, player_host)
        return tunnel

    async def _connect(
        self, tunnel: "Tunnel", name: str, worker: WorkerAddress, player_host: str
    ) -> None:
        try:
            async with asyncio.timeout(_OPEN_TIMEOUT_S):
                await tunnel.connect(worker, player_host)
        except OSError as error:
            self._failures["unreachable"] += 1
            if name not in self._reported:
                self._reported.append(name)
                log.warning(
                    "the relay cannot reach a worker",
                    url=str(worker.endpoint),
                    error=error.strerror or str(error) or "no answer",
                    remedy="unless it has just stopped, check its host and advertise_host",
                )
            raise TickwrightError(wire.UNAVAILABLE, "that battle worker does not answer") from None
        if name in self._reported:
            self._reported.remove(name)


class Tunnel:
    """A player's socket joined to a worker's. When either ends, so does the other.

    While one has more than its high-water mark to send, the other is not read. So a slow player's
    backlog builds up in the worker, which already has a limit for it.
    """

    def __init__(self, on_closed: Callable[["Tunnel"], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_closed: Callable[[Tunnel], None] | None = on_closed
        self._player = _TunnelEnd(self._wind_up, self._loop.time())
        self._worker = _TunnelEnd(self._wind_up, self._loop.time())
        self._handshake: _WorkerHandshake | None = None
        self._linger: asyncio.TimerHandle | None = None

    @property
    def player_heard_at(self) -> float:
        """When the player last sent anything, on the loop's clock."""
        return self._player.heard_at

    async def connect(self, worker: WorkerAddress, player_host: str) -> None:
        """Open the worker's side, as far as the end of its handshake. Raises OSError."""
        handshake = self._handshake = _WorkerHandshake(worker, player_host)
        layers: list[Layer] = []
        if worker.endpoint.secure:
            trust = await asyncio.to_thread(system_trust)
            layers.append(TlsLayer(trust, worker.certificate_name))
        self._worker.socket = await connect_stream(
            worker.endpoint, [*layers, handshake], handshake.start
        )
        if failure := await handshake.answered:
            raise OSError(failure)

    def join(self, player: Layer, socket: Stream) -> None:
        """Start copying. `player` is the top of the player's stack, and `socket` its bottom."""
        handshake = self._handshake
        assert handshake
        self._player.socket = socket
        stack(player, self._player)
        if self._on_closed is None or handshake.below is None:  # It ended in the meantime.
            self.abort()
            return
        stack(handshake.below, self._worker)
        self._handshake = None
        self._player.other = self._worker
        self._worker.other = self._player
        if handshake.early_bytes:  # A full worker speaks first.
            self._player.write(handshake.early_bytes)
        if handshake.ended:
            self._wind_up()

    def abort(self) -> None:
        """Close both sockets at once. This may be called more than once."""
        on_closed = self._on_closed
        self._on_closed = None
        if self._linger:
            self._linger.cancel()
        if self._handshake:
            self._handshake.abort()
        for end in (self._player, self._worker):
            end.other = None
            end.abort()
        if on_closed:
            on_closed(self)

    def _wind_up(self) -> None:
        """Give one side `LINGER_S` to take what was already copied, after the other has ended."""
        if self._on_closed is None:
            return
        ends = (self._player, self._worker)
        if all(end.below is None for end in ends):
            self.abort()
        elif self._linger is None:
            self._linger = self._loop.call_later(LINGER_S, self.abort)
            for end in ends:
                end.other = None
            for end in ends:
                end.finish(None)


class _TunnelEnd(Layer):
    """The top of one of a tunnel's two stacks. What it receives, the other end writes."""

    socket: Stream

    def __init__(self, on_end: Callable[[], None], now: float) -> None:
        self.other: _TunnelEnd | None = None
        self.heard_at = now
        self._on_end = on_end

    def receive(self, data: bytes, arrived_at: float) -> None:
        self.heard_at = arrived_at
        if other := self.other:
            other.write(data)

    def on_congestion(self, congested: bool) -> None:
        if self.other is None:
            return
        if congested:
            self.other.socket.pause_reading()
        else:
            self.other.socket.resume_reading()

    def on_eof(self, may_reply: bool) -> None:
        self._on_end()

    def on_lost(self, error: TickwrightError) -> None:
        super().on_lost(error)
        self._on_end()


class _WorkerHandshake(Layer):
    """Asks a worker for a WebSocket, and keeps whatever follows the answer."""

    def __init__(self, worker: WorkerAddress, player_host: str) -> None:
        self.answered: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """A future for why the handshake failed, which is empty if it succeeded."""
        self.early_bytes = b""
        self.ended = False
        endpoint = worker.endpoint
        uri = WebSocketURI(endpoint.secure, endpoint.host, endpoint.port, "", "")
        self._protocol = ClientProtocol(uri)
        self._headers = {RELAY_KEY_HEADER: worker.key, "X-Forwarded-For": player_host}

    def start(self) -> None:
        request = self._protocol.connect()
        request.headers.update(self._headers)
        self._protocol.send_request(request)
        self.write(b"".join(self._protocol.data_to_send()))

    def receive(self, data: bytes, arrived_at: float) -> None:
        self.early_bytes += data
        if len(self.early_bytes) > _MAX_EARLY_BYTES:
            self._answer("it does not speak WebSocket")
            self.abort()
        elif not self.answered.done() and _END_OF_HEADERS in self.early_bytes:
            headers, _, self.early_bytes = self.early_bytes.partition(_END_OF_HEADERS)
            self._protocol.receive_data(headers + _END_OF_HEADERS)
            accepted = self._protocol.events_received() and not self._protocol.handshake_exc
            status = headers.partition(b"\r\n")[0][:80]
            self._answer("" if accepted else f"it answered {status.decode(errors='replace')!r}")

    def on_eof(self, may_reply: bool) -> None:
        self.ended = True
        self._answer("it closed the connection")

    def on_lost(self, error: TickwrightError) -> None:
        super().on_lost(error)
        self._answer(error.message)

    def _answer(self, failure: str) -> None:
        if not self.answered.done():
            self.answered.set_result(failure)
