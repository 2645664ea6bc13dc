"""Sealed KCP's datagrams. docs/protocol.md has their layout and the handshake.

    conv (4 bytes), kind (1), count (8), the encrypted payload, and its tag (16)
"""

import struct
from enum import IntEnum

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from tickwright.transport import noise

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from tickwright.transport.datagrams cimport (
    FIRST_SEALED_KIND, KIND_AT, MAX_KCP_BYTES, SEALED_DATA, read_u32, write_u32,
)
from tickwright.transport.layer cimport Layer

cdef enum:
    COUNT_AT = KIND_AT + 1
    COUNT_BYTES = 8
    HEADER_BYTES = COUNT_AT + COUNT_BYTES
    OVERHEAD_BYTES = HEADER_BYTES + 16
    NONCE_BYTES = 12
    WINDOW_COUNTS = 1024

PREFIX = struct.Struct("<IB")
COOKIE_BYTES = 16
HELLO_BYTES = PREFIX.size + COOKIE_BYTES + noise.KEY_BYTES + noise.TAG_BYTES
REPLAY_WINDOW = WINDOW_COUNTS


class Kind(IntEnum):
    HELLO = FIRST_SEALED_KIND
    COOKIE = 0xE1
    REPLY = 0xE2
    DATA = SEALED_DATA
    PATH = 0xE4


def is_sealed(datagram):
    return len(datagram) >= PREFIX.size and Kind.HELLO <= datagram[KIND_AT] <= Kind.PATH


def prologue(conv):
    """What both ends mix into the handshake, so that it holds for this session alone."""
    return b"tickwright/kcps/1" + conv.to_bytes(4, "little")


cdef bytes nonce_of(const uint8_t* header):
    """Noise's nonce: four zeros, and then the count."""
    cdef uint8_t nonce[NONCE_BYTES]
    memset(nonce, 0, NONCE_BYTES - COUNT_BYTES)
    memcpy(nonce + NONCE_BYTES - COUNT_BYTES, header + COUNT_AT, COUNT_BYTES)
    return PyBytes_FromStringAndSize(<char*>nonce, NONCE_BYTES)


@cython.final
cdef class DatagramCipher:
    """One end of a sealed session. Each direction has its own key, and counts its nonces from 0."""

    # One more than the highest count that has been opened.
    cdef readonly uint64_t next_count
    cdef uint32_t conv
    cdef object encrypt, decrypt
    cdef uint64_t sent
    # Whether each of the latest counts has been opened, at the count modulo the window.
    cdef uint8_t seen[WINDOW_COUNTS]

    def __cinit__(self, uint32_t conv, keys):
        self.conv = conv
        self.encrypt = ChaCha20Poly1305(keys.sending).encrypt
        self.decrypt = ChaCha20Poly1305(keys.receiving).decrypt

    cpdef bytes seal(self, int kind, bytes payload):
        """A datagram that carries this payload."""
        cdef bytes header = PyBytes_FromStringAndSize(NULL, HEADER_BYTES)
        cdef uint8_t* out = <uint8_t*><char*>header
        write_u32(out, self.conv)
        out[KIND_AT] = kind
        write_u32(out + COUNT_AT, <uint32_t>self.sent)
        write_u32(out + COUNT_AT + 4, self.sent >> 32)
        self.sent += 1
        return header + <bytes>self.encrypt(nonce_of(out), payload, header)

    cpdef bytes open(self, bytes datagram):
        """The payload, or None if the datagram is forged, damaged, repeated or too old."""
        if not OVERHEAD_BYTES <= len(datagram) <= MAX_KCP_BYTES + OVERHEAD_BYTES:
            return None
        cdef const uint8_t* head = datagram
        cdef uint64_t count = read_u32(head + COUNT_AT + 4)
        count = count << 32 | read_u32(head + COUNT_AT)
        if count + 1 == 0:  # Noise reserves the last count.
            return None
        if count < self.next_count:
            if self.next_count - count > WINDOW_COUNTS or self.seen[count % WINDOW_COUNTS]:
                return None
        try:
            payload = self.decrypt(nonce_of(head), datagram[HEADER_BYTES:], datagram[:HEADER_BYTES])
        except InvalidTag:
            return None
        self.mark_seen(count)
        return payload

    cdef void mark_seen(self, uint64_t count) noexcept:
        cdef uint64_t skipped
        if count >= self.next_count:
            for skipped in range(min(count - self.next_count, <uint64_t>WINDOW_COUNTS)):
                self.seen[(self.next_count + skipped) % WINDOW_COUNTS] = False
            self.next_count = count + 1
        self.seen[count % WINDOW_COUNTS] = True


cdef class SealLayer(Layer):
    """Encrypts each datagram of a session whose handshake is over."""

    cdef readonly DatagramCipher cipher
    cdef object on_unopened

    def __init__(self, DatagramCipher cipher not None, on_unopened):
        """`on_unopened()` hears of each datagram that is thrown away."""
        self.cipher = cipher
        self.on_unopened = on_unopened

    cpdef receive(self, bytes data, double arrived_at):
        payload = self.cipher.open(data)
        if payload is None:
            self.on_unopened()
        else:
            Layer.receive(self, payload, arrived_at)

    cpdef write(self, bytes data):
        Layer.write(self, self.cipher.seal(SEALED_DATA, data))
