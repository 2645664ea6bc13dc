"""A seeded bad network, for bots on real sockets and for the virtual network alike."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

from tickwright.protocol import TickwrightError
from tickwright.transport.layer import Layer

_MIN_RETRANSMIT_S = 0.2  # Linux's least TCP timeout.
_MAX_IN_FLIGHT = 8192


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """A bad network to simulate. By default it is perfect.

    `loss`, `duplication`, `reordering` and `stall` are chances from 0 to 1, for each packet in each
    direction.
    """

    latency_ms: float = 0
    """The round trip, in milliseconds."""
    jitter_ms: float = 0
    """The round trip varies by up to this much either way."""
    loss: float = 0
    """The chance that a datagram is dropped, or that a TCP stream waits for a retransmission."""
    duplication: float = 0
    """The chance that a datagram arrives twice."""
    reordering: float = 0
    """The chance that a datagram is held back, so that later ones pass it."""
    stall: float = 0
    """The chance that all delivery in that direction stops for `stall_ms`."""
    stall_ms: float = 500
    """How long a stall lasts, in milliseconds."""
    seed: int = 0
    """The seed of the chances. The same seed and traffic give the same faults."""


class Pipe:
    """One direction of a link. A `stream` keeps order and loses nothing."""

    def __init__(self, conditions: Conditions, name: str, *, stream: bool) -> None:
        self.conditions = conditions
        self._random = Random(f"{conditions.seed}/{name}")
        self._stream = stream
        self._loop = asyncio.get_running_loop()
        self._free_at = 0.0
        self._in_order: deque[Callable[[], None]] = deque()

    def carry(self, deliver: Callable[[], None]) -> None:
        """Call `deliver` when a packet sent now would arrive: once, twice or never."""
        given = self.conditions
        chance = self._random.random
        now = self._loop.time()
        round_trip_s = max(given.latency_ms + given.jitter_ms * (2 * chance() - 1), 0) / 1000
        arrival = now + round_trip_s / 2
        if chance() < given.stall:
            arrival += given.stall_ms / 1000
        dropped = chance() < given.loss
        if self._stream:
            arrival += max(round_trip_s, _MIN_RETRANSMIT_S) if dropped else 0
        elif dropped or len(self._in_order) >= _MAX_IN_FLIGHT:
            return
        else:
            held_back = arrival + chance() * max(round_trip_s, 0.05)
            if chance() < given.duplication:
                self._loop.call_at(held_back, deliver)
            if chance() < given.reordering:
                self._loop.call_at(held_back, deliver)
                return
        self._free_at = max(self._free_at, arrival)
        # Timers due at the same moment may fire in any order, so each takes the oldest packet.
        self._in_order.append(deliver)
        self._loop.call_at(self._free_at, lambda: self._in_order.popleft()())


class Impairment(Layer):
    """A client's end of a bad network. It sits just above the socket."""

    def __init__(self, conditions: Conditions, *, stream: bool) -> None:
        self._up = Pipe(conditions, "up", stream=stream)
        self._down = Pipe(conditions, "down", stream=stream)
        self._stream = stream
        self._time = asyncio.get_running_loop().time

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Pass bytes up after the network's delay, if it does not lose them."""
        self._down.carry(lambda: Layer.receive(self, data, self._time()))

    def write(self, data: bytes) -> None:
        """Pass bytes down after the network's delay, if it does not lose them."""
        self._up.carry(partial(super().write, data))

    def on_eof(self, may_reply: bool) -> None:
        """Pass up the peer's end, behind any bytes that are still on their way."""
        self._after_the_data(self._down, partial(super().on_eof, may_reply))

    def on_lost(self, error: TickwrightError) -> None:
        """Pass up the loss, behind any bytes that are still on their way."""
        self._after_the_data(self._down, partial(super().on_lost, error))

    def finish(self, error: TickwrightError | None) -> None:
        """Close gracefully, behind any bytes that are still on their way."""
        self._after_the_data(self._up, partial(super().finish, error))

    def abort(self) -> None:
        """Close, behind any bytes that are still on their way."""
        self._after_the_data(self._up, super().abort)

    def _after_the_data(self, pipe: Pipe, end: Callable[[], None]) -> None:
        """Pass on the end of a connection. A stream's end waits behind its bytes in flight."""
        if self._stream:
            pipe.carry(end)
        else:
            end()
