"""What every transport offers: an ordered, reliable stream of frames."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from ipaddress import ip_address
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

import structlog

from tickwright.protocol import FrameDecoder, TickwrightError, encode, wire

log = structlog.get_logger()

TRANSPORTS = ("tcp", "kcp", "ws")
DEFAULT_PORT = 50061
LINGER_S = 2.0
"""How long a closed connection keeps trying to deliver its last frames."""

_FIRST_FRAME_LIMIT = 4096


class Endpoint(NamedTuple):
    transport: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        try:
            parts = urlsplit(url)
            if parts.scheme in TRANSPORTS and parts.hostname:
                usual = DEFAULT_PORT + (parts.scheme == "ws")
                return cls(parts.scheme, parts.hostname, parts.port or usual)
        except ValueError:
            pass
        forms = " or ".join(f"{name}://host:port" for name in TRANSPORTS)
        raise TickwrightError(wire.INVALID_ARGUMENT, f"{url!r} is not of the form {forms}")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.transport}://{host}:{self.port}"


def is_loopback(host: str) -> bool:
    address = ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_local(host: str) -> bool:
    try:
        return is_loopback(host)
    except ValueError:
        return host == "localhost"


class Receiver(Protocol):
    def on_frame(self, tag: int, payload: bytes) -> None:
        """Raising TickwrightError here refuses the connection with that error."""

    def on_close(self, error: TickwrightError | None) -> None:
        """Called exactly once. There is no error when this side closed on purpose."""


class Connection(ABC):
    def __init__(self, host: str) -> None:
        self.host = host
        self.receiver: Receiver | None = None
        self.decoder = FrameDecoder(_FIRST_FRAME_LIMIT)
        self.loop = asyncio.get_running_loop()
        self.heard_at = self.loop.time()
        self.held_s = 0.0
        """How long the bytes being handled had been waiting to be read."""
        self.closed = False
        self.proven = True
        """Whether the peer is known to receive at the address it claims."""
        self.bytes_in = 0
        self.bytes_out = 0

    @property
    @abstractmethod
    def backlog(self) -> int:
        """Bytes sent but still held in this process."""

    @abstractmethod
    def _write(self, data: bytes) -> None: ...

    @abstractmethod
    def _shut(self, *, linger: bool) -> None: ...

    def send(self, frames: bytes) -> None:
        if not self.closed:
            self.bytes_out += len(frames)
            self._write(frames)

    def close(self, error: TickwrightError | None = None) -> None:
        """Say why, or say goodbye, and then close."""
        self.send(encode(error.to_wire(fatal=True) if error else wire.Goodbye()))
        self._end(error, linger=True)

    def drop(self, error: TickwrightError | None) -> None:
        """Close without a word, because the peer has gone or has closed first."""
        self._end(error, linger=False)

    def _end(self, error: TickwrightError | None, *, linger: bool) -> None:
        if self.closed:
            return
        self.closed = True
        self._shut(linger=linger)
        if self.receiver:
            # Later, so that a failed send never re-enters the code that was sending.
            self.loop.call_soon(self.receiver.on_close, error)
            self.receiver = None

    def data_received(self, data: bytes) -> None:
        if self.closed:
            return
        self.heard_at = self.loop.time() - self.held_s
        self.bytes_in += len(data)
        try:
            for tag, payload in self.decoder.feed(data):
                if self.receiver is None:
                    return
                self.receiver.on_frame(tag, payload)
        except TickwrightError as error:
            self.close(error)
        except Exception:
            log.exception("a frame's handler failed", peer=self.host)
            self.close(TickwrightError(wire.INTERNAL, "handling that frame failed; see the log"))


Acceptor = Callable[[Connection], None]
Gate = Callable[[str], TickwrightError | None]
"""Given a new peer's host, the reason to refuse it, or None."""


def lost(why: str) -> TickwrightError:
    return TickwrightError(wire.DISCONNECTED, why)
