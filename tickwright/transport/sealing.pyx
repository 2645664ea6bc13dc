"""Encrypts and decrypts sealed KCP's datagrams. docs/protocol.md describes the handshake.

    conv (4 bytes), kind (1), count (8), the encrypted payload, and its tag (16)
"""

import struct
from enum import IntEnum

from nacl._sodium import ffi, lib
from nacl.bindings import sodium_init

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from tickwright.transport.datagrams cimport (
    FIRST_SEALED_KIND, KIND_AT, MAX_KCP_BYTES, SEALED_DATA, read_u32, write_u32,
)
from tickwright.transport.layer cimport Layer

cdef enum:
    COUNT_AT = KIND_AT + 1
    COUNT_BYTES = 8
    HEADER_BYTES = COUNT_AT + COUNT_BYTES
    TAG_BYTES = 16
    OVERHEAD_BYTES = HEADER_BYTES + TAG_BYTES
    KEY_BYTES = 32
    NONCE_BYTES = 12
    WINDOW_COUNTS = 1024

PREFIX = struct.Struct("<IB")
COOKIE_BYTES = 16
HELLO_BYTES = PREFIX.size + COOKIE_BYTES + KEY_BYTES + TAG_BYTES
REPLAY_WINDOW = WINDOW_COUNTS


class Kind(IntEnum):
    """The kind of a sealed datagram, which is its fifth byte."""

    HELLO = FIRST_SEALED_KIND
    COOKIE = 0xE1
    REPLY = 0xE2
    DATA = SEALED_DATA
    PATH = 0xE4


def is_sealed(datagram):
    """Whether a datagram has one of the sealed kinds, rather than a plain KCP command."""
    return len(datagram) >= PREFIX.size and Kind.HELLO <= datagram[KIND_AT] <= Kind.PATH


def prologue(conv):
    """Return the bytes that both ends mix into a handshake, to tie it to this session."""
    return b"tickwright/kcps/1" + conv.to_bytes(4, "little")


# libsodium's ChaCha20-Poly1305, as PyNaCl has it compiled in. For a datagram of this size, a call
# through Python costs several times what the cipher does.
ctypedef int (*Encrypt)(
    uint8_t* sealed, unsigned long long* sealed_size, const uint8_t* plain,
    unsigned long long plain_size, const uint8_t* header, unsigned long long header_size,
    const uint8_t* unused, const uint8_t* nonce, const uint8_t* key,
) noexcept
ctypedef int (*Decrypt)(
    uint8_t* plain, unsigned long long* plain_size, uint8_t* unused, const uint8_t* sealed,
    unsigned long long sealed_size, const uint8_t* header, unsigned long long header_size,
    const uint8_t* nonce, const uint8_t* key,
) noexcept


cdef uintptr_t sodium_function(str name) except 0:
    """Return the address of one of libsodium's C functions."""
    return int(ffi.cast("uintptr_t", ffi.addressof(lib, name)))


sodium_init()
cdef Encrypt encrypt = <Encrypt>sodium_function("crypto_aead_chacha20poly1305_ietf_encrypt")
cdef Decrypt decrypt = <Decrypt>sodium_function("crypto_aead_chacha20poly1305_ietf_decrypt")


cdef void write_nonce(uint8_t* nonce, const uint8_t* header) noexcept:
    """Write Noise's nonce for a datagram: four zeros, and then the count in its header."""
    memset(nonce, 0, NONCE_BYTES - COUNT_BYTES)
    memcpy(nonce + NONCE_BYTES - COUNT_BYTES, header + COUNT_AT, COUNT_BYTES)


@cython.final
cdef class DatagramCipher:
    """One end of a sealed session. Each direction has its own key, and counts its nonces from 0."""

    # One more than the highest count that has been opened.
    cdef readonly uint64_t next_count
    cdef uint32_t conv
    cdef uint8_t sending_key[KEY_BYTES]
    cdef uint8_t receiving_key[KEY_BYTES]
    cdef uint64_t sent
    # Whether each of the latest counts has been opened, at the count modulo the window.
    cdef uint8_t seen[WINDOW_COUNTS]

    def __cinit__(self, uint32_t conv, keys):
        cdef bytes sending = keys.sending, receiving = keys.receiving
        if len(sending) != KEY_BYTES or len(receiving) != KEY_BYTES:
            raise ValueError(f"a key has {KEY_BYTES} bytes")
        self.conv = conv
        memcpy(self.sending_key, <char*>sending, KEY_BYTES)
        memcpy(self.receiving_key, <char*>receiving, KEY_BYTES)

    cpdef bytes seal(self, int kind, bytes payload):
        """Encrypt a payload, and return the whole datagram that carries it."""
        cdef bytes datagram = PyBytes_FromStringAndSize(NULL, OVERHEAD_BYTES + len(payload))
        cdef uint8_t* out = <uint8_t*><char*>datagram
        cdef uint8_t nonce[NONCE_BYTES]
        write_u32(out, self.conv)
        out[KIND_AT] = kind
        write_u32(out + COUNT_AT, <uint32_t>self.sent)
        write_u32(out + COUNT_AT + 4, self.sent >> 32)
        self.sent += 1
        write_nonce(nonce, out)
        encrypt(
            out + HEADER_BYTES, NULL, payload, len(payload), out, HEADER_BYTES, NULL, nonce,
            self.sending_key,
        )
        return datagram

    cpdef bytes open(self, bytes datagram):
        """Return a datagram's payload, or None if it is forged, damaged, repeated or too old."""
        if not OVERHEAD_BYTES <= len(datagram) <= MAX_KCP_BYTES + OVERHEAD_BYTES:
            return None
        cdef const uint8_t* head = datagram
        cdef uint64_t count = read_u32(head + COUNT_AT + 4)
        count = count << 32 | read_u32(head + COUNT_AT)
        if count + 1 == 0:  # Noise reserves the last count.
            return None
        if self.may_be_repeat(count):
            return None
        cdef bytes payload = PyBytes_FromStringAndSize(NULL, len(datagram) - OVERHEAD_BYTES)
        cdef uint8_t nonce[NONCE_BYTES]
        write_nonce(nonce, head)
        cdef int failed = decrypt(
            <uint8_t*><char*>payload, NULL, NULL, head + HEADER_BYTES, len(datagram) - HEADER_BYTES,
            head, HEADER_BYTES, nonce, self.receiving_key,
        )
        if failed:
            return None
        self.mark_seen(count)
        return payload

    cdef bint may_be_repeat(self, uint64_t count) noexcept:
        """Whether a count has been opened already, or is too old for the window to tell."""
        if count >= self.next_count:
            return False
        return self.next_count - count > WINDOW_COUNTS or self.seen[count % WINDOW_COUNTS]

    cdef void mark_seen(self, uint64_t count) noexcept:
        """Record that a count has been opened, and move the window up to it if it is newer."""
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
        """`on_unopened()` is called for each datagram that is thrown away."""
        self.cipher = cipher
        self.on_unopened = on_unopened

    cpdef receive(self, bytes data, double arrived_at):
        """Decrypt a datagram and pass its payload up, or throw it away."""
        payload = self.cipher.open(data)
        if payload is None:
            self.on_unopened()
        else:
            Layer.receive(self, payload, arrived_at)

    cpdef write(self, bytes data):
        """Encrypt a datagram, and pass it down."""
        Layer.write(self, self.cipher.seal(SEALED_DATA, data))
