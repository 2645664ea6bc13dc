"""One UDP port that all of a server's KCP sessions share, and the table that tells them apart."""

from tickwright.transport.layer import lost

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from tickwright.transport.datagrams cimport (
    FIRST_SEALED_KIND, KIND_AT, MAX_KCP_BYTES, SEALED_DATA, read_u32,
)
from tickwright.transport.layer cimport Layer


cdef inline tuple key_of(address, uint32_t conv, bint sealed):
    """Make a session's key in the table of peers."""
    return address, <uint64_t>sealed << 32 | conv


cdef class UdpPort:
    """Routes each datagram to its session. A subclass has the socket, and defines an address."""

    def __init__(self, on_unrouted):
        """`on_unrouted(port, data, address, arrived_at)` gets each datagram that no peer takes."""
        self.peers = {}
        self.on_unrouted = on_unrouted

    cpdef receive(self, bytes data, address, double arrived_at):
        """Give a datagram to its session if it is a known one's data, or else to `on_unrouted`."""
        cdef const uint8_t* head = data
        cdef Layer peer = None
        if len(data) > KIND_AT:
            if head[KIND_AT] == SEALED_DATA:
                peer = self.peers.get(key_of(address, read_u32(head), True))
            elif head[KIND_AT] < FIRST_SEALED_KIND and len(data) <= MAX_KCP_BYTES:
                peer = self.peers.get(key_of(address, read_u32(head), False))
        if peer is None:
            self.on_unrouted(self, data, address, arrived_at)
        else:
            peer.receive(data, arrived_at)

    cpdef send(self, bytes data, address):
        """Send a datagram. When the socket is backed up this drops it, and KCP sends it again."""
        raise NotImplementedError

    def host_of(self, address):
        """Return the IP address, as text, of a datagram's sender."""
        raise NotImplementedError

    def start_ticking(self, batch):
        """Let a batch read this port, if the socket allows that."""

    def close(self):
        """End every session. A subclass also closes its socket."""
        for peer in list(self.peers.values()):
            peer.on_lost(lost("the listener closed"))


@cython.final
cdef class Peer(Layer):
    """The bottom layer of one KCP session, and its entry in the port's table."""

    cdef readonly object address
    cdef UdpPort port
    cdef uint32_t conv
    cdef bint sealed
    # Called once, when the peer has left the table. It is None after that.
    cdef object on_removed

    def __cinit__(self, UdpPort port not None, address, uint32_t conv, on_removed, *, bint sealed):
        self.port = port
        self.address = address
        self.conv = conv
        self.sealed = sealed
        self.on_removed = on_removed
        port.peers[key_of(address, conv, sealed)] = self

    def move_to(self, address):
        """Follow a client to an address where it has proved that it receives."""
        del self.port.peers[key_of(self.address, self.conv, self.sealed)]
        self.address = address
        self.port.peers[key_of(address, self.conv, self.sealed)] = self

    cpdef write(self, bytes data):
        """Send a datagram to the client's address."""
        self.port.send(data, self.address)

    cpdef start_ticking(self, batch):
        """Let a batch read the shared port."""
        self.port.start_ticking(batch)

    cpdef abort(self):
        """End the session. The shared port stays open."""
        self.on_lost(lost("this side closed the connection"))

    cpdef on_lost(self, error):
        """Leave the table and tell the layers above, unless that has been done."""
        on_removed = self.on_removed
        if on_removed is not None:
            self.on_removed = None
            del self.port.peers[key_of(self.address, self.conv, self.sealed)]
            on_removed()
            Layer.on_lost(self, error)
