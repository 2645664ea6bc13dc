"""The journal's file format: a signature, a version, and checksummed records.

A record is the CRC-32 of a frame's header, the CRC-32 of its payload, and then the frame. The
header has its own checksum so that a damaged length cannot pass for a file that was cut short.

This module is compiled, and journal.pxd declares what the recorder calls.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from zlib import crc32

from tickwright.protocol.frames import COMPRESSED, HEADER, MAX_STATE_BYTES, decompress

JOURNAL_FORMAT = 1
TAG_HEADER = 0x7F
TAG_HANDOVER = 0x7E
HASH_EVERY_TICKS = 30

_SIGNATURE = b"TICKWRIGHT\r\n"
_VERSION = struct.Struct(">I")
_CHECKSUMS = struct.Struct(">II")
# `record` runs on every tick, so it looks nothing up.
_pack_checksums = _CHECKSUMS.pack
_HEADER_BYTES = HEADER.size
_UNWRITTEN = bytes(8)
"""A run of zeros that is too long for a header to have."""
_LONGEST_RECORD_BYTES = 1 << 30
_LONGEST_TORN_END_BYTES = 64 << 20
"""A bad record that has more than this after it was not torn by a power cut."""
PREAMBLE = _SIGNATURE + _VERSION.pack(JOURNAL_FORMAT)


class JournalError(Exception):
    """A replay or a journal is not one, is damaged, or does not fit the rules at hand."""


class Record(NamedTuple):
    """One checked record: where it lies in its journal, its tag, and its bytes as stored."""

    offset: int
    end: int
    tag: int
    stored: bytes
    compressed: bool

    def payload(self) -> bytes:
        """The record's bytes, decompressed if need be. Raises TickwrightError if they cannot be."""
        return decompress(self.stored, MAX_STATE_BYTES) if self.compressed else self.stored

    def to_bytes(self) -> bytes:
        """The record as the journal has it."""
        tag = self.tag | COMPRESSED if self.compressed else self.tag
        return record(HEADER.pack(tag, len(self.stored)) + self.stored)


def record(frame: bytes) -> bytes:
    """A frame with its checksums, as a journal has it."""
    return _pack_checksums(crc32(frame[:_HEADER_BYTES]), crc32(frame[_HEADER_BYTES:])) + frame


class RecordReader:
    """Splits a journal into records as its pieces arrive, and keeps only the unfinished one."""

    def __init__(self, offset: int = 0) -> None:
        """`offset` is where the first piece begins: at the journal's start, or at a record's."""
        self._offset = offset
        """Where `_unread` begins."""
        self._unread = bytearray()
        self._wanted_bytes = 0 if offset else len(PREAMBLE)
        """How long `_unread` must be before it is worth another look."""
        self._bad_record_bytes: int | None = None
        """The length of the record that begins `_unread`, if its checksum is wrong."""

    @property
    def unread_bytes(self) -> int:
        """How much follows the last whole record."""
        return len(self._unread)

    def feed(self, piece: bytes) -> Iterator[Record]:
        """The records that this piece completes. Take them all before feeding the next."""
        self._unread += piece
        if self._bad_record_bytes is not None:
            if len(self._unread) > self._bad_record_bytes + _LONGEST_TORN_END_BYTES:
                raise self._damage()
        elif len(self._unread) >= self._wanted_bytes:
            yield from self._split(bytes(self._unread))

    def finish(self) -> None:
        """Raise JournalError, unless what is unread is a last record that was cut short or torn."""
        if self._offset == 0:
            _check_preamble(bytes(self._unread))
        bad_bytes = self._bad_record_bytes
        if bad_bytes is not None and not _is_torn(bytes(self._unread), 0, bad_bytes):
            raise self._damage()

    def _split(self, data: bytes) -> Iterator[Record]:
        base = self._offset
        place = 0
        if base == 0:
            _check_preamble(data)
            place = len(PREAMBLE)
        while True:
            start = end = place + _CHECKSUMS.size + _HEADER_BYTES
            if end > len(data):
                break
            header_sum, payload_sum = _CHECKSUMS.unpack_from(data, place)
            header = data[start - _HEADER_BYTES : start]
            tag, length = HEADER.unpack(header)
            if crc32(header) != header_sum or length > _LONGEST_RECORD_BYTES:
                self._bad_record_bytes = end - place
                break
            end += length
            if end > len(data):
                break
            stored = data[start:end]
            if crc32(stored) != payload_sum:
                self._bad_record_bytes = end - place
                break
            yield Record(
                base + place, base + end, tag & ~COMPRESSED, stored, bool(tag & COMPRESSED)
            )
            place = end
        self._offset += place
        self._wanted_bytes = end - place
        del self._unread[:place]

    def _damage(self) -> JournalError:
        return JournalError(f"the record at byte {self._offset} is damaged")


def read_records(data: bytes) -> Iterator[Record]:
    """Every whole record. If the last one ends before `data` does, the file was cut short."""
    return stream_records([data])


def stream_records(pieces: Iterable[bytes], offset: int = 0) -> Iterator[Record]:
    """As `read_records`, for a journal that comes in pieces from `offset` on."""
    reader = RecordReader(offset)
    for piece in pieces:
        yield from reader.feed(piece)
    reader.finish()


def _check_preamble(data: bytes) -> None:
    if not data.startswith(_SIGNATURE) or len(data) < len(PREAMBLE):
        raise JournalError("it is not a Tickwright replay" if data else "it is empty")
    (version,) = _VERSION.unpack_from(data, len(_SIGNATURE))
    if version != JOURNAL_FORMAT:
        raise JournalError(f"it has format {version}, and this release reads {JOURNAL_FORMAT}")


def _is_torn(data: bytes, offset: int, end: int) -> bool:
    """Whether a bad record is the last, and has the zeros that a power cut leaves.

    A file can grow before its new blocks are written, and those can be written in any order.
    """
    written = len(data.rstrip(b"\0"))
    if written < end:
        return True
    if _UNWRITTEN not in data[offset : end + len(_UNWRITTEN)]:
        return False
    return not any(_has_sound_header(data, place) for place in range(end, written))


def _has_sound_header(data: bytes, offset: int) -> bool:
    header = data[offset + _CHECKSUMS.size : offset + _CHECKSUMS.size + HEADER.size]
    return len(header) == HEADER.size and crc32(header) == _CHECKSUMS.unpack_from(data, offset)[0]
