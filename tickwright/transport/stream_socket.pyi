from socket import socket
from typing import Self, final

from tickwright.transport.layer import Layer

@final
class StreamSocket(Layer):
    def __new__(cls, socket: socket) -> Self: ...
    def resume_reading(self) -> None: ...
    def pause_reading(self) -> None: ...
