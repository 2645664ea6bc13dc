"""The files of a game's view as a worker has them, and reading them for gateways."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import structlog

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.view_files import PIECE_BYTES, digest_of

log = structlog.get_logger()

_MAX_BYTES_PER_S = 32 << 20
"""How fast a worker reads view files for all gateways together."""
_LEAST_PAUSE_S = 0.001
_MAX_WAITING_READS = 128
_RETRY_AFTER_S = 1


@dataclass(frozen=True)
class DiskFile:
    """A file that stays on the disk. A digest of each piece shows if it has been changed since."""

    path: Path
    size: int
    piece_digests: tuple[str, ...]

    @classmethod
    def scan(cls, path: Path) -> "DiskFile":
        """Read the file once, a piece at a time. Raises OSError."""
        digests = []
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                digests.append(digest_of(piece))
            return cls(path, file.tell(), tuple(digests))

    @cached_property
    def digest(self) -> str:
        """The digest of the whole file, which is its name in requests."""
        return digest_of("".join(self.piece_digests).encode())

    def read_piece(self, number: int) -> bytes:
        """Read one piece, blocking. Raises OSError, also if the piece has changed since `scan`."""
        with self.path.open("rb") as file:
            file.seek(number * PIECE_BYTES)
            piece = file.read(PIECE_BYTES)
        if digest_of(piece) != self.piece_digests[number]:
            raise OSError("it has changed since the view was read")
        return piece


@dataclass(frozen=True)
class ViewFiles:
    """A view's files, by their paths in its folder."""

    inline: Mapping[str, bytes] = field(default_factory=dict)
    """The files that travel in the worker's hello."""
    on_disk: Mapping[str, DiskFile] = field(default_factory=dict)
    """The files that the hello only lists. A gateway fetches one when a browser asks for it."""

    @cached_property
    def by_digest(self) -> dict[str, DiskFile]:
        """The files on disk, by their digests."""
        return {file.digest: file for file in self.on_disk.values()}

    def to_message(self) -> control.Build:
        """A `Build` with only the fields that describe the view."""
        digests = {name: digest_of(body) for name, body in self.inline.items()}
        digests |= {name: file.digest for name, file in self.on_disk.items()}
        listed = {
            name: control.ListedFile(digest=file.digest, size=file.size)
            for name, file in self.on_disk.items()
        }
        whole = digest_of(repr(sorted(digests.items())).encode())
        return control.Build(view=self.inline, listed_files=listed, view_digest=whole)


class PieceReader:
    """Reads pieces of view files one at a time, on a thread and with pauses, so no tick waits."""

    def __init__(self, find_file: Callable[[str], DiskFile | None]) -> None:
        """`find_file` takes a file's digest."""
        self._find_file = find_file
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._last_fault = ""

    async def read(self, digest: str, number: int) -> bytes:
        """Read one piece of a file.

        Raises NOT_FOUND for a piece that no view has, and UNAVAILABLE if it cannot be read.
        """
        file = self._find_file(digest)
        if file is None or number >= len(file.piece_digests):
            raise TickwrightError(wire.NOT_FOUND, "the view no longer has that file")
        if self._waiting >= _MAX_WAITING_READS:
            raise TickwrightError(wire.UNAVAILABLE, "too many files are wanted", _RETRY_AFTER_S)
        size = min(file.size - number * PIECE_BYTES, PIECE_BYTES)
        self._waiting += 1
        try:
            async with self._turn:
                await asyncio.sleep(max(size / _MAX_BYTES_PER_S, _LEAST_PAUSE_S))
                return await asyncio.to_thread(file.read_piece, number)
        except OSError as error:
            self._report(file, error)
            why = "the file has changed or gone on the server's disk; see the server's log"
            raise TickwrightError(wire.UNAVAILABLE, why) from None
        finally:
            self._waiting -= 1

    async def answer(self, asked: control.ReadViewPiece, _sender: str) -> control.ViewPiece:
        """Answer a gateway's `ReadViewPiece`."""
        return control.ViewPiece(data=await self.read(asked.digest, asked.number))

    def _report(self, file: DiskFile, error: OSError) -> None:
        """Log a fault once, since anyone can ask for the file again and again."""
        if self._last_fault != file.digest:
            self._last_fault = file.digest
            advice = "a view's file cannot be read; restart the worker, or serve with --reload"
            log.error(advice, path=str(file.path), error=error.strerror or str(error))
