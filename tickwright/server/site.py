"""The page and the SDK from this package, and the types and headers of what a browser is served."""

import os
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path, PurePosixPath

from tickwright.transport.web import Document

VIEW_ENTRY = "view.js"

_WEB = Path(__file__).parent.parent / "clients" / "web"
# Python's `mimetypes` reads the machine's own tables, so it would differ from host to host.
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".xml": "application/xml",
    ".atlas": "text/plain; charset=utf-8",
    ".fnt": "text/plain; charset=utf-8",
    ".glsl": "text/plain; charset=utf-8",
    ".avif": "image/avif",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".ktx2": "image/ktx2",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
    ".aac": "audio/aac",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
    ".otf": "font/otf",
    ".ttf": "font/ttf",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".bin": "application/octet-stream",
    ".glb": "model/gltf-binary",
    ".gltf": "model/gltf+json",
}
_ASSETS = "'self' blob: data:"
"""Engines load an asset, and then give it to the browser under a URL of their own making."""


def files_in(folder: Path) -> dict[str, Path]:
    """The files under a folder that may be served, by their relative paths."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if each != "node_modules" and each[0] != "."]
        for path in (Path(parent, name) for name in names if name[0] != "."):
            if path.suffix.lower() in _TYPES:
                found[path.relative_to(folder).as_posix()] = path
    return found


class Site:
    """The page's own files.

    They are all in memory, so no request touches the disk or can name a file on it.
    """

    def __init__(self, front_page: str = "index.html") -> None:
        self._files = {name: path.read_bytes() for name, path in files_in(_WEB).items()}
        self._files[""] = page = self._files[f"page/{front_page}"]
        import_map = re.findall(rb'<script type="importmap">(.*?)</script>', page, re.DOTALL)[0]
        # A browser hashes it after making every line ending LF.
        digest = b64encode(sha256(import_map.replace(b"\r\n", b"\n")).digest()).decode()
        self._headers = {
            "Cache-Control": "no-cache",
            "X-Content-Type-Options": "nosniff",
            "Content-Security-Policy": (
                f"default-src 'self'; script-src 'self' 'sha256-{digest}'; "
                f"img-src {_ASSETS}; media-src {_ASSETS}; font-src {_ASSETS}; "
                f"connect-src {_ASSETS} ws: wss:; base-uri 'none'; frame-ancestors 'none'"
            ),
        }

    def find(self, path: str) -> Document | None:
        """The file at a URL's path, if there is one."""
        name = path.removeprefix("/")
        name = "page/admin.html" if name == "admin" else name
        body = self._files.get(name)
        return None if body is None else Document(body, self.headers_for(name or "index.html"))

    def headers_for(self, name: str) -> dict[str, str]:
        """The headers of a file of the page's or of a view's."""
        kind = _TYPES.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")
        return {"Content-Type": kind, **self._headers}
