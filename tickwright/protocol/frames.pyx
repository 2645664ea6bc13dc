"""Frames: a tag byte, a big-endian 32-bit length, and a protobuf payload that may be compressed.

The docstrings of the public names are in frames.pyi.
"""

import copyreg
import struct

import lz4.block
from google.protobuf.message import DecodeError

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    COMPRESS_FROM_BYTES = 128

PROTOCOL_VERSION = 1
HEADER = struct.Struct(">BI")
COMPRESSED = COMPRESSED_BIT
MAX_STATE_BYTES = 64 << 20

MESSAGE_TYPES = {
    tag: getattr(wire, name.removeprefix("TAG_").title().replace("_", ""))
    for name, tag in wire.Tag.items()
    if tag != wire.TAG_NONE
}
TAGS = {kind: tag for tag, kind in MESSAGE_TYPES.items()}

# A tool that only sends queries need not know LZ4.
cdef int never_compressed_tag = wire.TAG_GAME_STATE_RESPONSE
# lz4 puts the original size first, as a little-endian u32, which is the wire's layout too.
cdef object compress = lz4.block.compress


def encode(message):
    return frame(TAGS[type(message)], message.SerializeToString())


cpdef bytes frame(int tag, bytes payload):
    """A payload as one frame. It is compressed if it is long, and that makes it shorter."""
    cdef bytes packed
    if len(payload) >= COMPRESS_FROM_BYTES and tag != never_compressed_tag:
        packed = compress(payload)
        if len(packed) < len(payload):
            tag |= COMPRESSED_BIT
            payload = packed
    cdef Py_ssize_t size = len(payload)
    if size >> 32:
        raise ValueError(f"a frame cannot hold {size} bytes")
    cdef bytes whole = PyBytes_FromStringAndSize(NULL, HEADER_BYTES + size)
    cdef uint8_t* out = <uint8_t*><char*>whole
    cdef int place
    out[0] = <uint8_t>tag
    for place in range(4):
        out[1 + place] = <uint8_t>(size >> (24 - 8 * place))
    memcpy(out + HEADER_BYTES, <char*>payload, size)
    return whole


def decode(tag, payload):
    kind = MESSAGE_TYPES.get(tag)
    if kind is None:
        raise TickwrightError(wire.UNKNOWN_TAG, f"tag {tag:#04x} is not part of the protocol")
    return parse(kind, payload)


def parse(kind, payload):
    """A payload as a message of this kind. Raises MALFORMED if it is not one."""
    try:
        return kind.FromString(payload)
    except DecodeError:
        raise TickwrightError(wire.MALFORMED, f"the payload is not a {kind.__name__}") from None


def decompress(payload, max_bytes):
    """A compressed frame's payload. Its stated size is checked before anything is allocated."""
    check_size(int.from_bytes(payload[:4], "little"), max_bytes, " once decompressed")
    try:
        return lz4.block.decompress(payload)
    except (lz4.block.LZ4BlockError, ValueError):
        raise TickwrightError(wire.MALFORMED, "a compressed frame is not valid LZ4") from None


cdef check_size(size, max_bytes, str when):
    if size > max_bytes:
        message = f"a frame of {size} bytes{when} is over the limit of {max_bytes}"
        raise TickwrightError(wire.TOO_LARGE, message)


cdef class FrameHandler:
    """Takes a connection's commonest frames in native code, with no call through Python."""

    cdef bint handle(self, int tag, bytes payload, double arrived_at) except -1:
        """Act on a frame and return True, or return False to leave it to others."""
        return False


cdef class FrameDecoder:
    def __cinit__(self):
        self.exceptions = {}
        self.chunk = b""
        self.partial = bytearray()

    def __init__(self, max_bytes):
        self.max_bytes = max_bytes

    def __reduce__(self):
        return copyreg.__newobj__, (type(self),), self.__getstate__()

    def __getstate__(self):
        return {
            **vars(self),
            "max_bytes": self.max_bytes,
            "exceptions": self.exceptions,
            "_partial": self.partial + self.chunk[self.start:],
            "_awaited": 0,  # The next `feed` works it out again.
        }

    def __setstate__(self, state):
        attributes = dict(state)
        self.max_bytes = attributes.pop("max_bytes")
        self.exceptions = attributes.pop("exceptions")
        self.partial = bytearray(attributes.pop("_partial"))
        awaited = attributes.pop("_awaited")
        self.awaited = max(awaited, 1) if self.partial else 0
        vars(self).update(attributes)

    def feed(self, data):
        cdef int tag = 0
        self.push(bytes(data))
        while (payload := self.next_payload(&tag)) is not None:
            yield tag, payload

    cdef int push(self, bytes data) except -1:
        """Add the stream's next bytes. `next_payload` then gives the frames that they complete."""
        if self.start < len(self.chunk):
            self.keep_rest(1)
        if self.awaited:
            self.partial += data
            if len(self.partial) < self.awaited:
                return 0
            data = bytes(self.partial)
            del self.partial[:]
            self.awaited = 0
        self.chunk = data
        self.start = 0
        return 0

    cdef bytes next_payload(self, int* tag):
        """The next whole frame's payload, or None. The frame's tag is written to `tag`."""
        cdef bytes chunk = self.chunk
        cdef Py_ssize_t start = self.start, available = len(chunk) - start
        if available < HEADER_BYTES:
            self.keep_rest(HEADER_BYTES)
            return None
        cdef const uint8_t* head = <uint8_t*><char*>chunk + start
        cdef int64_t size = <uint32_t>head[1] << 24 | head[2] << 16 | head[3] << 8 | head[4]
        tag[0] = head[0] & ~COMPRESSED_BIT
        if size > self.max_bytes:
            check_size(size, self.limit_for(tag[0]), "")
        if available < HEADER_BYTES + size:
            self.keep_rest(HEADER_BYTES + size)
            return None
        self.start = start + HEADER_BYTES + size
        cdef bytes payload = PyBytes_FromStringAndSize(<const char*>head + HEADER_BYTES, size)
        if head[0] & COMPRESSED_BIT:
            return decompress(payload, self.limit_for(tag[0]))
        return payload

    cdef void keep_rest(self, int64_t awaited):
        """Set aside the rest of the chunk, until there are `awaited` bytes."""
        if self.start < len(self.chunk):
            self.partial += self.chunk[self.start:]
            self.awaited = awaited
        self.chunk = b""
        self.start = 0

    cdef object limit_for(self, int tag):
        exception = self.exceptions.get(tag)
        return exception() if exception else self.max_bytes
