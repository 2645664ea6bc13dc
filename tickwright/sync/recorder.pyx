"""Turns a world's ticks into the records of a journal."""

from math import ceil

from tickwright.protocol import encode, wire
from tickwright.protocol.event_log import trim
from tickwright.protocol.pb.journal_pb2 import HandoverState
from tickwright.protocol.recorded_rules import Checkpoint, checkpoint_payload, pack_rules
from tickwright.sim import Frame
from tickwright.sync.journal import HASH_EVERY_TICKS, PREAMBLE, TAG_HANDOVER, TAG_HEADER
from tickwright.sync.messages import row_messages
from tickwright.sync.saved_match import OVERLAP_S
from tickwright.sync.state_schema import described

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from tickwright.protocol.frames cimport frame as make_frame
from tickwright.protocol.varint cimport MAX_VARINT_BYTES, put, put_field, varint_size, zigzag
from tickwright.sync.journal cimport record as make_record
from tickwright.sync.scratch cimport room_in

CHECKPOINT_EVERY_S = 10

cdef enum:
    QUICKEST_CHECKPOINTS_S = 2
    CHECKPOINT_BYTES_A_SECOND = 2000
    MAX_SPOOL_BYTES = 4 << 20
    NEVER = -1

# The keys of the fields of `wire.Frame`: a field's number, and then 0 for a varint or 2 for bytes.
cdef enum:
    TICK_KEY = 1 << 3
    INPUTS_KEY = 2 << 3 | 2

cdef int frame_tag = wire.TAG_FRAME
cdef object plain_frame = Frame


@cython.final
cdef class Tick:
    """One tick that a world has run, with all that a feed needs of it."""

    def __cinit__(self, int64_t number, frame, bytes encoded, hashed=None, checkpoint=None):
        self.number = number
        self.frame = frame
        self.encoded = encoded
        self.hashed = hashed
        self.checkpoint = checkpoint


