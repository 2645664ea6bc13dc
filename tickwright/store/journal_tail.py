"""The end of a journal, which its owner keeps in case the store loses it in a failover."""

from typing import NamedTuple
from zlib import crc32

TAIL_BYTES = 256 << 10
TAIL_SEGMENTS = 4
"""The fewest segments in a tail, even past `TAIL_BYTES`, so that it reaches the archive."""
MID_SEGMENT = -1
"""The tick of a `Mark` at which no segment begins."""


class Mark(NamedTuple):
    """A place in one history of a journal.

    A store that has gone back in time may also have let an earlier owner write, so equal offsets
    do not show that two copies agree. Equal checksums do.
    """

    offset: int
    checksum: int
    """The CRC-32 of the whole journal before this place."""
    tick: int = MID_SEGMENT
    """The tick of the checkpoint with which a segment begins here."""

    def after(self, data: bytes | bytearray, tick: int = MID_SEGMENT) -> "Mark":
        """Return the mark that follows these bytes, if they are appended here."""
        return Mark(self.offset + len(data), crc32(data, self.checksum), tick)


ORIGIN = Mark(0, 0, 0)
"""The start of a journal. Its header counts as a part of its first segment."""


class JournalTail:
    """The last bytes that were appended, whether or not the store has them yet."""

    def __init__(self, start: Mark) -> None:
        self.start = start
        self.segments = [] if start.tick == MID_SEGMENT else [start]
        """The start of each segment in the tail, oldest first.

        The tail may begin in mid-segment.
        """
        self._data = bytearray()

    @property
    def end(self) -> int:
        """The offset of the next append."""
        return self.start.offset + len(self._data)

    def read(self, start: int, end: int | None = None) -> bytes:
        """Return the bytes between two offsets, which must both be in the tail."""
        stop = None if end is None else end - self.start.offset
        return bytes(self._data[start - self.start.offset : stop])

    def mark_at(self, offset: int, tick: int = MID_SEGMENT) -> Mark:
        """Return the mark of an offset in the tail."""
        known = max((m for m in self.segments if m.offset <= offset), default=self.start)
        return known.after(self.read(known.offset, offset), tick)

    def add(self, records: bytes) -> None:
        """Note an append."""
        self._data += records

    def add_segment(self, mark: Mark) -> None:
        """Note that a segment begins at a place in the tail."""
        if mark not in self.segments:
            self.segments.append(mark)

    def shorten(self, stored_size: int) -> None:
        """Forget the oldest segments, if they are stored and enough would be left."""
        for mark in reversed(self.segments[: len(self.segments) + 1 - TAIL_SEGMENTS]):
            if len(self.segments) >= TAIL_SEGMENTS and stored_size - mark.offset >= TAIL_BYTES:
                self.forget_before(mark)
                return

    def forget_before(self, mark: Mark) -> None:
        """Forget the bytes before a place in the tail."""
        del self._data[: mark.offset - self.start.offset]
        self.start = mark
        self.segments = [each for each in self.segments if each.offset >= mark.offset]

    def cut(self, size: int) -> None:
        """Forget the bytes after an offset in the tail."""
        del self._data[size - self.start.offset :]
