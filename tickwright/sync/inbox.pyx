"""Where a player's inputs reach the server: checked, limited, queued and acknowledged."""

from collections import deque

from tickwright.protocol import TickwrightError, wire
from tickwright.sync.input_limits import INPUT_LIMITS

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport floor, llrint
from libc.stdint cimport int64_t, uint8_t

from tickwright.protocol.frames cimport FrameHandler, frame
from tickwright.protocol.rate cimport TokenBucket
from tickwright.protocol.varint cimport MAX_VARINT_BYTES, put, put_field, zigzag
from tickwright.sync.input_parser cimport parse_input
from tickwright.sync.inputs cimport InputQueue, TimedInput, input_fault
from tickwright.sync.schedule cimport MOST_TICKS_AHEAD, Schedule

cdef enum:
    MAX_QUEUED = 256
    INPUT_BURST = 128
    INPUTS_A_REPORT = 6
    # Half of what the wire holds, so that InputAgain cannot count past the end.
    MAX_SEQUENCE = 0x7FFFFFFF
    MAX_MARGIN_S = 1000

# The keys of the fields of `wire.InputAck`, which are all varints.
cdef enum:
    SEQUENCE_KEY = 1 << 3
    MARGIN_KEY = 2 << 3
    MARGIN_FROM_KEY = 3 << 3

cdef int input_tag = wire.TAG_INPUT
cdef int again_tag = wire.TAG_INPUT_AGAIN
cdef int acknowledgement_tag = wire.TAG_INPUT_ACK


