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
    """Make the error for a connection that ended with no fault on either side."""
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
    """A layer that passes everything on unchanged. A subclass overrides what it transforms.

    Each method keeps its neighbour in a variable, since the call may take the stack apart.
    """

    # Upwards.

    cpdef receive(self, bytes data, double arrived_at):
        """Take bytes from the peer, which reached this host at that time on the loop's clock."""
        cdef Layer above = self.above
        if above is not None:
            above.receive(data, arrived_at)

    cpdef on_eof(self, bint may_reply):
        """Note that the peer will send no more. If `may_reply`, it may still be reading."""
        cdef Layer above = self.above
        if above is not None:
            above.on_eof(may_reply)

    cpdef on_fault(self, error):
        """Note that the peer broke a layer's rules. The peer can still be sent the error."""
        cdef Layer above = self.above
        if above is not None:
            above.on_fault(error)

    cpdef on_lost(self, error):
        """Take the stack apart, because nothing more can pass either way. It is called once."""
        cdef Layer above = self.above
        self.above = None
        self.below = None
        if above is not None:
            above.on_lost(error)

    cpdef on_congestion(self, bint congested):
        """Note that the socket's unsent bytes have passed its high-water mark, or have all gone."""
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
        """Return how many bytes have been written, and are still waiting in this process."""
        cdef Layer below = self.below
        return 0 if below is None else below.unsent_bytes()

    cpdef start_ticking(self, batch):
        """Expect a write on every tick from now on.

        A server gives the `SocketBatch` that is to read the socket, and a client gives None.
        """
        cdef Layer below = self.below
        if below is not None:
            below.start_ticking(batch)

    # Both ways.

    cpdef sever(self, error):
        """End the connection: the layers above get `on_lost(error)`, and those below abort."""
        cdef Layer below = self.below
        Layer.on_lost(self, error)
        if below is not None:
            below.abort()
