"""Read access to a set of tables: a whole world, or the part of one that a seat was sent.

The docstrings of the public names are in view.pyi.
"""

from tickwright.sim.errors import RulesError
from tickwright.sim.rows import Row, extended_kinds, how_to_declare
from tickwright.sim.seats import Seat

from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport saturated
from tickwright.sim.row_access cimport RowBase, as_row
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table


cdef class View:
    def __cinit__(self):
        self.tables = ()
        self.by_key = {}

    def __init__(self, kinds, options):
        if not hasattr(kinds, "__iter__"):
            raise TypeError(f"a view's kinds are a sequence of Row classes, not {repr(kinds)[:60]}")
        self.tables = tuple([Table(kind) for kind in kinds])
        self.options = options
        self.by_key = {}
        for table in self.tables:
            self.by_key[table.kind] = self.by_key[table.spec.name] = table
        for table in self.tables:
            for base in extended_kinds(table.kind):
                if self.by_key.setdefault(base, table) is not table:
                    both = f"{self.by_key[base].spec.name} and {table.spec.name}"
                    raise RulesError(f"only one table may extend {base.__name__}, not {both}")

    def __reduce__(self):
        raise TypeError(
            "a View cannot be copied or pickled: keep `view[kind].matrix().copy()` "
            "for each table that you need"
        )

    def __getitem__(self, key):
        return self.table_for(key)

    @property
    def tick(self):
        raise NotImplementedError

    @property
    def seats(self):
        return self.table_for(Seat)

    def option(self, name):
        value = self.options.get(name) if isinstance(name, str) else None
        if not isinstance(value, int):
            raise RulesError(f"there is no numeric option {name!r}")
        return value

    def owned(self, kind, seat):
        cdef Table table = self.table_for(kind)
        owner = table.spec.owner
        if owner is None:
            raise RulesError(f"table {table.spec.name} declares no owner")
        if seat is None:
            return None
        cdef int64_t wanted = saturated(seat, "seat")
        cdef Py_ssize_t place = table.place_of(owner), position
        for position in range(settled_count(table)):
            if table.cells[position * table.width + place] == wanted:
                return table.row_at(position)
        return None

    def mark_jump(self, row):
        cdef RowBase jumping = as_row(row, "what jumped")
        cdef Table table = self.table_for(type(row))
        if table.row_layout.is_event or jumping.table is not table:
            name = table.spec.name
            raise RulesError(f"only a row that was spawned here can jump, and this {name} was not")

    cdef Table table_for(self, key):
        try:
            table = self.by_key.get(key)
        except TypeError:  # It cannot be hashed, so it is no table's key.
            table = None
        if table is None:
            name = key if isinstance(key, str) else getattr(key, "__name__", repr(key)[:60])
            known = ", ".join([each.spec.name for each in self.tables])
            message = f"there is no table {name} here, only {known}"
            # A view that is not a world may lack a table because its seat is not sent it.
            if hasattr(self, "game") and isinstance(key, type) and issubclass(key, Row):
                message += f"; {how_to_declare(key)}"
            raise RulesError(message)
        return <Table>table
