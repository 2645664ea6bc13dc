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
    """Chances are per packet and per direction, from 0 to 1."""

    latency_ms: float = 0
    """The round trip."""
    jitter_ms: float = 0
    """The round trip varies by up to this much either way."""
    loss: float = 0
    """Drops a datagram; stalls a TCP stream for one retransmission."""
    duplication: float = 0
    reordering: float = 0
    """Holds a datagram back, so that later ones pass it."""
    stall: float = 0
    """Stops all delivery in that direction for `stall_ms`."""
    stall_ms: float = 500
    seed: int = 0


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
        given, chance, now = self.conditions, self._random.random, self._loop.time()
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
        self._down.carry(lambda: Layer.receive(self, data, self._time()))

    def write(self, data: bytes) -> None:
        self._up.carry(partial(super().write, data))

    def on_eof(self, may_reply: bool) -> None:
        self._after_the_data(self._down, partial(super().on_eof, may_reply))

    def on_lost(self, error: TickwrightError) -> None:
        self._after_the_data(self._down, partial(super().on_lost, error))

    def finish(self, error: TickwrightError | None) -> None:
        self._after_the_data(self._up, partial(super().finish, error))

    def abort(self) -> None:
        self._after_the_data(self._up, super().abort)

    def _after_the_data(self, pipe: Pipe, end: Callable[[], None]) -> None:
        """A stream's end travels behind its bytes. A datagram socket's is local, and prompt."""
        if self._stream:
            pipe.carry(end)
        else:
            end()
