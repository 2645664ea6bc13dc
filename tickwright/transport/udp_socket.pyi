from collections.abc import Callable, Hashable
from socket import socket
from typing import final

from tickwright.transport.udp_port import UdpPort

@final
class UdpSocket(UdpPort):
    def __init__(
        self, socket: socket, on_unrouted: Callable[[UdpPort, bytes, Hashable, float], None]
    ) -> None: ...
