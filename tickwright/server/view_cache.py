"""A gateway's copy of games' views: listings from the lobby, and pieces of files from workers.

A piece may come from any worker that has the view. So if a worker is lost during a download,
another carries on, and if there is none, the response is cut short. The files that workers keep in
memory come with the listing, and they include every file of any view that the first release could
serve.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus, unavailable
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.server.view_route import Listing, listing_of

T = TypeVar("T")

_LISTING_KEPT_S = 1.0
_PIECES_AT_ONCE = 4
"""The most pieces in flight on the bus, so that other messages wait behind at most 0.5 MB."""
_WORKER_TIMEOUT_S = 2.0
_PIECE_TIMEOUT_S = 20.0
_ENTRY_BYTES = 512
"""The overhead that is counted for each cached piece, so that tiny files are bounded too."""


@dataclass(frozen=True)
class _KnownView:
    """A game's listing as last fetched, with the workers that have its files."""

    files: Listing
    digest: str
    worker_ids: Sequence[str]
    fetched_at: float


class ViewCache:
    """A `ViewSource`. Pieces are named by their content, so a cached one is never out of date.

    However many browsers want a listing or a piece at once, it is asked for once.
    """

    def __init__(self, bus: Bus, tasks: Background, max_bytes: int) -> None:
        self._bus = bus
        self._tasks = tasks
        self._max_bytes = max_bytes
        self._loop = asyncio.get_running_loop()
        self._views: dict[str, _KnownView] = {}
        self._pieces: OrderedDict[tuple[str, int], bytes] = OrderedDict()
        """The cached pieces, the least recently used first."""
        self._cached_bytes = 0
        self._fetches: dict[Hashable, asyncio.Task[Any]] = {}
        self._turns = asyncio.Semaphore(_PIECES_AT_ONCE)
        self._preferred_worker = ""
        """The worker that last answered, so that a silent one costs its timeout only once."""

    async def listing(self, game: str) -> Listing:
        """The files of the view that new matches get, or the last known while the lobby is away."""
        known = self._views.get(game)
        if known and self._loop.time() - known.fetched_at < _LISTING_KEPT_S:
            return known.files
        return await self._shared(game, lambda: self._fetch_listing(game))

    async def piece(self, game: str, digest: str, number: int) -> bytes:
        """One piece of a file in a game's listing. Raises TickwrightError."""
        key = (digest, number)
        if key in self._pieces:
            self._pieces.move_to_end(key)
            return self._pieces[key]
        return await self._shared(key, lambda: self._fetch_piece(game, digest, number))

    async def _shared(self, key: Hashable, fetch: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Wait for the fetch with this key, and start it if nobody has."""

        async def outcome() -> T | TickwrightError:
            try:
                return await fetch()
            except TickwrightError as error:
                # The error is returned, since a raised one would count as a background task's
                # fault.
                return error
            finally:
                del self._fetches[key]

        if key not in self._fetches:
            self._fetches[key] = self._tasks.spawn(outcome())
        result: T | TickwrightError = await asyncio.shield(self._fetches[key])
        if isinstance(result, TickwrightError):
            raise TickwrightError(result.code, result.message, result.retry_after_s)
        return result

    async def _fetch_listing(self, game: str) -> Listing:
        known = self._views.get(game)
        asked = control.GetBuild(game=game, known_view_digest=known.digest if known else "")
        try:
            build = await self._bus.call(self._bus.lobby, asked)
        except TickwrightError as error:
            if known:
                self._views[game] = replace(known, fetched_at=self._loop.time())
                return known.files
            if error.code == wire.UNKNOWN_GAME:
                return listing_of(control.Build())
            raise
        if known and known.digest and known.digest == build.view_digest:
            files = known.files
        else:
            files = listing_of(build)
        workers = list(build.view_worker_ids)
        self._views[game] = _KnownView(files, build.view_digest, workers, self._loop.time())
        return files

    async def _fetch_piece(self, game: str, digest: str, number: int) -> bytes:
        asked = control.ReadViewPiece(digest=digest, number=number)
        try:
            async with asyncio.timeout(_PIECE_TIMEOUT_S), self._turns:
                piece = await self._ask_workers(game, asked)
        except TimeoutError:
            raise unavailable("the file is taking too long; try again shortly") from None
        self._keep((digest, number), piece)
        return piece

    async def _ask_workers(self, game: str, asked: control.ReadViewPiece) -> bytes:
        """Try each worker that has the game's view, until one answers."""
        await self.listing(game)  # Workers come and go during a long download.
        worker_ids = self._views[game].worker_ids
        why = "no battle worker has the file"
        for worker_id in sorted(worker_ids, key=lambda each: each != self._preferred_worker):
            try:
                piece: control.ViewPiece = await self._bus.call(worker_id, asked, _WORKER_TIMEOUT_S)
            except TickwrightError as error:
                why = error.message
            else:
                self._preferred_worker = worker_id
                return piece.data
        raise unavailable(why)

    def _keep(self, key: tuple[str, int], piece: bytes) -> None:
        self._pieces[key] = piece
        self._cached_bytes += len(piece) + _ENTRY_BYTES
        while self._cached_bytes > self._max_bytes:
            _, oldest = self._pieces.popitem(last=False)
            self._cached_bytes -= len(oldest) + _ENTRY_BYTES
