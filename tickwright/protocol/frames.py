"""Frames: a tag byte, a big-endian 32-bit length, and a protobuf payload that may be compressed."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import lz4.block
from google.protobuf.message import DecodeError, Message

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

M = TypeVar("M", bound=Message)

PROTOCOL_VERSION = 1
HEADER = struct.Struct(">BI")
COMPRESSED = 0x80
COMPRESS_FROM_BYTES = 128
MAX_STATE_BYTES = 64 << 20
"""The limit on a frame that carries a whole world."""

MESSAGE_TYPES: dict[int, type[Any]] = {
    tag: getattr(wire, name.removeprefix("TAG_").title().replace("_", ""))
    for name, tag in wire.Tag.items()
    if tag != wire.TAG_NONE
}
TAGS = {kind: tag for tag, kind in MESSAGE_TYPES.items()}
_SHORT_FRAME_SIZES = {
    HEADER.pack(tag, length): HEADER.size + length
    for tag in (wire.TAG_INPUT, wire.TAG_INPUT_AGAIN, wire.TAG_STATE, wire.TAG_FRAME)
    for length in range(COMPRESS_FROM_BYTES)
}


def encode(message: Message) -> bytes:
    """A wire message as one frame."""
    return frame(TAGS[type(message)], message.SerializeToString())


def frame(tag: int, payload: bytes) -> bytes:
    # A tool that only sends queries need not know LZ4.
    if len(payload) >= COMPRESS_FROM_BYTES and tag != wire.TAG_GAME_STATE_RESPONSE:
        # lz4 puts the original size first, as a little-endian u32, which is the wire's layout too.
        packed: bytes = lz4.block.compress(payload)
        if len(packed) < len(payload):
            return HEADER.pack(tag | COMPRESSED, len(packed)) + packed
    return HEADER.pack(tag, len(payload)) + payload


def decode(tag: int, payload: bytes) -> Any:
    """The wire message that a frame holds."""
    kind = MESSAGE_TYPES.get(tag)
    if kind is None:
        raise TickwrightError(wire.UNKNOWN_TAG, f"tag {tag:#04x} is not part of the protocol")
    return parse(kind, payload)


def parse(kind: type[M], payload: bytes) -> M:
    try:
        return kind.FromString(payload)
    except DecodeError:
        raise TickwrightError(wire.MALFORMED, f"the payload is not a {kind.__name__}") from None


def decompress(payload: bytes, max_bytes: int) -> bytes:
    size = int.from_bytes(payload[:4], "little")
    _check_size(size, max_bytes, " once decompressed")
    try:
        plain: bytes = lz4.block.decompress(payload)
    except (lz4.block.LZ4BlockError, ValueError):
        raise TickwrightError(wire.MALFORMED, "a compressed frame is not valid LZ4") from None
    return plain


def _check_size(size: int, max_bytes: int, when: str = "") -> None:
    if size > max_bytes:
        message = f"a frame of {size} bytes{when} is over the limit of {max_bytes}"
        raise TickwrightError(wire.TOO_LARGE, message)


class FrameDecoder:
    """Splits a byte stream into frames, however it was cut up on the way."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.exceptions: dict[int, Callable[[], int]] = {}
        """Another limit for some tags, asked for when a frame arrives."""
        self._partial = bytearray()
        self._awaited = 0

    def feed(self, data: bytes) -> Iterable[tuple[int, bytes]]:
        """(tag, payload) for each frame that `data` completes."""
        # Most reads are exactly one short frame.
        if _SHORT_FRAME_SIZES.get(data[:5]) == len(data) <= self.max_bytes and not self._partial:
            return ((data[0], data[5:]),)
        return self._split(data)

    def _split(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        if self._partial:
            self._partial += data
            if len(self._partial) < self._awaited:
                return
            data = bytes(self._partial)
            self._partial.clear()
        start, size = 0, len(data)
        while start < size:
            end = start + HEADER.size
            if end <= size:
                tag, length = HEADER.unpack_from(data, start)
                if length > self.max_bytes:
                    _check_size(length, self._limit(tag))
                end += length
            if end > size:
                self._partial += data[start:]
                self._awaited = end - start
                return
            payload, start = data[start + HEADER.size : end], end
            if tag & COMPRESSED:
                yield tag ^ COMPRESSED, decompress(payload, self._limit(tag))
            else:
                yield tag, payload

    def _limit(self, tag: int) -> int:
        exception = self.exceptions.get(tag & ~COMPRESSED)
        return exception() if exception else self.max_bytes
