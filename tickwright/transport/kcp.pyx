"""KCP as a layer: datagrams below, and an ordered, reliable stream above."""

import asyncio

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from tickwright.transport.datagrams cimport KIND_AT, MAX_KCP_BYTES, write_u32
from tickwright.transport.ikcp cimport (
    IKCPSEG, IQUEUEHEAD, ikcp_create, ikcp_flush, ikcp_input, ikcp_nodelay, ikcp_peeksize,
    ikcp_recv, ikcp_release, ikcp_send, ikcp_setmtu, ikcp_setoutput, ikcp_waitsnd, ikcp_wndsize,
    ikcpcb,
)
from tickwright.transport.layer cimport Layer

cdef enum:
    MTU = 1200
    SEGMENT_HEADER_BYTES = 24
    WINDOW_SEGMENTS = 128
    INTERVAL_MS = 10
    RESEND_AFTER_SKIPS = 2
    # The engine refuses a message of more than 127 fragments.
    MAX_MESSAGE_BYTES = 32 << 10
    # After a write of this size the quick timer flushes, since once a tick would be too slow.
    BULK_BYTES = 16 * MTU
    # An acknowledgement that just misses a tick waits for the next, and is not a loss.
    TICK_SLACK_MS = 45
    # The most earlier messages that `add_repeats` copies into one datagram.
    MAX_REPEATS = 3
    # The largest message that is repeated, or that carries repeats.
    MAX_REPEATED_BYTES = 360
    # How many writes carry repeats, after each sign of a loss.
    REPEAT_FOR_WRITES = 150

# A ticking session that writes nothing for this long is taken to have stopped ticking.
cdef double LONGEST_TICK_S = 0.06
# How often the slow timer looks for such sessions.
cdef double TICKS_STOPPED_S = 0.1

MAX_DATAGRAM_BYTES = MAX_KCP_BYTES
WINDOW = WINDOW_SEGMENTS


@cython.final
cdef class FlushTimer:
    """One timer that flushes many sessions. It runs only while some session needs it."""

    cdef object loop
    cdef double interval_s
    # The sessions that are due at its next run, as keys.
    cdef dict due

    def __cinit__(self, double interval_s):
        self.loop = asyncio.get_running_loop()
        self.interval_s = interval_s
        self.due = {}

    cdef add(self, KcpLayer session):
        """Call the session's `on_timer` once, at this timer's next run."""
        if not self.due:
            self.loop.call_later(self.interval_s, self._run)
        self.due[session] = None

    def _run(self):
        cdef KcpLayer session
        cdef double now = self.loop.time()
        due = self.due
        self.due = {}
        for session in due:
            session.on_timer(now)


@cython.final
cdef class KcpTimers:
    """The timers that the sessions on one socket share."""

    # Flushes the sessions that no tick is flushing.
    cdef FlushTimer quick
    # Watches the sessions that each tick flushes, in case their ticks stop.
    cdef FlushTimer slow

    def __cinit__(self):
        self.quick = FlushTimer(INTERVAL_MS / 1000.0)
        self.slow = FlushTimer(TICKS_STOPPED_S)


cdef int collect(const char* data, int size, ikcpcb* kcp, void* datagrams) noexcept:
    """Keep a datagram that the engine puts out. Sending it here could re-enter the engine."""
    (<list>datagrams).append(PyBytes_FromStringAndSize(data, size))
    return 0


