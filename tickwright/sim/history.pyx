"""Recent positions, kept in the world so that lag-compensated hits replay exactly."""

from tickwright.sim.engine_tables import Past, max_lag_ticks

cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport cells_in
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table
from tickwright.sim.view cimport View


# A row of `Past`.
cdef struct Entry:
    int64_t id, tick, entity, x, y


@cython.final
cdef class History:
    """Writes and searches a world's `Past`, which is in order of tick."""

    def __cinit__(self, View world not None, tick_hz):
        cdef Table table
        self.past = world.table_for(Past)
        self.depth = max_lag_ticks(tick_hz)
        self.tracked = []
        for table in world.tables:
            if table.spec.rewind:
                x, y = table.spec.position
                self.tracked.append((table, table.place_of(x), table.place_of(y)))

    def position(self, int64_t entity, int64_t tick):
        """Where an entity was at the end of a tick, or None if that is not known."""
        cdef Py_ssize_t first = self.first_from(tick), place
        cdef Entry* entries = <Entry*>self.past.cells
        for place in range(first, self.past.slots):
            if entries[place].tick != tick:
                break
            if entries[place].entity == entity:
                return entries[place].x, entries[place].y
        return None

    cdef int record(self, int64_t tick) except -1:
        """Add this tick's positions, and drop those that are too old."""
        if not self.tracked:
            return 0
        cdef Table past = self.past, table
        cdef Py_ssize_t count = settled_count(past), x_place, y_place, row
        cdef int64_t next_id = (<Entry*>past.cells)[count - 1].id + 1 if count else 1
        cdef Entry* entries
        past.drop_first(self.first_from(tick + 1 - self.depth))
        for table, x_place, y_place in self.tracked:
            count = settled_count(table)
            entries = <Entry*>past.add_rows(count, next_id, cells_in(past.row_layout.defaults))
            next_id += count
            for row in range(count):
                entries[row].tick = tick
                entries[row].entity = table.cells[row * table.width]
                entries[row].x = table.cells[row * table.width + x_place]
                entries[row].y = table.cells[row * table.width + y_place]
        return 0

    cdef Py_ssize_t first_from(self, int64_t tick) noexcept:
        """The position of the first entry of this tick or a later one."""
        cdef Py_ssize_t low = 0, high = settled_count(self.past), middle
        while low < high:
            middle = (low + high) >> 1
            if (<Entry*>self.past.cells)[middle].tick < tick:
                low = middle + 1
            else:
                high = middle
        return low
