"""What a listener's HTTP port offers, and which pages may open a WebSocket to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from tickwright.transport.endpoint import is_local, is_loopback

if TYPE_CHECKING:
    from aiohttp.web import AbstractRouteDef

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Document(NamedTuple):
    body: bytes
    headers: dict[str, str]


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Origin":
        parts = urlsplit(text)
        if not (parts.scheme and parts.hostname) or parts.path.strip("/") or parts.query:
            raise ValueError("it should be an origin, such as https://example.com, or *")
        return cls(parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme, 0))


@dataclass(frozen=True, kw_only=True)
class Web:
    port: int = 0
    allowed_origins: Sequence[str] = ()
    page_port: int = 0
    """Where this host serves the page, if not on `port`: the gateway's, for a worker."""
    find_document: Callable[[str], Document | None] = lambda path: None
    routes: Sequence["AbstractRouteDef"] = ()
    """aiohttp's. They come before documents and WebSockets."""

    def allows(self, origin: str | None, host_header: str, listening_on: str) -> bool:
        # Only browsers send an origin, and only they act for a site that the user did not choose.
        if origin is None or "*" in self.allowed_origins:
            return True
        try:
            page = Origin.parse(origin)
            asked = Origin.parse(f"{page.scheme}://{host_header}")
        except ValueError:
            return False
        if page in map(Origin.parse, self.allowed_origins):
            return True
        # Any site can point its own name at 127.0.0.1, so there a matching name proves nothing.
        same_host = (is_local(page.host) and is_local(asked.host)) or (
            page.host == asked.host and not is_loopback(listening_on)
        )
        return same_host and page.port in (asked.port, self.page_port or asked.port)
