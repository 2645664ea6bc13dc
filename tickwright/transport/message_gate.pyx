"""Checks each of a session's messages against its limits, and answers pings.

This is native because pings are most of what a gateway hears from players who are in a match.
"""

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from tickwright.protocol.frames cimport FrameHandler, frame
from tickwright.protocol.rate cimport TokenBucket
from tickwright.protocol.varint cimport MAX_VARINT_BYTES, put_field

# The keys of the fields of `wire.Pong`. A `wire.Ping` has only the first, which is a fixed64.
cdef enum:
    ECHO_KEY = 1 << 3 | 1
    HELD_KEY = 2 << 3
    ECHO_FIELD_BYTES = 1 + 8

cdef int ping_tag = wire.TAG_PING
cdef int pong_tag = wire.TAG_PONG


@cython.final
cdef class MessageGate(FrameHandler):
    """Enforces one connection's `Limits`. Given to `Connection.route`, it also answers pings."""

    cdef object connection
    cdef object messages_per_second
    cdef TokenBucket allowance
    cdef Py_ssize_t max_backlog_bytes

    def __cinit__(self, connection, limits):
        self.connection = connection
        self.messages_per_second = limits.messages_per_second
        self.allowance = TokenBucket(limits.messages_per_second, limits.message_burst)
        self.max_backlog_bytes = limits.max_backlog_bytes

    cpdef admit(self, double arrived_at):
        """Count a message. Raises RATE_LIMITED for too many, or as `check_backlog` does."""
        if not self.allowance.take(arrived_at):
            why = f"more than {self.messages_per_second} messages a second"
            raise TickwrightError(wire.RATE_LIMITED, why)
        self.check_backlog()

    cpdef check_backlog(self):
        """Raise TOO_SLOW if too much is waiting for the peer to read it."""
        if <Py_ssize_t>self.connection.backlog > self.max_backlog_bytes:
            why = f"more than {self.max_backlog_bytes} bytes are waiting to be read"
            raise TickwrightError(wire.TOO_SLOW, why)

    cdef bint handle(self, int tag, bytes payload, double arrived_at) except -1:
        """Answer a Ping with a Pong and return True, or return False for any other frame."""
        if tag != ping_tag:
            return False
        # The usual Ping is just its echo field, which can be copied into the Pong unparsed.
        cdef bytes echo_field = payload
        if len(payload) != ECHO_FIELD_BYTES or payload[0] != ECHO_KEY:
            echo_field = wire.Ping(echo=parse(wire.Ping, payload).echo).SerializeToString()
        self.admit(arrived_at)
        cdef double held_s = <double>self.connection.loop.time() - arrived_at
        cdef uint8_t pong[ECHO_FIELD_BYTES + 1 + MAX_VARINT_BYTES]
        memcpy(pong, <char*>echo_field, len(echo_field))
        cdef uint32_t held_us = <uint32_t>min(max(held_s * 1e6, 0), 0xFFFFFFFF)
        cdef uint8_t* end = put_field(&pong[len(echo_field)], HELD_KEY, held_us)
        self.connection.send(frame(pong_tag, PyBytes_FromStringAndSize(<char*>pong, end - pong)))
        return True
