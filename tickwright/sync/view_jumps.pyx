"""Which of a world's jumps one view is told of, in its deltas and in its full states."""

from collections import deque
from functools import lru_cache

from tickwright.protocol import wire
from tickwright.sim import Seat
from tickwright.sim.jumps import ANY_ROW, JUMPS_KEPT, JumpLog

cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport cells_in
from tickwright.sync.view_snapshot cimport RowHeader, TableSnapshot, ViewSnapshot, row_of

JUMPS_REMEMBERED = 256
HISTORY_TICKS = 600


@cython.final
cdef class ViewJumps:
    """Lists the jumps that one view's clients are sent.

    A jump is listed only if the view has its row both before and after, so the fog hides it. It is
    listed at once, so that clients stop extrapolating. If the row's new values are held back, it is
    listed again when they are sent, so that a predicted row does not fade to them.
    """

    def __cinit__(self, log):
        if not isinstance(log, JumpLog):
            raise TypeError(f"log must be a JumpLog, not {repr(log)[:60]}")
        self.log = log
        self.mark_count = cells_in(log.cells)
        self.told = deque()
        self.held_back = {}

    cdef void start(self, int64_t tick) noexcept:
        """Begin at the view's first snapshot, ignoring the jumps of earlier ticks."""
        self.marks_read = self.mark_count[0]
        self.complete_after = tick

    cdef bytes for_delta(self, ViewSnapshot old, ViewSnapshot new):
        """The bytes that add the jumps between two snapshots to a `wire.State`."""
        if self.marks_read == self.mark_count[0] and not self.held_back:
            return b""
        marks = self.log.since(self.marks_read)
        self.marks_read = self.mark_count[0]
        if marks is None:  # The log has overflowed, so any row may have jumped.
            self.told.clear()
            self.complete_after = new.tick
        cdef RowHeader* row
        cdef list jumps = []
        for entity, tick in list(self.held_back.items()):
            row = find_entity(new, entity)
            if row == NULL:
                del self.held_back[entity]
            elif row.as_of >= tick:
                del self.held_back[entity]
                jumps.append((entity, new.tick))
        for entity, tick in marks or ():
            row = find_entity(new, entity)
            if row != NULL and find_entity(old, entity) != NULL:
                # A mark that was made between two ticks shows in the later one.
                tick = min(max(tick, old.tick + 1), new.tick)
                jumps.append((entity, tick))
                if row.as_of < tick:
                    self.held_back[entity] = tick
        cdef list encoded = [encoded_jump(ANY_ROW, 0)] if marks is None else []
        for entity, tick in dict.fromkeys(jumps):
            encoded.append(encoded_jump(entity, new.tick - tick))
            self.told.append((entity, tick))
        while len(self.told) > JUMPS_REMEMBERED:
            self.complete_after = max(self.complete_after, self.told.popleft()[1])
        return b"".join(encoded)

    cdef int add_to_full_state(self, state) except -1:
        """List the recent jumps, for a client that has missed the deltas that had them."""
        state.jump_history = max(min(state.tick - self.complete_after, HISTORY_TICKS), 0)
        for entity, tick in self.told:
            if 0 <= state.tick - tick < state.jump_history:
                state.jumps.add(id=entity, age=state.tick - tick)
        return 0


def _encode_jump(entity, age):
    """The bytes that add one jump to a `wire.State`."""
    return wire.State(jumps=[wire.Jump(id=entity, age=age)]).SerializeToString()


# Most views that are told of a jump are told the same.
cdef object encoded_jump = lru_cache(JUMPS_KEPT)(_encode_jump)


cdef RowHeader* find_entity(ViewSnapshot snapshot, int64_t entity) except? NULL:
    """The row with this id in any table, or NULL."""
    cdef TableSnapshot rows
    cdef Py_ssize_t low, high, middle
    for rows in snapshot.tables:
        if rows.format.kind is Seat:  # Seats are numbered apart from every other row.
            continue
        low = 0
        high = rows.count
        while low < high:
            middle = (low + high) >> 1
            if row_of(rows, middle).id < entity:
                low = middle + 1
            else:
                high = middle
        if low < rows.count and row_of(rows, low).id == entity:
            return row_of(rows, low)
    return NULL
