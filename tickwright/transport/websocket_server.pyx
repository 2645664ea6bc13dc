"""The server's half of RFC 6455's framing. Binary messages are pieces of one stream, as on TCP.

No library is used for this. Those that exist either own the socket, which then cannot be read once
a tick, or cost more for each message than the rest of its path does.

    byte 0   final (1 bit), reserved (3), opcode (4)
    byte 1   masked (1 bit), length (7): 126 means that 2 bytes of length follow, and 127 that 8 do
    then     a client's 4-byte mask, and the payload
"""

from tickwright.protocol import TickwrightError, wire

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from tickwright.transport.layer cimport Layer

cdef enum:
    CONTINUATION = 0
    TEXT = 1
    BINARY = 2
    CLOSE = 8
    PING = 9
    PONG = 10
    FINAL = 0x80
    MASKED = 0x80

cdef enum:
    MAX_SHORT_LENGTH = 125
    TWO_BYTE_LENGTH = 126
    EIGHT_BYTE_LENGTH = 127
    MASK_BYTES = 4
    MAX_HEADER_BYTES = 2 + 8 + MASK_BYTES
    # A peer may hold each message whole, so longer data is split.
    MAX_SENT_BYTES = 64 << 10
    # Each frame must carry this much on average, so that a flood of empty ones has a limit.
    BYTES_A_FRAME = 4
    # How many empty frames a connection may send before that applies.
    FREE_FRAMES = 256

cdef enum:
    NORMAL_CLOSURE = 1000
    GOING_AWAY = 1001
    PROTOCOL_ERROR = 1002
    UNSUPPORTED_DATA = 1003
    POLICY_VIOLATION = 1008
    MESSAGE_TOO_BIG = 1009
    INTERNAL_ERROR = 1011
    TRY_AGAIN_LATER = 1013

# The close code for each error. Any other error gets POLICY_VIOLATION. The detail is in the Error
# frame, which is sent first.
cdef dict CLOSE_CODES = {
    wire.DISCONNECTED: NORMAL_CLOSURE,
    wire.SHUTTING_DOWN: GOING_AWAY,
    wire.MATCH_MOVED: GOING_AWAY,
    wire.MATCH_NOT_FOUND: GOING_AWAY,
    wire.MALFORMED: PROTOCOL_ERROR,
    wire.UNKNOWN_TAG: PROTOCOL_ERROR,
    wire.OUT_OF_TURN: PROTOCOL_ERROR,
    wire.TOO_LARGE: MESSAGE_TOO_BIG,
    wire.INTERNAL: INTERNAL_ERROR,
    wire.SERVER_FULL: TRY_AGAIN_LATER,
    wire.UNAVAILABLE: TRY_AGAIN_LATER,
}


cdef bytes server_frame(int opcode, const char* payload, Py_ssize_t size):
    """Make a whole frame, unmasked as a server's are."""
    cdef int place
    cdef int length_bytes = 0
    if size > MAX_SHORT_LENGTH:
        length_bytes = 2 if size < 1 << 16 else 8
    cdef bytes whole = PyBytes_FromStringAndSize(NULL, 2 + length_bytes + size)
    cdef uint8_t* out = <uint8_t*><char*>whole
    out[0] = FINAL | opcode
    if length_bytes == 0:
        out[1] = size
    else:
        out[1] = TWO_BYTE_LENGTH if length_bytes == 2 else EIGHT_BYTE_LENGTH
    for place in range(length_bytes):
        out[2 + place] = <uint8_t>(<uint64_t>size >> 8 * (length_bytes - 1 - place))
    memcpy(out + 2 + length_bytes, payload, size)
    return whole


cdef bint is_valid_close_code(int code) noexcept:
    """Whether a close frame may have this code, as IANA's registry stands."""
    return 1000 <= code <= 1003 or 1007 <= code <= 1014 or 3000 <= code <= 4999