@cython.final
cdef class Recorder:
    """Writes a match's frames, checkpoints and result to its journal.

    If the store fails, play goes on. Records then wait in memory, and past `MAX_SPOOL_BYTES` one
    checkpoint replaces them.

    Each regular checkpoint begins a segment, and the whole `HandoverState` follows it. A worker
    that takes the match over runs its last `OVERLAP_S` again. Once a segment is that long, nothing
    before it is needed to resume.
    """

    def __cinit__(
        self,
        world,
        header,
        append,
        hash_every=HASH_EVERY_TICKS,
        *,
        saved=None,
        written=0,
        segment_s=CHECKPOINT_EVERY_S,
        close_segment=None,
    ):
        """`header` has what the world does not know: match, epoch, mode, members and time.

        With a `SavedMatch`, the journal has that header, is `written` bytes long, and runs up to
        the world's tick. `close_segment` is given the offset and tick at which the next segment
        begins, and the header with its signature.
        """
        if hash_every < 1:
            raise ValueError(f"hash_every is at least 1, not {hash_every}")
        self.world = world
        self.append = append
        self.counts_steps = world.game.event_driven
        self.hash_every = 1 if self.counts_steps else hash_every
        self.close_segment = close_segment
        self.checkpoint_every = segment_s * world.game.tick_hz
        self.overlap_ticks = ceil(OVERLAP_S * world.game.tick_hz)
        self.closes_at = NEVER
        self.handover = HandoverState()
        self.spool = bytearray()
        self.scratch = bytearray()
        self.packed_rules = b""
        if saved is None:
            header_bytes = described(world, header).SerializeToString(deterministic=True)
            self.header_record = PREAMBLE + make_record(make_frame(TAG_HEADER, header_bytes))
            self.begin_again()
        else:
            self.handover.CopyFrom(saved.handover)
            self.header_record = saved.header_record
            self.written = written
            self.packed_rules = saved.checkpoint.packed_rules
            self.upgrade = saved.rules if self.packed_rules else None

    def record_upgrade(self, rules, first_header):
        """Begin a segment with the state of a world that has just been upgraded to `rules`."""
        self.upgrade = rules
        self.packed_rules = pack_rules(rules, first_header)
        self.begin_segment(self.world.snapshot())

    def begin_again(self):
        """Go on from the match as it is now, in an empty journal."""
        self.needs_header = True
        self.written = 0
        self.skip_to_now()

    def checkpoint(self):
        """Add the world's whole state."""
        self.add_checkpoint(self.world.snapshot())

    cpdef checkpoint_if_affordable(self):
        """Add an extra checkpoint if the world is small enough, so that a resume replays less."""
        if self.world.tick >= self.spare_checkpoint_at:
            self.checkpoint()

    def open_segment_now(self):
        """Begin a segment and close the last, with no overlap, since no client is following."""
        self.begin_segment(self.world.snapshot())
        self.closing = self.segment_start
        self.closes_at = NEVER

    def note(self, change):
        """Add a change to the `HandoverState`."""
        self.handover.MergeFrom(change)
        self.spool += make_record(make_frame(TAG_HANDOVER, change.SerializeToString()))

    def note_events(self, change):
        """Add a change to the `EventLog`. Later segments leave out the events that are stored."""
        self.note(HandoverState(backend_events=change))
        if change.HasField("stored"):
            trim(self.handover.backend_events)

    cpdef Tick record(self, frame):
        """Add the tick that the world has just run with this frame, and return it."""
        world = self.world
        cdef int64_t number = world.tick
        self.steps += 1
        cdef int64_t count = self.steps if self.counts_steps else number
        cdef bint is_checkpoint = count % self.checkpoint_every == 0
        cdef bint is_hashed = is_checkpoint or number % self.hash_every == 0 or world.over
        snapshot = world.snapshot() if is_hashed else None
        world_hash = snapshot.hash() if is_hashed else None
        cdef bytes encoded = self.encode_frame(number, frame, world_hash)
        self.spool += make_record(encoded)
        if count == self.closes_at:
            self.closing = self.segment_start
        if is_checkpoint:
            self.begin_segment(snapshot)
        if self.failure is not None and len(self.spool) > MAX_SPOOL_BYTES:
            self.skip_to_now()
        return Tick(number, frame, encoded, snapshot, snapshot if is_checkpoint else None)

    def record_failed(self, int64_t number, frame):
        """Add the frame that the rules raised on, so that the error can be replayed."""
        self.spool += make_record(self.encode_frame(number, frame, None))

    def record_result(self, result):
        """Add the match's result, which ends the journal."""
        self.spool += make_record(encode(result))

    cpdef commit(self):
        """Append all that has been added. If that fails it is kept, and `failure` says why."""
        if not len(self.spool):
            return
        cdef bytes records = bytes(self.spool)
        if self.needs_header:
            records = self.header_record + records
        try:
            self.append(records)
        except OSError as error:
            self.failure = error
            return
        self.written += len(records)
        self.failure = None
        self.needs_header = False
        del self.spool[:]
        if self.closing is not None:
            offset, tick = self.closing
            self.closing = None
            if self.close_segment is not None and offset > len(self.header_record):
                self.close_segment(offset, tick, self.header_record)

    cdef bytes encode_frame(self, int64_t number, frame, world_hash):
        """Encode a `wire.Frame`. Most have only a tick and inputs, which are written by hand."""
        if not isinstance(frame, tuple):
            raise TypeError(f"a frame is a Frame, not {repr(frame)[:80]}")
        entries, changes = <tuple>frame
        cdef tuple inputs = tuple(entries)
        cdef list values = [value for entry in inputs for value in entry]
        cdef Py_ssize_t inputs_size = 0
        for value in values:
            inputs_size += varint_size(zigzag(value))
        cdef Py_ssize_t most = inputs_size + 2 * (1 + MAX_VARINT_BYTES)
        cdef uint8_t* start = <uint8_t*>room_in(self.scratch, most, 1)
        cdef uint8_t* out = put_field(start, TICK_KEY, number)
        out = put_field(out, INPUTS_KEY, inputs_size)
        for value in values:
            out = put(out, zigzag(value))
        cdef bytes payload = PyBytes_FromStringAndSize(<char*>start, out - start)
        if changes or world_hash is not None:
            rest = wire.Frame(changes=[each._asdict() for each in changes], hash=world_hash)
            payload += rest.SerializeToString()
        if type(frame) is not plain_frame:
            events = row_messages(frame.events)
            commands = row_messages(frame.commands)
            rows = wire.Frame(events=events, commands=commands)
            payload += rows.SerializeToString()
        return make_frame(frame_tag, payload)

    cdef skip_to_now(self):
        """Drop the records that are waiting, and go on from a checkpoint of the present state."""
        del self.spool[:]
        self.closing = None
        self.begin_segment(self.world.snapshot())

    cdef begin_segment(self, snapshot):
        spool_offset = len(self.header_record) if self.needs_header else self.written
        self.segment_start = (spool_offset + len(self.spool), self.world.tick)
        self.closes_at = (self.steps if self.counts_steps else self.world.tick) + self.overlap_ticks
        self.add_checkpoint(snapshot)
        if self.handover.ByteSize():
            serialized = self.handover.SerializeToString()
            self.spool += make_record(make_frame(TAG_HANDOVER, serialized))
            # A message frees what is replaced or deleted in it only when it goes itself.
            self.handover = HandoverState.FromString(serialized)

    cdef add_checkpoint(self, snapshot):
        world = self.world
        payload = checkpoint_payload(Checkpoint(world.tick, snapshot.to_bytes(), self.packed_rules))
        stored = make_record(make_frame(wire.TAG_CHECKPOINT, payload))
        self.spool += stored
        every_s = max(<double>len(stored) / CHECKPOINT_BYTES_A_SECOND, QUICKEST_CHECKPOINTS_S)
        self.spare_checkpoint_at = world.tick + int(every_s * world.game.tick_hz)
