"""A keyed index: from a column's value to the rows that hold it.

It is an open-addressed hash table in one vector, so that a kernel can take it:

    mask | key, first row, last row (for each bucket) | successor (for each row)

The mask is the number of buckets less 1. A row's successor is the next row with the same key.
Rows are stored one higher than their position, so that zero means none.

The docstrings of the public names are in keys.pyi.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from tickwright.sim.arguments cimport Packed, as_integer, cells_in, zeros
from tickwright.sim.storage cimport Storage

cnp.import_array()

OUT_OF_RANGE = NO_SUCH_POSITION


cdef enum:
    # The places of the vector's parts.
    MASK = 0
    BUCKETS_START = 1
    # The places in a bucket.
    KEY = 0
    FIRST = 1
    LAST = 2
    BUCKET_WIDTH = 3


cdef enum:
    SMALLEST_ROOM = 8
    NO_ROW = -1
    NO_SUCH_POSITION = -2


@cython.final
cdef class Index(Packed):
    def __cinit__(self, column):
        self.column = as_integer(column, "an index's column")
        self.layout = -1
        self.clear(0)

    def __init__(self, column):
        pass  # It is here for its signature. `__cinit__` does the work.

    def __copy__(self):
        """An index of the same positions, which its table does not keep up to date."""
        cdef Index twin = Index(self.column)
        twin.cells = self.cells.copy()
        twin.room = self.room
        twin.count = self.count
        vars(twin).update(vars(self))
        return twin

    def first(self, key):
        cdef int64_t wanted = as_integer(key, "an index's key")
        return first_with_key(cells_in(self.cells), wanted)

    def next(self, position):
        cdef int64_t current = as_integer(position, "an index's position")
        cdef int64_t found = next_with_key(cells_in(self.cells), current)
        if found == NO_SUCH_POSITION:
            raise IndexError(f"the index has no position {current}")
        return found

    cdef int catch_up(self, Storage table) except -1:
        """Index the table's new rows, or all of them if any have moved or changed key."""
        if table.layout != self.layout or table.slots > self.room:
            self.clear(table.slots)
            self.layout = table.layout
        cdef int64_t* cells = cells_in(self.cells)
        cdef int64_t* successors = cells + BUCKETS_START + BUCKET_WIDTH * 2 * self.room
        cdef int64_t* bucket
        cdef int64_t key
        cdef Py_ssize_t slot
        for slot in range(self.count, table.slots):
            key = table.cells[slot * table.width + self.column]
            bucket = bucket_for(cells, key)
            if bucket[FIRST]:
                successors[bucket[LAST] - 1] = slot + 1
            else:
                bucket[KEY] = key
                bucket[FIRST] = slot + 1
            bucket[LAST] = slot + 1
        self.count = table.slots
        return 0

    cdef int clear(self, Py_ssize_t rows) except -1:
        """Empty the vector, with room for more than `rows`. Half the buckets always stay free."""
        cdef Py_ssize_t room = SMALLEST_ROOM
        while room <= rows:
            room *= 2
        cdef Py_ssize_t size = BUCKETS_START + BUCKET_WIDTH * 2 * room + room
        if room == self.room:
            memset(cells_in(self.cells), 0, size * sizeof(int64_t))
        else:
            self.cells = zeros(size)
        cells_in(self.cells)[MASK] = 2 * room - 1
        self.room = room
        self.count = 0
        return 0


cdef inline int64_t* bucket_for(int64_t* cells, int64_t key) noexcept nogil:
    """The bucket that has this key, or else the free one where it would go."""
    cdef int64_t mask = cells[MASK]
    # Fibonacci hashing, under which consecutive ids hardly ever collide.
    cdef int64_t mixed = ((key ^ key >> 31) & 0x7FFFFFFFLL) * 2654435769LL & 0xFFFFFFFFLL
    cdef int64_t number = mixed * (mask + 1) >> 32
    cdef int64_t* bucket = cells + BUCKETS_START + BUCKET_WIDTH * number
    while bucket[FIRST] and bucket[KEY] != key:
        number = (number + 1) & mask
        bucket = cells + BUCKETS_START + BUCKET_WIDTH * number
    return bucket


cdef int64_t first_with_key(int64_t* cells, int64_t key) noexcept nogil:
    """`Index.first` for Python and for kernels."""
    return bucket_for(cells, key)[FIRST] - 1


cdef int64_t next_with_key(int64_t* cells, int64_t position) noexcept nogil:
    """`Index.next` for Python and for kernels, or NO_SUCH_POSITION."""
    cdef int64_t buckets = cells[MASK] + 1
    cdef int64_t successors = BUCKETS_START + BUCKET_WIDTH * buckets
    if not NO_ROW <= position < buckets // 2:
        return NO_SUCH_POSITION
    return NO_ROW if position == NO_ROW else cells[successors + position] - 1
