"""Serves the files of games' views over HTTP, with ETags and ranges."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import structlog
from aiohttp import hdrs, web

from tickwright.protocol import TickwrightError
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.view_files import PIECE_BYTES, digest_of
from tickwright.server.byte_ranges import apply_range
from tickwright.server.site import VIEW_ENTRY, Site

log = structlog.get_logger()

VIEW_PATH = "/games/{game}/{file:.*}"
RULES_VIEW_PATH = "/games-{rules_id:[0-9a-f]{1,64}}/{game}/{file:.*}"
"""A second route to the same files, since a page can load a module only once from each URL."""
_GENERIC_VIEW = b'export { default } from "../../page/generic_view.js";\n'


class ViewFile(NamedTuple):
    """One file of a game's view."""

    digest: str
    size: int
    body: bytes | None = None
    """The file's bytes, or None for a file that is read in pieces."""


Listing = Mapping[str, ViewFile]
"""A view's files, by path."""


def listing_of(build: control.Build) -> Listing:
    """The files of a build's view. A game with no view gets the generic one."""
    files = {name: ViewFile(it.digest, it.size) for name, it in build.listed_files.items()}
    bodies = build.view if build.view or files else {VIEW_ENTRY: _GENERIC_VIEW}
    return files | {name: ViewFile(digest_of(it), len(it), it) for name, it in bodies.items()}


class ViewSource(Protocol):
    """Where views come from. Both methods raise TickwrightError."""

    async def listing(self, game: str) -> Listing:
        """The files of a game's view, by name."""

    async def piece(self, game: str, digest: str, number: int) -> bytes:
        """One piece of the file that has this digest."""


class ViewRoute:
    """Serves the files of games' views over HTTP.

    A response holds one piece, and gets the next only when its socket has room.
    """

    def __init__(self, site: Site, source: ViewSource) -> None:
        self._site = site
        self._source = source

    async def answer(self, request: web.Request) -> web.StreamResponse:
        """Handle a request for either path. Raises TickwrightError if the file cannot be had."""
        game = request.match_info["game"]
        name = request.match_info["file"]
        file = (await self._source.listing(game)).get(name)
        if file is None:
            raise web.HTTPNotFound
        response = web.StreamResponse(headers=self._site.headers_for(name))
        response.etag = file.digest
        if any(each.value in (file.digest, "*") for each in request.if_none_match or ()):
            response.set_status(304)
            return response
        part = apply_range(request, response, file.size)
        if request.method == hdrs.METH_HEAD:
            return response
        try:
            await self._write(request, response, file, part)
        except TickwrightError as error:
            if not response.prepared:
                raise
            log.warning("a view's file was cut short", game=game, file=name, error=error.message)
            response.force_close()  # The browser then finds fewer bytes than it was promised.
        except ConnectionError:
            response.force_close()
        return response

    async def _write(
        self, request: web.Request, response: web.StreamResponse, file: ViewFile, part: range
    ) -> None:
        while part:
            number, offset = divmod(part.start, PIECE_BYTES)
            if file.body is None:
                piece = await self._source.piece(request.match_info["game"], file.digest, number)
            else:
                piece = file.body[number * PIECE_BYTES : (number + 1) * PIECE_BYTES]
            # The response begins only now, so that an unreadable file gets an error's status.
            await response.prepare(request)
            await response.write(piece[offset : offset + len(part)])
            part = part[PIECE_BYTES - offset :]
            await asyncio.sleep(0)  # Relayed matches share this loop.
