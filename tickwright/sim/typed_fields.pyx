"""The descriptors of text and enum columns. `row_access.pyx` has the one for numbers."""

from tickwright.sim.errors import RulesError
from tickwright.sim.text import cell_count, pack_text, unpack_text

cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport as_python_integer
from tickwright.sim.row_access cimport RowBase, current_cells


@cython.final
cdef class TextField:
    """Reads and writes a run of cells as a `str`."""

    cdef Py_ssize_t place, count, size
    cdef str label

    def __cinit__(self, Py_ssize_t place, str label, Py_ssize_t size):
        if place < 1 or size < 1:
            raise ValueError(f"{label} cannot be {size} bytes at place {place}")
        self.place = place
        self.label = label
        self.size = size
        self.count = cell_count(size)

    def __get__(self, row, kind):
        if row is None:
            return self
        cdef int64_t* cells = cells_at(<RowBase?>row, self.place, self.count, self.label)
        return unpack_text([cells[part] for part in range(self.count)], self.size)

    def __set__(self, RowBase row not None, value):
        cdef list packed = self.cells_for(value)
        cdef int64_t* cells = cells_at(row, self.place, self.count, self.label)
        cdef Py_ssize_t part
        for part in range(self.count):
            cells[part] = packed[part]

    def __delete__(self, row):
        raise AttributeError(f"{self.label} is a column, and cannot be deleted")

    cpdef list cells_for(self, value):
        """The cells that hold a value. Raises TypeError or ValueError if the column cannot."""
        return pack_text(value, self.size, self.label)


@cython.final
cdef class EnumField:
    """Reads a cell as a member of an `IntEnum`, and refuses to write anything else.

    A cell that holds no member, as a hidden one may, reads as a plain `int`.
    """

    cdef Py_ssize_t place
    cdef bint is_key
    cdef str label
    cdef object enum
    cdef dict members

    def __cinit__(self, Py_ssize_t place, str label, enum, bint is_key):
        if place < 1:
            raise ValueError(f"{label} cannot be at place {place}")
        self.place = place
        self.label = label
        self.enum = enum
        self.is_key = is_key
        self.members = {int(member): member for member in enum}

    def __get__(self, row, kind):
        if row is None:
            return self
        cdef object value = cells_at(<RowBase?>row, self.place, 1, self.label)[0]
        return self.members.get(value, value)

    def __set__(self, RowBase row not None, value):
        cdef int64_t cell = self.checked(value)
        cells_at(row, self.place, 1, self.label)[0] = cell
        if self.is_key and row.table is not None:
            row.table.layout += 1

    def __delete__(self, row):
        raise AttributeError(f"{self.label} is a column, and cannot be deleted")

    cpdef list cells_for(self, value):
        """The cell that holds a value. Raises TypeError or ValueError if the column cannot."""
        return [self.checked(value)]

    cdef int64_t checked(self, value) except? -1:
        if type(value) is not self.enum:
            value = as_python_integer(value, self.label)
            if value not in self.members:
                raise ValueError(f"{self.label} holds a {self.enum.__name__}, not {value}")
        return value


cdef inline int64_t* cells_at(
    RowBase row, Py_ssize_t place, Py_ssize_t count, str label
) except NULL:
    cdef int64_t* cells = current_cells(row)
    if count > row.width - place:
        raise RulesError(f"a {type(row).__name__} has no column {label}")
    return cells + place
