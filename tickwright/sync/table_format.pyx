"""How one table or event travels on the state feed, as native code needs to know it."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t

from tickwright.sim.row_access cimport RowBase, as_row, current_cells


@cython.final
cdef class TableFormat:
    """The sent columns of a row class, and those that decide who is sent a row."""

    def __cinit__(self, kind, sent):
        spec = kind.__table__
        self.kind = kind
        self.audience = spec.audience
        self.priority = int(spec.priority)
        self.limit = int(min(spec.limit, 0x7FFFFFFF))
        self.row_width = spec.width
        self.is_shared = spec.shared
        places = [spec.index[name] for name in spec.position or ()]
        self.x = places[0] if places else NONE
        self.y = places[1] if places else NONE
        self.z = places[2] if len(places) == 3 else NONE
        self.owner = spec.index.get(spec.owner, NONE)
        self.team = spec.index.get(spec.team, NONE)
        self.sight = spec.index.get(spec.sight, NONE)

        self.columns = <SentColumn*>PyMem_Calloc(2 * len(sent) + 1, sizeof(SentColumn))
        if self.columns == NULL:
            raise MemoryError
        self.column_count = len(sent)
        self.public_first = self.columns + self.column_count
        cdef Py_ssize_t number, last_free = self.column_count - 1
        for number in range(self.column_count):
            column = sent[number]
            self.columns[number] = SentColumn(
                number, spec.index[column.name], min(column.drop_bits, 63), column.audience
            )
            if column.audience == EVERYONE:
                self.public_first[self.public_count] = self.columns[number]
                self.public_count += 1
            else:
                self.public_first[last_free] = self.columns[number]
                last_free -= 1

    def __dealloc__(self):
        PyMem_Free(self.columns)

    def shown_values(self, row, int64_t clearance):
        """A row's sent columns at full precision, with 0 for those above this clearance."""
        cdef RowBase checked = as_row(row, "row")
        if checked.width != self.row_width:
            raise TypeError(f"{row!r} is not a {self.kind.__name__}")
        cdef list values = [0] * self.column_count
        cdef int64_t* cells = current_cells(checked)
        cdef SentColumn column
        for column in self.columns[:self.column_count]:
            if column.audience <= clearance:
                values[column.number] = cells[column.place]
        return values
