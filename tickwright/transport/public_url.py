"""The one address at which players reach a server that relays its matches."""

import re
from typing import NamedTuple

from tickwright.transport.endpoint import ANY_HOSTS, Endpoint, split_url
from tickwright.transport.web import DEFAULT_PORTS

RELAY_PATH = "/relay/"
"""The path of relayed WebSockets, which is followed by a worker's name."""

_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_OWN_FOLDERS = ("admin", "api", "games", "healthz", "metrics", "page", "readyz", "relay", "sdk")
"""The server's own top-level paths, with which a public URL's path may not begin.

A proxy may or may not strip that prefix, and the two cases could not be told apart.
"""


class PublicUrl(NamedTuple):
    """The parts of the `public_url` setting."""

    secure: bool
    host: str
    port: int
    path: str
    """Empty, or a prefix such as /play."""

    @classmethod
    def parse(cls, text: str) -> "PublicUrl":
        """Read a URL. Raises ValueError, with a sentence that says what to change."""
        if not text.lower().startswith(("http://", "https://")):
            raise ValueError("it should start with https:// or http://, as the page's address does")
        parts = split_url(text)
        port = parts.port or DEFAULT_PORTS[parts.scheme]
        host = parts.hostname or ""
        path = parts.path.rstrip("/")
        if "@" in parts.netloc or "?" in text or "#" in text:
            raise ValueError("it should have no user name, query or fragment")
        if not host.isascii():
            raise ValueError("its host should be written in its xn-- form, as browsers send it")
        if host in ANY_HOSTS:
            raise ValueError("its host should be the name that players type, as play.example.com")
        if not _PATH.fullmatch(path):
            raise ValueError("its path should be plain names between single slashes, as /play")
        if (folder := path[1:].partition("/")[0]) in _OWN_FOLDERS:
            raise ValueError(f"the server uses /{folder} itself, so choose another path, as /play")
        return cls(parts.scheme == "https", host, port, path)

    @property
    def origin(self) -> str:
        """The scheme, host and port, as a browser's origin."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.secure else 'http'}://{host}:{self.port}"

    def relay_url(self, worker_name: str) -> str:
        """Where a player's WebSocket goes to reach that worker."""
        path = self.path + RELAY_PATH + worker_name
        return str(Endpoint("ws", self.host, self.port, self.secure, path=path))
