import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Final, Self, final

from tickwright.transport.layer import Layer
from tickwright.transport.noise import TrafficKeys

PREFIX: Final[struct.Struct]
"""The conv and the kind, which is where a plain datagram has its KCP command."""
COOKIE_BYTES: Final[int]
HELLO_BYTES: Final[int]
REPLAY_WINDOW: Final[int]

class Kind(IntEnum):
    HELLO = 0xE0
    COOKIE = 0xE1
    REPLY = 0xE2
    DATA = 0xE3
    PATH = 0xE4

def is_sealed(datagram: bytes) -> bool: ...
def prologue(conv: int) -> bytes: ...

@final
class DatagramCipher:
    def __new__(cls, conv: int, keys: TrafficKeys) -> Self: ...
    @property
    def next_count(self) -> int: ...
    def seal(self, kind: int, payload: bytes) -> bytes: ...
    def open(self, datagram: bytes) -> bytes | None: ...

class SealLayer(Layer):
    def __init__(self, cipher: DatagramCipher, on_unopened: Callable[[], None]) -> None: ...
    @property
    def cipher(self) -> DatagramCipher: ...