@cython.final
@cython.no_gc_clear
cdef class KcpLayer(Layer):
    """One KCP session. While it is ticking, acknowledgements and resends ride with ticks' data."""

    cdef ikcpcb* kcp
    # The datagrams that the engine has put out, and that have yet to be written below.
    cdef list datagrams
    cdef KcpTimers timers
    cdef object time
    cdef bint ticking
    # The time by which the next tick should have flushed the session, or 0 if a timer flushes it.
    cdef double next_tick_by
    # How many more writes will carry repeats.
    cdef int writes_to_repeat
    cdef bint finishing

    def __cinit__(self, uint32_t conv, KcpTimers timers not None):
        self.datagrams = []
        self.timers = timers
        self.time = timers.quick.loop.time
        self.kcp = ikcp_create(conv, <void*>self.datagrams)
        if self.kcp == NULL or ikcp_setmtu(self.kcp, MTU) < 0:
            raise MemoryError
        ikcp_setoutput(self.kcp, collect)
        ikcp_wndsize(self.kcp, WINDOW_SEGMENTS, WINDOW_SEGMENTS)
        ikcp_nodelay(self.kcp, True, INTERVAL_MS, RESEND_AFTER_SKIPS, True)
        # Timers here decide when to flush, so `ikcp_update` is never called.
        self.kcp.updated = True

    def __dealloc__(self):
        if self.kcp != NULL:
            ikcp_release(self.kcp)

    def flush(self):
        """Send acknowledgements, and whatever is due to be sent again, without waiting."""
        self.run_engine(self.time())
        self.write_datagrams()

    cpdef receive(self, bytes data, double arrived_at):
        """Give a datagram to the engine, and pass up each message that it completes."""
        # While ticks flush the session, the engine's clock moves only at each flush. It then
        # measures round trips in whole ticks.
        if self.next_tick_by == 0:
            self.set_clock(arrived_at)
            self.timers.quick.add(self)
        ikcp_input(self.kcp, data, len(data))  # The engine ignores another session's data.
        cdef bytes message
        cdef int size
        while (size := ikcp_peeksize(self.kcp)) >= 0:
            message = PyBytes_FromStringAndSize(NULL, size)
            ikcp_recv(self.kcp, message, size)
            if size:
                Layer.receive(self, message, arrived_at)

    cpdef write(self, bytes data):
        """Send bytes at once, and choose the timer that will resend them if no tick does."""
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t size = len(data)
        cdef double now = self.time()
        while start < size:
            if ikcp_send(self.kcp, <char*>data + start, min(size - start, MAX_MESSAGE_BYTES)) < 0:
                raise MemoryError
            start += MAX_MESSAGE_BYTES
        self.run_engine(now)
        cdef bint has_gone_out = self.datagrams and not self.kcp.nsnd_que
        if has_gone_out and size <= MAX_REPEATED_BYTES:
            self.add_repeats()
        self.write_datagrams()
        if not self.ticking or size >= BULK_BYTES:
            self.next_tick_by = 0
            self.timers.quick.add(self)
            return
        if self.next_tick_by == 0:
            ikcp_nodelay(self.kcp, True, TICK_SLACK_MS, RESEND_AFTER_SKIPS, True)
            self.timers.slow.add(self)
        self.next_tick_by = now + LONGEST_TICK_S

    cpdef Py_ssize_t unsent_bytes(self) except -1:
        """Estimate the bytes that wait behind the send window. Those in flight do not count."""
        return max(<Py_ssize_t>ikcp_waitsnd(self.kcp) - WINDOW_SEGMENTS, 0) * MTU

    cpdef start_ticking(self, batch):
        """Let each tick's write do the flushing from now on."""
        self.ticking = True
        Layer.start_ticking(self, batch)

    cpdef finish(self, error):
        """Keep resending until everything is acknowledged, and then close."""
        self.finishing = True
        self.next_tick_by = 0
        self.timers.quick.add(self)

    cpdef abort(self):
        """Close after one last flush, so that a peer's goodbye is acknowledged."""
        self.flush()
        Layer.abort(self)

    cdef on_timer(self, double now):
        """Flush the session unless ticks are doing so, and set a timer again if it needs one."""
        if self.below is None:
            return
        if now < self.next_tick_by:
            self.timers.slow.add(self)
            return
        self.next_tick_by = 0
        self.run_engine(now)
        self.write_datagrams()
        if ikcp_waitsnd(self.kcp):
            self.timers.quick.add(self)
        elif self.finishing:
            Layer.abort(self)

    cdef void set_clock(self, double now) noexcept:
        self.kcp.current = <uint32_t><int64_t>(now * 1000)

    cdef void run_engine(self, double now) noexcept:
        """Have the engine put whatever is due into `datagrams`."""
        self.set_clock(now)
        ikcp_flush(self.kcp)

    cdef write_datagrams(self):
        while self.datagrams:
            Layer.write(self, self.datagrams.pop(0))

    cdef add_repeats(self):
        """On a path that loses datagrams, add the last few unacknowledged messages to the newest.

        A loss then costs one tick, where a timeout costs a round trip. Any KCP ignores the copies.
        """
        if self.has_resent():
            self.writes_to_repeat = REPEAT_FOR_WRITES
        if not self.writes_to_repeat:
            return
        self.writes_to_repeat -= 1
        if self.kcp.nsnd_buf < 2:
            return
        cdef bytes datagram = self.datagrams[-1]
        cdef IKCPSEG* earlier
        cdef IQUEUEHEAD* node = self.kcp.snd_buf.prev
        for _ in range(min(self.kcp.nsnd_buf - 1, MAX_REPEATS)):
            node = node.prev
            earlier = <IKCPSEG*>node
            if earlier.len > MAX_REPEATED_BYTES:
                break
            was_just_sent = earlier.ts == self.kcp.current
            if not was_just_sent and len(datagram) + SEGMENT_HEADER_BYTES + earlier.len <= MTU:
                datagram += self.copy_of(earlier)
        self.datagrams[-1] = datagram

    cdef bint has_resent(self) noexcept:
        """Whether any unacknowledged segment has been sent more than once, which shows a loss."""
        cdef IQUEUEHEAD* end = &self.kcp.snd_buf
        cdef IQUEUEHEAD* node = end.prev
        while node != end:
            if (<IKCPSEG*>node).xmit > 1:
                return True
            node = node.prev
        return False

    cdef bytes copy_of(self, IKCPSEG* segment):
        """Encode a segment again, with the present time as its timestamp.

        With its old timestamp, its acknowledgement would look like a slow round trip.
        """
        cdef bytes copy = PyBytes_FromStringAndSize(NULL, SEGMENT_HEADER_BYTES + segment.len)
        cdef uint8_t* out = <uint8_t*><char*>copy
        cdef uint32_t window = max(WINDOW_SEGMENTS - <int>self.kcp.nrcv_que, 0)
        write_u32(out, self.kcp.conv)
        write_u32(out + KIND_AT, segment.cmd | segment.frg << 8 | window << 16)
        write_u32(out + 8, self.kcp.current)
        write_u32(out + 12, segment.sn)
        write_u32(out + 16, self.kcp.rcv_nxt)
        write_u32(out + 20, segment.len)
        memcpy(out + SEGMENT_HEADER_BYTES, segment.data, segment.len)
        return copy
