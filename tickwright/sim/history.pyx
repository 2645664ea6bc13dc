"""Recent positions, kept in the world so that lag-compensated hits replay exactly."""

from tickwright.sim.engine_tables import Past, max_lag_ticks

cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport cells_in
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table
from tickwright.sim.view cimport View


# A row of `Past`. Only a row of `Past3` goes on to `z`.
cdef struct Entry:
    int64_t id, tick, entity, x, y, z


cdef enum:
    PLANAR_WIDTH = 5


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
                places = [table.place_of(name) for name in table.spec.position]
                z_place = places[2] if len(places) == 3 else 0
                self.tracked.append((table, places[0], places[1], z_place))

    def position(self, int64_t entity, int64_t tick):
        """Where an entity was at the end of a tick, or None if that is not known.

        If any table that rewinds has three coordinates, every position does.
        """
        cdef Py_ssize_t first = self.first_from(tick), place
        cdef Entry* entry
        for place in range(first, self.past.slots):
            entry = entry_at(self.past, place)
            if entry.tick != tick:
                break
            if entry.entity != entity:
                continue
            if self.past.width == PLANAR_WIDTH:
                return entry.x, entry.y
            return entry.x, entry.y, entry.z
        return None

    cdef int record(self, int64_t tick) except -1:
        """Add this tick's positions, and drop those that are too old."""
        if not self.tracked:
            return 0
        cdef Table past = self.past, table
        cdef Py_ssize_t count = settled_count(past), x_place, y_place, z_place, row
        cdef int64_t next_id = entry_at(past, count - 1).id + 1 if count else 1
        cdef int64_t* added
        cdef int64_t* source
        cdef Entry* entry
        past.drop_first(self.first_from(tick + 1 - self.depth))
        for table, x_place, y_place, z_place in self.tracked:
            count = settled_count(table)
            added = past.add_rows(count, next_id, cells_in(past.row_layout.defaults))
            next_id += count
            for row in range(count):
                source = table.cells + row * table.width
                entry = <Entry*>(added + row * past.width)
                entry.tick = tick
                entry.entity = source[0]
                entry.x = source[x_place]
                entry.y = source[y_place]
                if z_place:
                    entry.z = source[z_place]
        return 0

    cdef Py_ssize_t first_from(self, int64_t tick) noexcept:
        """The position of the first entry of this tick or a later one."""
        cdef Py_ssize_t low = 0, high = settled_count(self.past), middle
        while low < high:
            middle = (low + high) >> 1
            if entry_at(self.past, middle).tick < tick:
                low = middle + 1
            else:
                high = middle
        return low


cdef inline Entry* entry_at(Table past, Py_ssize_t position) noexcept:
    return <Entry*>(past.cells + position * past.width)
