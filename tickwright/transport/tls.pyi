import ssl
from typing import Final, Self, final

from tickwright.transport.layer import Layer

HANDSHAKE_RECORD: Final[int]
"""The first byte from a TLS client. No frame has this tag."""

@final
class TlsLayer(Layer):
    def __new__(cls, context: ssl.SSLContext, server_name: str = "") -> Self: ...
    def start(self) -> None: ...
