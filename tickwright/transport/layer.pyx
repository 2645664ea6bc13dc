"""A connection is a stack of layers. Each turns bytes into other bytes, and knows no other layer.

    tcp          tls          ws, wss      kcp, kcps
    Connection   Connection   Connection   Connection    frames
                              WebSocket    KcpLayer
                 TlsLayer     [TlsLayer]   [SealLayer]
    socket       socket       socket       Peer          the only layer that does I/O

Bytes and events pass up, and orders pass down. A client can add an `Impairment` above its socket.
"""

from tickwright.protocol import TickwrightError, wire


def lost(why):
    """The error for a connection that ended with no fault on either side."""
    return TickwrightError(wire.DISCONNECTED, why)


def stack(*layers):
    """Link layers, from the bottom up. This replaces whatever was between them."""
    cdef Layer lower, upper
    for lower, upper in zip(layers, layers[1:]):
        if lower is None or upper is None:
            raise TypeError("a layer cannot be None")
        lower.above = upper
        upper.below = lower


cdef class Layer:
    """Passes everything on unchanged. A subclass overrides what it transforms.

    Each method keeps its neighbour in a variable, since the call may take the stack apart.
    """

    # Upwards.

    cpdef receive(self, bytes data, double arrived_at):
        """Take bytes from the peer, which reached this host at that time on the loop's clock."""
        cdef Layer above = self.above
        if above is not None:
            above.receive(data, arrived_at)

    cpdef on_eof(self, bint may_reply):
        """The peer will send no more. If `may_reply`, it may still be reading."""
        cdef Layer above = self.above
        if above is not None:
            above.on_eof(may_reply)

    cpdef on_fault(self, error):
        """The peer broke a layer's rules. It can still be told why it is being closed."""
        cdef Layer above = self.above
        if above is not None:
            above.on_fault(error)

    cpdef on_lost(self, error):
        """Nothing more can pass either way. This comes once, and takes the stack apart."""
        cdef Layer above = self.above
        self.above = None
        self.below = None
        if above is not None:
            above.on_lost(error)

    cpdef on_congestion(self, bint congested):
        """The socket's unsent bytes have passed its high-water mark, or have all gone."""
        cdef Layer above = self.above
        if above is not None:
            above.on_congestion(congested)

    # Downwards.

    cpdef write(self, bytes data):
        """Send bytes. This never blocks, and a failure comes back through `on_lost`."""
        cdef Layer below = self.below
        if below is not None:
            below.write(data)

    cpdef finish(self, error):
        """Deliver what was written, and then close. `error` is why, or None if all is well."""
        cdef Layer below = self.below
        if below is not None:
            below.finish(error)

    cpdef abort(self):
        """Close at once, and drop what is unsent."""
        cdef Layer below = self.below
        if below is not None:
            below.abort()

    cpdef Py_ssize_t unsent_bytes(self) except -1:
        """How much has been written but is still waiting in this process."""
        cdef Layer below = self.below
        return 0 if below is None else below.unsent_bytes()

    cpdef start_ticking(self, batch):
        """From now on there is a write on each tick. A server's `SocketBatch` does the reading."""
        cdef Layer below = self.below
        if below is not None:
            below.start_ticking(batch)

    # Both ways.

    cpdef sever(self, error):
        """End the connection from here: those above lose it with `error`, and those below abort."""
        cdef Layer below = self.below
        Layer.on_lost(self, error)
        if below is not None:
            below.abort()
