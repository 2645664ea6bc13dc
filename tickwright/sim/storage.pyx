"""The memory of one table: dense int64 rows, always in order of id.

A despawned row is only marked. The gaps are closed when positions are next needed, so a system
that despawns many rows moves the others once.
"""

from tickwright.sim.errors import RulesError

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy, memmove, memset

from tickwright.sim.arguments cimport cells_in, zeros


cdef class Storage:
    """The half of a `Table` that its rows refer to."""

    def __dealloc__(self):
        PyMem_Free(self.removed)

    def settle(self):
        """Close the gaps that despawned rows left, so that `layout` is up to date."""
        settled_count(self)

    cdef Py_ssize_t first_slot_from(self, int64_t entity) noexcept:
        """The first slot whose id is at least `entity`, or `slots`."""
        cdef Py_ssize_t low = 0, high = self.slots, middle
        while low < high:
            middle = (low + high) >> 1
            if self.cells[middle * self.width] < entity:
                low = middle + 1
            else:
                high = middle
        return low

    cdef Py_ssize_t slot_of(self, int64_t entity) noexcept:
        """The slot of the live row with this id, or -1."""
        cdef Py_ssize_t slot = Storage.first_slot_from(self, entity)
        if slot == self.slots or self.cells[slot * self.width] != entity or self.removed[slot]:
            return -1
        return slot

    cdef void remove(self, Py_ssize_t slot) noexcept:
        """Mark a live row as despawned."""
        self.removed[slot] = True
        self.removed_count += 1
        self.epoch += 1

    cdef void close_gaps(self) noexcept:
        """Move each run of live rows up to the one before it."""
        cdef Py_ssize_t kept = 0, start = 0, end
        cdef uint8_t* gap
        while start < self.slots:
            gap = <uint8_t*>memchr(self.removed + start, True, self.slots - start)
            end = gap - self.removed if gap else self.slots
            if kept < start:
                memmove(
                    self.cells + kept * self.width,
                    self.cells + start * self.width,
                    (end - start) * self.width * sizeof(int64_t),
                )
            kept += end - start
            start = end + 1
        memset(self.removed, 0, self.slots)
        self.slots = kept
        self.removed_count = 0
        self.layout += 1
        self.epoch += 1

    cdef void drop_first(self, Py_ssize_t count) noexcept:
        """Remove the first rows, as from a queue."""
        count = min(count, settled_count(self))
        self.slots -= count
        memmove(
            self.cells, self.cells + count * self.width, self.slots * self.width * sizeof(int64_t)
        )
        self.layout += 1
        self.epoch += 1

    cdef int check_room(self, Py_ssize_t kept, Py_ssize_t extra) except -1:
        if extra > self.limit - kept:
            raise RulesError(f"table {self.spec.name} is full: its limit is {self.limit} rows")
        return 0

    cdef int64_t* add_slots(self, Py_ssize_t count) except NULL:
        """Add rows at the end, and return the first for the caller to fill in."""
        if count > self.capacity - self.slots:
            self.check_room(self.slots - self.removed_count, count)
            self.grow_to(settled_count(self) + count)
        self.slots += count
        return self.cells + (self.slots - count) * self.width

    cdef int64_t* replace_rows(self, Py_ssize_t count) except NULL:
        """Hold exactly `count` rows, and return the first for the caller to fill in."""
        self.check_room(0, count)
        self.grow_to(count)
        if self.removed_count:
            memset(self.removed, 0, self.slots)
        self.removed_count = 0
        self.slots = count
        self.layout += 1
        self.epoch += 1
        return self.cells

    cdef int grow_to(self, Py_ssize_t needed) except -1:
        """Make the capacity at least `needed`, which is within the limit."""
        if needed <= self.capacity:
            return 0
        cdef Py_ssize_t capacity = min(max(needed, 2 * self.capacity), self.limit)
        memory = zeros(<object>capacity * self.width)  # In Python, where a product cannot wrap.
        cdef uint8_t* removed = <uint8_t*>PyMem_Calloc(capacity, 1)
        if removed == NULL:
            raise MemoryError
        if self.slots:
            memcpy(cells_in(memory), self.cells, self.slots * self.width * sizeof(int64_t))
            memcpy(removed, self.removed, self.slots)
        PyMem_Free(self.removed)
        self.removed = removed
        self.memory = memory
        self.cells = cells_in(memory)
        self.capacity = capacity
        self.epoch += 1
        return 0