@cython.final
cdef class WebSocketServerLayer(Layer):
    """Unmasks a client's payloads and passes them up as they arrive, so none is ever held whole."""

    # The header that is arriving, and how many of its bytes have arrived.
    cdef uint8_t header[MAX_HEADER_BYTES]
    cdef int header_size
    # The current frame, once its header is whole.
    cdef bint in_payload
    cdef int opcode
    cdef uint8_t mask[MASK_BYTES]
    cdef uint64_t payload_size
    cdef uint64_t payload_read
    cdef uint8_t control_payload[MAX_SHORT_LENGTH]
    # Whether a message has begun, and its final frame has not.
    cdef bint in_message
    # Each data byte adds 1, and each frame costs `BYTES_A_FRAME`. Below 0, the peer is refused.
    cdef int64_t credit
    # Set when the peer closes or breaks the rules. Nothing is read after that.
    cdef int close_code
    cdef object fault
    cdef bint finishing

    def __cinit__(self):
        self.credit = FREE_FRAMES * BYTES_A_FRAME

    cpdef receive(self, bytes data, double arrived_at):
        """Parse any part of the client's frames, and pass up the data in them."""
        if self.close_code or self.finishing:
            return
        cdef Py_ssize_t size = len(data)
        cdef Py_ssize_t at = 0
        cdef Py_ssize_t unmasked = 0
        cdef Py_ssize_t taken
        cdef const uint8_t* source = data
        cdef bytes stream = PyBytes_FromStringAndSize(NULL, size)
        while at < size and not self.close_code:
            if not self.in_payload:
                self.header[self.header_size] = source[at]
                self.header_size += 1
                at += 1
                self.read_header()
            elif self.opcode <= BINARY:
                taken = self.unmask(source + at, size - at, <uint8_t*><char*>stream + unmasked)
                self.credit += taken
                unmasked += taken
                at += taken
            else:
                at += self.unmask(source + at, size - at, self.control_payload + self.payload_read)
            if self.in_payload and self.payload_read == self.payload_size:
                self.end_frame()
        if unmasked:
            Layer.receive(self, stream[:unmasked], arrived_at)
        if self.fault is not None:
            Layer.on_fault(self, self.fault)
        elif self.close_code:
            Layer.on_eof(self, False)

    cdef Py_ssize_t unmask(self, const uint8_t* source, Py_ssize_t size, uint8_t* out) noexcept:
        """Copy as much of `source` as belongs to the current payload, and return that size."""
        cdef Py_ssize_t place
        size = min(<uint64_t>size, self.payload_size - self.payload_read)
        for place in range(size):
            out[place] = source[place] ^ self.mask[(self.payload_read + place) % MASK_BYTES]
        self.payload_read += size
        return size

    cdef read_header(self):
        """Begin the frame if its header is now whole, and it is allowed."""
        if self.header_size < 2:
            return
        if not self.header[1] & MASKED:
            self.refuse("a WebSocket client masks its frames, and a server does not")
            return
        cdef uint64_t size = self.header[1] & ~MASKED
        cdef int place
        cdef int length_bytes = 0
        if size > MAX_SHORT_LENGTH:
            length_bytes = 2 if size == TWO_BYTE_LENGTH else 8
            size = 0
        if self.header_size < 2 + length_bytes + MASK_BYTES:
            return
        for place in range(length_bytes):
            size = size << 8 | self.header[2 + place]
        memcpy(self.mask, self.header + 2 + length_bytes, MASK_BYTES)
        self.header_size = 0
        self.begin_frame(self.header[0], size)

    cdef begin_frame(self, int first_byte, uint64_t size):
        """Check a frame's header against RFC 6455, and expect its payload or refuse it."""
        # The reserved bits are left in, so that a frame with any of them set has no valid opcode.
        cdef int opcode = first_byte & ~FINAL
        cdef bint is_final = first_byte & FINAL
        cdef bint has_valid_size = size >> 63 == 0
        cdef bint is_data = (opcode == BINARY or opcode == CONTINUATION) and has_valid_size
        cdef bint is_control = CLOSE <= opcode <= PONG and is_final and size <= MAX_SHORT_LENGTH
        self.credit -= BYTES_A_FRAME
        if opcode == TEXT:
            self.refuse("send binary messages, not text")
            self.close_code = UNSUPPORTED_DATA
        elif not (is_data or is_control):
            self.refuse(f"no WebSocket frame begins with {first_byte:#04x} and has {size} bytes")
        elif opcode == CONTINUATION and not self.in_message:
            self.refuse("a WebSocket continuation frame has no message to continue")
        elif opcode == BINARY and self.in_message:
            self.refuse("a WebSocket message began before the last one had ended")
        elif self.credit < 0:
            why = "too many WebSocket frames carry nothing"
            self.fault = TickwrightError(wire.RATE_LIMITED, why)
            self.close_code = POLICY_VIOLATION
        else:
            self.in_payload = True
            self.opcode = opcode
            self.payload_size = size
            self.payload_read = 0
            if is_data:
                self.in_message = not is_final

    cdef end_frame(self):
        """Act on a control frame whose payload is now whole: answer a ping, or note a close."""
        cdef int code = NORMAL_CLOSURE
        self.in_payload = False
        if self.opcode == PING:
            Layer.write(self, server_frame(PONG, <char*>self.control_payload, self.payload_size))
        elif self.opcode == CLOSE:
            if self.payload_size >= 2:
                code = self.control_payload[0] << 8 | self.control_payload[1]
            # The reply echoes the peer's code.
            is_valid = self.payload_size != 1 and is_valid_close_code(code)
            self.close_code = code if is_valid else PROTOCOL_ERROR

    cdef refuse(self, str why):
        """Stop reading, because the peer broke the protocol. `receive` passes the fault up."""
        self.fault = TickwrightError(wire.MALFORMED, why)
        self.close_code = PROTOCOL_ERROR

    cpdef write(self, bytes data):
        """Send bytes as binary messages."""
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t size = len(data)
        while start < size:
            message = server_frame(BINARY, <char*>data + start, min(size - start, MAX_SENT_BYTES))
            Layer.write(self, message)
            start += MAX_SENT_BYTES

    cpdef finish(self, error):
        """Send a close frame with the code that fits the error, and then close."""
        self.finishing = True
        code = self.close_code
        if not code:
            code = CLOSE_CODES.get(error.code, POLICY_VIOLATION) if error else NORMAL_CLOSURE
        cdef bytes payload = int(code).to_bytes(2, "big")
        Layer.write(self, server_frame(CLOSE, payload, 2))
        Layer.finish(self, error)
