"""Tables, and the batches of events that handlers receive.

Every method checks its arguments first, and changes nothing if it refuses them.

The docstrings of the public names are in table.pyi.
"""

from math import floor
from types import GenericAlias

import numpy as np

from tickwright.sim.errors import RulesError

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from tickwright.sim.arguments cimport (
    array_over,
    as_count,
    as_integer,
    cells_in,
    integer_array,
    saturated,
    without_fraction,
)
from tickwright.sim.keys cimport Index, first_with_key, next_with_key
from tickwright.sim.row_access cimport (
    Field,
    RowBase,
    RowLayout,
    as_row,
    find_again,
    new_row,
    point_at,
)
from tickwright.sim.storage cimport Storage, settled_count

cnp.import_array()


cdef enum:
    FIRST_CAPACITY = 16
    LARGEST_LIMIT = 0x7FFFFFFF


cdef class Table(Storage):
    def __cinit__(self, kind, *_, **__):
        layout = getattr(kind, "__layout__", None) if isinstance(kind, type) else None
        if not isinstance(layout, RowLayout):
            raise TypeError(f"a table's kind must be a subclass of Row, not {kind!r}")
        self.kind = kind
        self.spec = kind.__table__
        self.row_layout = layout
        self.width = self.row_layout.width
        self.limit = int(min(self.spec.limit, LARGEST_LIMIT))
        self.indexes = {}
        self.grow_to(min(FIRST_CAPACITY, self.limit))

    def __init__(self, kind):
        pass  # It is here for its signature. `__cinit__` does the work.

    @classmethod
    def __class_getitem__(cls, kind):
        return GenericAlias(cls, kind)

    def __reduce__(self):
        raise TypeError(
            "a Table cannot be copied or pickled: keep `table.matrix().copy()`, "
            "which a new `Table(kind)` can `load`"
        )

    def __len__(self):
        return self.slots - self.removed_count

    def __iter__(self):
        return iterate(self, self.slots)

    def __getitem__(self, position):
        cdef int64_t wanted = as_integer(position, "a row's position")
        cdef Py_ssize_t count = settled_count(self)
        if not -count <= wanted < count:
            raise IndexError(f"table {self.spec.name} has no row {wanted}; it has {count}")
        return self.row_at(wanted + count if wanted < 0 else wanted)

    def __contains__(self, entity):
        return self.slot_of(saturated(entity, "an id")) >= 0

    def get(self, entity):
        cdef Py_ssize_t slot = self.slot_of(saturated(entity, "an id"))
        return None if slot < 0 else self.row_at(slot)

    def where(self, column, key):
        cdef list rows = []
        if not self.slots:
            return rows
        cdef int64_t wanted = saturated(key, "a key")
        cdef cnp.ndarray vector = self.index_on(column).cells
        cdef int64_t slot = first_with_key(cells_in(vector), wanted)
        while 0 <= slot < self.slots:
            if not self.removed[slot]:
                rows.append(self.row_at(slot))
            slot = next_with_key(cells_in(vector), slot)
        return rows

    def at_most(self, column, value):
        cdef Py_ssize_t place = self.place_of(column), slot = 0
        cdef int64_t highest = saturated(
            without_fraction(value, floor, "at_most's value"), "at_most's value"
        )
        cdef list rows = []
        while slot < settled_count(self):
            if self.cells[slot * self.width + place] <= highest:
                rows.append(self.row_at(slot))
            slot += 1
        return rows

    def index(self, column="id"):
        settled_count(self)
        return self.index_on(column)

    def column(self, name):
        cdef Py_ssize_t place = self.place_of(name)
        cdef Py_ssize_t count = settled_count(self)
        return array_over(self.memory, self.cells + place, count, self.width, False)

    def matrix(self):
        cdef Py_ssize_t count = settled_count(self)
        return self.matrix_from(self.cells, count)

    def despawn(self, entity):
        self.check_despawnable()
        cdef Py_ssize_t slot = self.slot_of(saturated(entity, "an id"))
        if slot >= 0:
            self.remove(slot)

    def despawn_where(self, mask):
        self.check_despawnable()
        cdef cnp.ndarray picked = as_mask(mask)
        cdef Py_ssize_t count = self.slots - self.removed_count, slot
        if cnp.PyArray_DIM(picked, 0) != count:
            raise RulesError(f"table {self.spec.name} has {count} rows, not {len(picked)}")
        for slot in range(settled_count(self)):
            if (<char*>cnp.PyArray_GETPTR1(picked, slot))[0]:
                self.remove(slot)
        settled_count(self)

    # The rest serves tables outside a world. In one, `World.spawn` and `restore` keep the ids.

    def first(self, count):
        return iterate(self, min(as_count(count, "count"), self.slots))

    def append(self, row, entity):
        cdef RowBase loose = as_row(row, "row")
        if not issubclass(self.kind, type(loose)):
            raise RulesError(f"table {self.spec.name} cannot hold a {type(loose).__name__}")
        self.add_row(loose, as_integer(entity, "entity"))
        return row

    def extend(self, count, first_entity, values=None):
        cdef Py_ssize_t added = as_count(count, "count")
        cdef int64_t first = as_integer(first_entity, "first_entity")
        cdef cnp.ndarray row = self.row_layout.defaults
        if values is not None and np.size(integer_array(values, "values")):
            row = np.ascontiguousarray(integer_array(values, "values"))
            if np.shape(row) != (self.width,):
                wanted = f"the {self.width} cells of a row of {self.spec.name}"
                raise ValueError(f"values must be {wanted}, not {np.size(row)}")
        return self.matrix_from(self.add_rows(added, first, cells_in(row)), added)

    def reset(self, count):
        cdef Py_ssize_t wanted = as_count(count, "count")
        if wanted != self.slots:
            self.check_rows_may_change()
        return self.matrix_from(self.replace_rows(wanted), wanted)

    def load(self, rows):
        given = np.array(integer_array(rows, "rows"), order="C")
        if given.ndim != 2 or given.shape[1] != self.width:
            wanted = f"{self.width} columns for table {self.spec.name}"
            raise ValueError(f"rows must have {wanted}, not the shape {given.shape}")
        if not ids_rise(cells_in(given), len(given), self.width):
            raise ValueError(f"the ids of rows for table {self.spec.name} are not in rising order")
        self.reset(len(given))[:] = given

    cdef RowBase row_at(self, Py_ssize_t slot):
        cdef RowBase row = new_row(self.kind)
        row.width = self.width
        point_at(row, self, self.cells + slot * self.width)
        return row

    cdef Py_ssize_t place_of(self, column) except -1:
        field = self.row_layout.fields.get(column_name(column))
        if field is not None:
            return (<Field>field).place
        if column == "id":
            return 0
        place = self.spec.index.get(column)
        if place is None or not 0 < place < self.width:
            raise RulesError(f"table {self.spec.name} has no column {column!r}")
        if self.spec.columns[place].is_text:
            raise RulesError(f"{self.spec.name}.{column} is text, so read it through each row")
        return place

    cdef Index index_on(self, column):
        """The up-to-date index of a column, by slot."""
        cdef Index index = self.indexes.get(column_name(column))
        if index is None:
            place = self.spec.index.get(column)
            if column != "id" and (place is None or not self.spec.columns[place].key):
                raise RulesError(f"{self.spec.name}.{column} must be declared as column(key=True)")
            index = self.indexes[column] = Index(self.place_of(column))
        index.catch_up(self)
        return index

    cdef int check_new_ids(self, int64_t first, Py_ssize_t count) except -1:
        """Refuse ids that would break the order, which every search by id relies on."""
        self.check_rows_may_change()
        if not count:
            return 0
        if first < 0 or first > INT64_MAX - count:
            raise RulesError(f"table {self.spec.name} cannot have the id {first}")
        if self.slots and first <= self.cells[(self.slots - 1) * self.width]:
            # That last row may have been despawned, so close the gaps and look again.
            if settled_count(self) and first <= self.cells[(self.slots - 1) * self.width]:
                raise RulesError(f"table {self.spec.name} already has an id of {first} or more")
        return 0

    cdef int check_rows_may_change(self) except -1:
        if self.has_fixed_rows:
            raise RulesError(f"table {self.spec.name} keeps the same rows for the whole match")
        return 0

    cdef int check_despawnable(self) except -1:
        if self.row_layout.is_event:
            raise RulesError(f"event {self.spec.name} cannot be despawned: every handler sees it")
        return self.check_rows_may_change()

    cdef int add_row(self, RowBase row, int64_t entity) except -1:
        if row.table is not None:
            raise RulesError(f"{self.spec.name} {row.id} is already in a world")
        cdef int64_t* values = row.cells if row.owns_cells else find_again(row)
        cdef int64_t* cells
        if row.width == self.width:
            cells = self.add_rows(1, entity, values)
        else:  # A row of the table that this one extends.
            row.width = min(row.width, self.width)
            cells = self.add_rows(1, entity, cells_in(self.row_layout.defaults))
            memcpy(cells + 1, values + 1, (row.width - 1) * sizeof(int64_t))
        point_at(row, self, cells)
        return 0

    cdef int64_t* add_rows(self, Py_ssize_t count, int64_t first, int64_t* values) except NULL:
        """Add copies of one row under ids that count up from `first`, and return the first."""
        self.check_room(self.slots - self.removed_count, count)
        self.check_new_ids(first, count)
        cdef int64_t* cells = self.add_slots(count)
        cdef Py_ssize_t row
        for row in range(count):
            memcpy(cells + row * self.width, values, self.width * sizeof(int64_t))
            cells[row * self.width] = first + row
        return cells

    cdef cnp.ndarray matrix_from(self, int64_t* start, Py_ssize_t count):
        return array_over(self.memory, start, count, self.width, True)

    cdef bytes to_bytes(self):
        cdef Py_ssize_t size = settled_count(self) * self.width * sizeof(int64_t)
        return PyBytes_FromStringAndSize(<char*>self.cells, size)