@cython.final
cdef class Inbox:
    """Checks and queues one player's inputs. An input that it refuses never reaches a world."""

    def __cinit__(self, fields, InputQueue queue not None, tick_hz, limits=INPUT_LIMITS):
        self.queue = queue
        self.received = queue.applied
        self.refusals = deque(maxlen=INPUT_BURST)
        self.max_bytes = limits.max_bytes
        self.fields = fields
        self.per_second = limits.per_tick * tick_hz
        self.allowance = TokenBucket(self.per_second, INPUT_BURST)
        self.rewinds = True

    def reconnect(self, *, bint rewinds):
        """Start on a player's new connection, on which InputAgain has nothing to repeat yet."""
        self.rewinds = rewinds and self.queue.max_lag > 0
        self.last = None
        self.owes_acknowledgement = True
        self.margin_count = 0

    cpdef accept(self, bytes payload, double now, Schedule schedule):
        """Queue an encoded Input. Returns None, or the `wire.Error` that refuses the input.

        Raises TickwrightError for a fault that should close the connection.
        """
        if len(payload) > self.max_bytes:
            excess = f"an input of {len(payload)} bytes is over the limit of {self.max_bytes}"
            raise TickwrightError(wire.TOO_LARGE, excess)
        cdef TimedInput timed = parse_input(payload)
        if timed.sequence > MAX_SEQUENCE:
            raise TickwrightError(wire.MALFORMED, f"an input's sequence is at most {MAX_SEQUENCE}")
        if not self.rewinds:
            timed.view_tick = 0
        self.last = timed
        return self.admit_last(now, schedule)

    cpdef accept_again(self, double now, Schedule schedule):
        """Handle an InputAgain: `accept` the last input, with its sequence and ticks one higher."""
        cdef TimedInput last = self.last
        if last is None:
            raise TickwrightError(wire.OUT_OF_TURN, "InputAgain is out of turn; expected Input")
        last.sequence += 1
        last.tick += 1
        if last.view_tick:
            last.view_tick += 1
        return self.admit_last(now, schedule)

    cdef admit_last(self, double now, Schedule schedule):
        """Check and queue `self.last`. Returns None, or the `wire.Error` that refuses it."""
        cdef TimedInput last = self.last
        if schedule is None:
            raise TypeError("an input needs a schedule")
        self.spend_allowance(now)
        if last.sequence <= self.received:  # It was sent again after a drop.
            self.owes_acknowledgement = True
            return None
        self.received = last.sequence
        cdef double slots_ahead = floor(<double>(last.tick - schedule.next_tick) / schedule.speed)
        if schedule.paused:
            # No margin will be reported, and the sender may be waiting.
            self.owes_acknowledgement = True
        else:
            self.note_margin(last.sequence, schedule.next_at + slots_ahead / schedule.tick_hz - now)
        if slots_ahead >= MOST_TICKS_AHEAD and last.tick >= schedule.promised_tick:
            too_far = f"more than {MOST_TICKS_AHEAD} ticks after {schedule.next_tick - 1}"
            return self.refuse(last.sequence, f"tick {last.tick} is {too_far}")
        if self.queue.absorb(last):
            return None
        if fault := input_fault(self.fields, last.values):
            return self.refuse(last.sequence, fault)
        if len(self.queue.waiting) >= MAX_QUEUED:
            return self.refuse(last.sequence, f"{MAX_QUEUED} inputs are already waiting")
        self.queue.push(TimedInput(last.sequence, last.tick, last.values, last.view_tick))
        return None

    def accept_fields(self, given, double now, Schedule schedule not None):
        """Queue an input that is given by field name, for the next free tick, and return it.

        A held field that is left out keeps its value. Raises TickwrightError if it is refused.
        """
        cdef InputQueue queue = self.queue
        self.spend_allowance(now)
        if len(queue.waiting) >= MAX_QUEUED:
            raise TickwrightError(wire.RATE_LIMITED, f"{MAX_QUEUED} inputs are already waiting")
        last = queue.waiting[-1] if queue.waiting else TimedInput(0, 0, queue.held[1:])
        held = zip(self.fields, queue.held_part_of(last.values), strict=True)
        values = tuple([given.get(each.name, value) for each, value in held])
        if fault := input_fault(self.fields, values):
            raise TickwrightError(wire.INPUT_REFUSED, fault)
        # It takes no sequence number, since a feed's client may be counting them.
        timed = TimedInput(self.received, max(schedule.next_tick, last.tick), values)
        queue.push(timed)
        return timed

    cpdef bytes take_acknowledgement(self):
        """An InputAck frame, if the player has anything to be told, or else no bytes."""
        cdef bint is_owed = self.queue.take_had_effect() or self.owes_acknowledgement
        cdef bint reports_margin = self.margin_count >= INPUTS_A_REPORT
        # Inputs that changed nothing cannot upset a prediction, so they wait for the next report.
        if not (is_owed or reports_margin):
            return b""
        self.owes_acknowledgement = False
        cdef uint8_t payload[3 * (1 + MAX_VARINT_BYTES)]
        cdef uint8_t* out = put_field(payload, SEQUENCE_KEY, self.queue.applied)
        if reports_margin:
            self.margin_count = 0
            margin_s = min(max(self.least_margin_s, -MAX_MARGIN_S), MAX_MARGIN_S)
            out = put(put(out, MARGIN_KEY), zigzag(llrint(margin_s * 1000)))
            out = put_field(out, MARGIN_FROM_KEY, self.margin_from)
        return frame(acknowledgement_tag, PyBytes_FromStringAndSize(<char*>payload, out - payload))

    cdef void note_margin(self, int64_t sequence, double margin_s) noexcept:
        """Record how long before its tick an input arrived, for the next report to the client."""
        if self.margin_count == 0:
            self.margin_from = sequence
            self.least_margin_s = margin_s
        self.least_margin_s = min(self.least_margin_s, margin_s)
        self.margin_count = min(self.margin_count + 1, INPUTS_A_REPORT)

    cdef spend_allowance(self, double now):
        if not self.allowance.take(now):
            raise TickwrightError(wire.RATE_LIMITED, f"more than {self.per_second} inputs a second")

    cdef refuse(self, int64_t sequence, str why):
        refusal = wire.Error(request=sequence, code=wire.INPUT_REFUSED, message=why)
        self.refusals.append(refusal)
        return refusal


@cython.final
cdef class InputRoute(FrameHandler):
    """Takes a connection's input frames to an inbox. `on_refusal` gets each `wire.Error`."""

    cdef Inbox inbox
    cdef Schedule schedule
    cdef object on_refusal

    def __cinit__(self, Inbox inbox not None, Schedule schedule not None, on_refusal):
        self.inbox = inbox
        self.schedule = schedule
        self.on_refusal = on_refusal

    cdef bint handle(self, int tag, bytes payload, double arrived_at) except -1:
        if tag == again_tag:
            refusal = self.inbox.accept_again(arrived_at, self.schedule)
        elif tag == input_tag:
            refusal = self.inbox.accept(payload, arrived_at, self.schedule)
        else:
            return False
        if refusal is not None:
            self.on_refusal(refusal)
        return True
