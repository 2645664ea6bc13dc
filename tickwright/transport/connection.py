"""What every transport offers: an ordered, reliable stream of frames."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

import structlog

from tickwright.protocol import FrameDecoder, TickwrightError, encode, wire

log = structlog.get_logger()

TRANSPORTS = ("tcp", "kcp", "ws")
SCHEMES = {
    "tcp": ("tcp", False),
    "tls": ("tcp", True),
    "kcp": ("kcp", False),
    "kcps": ("kcp", True),
    "ws": ("ws", False),
    "wss": ("ws", True),
}
"""Each one's transport, and whether it is encrypted."""
DEFAULT_PORT = 50061
LINGER_S = 2.0
"""How long a closed connection keeps trying to deliver its last frames."""

_FIRST_FRAME_LIMIT = 4096


class Endpoint(NamedTuple):
    transport: str
    host: str
    port: int
    secure: bool = False
    key: bytes = b""
    """The server's public key, for sealed KCP."""
    path: str = ""
    """For a WebSocket behind a proxy."""

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in SCHEMES and parts.hostname:
                transport, secure = SCHEMES[parts.scheme]
                usual = 443 if parts.scheme == "wss" else DEFAULT_PORT + (transport == "ws")
                key = _parse_key(parts.fragment) if parts.scheme == "kcps" else b""
                path = parts.path.rstrip("/") if transport == "ws" else ""
                return cls(transport, parts.hostname, parts.port or usual, secure, key, path)
        why = f"{url!r} is not of the form scheme://host:port, with one of {', '.join(SCHEMES)}"
        raise TickwrightError(wire.INVALID_ARGUMENT, why)

    @property
    def scheme(self) -> str:
        return next(name for name, kind in SCHEMES.items() if kind == (self.transport, self.secure))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        key = f"#{self.key.hex()}" if self.key else ""
        return f"{self.scheme}://{host}:{self.port}{self.path}{key}"


def _parse_key(text: str) -> bytes:
    if not re.fullmatch("([0-9a-fA-F]{64})?", text):
        raise TickwrightError(wire.INVALID_ARGUMENT, "the key after # should be 64 hex digits")
    return bytes.fromhex(text)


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


class Cork:
    """Inside `with cork`, what its connections send is held, to go in one write each at the end."""

    def __init__(self) -> None:
        self.held: dict[Connection, bytes] | None = None

    def __enter__(self) -> None:
        self.held = {}

    def __exit__(self, *_: object) -> None:
        held, self.held = self.held or {}, None
        for connection, data in held.items():
            connection._write(data)


class Connection(ABC):
    cork = Cork()
    """Nobody enters this first one."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.receiver: Receiver | None = None
        self.decoder = FrameDecoder(_FIRST_FRAME_LIMIT)
        self.loop = asyncio.get_running_loop()
        self.heard_at = self.loop.time()
        self.held_s = 0.0
        """How long the bytes being handled had been waiting to be read."""
        self.ticking = False
        """It is written to on each tick of a match."""
        self.closed = False
        self.encrypted = False
        self.forwarded = False
        """A proxy has said that it speaks for someone else."""
        self.owes_replies = False
        """While set, it outlasts the peer's last byte. Close it afterwards if `peer_finished`."""
        self.peer_finished = False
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
        if self.closed:
            return
        self.bytes_out += len(frames)
        held = self.cork.held
        if held is None:
            self._write(frames)
        else:
            held[self] = held[self] + frames if self in held else frames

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
        if self.cork.held and self in self.cork.held:
            self._write(self.cork.held.pop(self))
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


class Door(Protocol):
    """What a listening socket asks about its peers."""

    def refusal(self, host: str) -> TickwrightError | None:
        """The reason to turn a new peer away, if there is one."""

    def may_shake_hands(self, host: str) -> bool:
        """Whether there is time for the public-key work of one more handshake."""

    def accept(self, connection: Connection) -> None: ...

    def note_drop(self, reason: str) -> None:
        """Count something that was thrown away with no reply."""


def lost(why: str) -> TickwrightError:
    return TickwrightError(wire.DISCONNECTED, why)
