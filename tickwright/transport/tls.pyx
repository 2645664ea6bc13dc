"""TLS as a layer. OpenSSL works on buffers in memory, so the socket can be read once a tick."""

import ssl

from tickwright.transport.layer import lost

cimport cython

from tickwright.transport.layer cimport Layer

HANDSHAKE_RECORD = 0x16

cdef enum:
    RECORD_BYTES = 16 << 10
    # The size of the first read. Nearly every record fits, and Python allocates this size cheaply.
    SHORT_READ_BYTES = 448


cdef str explain(error):
    """Put an SSLError into words for a user."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    return f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}"


@cython.final
cdef class TlsLayer(Layer):
    """Encrypts a stream. Bytes that are written during the handshake wait until it ends."""

    cdef object tls, incoming, outgoing
    cdef object encrypt, decrypt, feed, take_output
    cdef bint established
    cdef list early_writes
    cdef bint finishing
    cdef bint peer_finished

    def __cinit__(self, context, server_name=""):
        """With a `server_name` this is the client, and `start` sends its hello."""
        self.incoming = ssl.MemoryBIO()
        self.outgoing = ssl.MemoryBIO()
        self.tls = context.wrap_bio(
            self.incoming, self.outgoing, not server_name, server_name or None
        )
        # These are called for every player on every tick. `SSLObject.read` and `write` are Python
        # functions that only pass their arguments on to these.
        self.encrypt = self.tls._sslobj.write
        self.decrypt = self.tls._sslobj.read
        self.feed = self.incoming.write
        self.take_output = self.outgoing.read
        self.early_writes = []

    def start(self):
        """Begin a client's handshake."""
        self.receive(b"", 0)

    cpdef receive(self, bytes data, double arrived_at):
        """Feed bytes to OpenSSL, send any answer that it has, and pass up what it decrypts."""
        # A layer that is finishing still reads during the handshake, to deliver its early writes.
        cdef bint has_sent_close = self.finishing and self.established
        if self.peer_finished or has_sent_close:
            return
        self.feed(data)
        cdef list pieces = []
        try:
            if not self.established:
                self.shake_hands()
            if not self.finishing:
                self.read_records(pieces)
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError as error:
            self.fail(error)
            return
        if self.outgoing.pending:
            Layer.write(self, self.take_output())
        if pieces:
            Layer.receive(self, pieces[0] if len(pieces) == 1 else b"".join(pieces), arrived_at)
        if self.peer_finished:
            Layer.on_eof(self, True)

    cpdef on_eof(self, bint may_reply):
        """Pass up the peer's end, or give up if it came during the handshake."""
        if self.established:
            Layer.on_eof(self, may_reply)
        else:  # The handshake cannot end now, so nothing can be delivered.
            self.sever(lost("the peer closed the connection"))

    cdef shake_hands(self):
        """Finish the handshake and send the early writes, or raise SSLWantReadError."""
        self.tls.do_handshake()
        self.established = True
        early_writes = self.early_writes
        self.early_writes = []
        for data in early_writes:
            self.write_records(data)
        if self.finishing:
            self.finish(None)

    cdef read_records(self, list pieces):
        """Add what can be decrypted to `pieces`. It may end with SSLWantReadError."""
        cdef bytes piece
        cdef Py_ssize_t room = SHORT_READ_BYTES
        while True:
            piece = self.decrypt(room)
            if not piece:  # The peer has sent its close_notify.
                self.peer_finished = True
                return
            pieces.append(piece)
            if len(piece) == room:
                room = RECORD_BYTES
            elif not self.incoming.pending:
                return

    cpdef write(self, bytes data):
        """Encrypt and send bytes, or keep them until the handshake ends."""
        if self.finishing:
            return
        if not self.established:
            self.early_writes.append(data)
            return
        try:
            self.write_records(data)
        except ssl.SSLError as error:  # One peer's state must not raise into a broadcast.
            self.fail(error)

    cdef write_records(self, bytes data):
        """Encrypt and send bytes a record at a time, since OpenSSL's buffer never shrinks."""
        cdef Py_ssize_t start = 0
        while start < len(data):
            self.encrypt(data if len(data) <= RECORD_BYTES else data[start:start + RECORD_BYTES])
            Layer.write(self, self.take_output())
            start += RECORD_BYTES

    cpdef finish(self, error):
        """Send a close_notify and close, as soon as the handshake is over."""
        self.finishing = True
        if not self.established:
            return
        try:
            self.tls.unwrap()
        except ssl.SSLError:
            pass  # Our close_notify has been written. There is no need to wait for the peer's.
        Layer.write(self, self.take_output())
        Layer.finish(self, error)

    cdef fail(self, error):
        """Send OpenSSL's alert, if it has one, and end the connection."""
        Layer.write(self, self.take_output())
        self.sever(lost(explain(error)))