cdef class Batch:
    def __cinit__(self, Table table not None, *_, **__):
        self.table = table

    def __init__(self, table):
        pass  # It is here for its signature. `__cinit__` does the work.

    @classmethod
    def __class_getitem__(cls, kind):
        return GenericAlias(cls, kind)

    def __copy__(self):
        """Another batch of the same events, which is good for as long as this one."""
        cdef Batch twin = Batch.__new__(type(self), self.table)
        twin.count = self.count
        vars(twin).update(vars(self))
        return twin

    def __len__(self):
        return batch_size(self)

    def __iter__(self):
        return iterate(self.table, batch_size(self))

    def __getitem__(self, position):
        cdef int64_t wanted = as_integer(position, "an event's position")
        settled_count(self.table)
        cdef Py_ssize_t count = batch_size(self)
        if not -count <= wanted < count:
            raise IndexError(f"this batch of {self.table.spec.name} has no event {wanted}")
        return self.table.row_at(wanted + count if wanted < 0 else wanted)

    def column(self, name):
        cdef Table table = self.table
        cdef Py_ssize_t place = table.place_of(name)
        settled_count(table)
        return array_over(table.memory, table.cells + place, batch_size(self), table.width, False)


@cython.final
@cython.internal
@cython.freelist(8)
cdef class RowIterator:
    """Walks a table's slots. If rows move meanwhile, it finds its place again by id."""

    cdef Table table
    cdef Py_ssize_t slot, end
    cdef int64_t epoch, next_id, last_id

    def __iter__(self):
        return self

    def __next__(self):
        cdef Table table = self.table
        if table is None:
            raise StopIteration
        if self.epoch != table.epoch:
            self.epoch = table.epoch
            self.slot = table.first_slot_from(self.next_id)
            self.end = table.first_slot_from(self.last_id + 1)
        while self.slot < self.end and table.removed[self.slot]:
            self.slot += 1
        if self.slot >= self.end:
            self.table = None
            raise StopIteration
        cdef RowBase row = table.row_at(self.slot)
        self.next_id = row.id + 1
        self.slot += 1
        return row


