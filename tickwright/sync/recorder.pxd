cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Tick:
    cdef readonly int64_t number
    cdef readonly object frame
    # Its Frame, ready to send.
    cdef readonly bytes encoded
    # The state after it, if that was hashed, and if it was made a checkpoint.
    cdef readonly object hashed
    cdef readonly object checkpoint


@cython.final
cdef class Recorder:
    # Why the match is unprotected at the moment, if it is.
    cdef readonly object failure
    # The journal's size in bytes.
    cdef readonly int64_t written
    cdef object world
    cdef object append
    cdef object close_segment
    # An event-driven world's intervals are counted in steps, and any other's in ticks.
    cdef bint counts_steps
    cdef int64_t steps
    cdef int64_t hash_every
    cdef int64_t checkpoint_every
    # The tick from which an extra checkpoint is affordable.
    cdef int64_t spare_checkpoint_at
    cdef int64_t overlap_ticks
    # The offset and tick of the latest segment, and the tick at which it closes the one before.
    cdef tuple segment_start
    cdef int64_t closes_at
    # A `segment_start` for `close_segment`, once the spool has been appended.
    cdef tuple closing
    # All that has been noted, to be written again at the start of each segment.
    cdef object handover
    # The start of the journal, up to the end of its header.
    cdef readonly bytes header_record
    cdef bint needs_header
    # The JournalHeader of the match's latest upgrade, or None, and that as checkpoints have it.
    cdef readonly object upgrade
    cdef bytes packed_rules
    cdef bytearray spool
    cdef bytearray scratch

    cpdef checkpoint_if_affordable(self)
    cpdef Tick record(self, frame)
    cpdef commit(self)
    cdef bytes encode_frame(self, int64_t number, frame, world_hash)
    cdef skip_to_now(self)
    cdef begin_segment(self, snapshot)
    cdef add_checkpoint(self, snapshot)
