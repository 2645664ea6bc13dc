"""Where a replay's bytes are, so that a large one can be read a part at a time."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from tickwright.protocol import wire
from tickwright.protocol.frames import parse
from tickwright.sync.journal import JournalError, Record, stream_records

_PIECE_BYTES = 1 << 20
_BLOCK_BYTES = 64 << 10
_BLOCKS_KEPT = 32
"""Enough for each of the replay viewer's connections to be at a place of its own."""


class Source(Protocol):
    """A replay's bytes."""

    size: int

    def records(self, start: int, end: int) -> Iterator[Record]:
        """The whole records between two offsets. Raises JournalError."""


class MemorySource:
    """A `Source` that is all in memory."""

    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self._data = bytes(data)

    def records(self, start: int, end: int) -> Iterator[Record]:
        """The whole records between two offsets. Raises JournalError for a damaged one."""
        starts = range(start, end, _PIECE_BYTES)
        return stream_records((self._data[n : min(n + _PIECE_BYTES, end)] for n in starts), start)


class FileSource:
    """A `Source` on disk. Each reading opens the file, so there is nothing to close."""

    def __init__(self, path: Path) -> None:
        self.size = path.stat().st_size
        self._path = path.absolute()

    def records(self, start: int, end: int) -> Iterator[Record]:
        """The whole records between two offsets. Raises JournalError, also if the file is gone."""
        return stream_records(self._pieces(start, end), start)

    def _pieces(self, start: int, end: int) -> Iterator[bytes]:
        try:
            with self._path.open("rb") as file:
                file.seek(start)
                while (left := end - file.tell()) > 0:
                    piece = file.read(min(left, _PIECE_BYTES))
                    if not piece:
                        raise JournalError(f"{self._path} has been cut short since it was opened")
                    yield piece
        except OSError as error:
            raise JournalError(f"cannot read {self._path}: {error.strerror}") from None


@dataclass(slots=True)
class _Block:
    """A run of frames with no gap, and the offsets that they lie between."""

    first_tick: int
    last_tick: int
    start: int
    end: int


class FramesOnDemand(Mapping[int, wire.Frame]):
    """A replay's frames by tick. It reads them in blocks, and keeps the last few blocks."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._blocks: list[_Block] = []
        self._frames_of = lru_cache(_BLOCKS_KEPT)(self._read_block)

    def note(self, tick: int, record: Record) -> None:
        """Remember where the next frame is."""
        block = self._blocks[-1] if self._blocks else None
        if block and tick == block.last_tick + 1 and record.end - block.start <= _BLOCK_BYTES:
            block.last_tick = tick
            block.end = record.end
        else:
            self._blocks.append(_Block(tick, tick, record.offset, record.end))

    def __getitem__(self, tick: int) -> wire.Frame:
        number = bisect_right(self._blocks, tick, key=lambda each: each.first_tick) - 1
        if number < 0:
            raise KeyError(tick)
        return self._frames_of(number)[tick]

    def __iter__(self) -> Iterator[int]:
        for block in self._blocks:
            yield from range(block.first_tick, block.last_tick + 1)

    def __len__(self) -> int:
        return sum(each.last_tick + 1 - each.first_tick for each in self._blocks)

    def _read_block(self, number: int) -> dict[int, wire.Frame]:
        block = self._blocks[number]
        records = self._source.records(block.start, block.end)
        frames = (parse(wire.Frame, r.payload()) for r in records if r.tag == wire.TAG_FRAME)
        return {each.tick: each for each in frames}