cdef RowIterator iterate(Table table, Py_ssize_t slots):
    cdef RowIterator rows = RowIterator.__new__(RowIterator)
    if slots:
        rows.table = table
        rows.epoch = table.epoch
        rows.end = slots
        rows.next_id = table.cells[0]
        rows.last_id = table.cells[(slots - 1) * table.width]
    return rows


cdef bint ids_rise(int64_t* cells, Py_ssize_t count, Py_ssize_t width) noexcept:
    cdef Py_ssize_t row
    for row in range(1, count):
        if cells[row * width] <= cells[(row - 1) * width]:
            return False
    return True


cdef inline object column_name(column):
    if not isinstance(column, str):
        raise TypeError(f"a column is given by its name, not as {repr(column)[:60]}")
    return column


cdef cnp.ndarray as_mask(mask):
    """One byte for each entry of a vector of booleans or integers."""
    if not cnp.PyArray_Check(mask) or cnp.PyArray_TYPE(<cnp.ndarray>mask) != cnp.NPY_BOOL:
        mask = np.asarray(integer_array(mask, "a mask") != 0)
    if cnp.PyArray_NDIM(<cnp.ndarray>mask) != 1:
        raise ValueError(f"a mask has one entry for each row, not the shape {mask.shape}")
    return mask
