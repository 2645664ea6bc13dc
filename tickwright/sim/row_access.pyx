"""Reading and writing the cells of one row. `rows.py` has the class that games declare with."""

from tickwright.sim.errors import RulesError
from tickwright.sim.schema import shown_value

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyTypeObject
from cpython.type cimport PyType_Check, PyType_IsSubtype
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tickwright.sim.arguments cimport as_integer, cells_in, read_plain_integer, zeros
from tickwright.sim.storage cimport Storage


cdef tuple NO_ARGUMENTS = ()


@cython.final
cdef class Field:
    """The descriptor of a number's column. `typed_fields.pyx` has those of text and enums."""

    def __cinit__(self, Py_ssize_t place, str label, bint is_boolean, bint is_key):
        if place < 1:
            raise ValueError(f"{label} cannot be at place {place}")
        self.place = place
        self.label = label
        self.is_boolean = is_boolean
        self.is_key = is_key

    def __get__(self, row, kind):
        if row is None:
            return self
        cdef int64_t value = cell_of(<RowBase?>row, self)[0]
        if self.is_boolean:
            return value != 0
        return value

    def __set__(self, RowBase row not None, value):
        cdef int64_t whole = as_cell(value, self)
        cell_of(row, self)[0] = whole
        if self.is_key and row.table is not None:
            row.table.layout += 1

    def __delete__(self, row):
        raise AttributeError(f"{self.label} is a column, and cannot be deleted")


@cython.final
cdef class RowLayout:
    """What native code needs of a `TableSpec`, worked out once for each row class.

    `fields` has only the columns that take any integer, so not those of text or enums.
    """

    def __cinit__(self, spec, bint is_event):
        self.width = len(spec.columns)
        self.is_event = is_event
        self.defaults = zeros(self.width)
        self.fields = {}
        for place, column in enumerate(spec.columns[1:], 1):
            label = f"{spec.name}.{column.name}"
            if not (column.is_text or column.enum):
                self.fields[column.name] = Field(place, label, column.boolean, column.key)
            self.defaults[place] = as_integer(column.default, label)


cdef class RowBase:
    """A row of a table, or a loose row that holds its own cells.

    A row in a table points into it, and finds itself again by id whenever the table has moved.
    """

    def __init__(self, **values):
        cdef RowLayout layout = <RowLayout?>type(self).__layout__
        cdef Field field
        cdef int64_t whole
        own_copy(self, cells_in(layout.defaults), layout.width)
        self.id = 0
        self.table = None
        for name, value in values.items():
            field = layout.fields.get(name)
            if field is None:
                field_named(layout, name, self.__table__)
                setattr(self, name, value)
                continue
            whole = as_cell(value, field)
            cell_of(self, field)[0] = whole

    def __dealloc__(self):
        if self.owns_cells:
            PyMem_Free(self.cells)

    def __eq__(self, other):
        if type(other) is not type(self):
            return NotImplemented
        if self.id or (<RowBase>other).id:
            return self.id == (<RowBase>other).id
        return cells_of(self) == cells_of(other)

    def __hash__(self):
        return self.id

    def __copy__(self):
        """Another object for the same row of a table, or a loose row with the same values."""
        cdef RowBase twin = new_row(type(self))
        if self.owns_cells:
            own_copy(twin, self.cells, self.width)
        else:
            twin.width = self.width
        twin.id = self.id
        twin.table = self.table
        return twin

    def __repr__(self):
        try:
            pairs = self.__table__.values_of(cells_of(self)).items()
        except RulesError:
            return f"{type(self).__name__}(id={self.id}, despawned)"
        values = ", ".join([f"{name}={shown_value(value)}" for name, value in pairs])
        return f"{type(self).__name__}({values})"


def cells_of(row):
    """Every cell of a row, the id first."""
    cdef RowBase checked = as_row(row, "row")
    cdef list values = [None] * checked.width
    cdef int64_t* cells = current_cells(checked)
    cdef Py_ssize_t place
    for place in range(checked.width):
        values[place] = cells[place]
    return values


def loose_row(kind, values):
    """A row outside any table, from every cell but the id."""
    cdef RowLayout layout = <RowLayout?>kind.__layout__
    cdef RowBase row = new_row(kind)
    cdef Py_ssize_t place
    if len(values) != layout.width - 1:
        name = kind.__table__.name
        raise ValueError(f"a row of {name} has {layout.width - 1} values, not {len(values)}")
    own_copy(row, cells_in(layout.defaults), layout.width)
    for place in range(1, layout.width):
        value = values[place - 1]
        if not read_plain_integer(value, row.cells + place):
            spec = kind.__table__
            row.cells[place] = as_integer(value, f"{spec.name}.{spec.columns[place].name}")
    return row


cdef RowBase new_row(kind):
    """An object of a row class, with no cells yet."""
    if not PyType_Check(kind) or not PyType_IsSubtype(<type>kind, RowBase):
        raise TypeError(f"{kind!r} is not a Row class")
    return <RowBase>(<PyTypeObject*>RowBase).tp_new(<type>kind, <PyObject*>NO_ARGUMENTS, NULL)


cdef int own_copy(RowBase row, int64_t* cells, Py_ssize_t width) except -1:
    """Give a row its own copy of these cells."""
    cdef int64_t* copy = <int64_t*>PyMem_Malloc(width * sizeof(int64_t))
    if copy == NULL:
        raise MemoryError
    memcpy(copy, cells, width * sizeof(int64_t))
    if row.owns_cells:
        PyMem_Free(row.cells)
    row.cells = copy
    row.width = width
    row.owns_cells = True
    return 0


cdef void point_at(RowBase row, Storage table, int64_t* cells) noexcept:
    """Make `row` refer to a row of a table, which is at least as wide as `row.width`."""
    if row.owns_cells:
        PyMem_Free(row.cells)
    row.owns_cells = False
    row.cells = cells
    row.id = cells[0]
    row.epoch = table.epoch
    row.table = table


cdef int64_t* find_again(RowBase row) except NULL:
    """The slow half of `current_cells`."""
    cdef Storage table = row.table
    if table is None:
        raise RulesError(f"a {type(row).__name__} was used before its __init__ ran")
    cdef Py_ssize_t slot = table.slot_of(row.id)
    if slot < 0:
        raise RulesError(f"{table.spec.name} {row.id} was used after it was despawned")
    row.cells = table.cells + slot * table.width
    row.epoch = table.epoch
    return row.cells


cdef Field field_named(RowLayout layout, name, spec):
    """The field of a column that can be written, which is any but the id.

    For a column of text or an enum it is None, and the row's class has the descriptor.
    """
    field = layout.fields.get(name)
    if field is None:
        place = spec.index.get(name)
        if not place or spec.columns[place].text_part:
            known = ", ".join([column.name for _, column in spec.named_columns[1:]])
            raise RulesError(f"{spec.name} has no column {name!r}; it has {known}")
    return field


cdef RowBase as_row(value, name):
    if not isinstance(value, RowBase):
        raise TypeError(f"{name} must be an instance of a Row class, not {repr(value)[:60]}")
    return <RowBase>value


cdef inline int64_t* cell_of(RowBase row, Field field) except NULL:
    cdef int64_t* cells = current_cells(row)
    if field.place >= row.width:
        raise RulesError(f"a {type(row).__name__} has no column {field.label}")
    return cells + field.place


cdef inline int64_t as_cell(value, Field field) except? -1:
    if value is True or value is False:
        return value is True
    return as_integer(value, field.label)
