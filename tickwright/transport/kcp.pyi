from typing import Final, Self, final

from tickwright.transport.layer import Layer

MAX_DATAGRAM_BYTES: Final[int]
WINDOW: Final[int]

@final
class FlushTimer:
    def __new__(cls, interval_s: float) -> Self: ...

@final
class KcpTimers: ...

@final
class KcpLayer(Layer):
    def __new__(cls, conv: int, timers: KcpTimers) -> Self: ...
    def flush(self) -> None: ...
