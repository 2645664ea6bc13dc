"""What a listener's HTTP port offers, and which pages may open a WebSocket to it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from tickwright.transport.endpoint import Endpoint, is_local, is_loopback

if TYPE_CHECKING:
    from aiohttp.web import AbstractRouteDef

DEFAULT_PORTS = {"http": 80, "https": 443}
RELAY_KEY_HEADER = "Tickwright-Relay-Key"


class Document(NamedTuple):
    """The body and headers of a static HTTP response."""

    body: bytes
    headers: dict[str, str]


class WorkerAddress(NamedTuple):
    """How a gateway's relay reaches a worker."""

    endpoint: Endpoint
    key: str
    """The worker's `relay_key`."""
    certificate_name: str
    """The name that the worker's certificate must have, if the endpoint is secure."""


class Origin(NamedTuple):
    """A web page's origin."""

    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Origin":
        """Read an origin. Raises ValueError."""
        parts = urlsplit(text)
        has_more = parts.path.strip("/") or parts.query
        if has_more or not (parts.scheme and parts.hostname):
            raise ValueError("it should be an origin, such as https://example.com, or *")
        return cls(parts.scheme, parts.hostname, parts.port or DEFAULT_PORTS.get(parts.scheme, 0))


@dataclass(frozen=True, kw_only=True)
class Web:
    """How to set up a listener's HTTP port."""

    port: int = 0
    allowed_origins: Sequence[str] = ()
    page_port: int = 0
    """The port on which this host serves the page, if not `port`. A worker gives its gateway's."""
    find_document: Callable[[str], Document | None] = lambda path: None
    routes: Sequence["AbstractRouteDef"] = ()
    """Further aiohttp routes, which take precedence over documents and WebSockets."""
    path_prefix: str = ""
    """A path under which everything is served too."""
    find_worker: Callable[[str], Awaitable[WorkerAddress | None]] | None = None
    """Finds a worker by name. If it is given, the gateway relays WebSockets to workers."""
    relay_key: str = ""
    """The secret that a relay shows, so that a worker believes its X-Forwarded-For."""

    def allows(self, origin: str | None, host_header: str, listening_on: str) -> bool:
        """Whether a page from `origin` may open a WebSocket to this port."""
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
        are_both_local = is_local(page.host) and is_local(asked.host)
        has_same_name = page.host == asked.host and not is_loopback(listening_on)
        same_host = are_both_local or has_same_name
        return same_host and page.port in (asked.port, self.page_port or asked.port)
