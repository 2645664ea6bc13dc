"""Where a server listens: a transport, a host and a port, and their URL."""

import asyncio
import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from tickwright.protocol import TickwrightError, wire

TRANSPORTS = ("tcp", "kcp", "ws")
SCHEMES = {
    "tcp": ("tcp", False),
    "tls": ("tcp", True),
    "kcp": ("kcp", False),
    "kcps": ("kcp", True),
    "ws": ("ws", False),
    "wss": ("ws", True),
}
"""For each scheme, its transport and whether it is encrypted."""
DEFAULT_PORT = 50061
ANY_HOSTS = ("0.0.0.0", "::")
"""The hosts that stand for every address, when a server listens on them."""


class Endpoint(NamedTuple):
    """The parts of a server's URL. `str` joins them again."""

    transport: str
    host: str
    port: int
    secure: bool = False
    key: bytes = b""
    """The server's public key, for sealed KCP."""
    path: str = ""
    """The URL's path, which only a WebSocket behind a proxy has."""

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        """Read a URL such as `tcp://host:port`. Raises INVALID_ARGUMENT, saying what to change."""
        with suppress(ValueError):
            parts = split_url(url)
            if parts.scheme in SCHEMES and parts.hostname:
                transport, secure = SCHEMES[parts.scheme]
                usual = 443 if parts.scheme == "wss" else DEFAULT_PORT + (transport == "ws")
                key = _parse_key(parts.fragment) if parts.scheme == "kcps" else b""
                path = parts.path.rstrip("/") if transport == "ws" else ""
                return cls(transport, parts.hostname, parts.port or usual, secure, key, path)
        why = f"{url!r} is not of the form scheme://host:port, with one of {', '.join(SCHEMES)}"
        if url.startswith(("http://", "https://")):
            why += "; for a page's address, put wss in place of https, or ws in place of http"
        raise TickwrightError(wire.INVALID_ARGUMENT, why)

    @property
    def scheme(self) -> str:
        """The URL's scheme, which names the transport and whether it is encrypted."""
        return next(name for name, kind in SCHEMES.items() if kind == (self.transport, self.secure))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        key = f"#{self.key.hex()}" if self.key else ""
        return f"{self.scheme}://{host}:{self.port}{self.path}{key}"


def split_url(url: str) -> SplitResult:
    """Split a URL that is to be connected to. Raises ValueError, saying what to change.

    The message never quotes the URL, which may hold a password.
    """
    if " " in url.strip() or not url.strip().isprintable():
        raise ValueError("it should have no spaces or control characters; write a space as %20")
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise ValueError("its host should be a name, or an IPv6 address in brackets") from None
    if not is_host(parts.hostname or ""):
        raise ValueError("it should have a host name or an IP address after ://")
    with suppress(ValueError):
        if parts.port != 0:
            return parts
    raise ValueError("its port should be a number from 1 to 65535")


def is_host(text: str) -> bool:
    """Whether this is an IP address, or a name that could be looked up."""
    with suppress(ValueError):
        ip_address(text)
        return True
    with suppress(UnicodeError):
        return bool(re.fullmatch(rb"[\w.-]{1,254}", text.encode("idna")))
    return False


def _parse_key(text: str) -> bytes:
    if not re.fullmatch("([0-9a-fA-F]{64})?", text):
        raise TickwrightError(wire.INVALID_ARGUMENT, "the key after # should be 64 hex digits")
    return bytes.fromhex(text)


def is_loopback(host: str) -> bool:
    """Whether an IP address is this machine's loopback. Raises ValueError for a name."""
    address = ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_local(host: str) -> bool:
    """Whether a host is `localhost` or a loopback address."""
    try:
        return is_loopback(host)
    except ValueError:
        return host == "localhost"


def unmapped(host: str) -> str:
    """Return a peer's plain IPv4 address, if a dual-stack socket has given it in IPv6 form."""
    return host.removeprefix("::ffff:") if "." in host else host


async def resolve(host: str) -> str:
    """Look up a host, and return one address, by preference IPv4.

    UDP cannot try each of a name's addresses in turn.
    """
    if not is_host(host):
        raise OSError("it should be a host name or an IP address, with no scheme, port or path")
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_DGRAM)
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
