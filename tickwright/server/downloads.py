"""Sends replays and reports over HTTP, a piece at a time."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import structlog
from aiohttp import hdrs, web

from tickwright.cluster.errors import StoreError
from tickwright.protocol import TickwrightError, wire
from tickwright.server.byte_ranges import apply_range
from tickwright.store.archive import Archive
from tickwright.store.replay_index import NAME

log = structlog.get_logger()

MAX_DOWNLOADS = 32
"""The most downloads by players at once. Operators have `MAX_OPERATOR_DOWNLOADS` besides."""
MAX_OPERATOR_DOWNLOADS = 8
MAX_DOWNLOADS_A_PLAYER = 4
WAIT_FOR_TURN_S = 10.0
OPERATOR = ""
"""The user id under which downloads with the admin token are counted."""
_RETRY_AFTER_S = 1
_WRITE_BYTES = 128 << 10
"""The most bytes in one write. Copying and encrypting more would hold up relayed matches."""


class Downloads:
    """Sends replays and reports over HTTP, a limited number at a time.

    A download holds one piece, and reads the next only when its socket has room.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._player_turns = asyncio.Semaphore(MAX_DOWNLOADS)
        self._operator_turns = asyncio.Semaphore(MAX_OPERATOR_DOWNLOADS)
        self._counts: Counter[str] = Counter()
        """By user id, the downloads that are under way or waiting."""

    async def send(self, request: web.Request, name: str, user_id: str) -> web.StreamResponse:
        """Answer with a file, or the range of it that is asked for. Raises TickwrightError."""
        async with self._turn(user_id):
            return await self._send(request, name)

    @asynccontextmanager
    async def _turn(self, user_id: str) -> AsyncIterator[None]:
        turns = self._operator_turns if user_id == OPERATOR else self._player_turns
        if user_id != OPERATOR and self._counts[user_id] >= MAX_DOWNLOADS_A_PLAYER:
            raise _try_later(f"you have {MAX_DOWNLOADS_A_PLAYER} downloads under way already")
        self._counts[user_id] += 1
        try:
            try:
                async with asyncio.timeout(WAIT_FOR_TURN_S):
                    await turns.acquire()
            except TimeoutError:
                raise _try_later("the gateway is sending too many replays") from None
            try:
                yield
            finally:
                turns.release()
        finally:
            self._counts -= Counter([user_id])

    async def _send(self, request: web.Request, name: str) -> web.StreamResponse:
        size = await self._size_of(name)
        response = web.StreamResponse()
        response.content_type = (
            f"application/{'json' if name.endswith('.json') else 'octet-stream'}"
        )
        response.headers[hdrs.CONTENT_DISPOSITION] = f'attachment; filename="{name}"'
        part = apply_range(request, response, size)
        await response.prepare(request)
        if part and request.method != hdrs.METH_HEAD:
            try:
                await self._write(response, name, part.start, part.stop)
            except StoreError as error:
                log.warning("a download was cut short", name=name, error=str(error))
                response.force_close()  # The client then finds fewer bytes than it was promised.
            except ConnectionError:
                response.force_close()
        return response

    async def _size_of(self, name: str) -> int:
        entry = await self._archive.find(name)
        if entry is None and name.endswith(".replay") and NAME.fullmatch(name):
            if await self._archive.is_being_stored(name.partition(".")[0]):
                raise _try_later(f"{name} is still being stored")
            entry = await self._archive.find(name)  # The replay may have been stored just now.
        if entry is None:
            raise TickwrightError(wire.NOT_FOUND, f"there is no finished replay or report {name!r}")
        return entry.size

    async def _write(self, response: web.StreamResponse, name: str, start: int, end: int) -> None:
        async with aclosing(self._archive.read(name, start, end)) as pieces:
            async for piece in pieces:
                for offset in range(0, len(piece), _WRITE_BYTES):
                    await response.write(piece[offset : offset + _WRITE_BYTES])
                    await asyncio.sleep(0)


def _try_later(why: str) -> TickwrightError:
    return TickwrightError(wire.UNAVAILABLE, why, _RETRY_AFTER_S)
