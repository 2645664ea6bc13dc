"""The top of every transport's stack: an ordered, reliable stream of frames."""

import asyncio

import structlog

from tickwright.protocol import TickwrightError, encode, wire
from tickwright.transport.layer import lost

cimport cython
from libc.stdint cimport int64_t

from tickwright.protocol.frames cimport FrameDecoder, FrameHandler
from tickwright.transport.layer cimport Layer

log = structlog.get_logger()

LINGER_S = 2.0

cdef enum:
    FIRST_FRAME_LIMIT = 4096


cdef class WriteBatch:
    """Gathers what connections send inside `with batch`, and makes one write for each at the end.

    The writes are kept together because work that runs between system calls finds the caches
    cold, and takes several times as long.
    """

    def __cinit__(self):
        self.waiting = []

    def __enter__(self):
        self.holding = True

    def __exit__(self, *exception):
        self.holding = False
        self.flush()

    cdef flush(self):
        """Write what each connection has gathered."""
        cdef Connection connection
        waiting = self.waiting
        self.waiting = []
        for connection in waiting:
            connection.write_batched()


@cython.final
cdef class ByteTotals:
    """Running totals of the bytes that a group of connections has received and sent."""

    cdef readonly int64_t bytes_in
    cdef readonly int64_t bytes_out


@cython.final
cdef class Connection(Layer):
    """Splits what arrives into frames for a receiver, and ends with exactly one `on_close`."""

    cdef readonly str host
    # Whether the peer is a proxy that has said it forwards for someone else.
    cdef readonly bint forwarded
    cdef readonly object loop
    cdef readonly bint closed
    # When the latest bytes reached this host. They may have waited there for a tick.
    cdef readonly double heard_at
    cdef readonly int64_t bytes_in
    cdef readonly int64_t bytes_out
    cdef ByteTotals totals
    cdef FrameDecoder decoder
    cdef object receiver
    cdef FrameHandler handler
    cdef WriteBatch batch
    # The frames that wait for the end of the batch, or None.
    cdef bytes batched
    # True between `begin_replies` and `end_replies`.
    cdef bint owes_replies
    cdef bint peer_finished
    cdef object linger_timer

    def __cinit__(self, str host not None, *, bint forwarded=False):
        self.host = host
        self.forwarded = forwarded
        self.loop = asyncio.get_running_loop()
        self.heard_at = self.loop.time()
        self.decoder = FrameDecoder(FIRST_FRAME_LIMIT)

    def attach(self, receiver, max_frame_bytes):
        """Give frames to `receiver.on_frame(tag, payload)`, and the end to its `on_close(error)`.

        A TickwrightError from `on_frame` closes the connection with that error. `on_close` has
        no error when this side closed on purpose.
        """
        self.receiver = receiver
        self.decoder.max_bytes = max_frame_bytes

    def count_in(self, ByteTotals totals not None):
        """Add this connection's bytes to these totals: those so far, and all from now on."""
        self.totals = totals
        totals.bytes_in += self.bytes_in
        totals.bytes_out += self.bytes_out

    def route(self, FrameHandler handler not None):
        """Offer each frame to this handler first. The receiver gets what no handler takes."""
        handler.next_handler = self.handler
        self.handler = handler

    def set_frame_limit(self, int tag, limit):
        """Let frames with this tag be as large as `limit()` says when one arrives."""
        self.decoder.exceptions[tag] = limit

    @property
    def backlog(self):
        """How many bytes have been sent, and are still waiting in this process."""
        return 0 if self.closed else Layer.unsent_bytes(self)

    def send(self, bytes frames not None):
        """Send whole frames. Once the connection is closed this does nothing."""
        if self.closed:
            return
        self.bytes_out += len(frames)
        if self.totals is not None:
            self.totals.bytes_out += len(frames)
        if self.batch is None or not self.batch.holding:
            Layer.write(self, frames)
        elif self.batched is None:
            self.batched = frames
            self.batch.waiting.append(self)
        else:
            self.batched += frames

    def close(self, error=None):
        """Send an Error or a Goodbye and close, trying for `LINGER_S` to deliver it."""
        self.send(encode(error.to_wire(fatal=True) if error else wire.Goodbye()))
        self.end(error, linger=True)

    def drop(self, error):
        """Close without sending anything, because the peer has gone or has closed first."""
        self.end(error, linger=False)

    def begin_replies(self):
        """Until `end_replies`, stay open for a peer that has finished sending but still reads."""
        self.owes_replies = True

    def end_replies(self):
        """Note that no reply is owed any more, and close if the peer has finished."""
        self.owes_replies = False
        if self.peer_finished:
            self.close()

    cpdef start_ticking(self, batch):
        """Gather writes in this batch from now on, and tell the layers below."""
        self.batch = batch
        Layer.start_ticking(self, batch)

    cpdef receive(self, bytes data, double arrived_at):
        """Give each whole frame to the first handler that takes it, or else to the receiver."""
        cdef int tag = 0
        cdef FrameHandler handler
        if self.closed:
            return
        self.heard_at = arrived_at
        self.bytes_in += len(data)
        if self.totals is not None:
            self.totals.bytes_in += len(data)
        try:
            self.decoder.push(data)
            while self.receiver is not None:
                payload = self.decoder.next_payload(&tag)
                if payload is None:
                    break
                handler = self.handler
                while handler is not None and not handler.handle(tag, payload, arrived_at):
                    handler = handler.next_handler
                if handler is None:
                    self.receiver.on_frame(tag, payload)
        except TickwrightError as error:
            self.close(error)
        except Exception:
            log.exception("a frame's handler failed", peer=self.host)
            self.close(TickwrightError(wire.INTERNAL, "handling that frame failed; see the log"))

    cpdef on_eof(self, bint may_reply):
        """Close, unless replies are owed and the peer can still read them."""
        self.peer_finished = True
        cdef bint stays_open = may_reply and self.owes_replies
        if not stays_open:
            self.end(lost("the peer closed the connection"), linger=True)

    cpdef on_fault(self, error):
        """Tell the peer which rule it broke, and close."""
        self.close(error)

    cpdef on_lost(self, error):
        """Close at once, since nothing more can be delivered."""
        Layer.on_lost(self, error)
        if self.linger_timer is not None:
            self.linger_timer.cancel()
            self.linger_timer = None
        self.end(error, linger=False)

    def _stop_lingering(self):
        Layer.abort(self)

    cdef write_batched(self):
        batched = self.batched
        if batched is not None:
            self.batched = None
            Layer.write(self, batched)

    cdef end(self, error, bint linger):
        """Close once, and tell the receiver. With `linger`, unsent bytes get time to leave."""
        if self.closed:
            return
        self.closed = True
        self.handler = None
        if self.receiver is not None:
            # The call is deferred, so that a failed send never re-enters the sending code.
            self.loop.call_soon(self.receiver.on_close, error)
            self.receiver = None
        self.write_batched()
        if not linger:
            Layer.abort(self)
        elif self.below is not None:
            self.linger_timer = self.loop.call_later(LINGER_S, self._stop_lingering)
            Layer.finish(self, error)
