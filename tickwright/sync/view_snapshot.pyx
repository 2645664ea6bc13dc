"""A view's snapshot: what one viewer knows at one tick. It is the baseline of the next delta.

A snapshot's tables never change once they are made, so viewers who know the same share them.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from tickwright.sim.arguments cimport array_over
from tickwright.sim.table cimport Table
from tickwright.sync.table_format cimport SentColumn, TableFormat

# The columns of `ViewSnapshot.table`. Each column sent then has two: its value and its motion.
ID, AS_OF, VALUES = range(3)

cdef int64_t last_serial = 0


@cython.final
@cython.no_gc
cdef class PublicPart:
    """Stands for a table's ids, ages and public columns. Snapshots that share it agree on them."""

    def __cinit__(self):
        global last_serial
        last_serial += 1
        self.serial = last_serial

    def __dealloc__(self):
        PyMem_Free(self.column_offsets)


@cython.final
@cython.no_gc
cdef class TableSnapshot:
    """One table's rows in a snapshot, in order of id."""

    def __dealloc__(self):
        PyMem_Free(self.cells)


@cython.final
cdef class ViewSnapshot:
    """Every table's rows as one viewer knows them."""

    def __cinit__(self):
        self.tables = []

    @staticmethod
    def empty(formats):
        """What a viewer knows before its first state."""
        return new_snapshot(0, [new_table_snapshot(<TableFormat?>each, 0) for each in formats])

    def table(self, place):
        """One table's rows as a matrix. Write only to that of a `copy`."""
        cdef TableSnapshot rows = self.tables[place]
        return array_over(rows, rows.cells, rows.count, rows.width, True)

    def copy(self):
        """A snapshot that shares nothing with this one."""
        return new_snapshot(self.tick, [copy_table_snapshot(each) for each in self.tables])

    def unpack_into(self, tuple tables not None):
        """Replace the rows of a view's tables. Columns that are not sent read 0."""
        cdef Py_ssize_t place
        if len(tables) != len(self.tables):
            raise ValueError(f"the snapshot has {len(self.tables)} tables, not {len(tables)}")
        for place in range(len(tables)):
            if not isinstance(tables[place], Table):
                raise TypeError(f"{tables[place]!r} is not a Table")
            unpack(<TableSnapshot>self.tables[place], <Table>tables[place])


cdef TableSnapshot new_table_snapshot(TableFormat format, Py_ssize_t count):
    """Allocate a snapshot of `count` rows, which the caller must fill in."""
    cdef TableSnapshot rows = TableSnapshot.__new__(TableSnapshot)
    rows.format = format
    rows.width = (sizeof(RowHeader) + format.column_count * sizeof(Cell)) // sizeof(int64_t)
    cdef Py_ssize_t flags = format.column_count + count
    rows.cells = <int64_t*>PyMem_Malloc(count * rows.width * sizeof(int64_t) + flags)
    if rows.cells == NULL:
        raise MemoryError
    rows.count = count
    rows.moved = <uint8_t*>(rows.cells + count * rows.width)
    rows.has_secrets = rows.moved + format.column_count
    memset(rows.moved, False, format.column_count)
    memset(rows.has_secrets, True, count)
    return rows


cdef TableSnapshot copy_table_snapshot(TableSnapshot original):
    cdef TableSnapshot rows = new_table_snapshot(original.format, original.count)
    memcpy(rows.cells, original.cells, rows.count * rows.width * sizeof(int64_t))
    memcpy(rows.moved, original.moved, rows.format.column_count)
    memcpy(rows.has_secrets, original.has_secrets, rows.count)
    return rows


cdef ViewSnapshot new_snapshot(int64_t tick, list tables):
    cdef ViewSnapshot snapshot = ViewSnapshot.__new__(ViewSnapshot)
    snapshot.tick = tick
    snapshot.tables = tables
    return snapshot


cdef PublicPart public_part_of(TableSnapshot rows):
    if rows.public_part is None:
        rows.public_part = PublicPart.__new__(PublicPart)
    return rows.public_part


cdef bint same_in_public(TableSnapshot left, TableSnapshot right) except -1:
    """Whether two snapshots of a table agree on all but its private columns.

    Those found to agree get one `PublicPart`, so the cells of two viewers are compared only once.
    """
    if left is right:
        return True
    if left.public_part is not None and left.public_part is right.public_part:
        return True
    if left.count != right.count:
        return False
    cdef TableFormat format = left.format
    cdef RowHeader* ours
    cdef RowHeader* theirs
    cdef SentColumn column
    cdef Cell a, b
    cdef Py_ssize_t position
    for position in range(left.count):
        ours = row_of(left, position)
        theirs = row_of(right, position)
        if ours.id != theirs.id or ours.as_of != theirs.as_of:
            return False
        for column in format.public_first[:format.public_count]:
            a = cells_of(ours)[column.number]
            b = cells_of(theirs)[column.number]
            if a.value != b.value or a.motion != b.motion:
                return False
    right.public_part = public_part_of(left)
    return True


cdef int check_formats(ViewSnapshot snapshot, tuple formats) except -1:
    """Refuse a snapshot of another schema, whose rows would be read with the wrong widths."""
    cdef Py_ssize_t place
    if len(snapshot.tables) != len(formats):
        raise ValueError("the snapshot is of another schema")
    for place in range(len(formats)):
        if (<TableSnapshot>snapshot.tables[place]).format is not formats[place]:
            raise ValueError("the snapshot is of another schema")
    return 0


cdef int unpack(TableSnapshot rows, Table table) except -1:
    cdef TableFormat format = rows.format
    if table.width != format.row_width:
        raise ValueError(f"table {table.spec.name} is of another schema than the snapshot")
    if not rows.count and not table.slots:
        return 0
    table.check_rows_may_change()
    cdef int64_t* target = table.replace_rows(rows.count)
    cdef RowHeader* row
    cdef SentColumn column
    cdef Py_ssize_t position
    memset(target, 0, rows.count * table.width * sizeof(int64_t))
    for position in range(rows.count):
        row = row_of(rows, position)
        target[0] = row.id
        for column in format.columns[:format.column_count]:
            target[column.place] = <uint64_t>cells_of(row)[column.number].value << column.drop_bits
        target += table.width
    return 0
