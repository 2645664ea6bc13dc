"""A world's tables and ids: spawning, despawning, and saving and loading all of it.

Every method checks its arguments first, and changes nothing if it refuses them.

The docstrings of the public names are in world_state.pyi.
"""

import numpy as np

from tickwright.sim.engine_tables import Progress
from tickwright.sim.errors import RulesError, SnapshotError

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tickwright.sim.arguments cimport as_count, as_integer, cells_in, integer_array
from tickwright.sim.row_access cimport Field, RowBase, as_row, field_named, own_copy
from tickwright.sim.table cimport Table, ids_rise
from tickwright.sim.view cimport View

cnp.import_array()


cdef class WorldState(View):
    def __cinit__(self):
        self.announced = []
        self.progress_table = Table(Progress)
        self.progress_table.append(Progress(), 1)
        self.progress_table.has_fixed_rows = True
        self.progress = self.progress_table.cells

    def __init__(self, kinds, options):
        View.__init__(self, kinds, options)
        # It goes last, so that a diff names the game's own fields first.
        self.tables += (self.progress_table,)
        self.by_key[Progress] = self.by_key[Progress.__table__.name] = self.progress_table

    @property
    def tick(self):
        return self.progress[TICK]

    @property
    def over(self):
        return self.progress[FINISHED] != 0

    def finish(self):
        self.progress[FINISHED] = True

    def new_id(self):
        self.progress[NEXT_ENTITY] += 1
        return self.progress[NEXT_ENTITY] - 1

    def spawn(self, row):
        spawn_row(self, as_row(row, "what is spawned"))
        return row

    def emit(self, event):
        spawn_row(self, as_row(event, "what is emitted"))

    def spawn_many(self, kind, count, /, **columns):
        cdef Table table = self.table_for(kind)
        cdef Py_ssize_t added = as_count(count, "spawn_many's count"), row, place
        cdef cnp.ndarray shared = cnp.PyArray_Copy(table.row_layout.defaults), values
        cdef list varying = []
        cdef Field field
        table.check_room(table.slots - table.removed_count, added)
        for name, given in columns.items():
            field = field_named(table.row_layout, name, table.spec)
            if field is None:
                varying += typed_cells(table, name, given, added)
            elif isinstance(given, int):
                cells_in(shared)[field.place] = as_integer(given, field.label)
            else:
                varying.append((field.place, one_for_each(given, added, field.label)))
        cdef int64_t* cells = self.spawn_copies(table, added, cells_in(shared))
        for place, values in varying:
            for row in range(added):
                cells[row * table.width + place] = (<int64_t*>cnp.PyArray_GETPTR1(values, row))[0]
        return table.matrix_from(cells, added)

    def despawn(self, row):
        cdef RowBase leaving = as_row(row, "what is despawned")
        cdef Table table = self.table_for(type(row))
        cdef Py_ssize_t slot = table.slot_of(leaving.id)
        if slot < 0:
            return
        if leaving.table is not table:
            raise RulesError(f"{table.spec.name} {leaving.id} is a row of another world or view")
        table.check_despawnable()
        own_copy(leaving, table.cells + slot * table.width, leaving.width)
        table.remove(slot)

    def _fix_rows(self, kind):
        """From now on, refuse to add or remove rows of this table."""
        self.table_for(kind).has_fixed_rows = True

    def _dump_tables(self):
        return tuple([(<Table>table).to_bytes() for table in self.tables])

    def _load_tables(self, dumped):
        """Replace every table's rows. Bytes that do not fit raise SnapshotError."""
        cdef tuple tables = tuple([bytes(each) for each in dumped])
        cdef Table table
        cdef bytes data
        cdef Py_ssize_t place
        if len(tables) != len(self.tables):
            raise SnapshotError(f"the world has {len(self.tables)} tables, not {len(tables)}")
        for place in range(len(tables)):
            check_bytes(self.tables[place], tables[place])
        for place in range(len(tables)):
            table = self.tables[place]
            data = tables[place]
            memcpy(table.replace_rows(rows_in(table, data)), <char*>data, len(data))

    cdef int64_t* next_id_for(self, Table table) noexcept:
        """The counter of a table's ids. Events have their own."""
        return self.progress + (NEXT_EVENT if table.row_layout.is_event else NEXT_ENTITY)

    cdef int64_t* spawn_copies(self, Table table, Py_ssize_t count, int64_t* values) except NULL:
        """Add copies of one row under new ids, and return the first."""
        cdef int64_t* next_id = self.next_id_for(table)
        cdef int64_t* cells = table.add_rows(count, next_id[0], values)
        next_id[0] += count
        return cells


cdef int spawn_row(WorldState world, RowBase row) except -1:
    cdef Table table = world.table_for(type(row))
    cdef int64_t* next_id = world.next_id_for(table)
    table.add_row(row, next_id[0])
    next_id[0] += 1
    return 0


cdef cnp.ndarray one_for_each(given, Py_ssize_t count, str label):
    """A column's values as a vector of `count`. A single value stands for all."""
    cdef cnp.ndarray values = integer_array(given, label)
    if cnp.PyArray_NDIM(values) == 1 and cnp.PyArray_DIM(values, 0) == count:
        return values
    if cnp.PyArray_SIZE(values) == 1 or np.shape(values) == (1, count):
        return np.broadcast_to(values.ravel(), count)
    raise ValueError(f"{label} needs one value or {count}, not the shape {np.shape(values)}")


cdef list typed_cells(Table table, str name, given, Py_ssize_t count):
    """A text or enum column's checked values, as a place and a vector for each of its cells."""
    cdef Py_ssize_t first = table.spec.index[name], width = table.spec.columns[first].width
    if first + width > table.width:
        raise RulesError(f"table {table.spec.name} has no column {name!r}")
    field = getattr(table.kind, name)
    is_single = isinstance(given, (str, bytes)) or not np.iterable(given)
    rows = [field.cells_for(value) for value in ([given] if is_single else given)]
    matrix = np.array(rows, np.int64).reshape(len(rows), width)
    label = f"{table.spec.name}.{name}"
    return [(first + part, one_for_each(matrix[:, part], count, label)) for part in range(width)]


cdef inline Py_ssize_t rows_in(Table table, bytes data) noexcept:
    return len(data) // (table.width * <Py_ssize_t>sizeof(int64_t))


cdef int check_bytes(Table table, bytes data) except -1:
    cdef Py_ssize_t count = rows_in(table, data)
    cdef bint whole_rows = count * table.width * <Py_ssize_t>sizeof(int64_t) == len(data)
    if not whole_rows or count > table.limit:
        raise SnapshotError(f"table {table.spec.name} cannot be {len(data)} bytes long")
    if table.has_fixed_rows and count != table.slots:
        raise SnapshotError(f"table {table.spec.name} must have {table.slots} rows, not {count}")
    if not ids_rise(<int64_t*><char*>data, count, table.width):
        raise SnapshotError(f"the ids in table {table.spec.name} are not in rising order")
    return 0
