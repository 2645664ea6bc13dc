"""Makes viewers' pictures of one table, from the rows picked for each.

Viewers who had the same rows, and are given the same rows, agree on every public column. So the
first of them compares those cells, and the others take its result and do only the private ones.
"""

cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table
from tickwright.sync.picture cimport (
    Cell,
    RowHeader,
    TablePicture,
    cells_of,
    copy_table_picture,
    new_table_picture,
    public_part_of,
    row_of,
    same_in_public,
)
from tickwright.sync.table_format cimport (
    EVERYONE,
    NONE,
    SentColumn,
    TableFormat,
    has_private_columns,
)


cdef enum:
    # A paused match is looked at again and again within one tick.
    MAX_PICTURES_KEPT = 128


@cython.final
cdef class ReplicatedTable:
    """A table of the world, and the pictures that have been made of it on this tick."""

    def __cinit__(self, TableFormat format not None, Table table not None):
        if table.width != format.row_width:
            raise ValueError(f"table {table.spec.name} is of another schema")
        self.format = format
        self.table = table
        self.pictures = []
        self.baselines = []

    cdef bint is_stale(self) noexcept:
        return self.epoch != self.table.epoch or self.count != self.table.slots

    cdef int refresh(self) except -1:
        self.count = settled_count(self.table)
        self.epoch = self.table.epoch
        del self.pictures[:]
        del self.baselines[:]
        return 0

    cdef TablePicture known_picture(self, TablePicture old):
        """The picture that follows `old`, if that is known without picking rows, or else None."""
        if not self.count and not old.count:
            return old
        if self.format.audience != EVERYONE or has_private_columns(self.format):
            return None
        cdef Py_ssize_t place
        for place in range(len(self.pictures)):
            if same_in_public(<TablePicture>self.baselines[place], old):
                return <TablePicture>self.pictures[place]
        return None

    cdef TablePicture next_picture(
        self, TablePicture old, Pick* picks, Py_ssize_t count, int64_t tick
    ):
        """The picture that follows `old`, with these rows."""
        cdef TableFormat format = self.format
        count = without_unsent(picks, count)
        cdef bint can_share = not mark_withdrawals(old, picks, count, tick)
        cdef TablePicture twin = find_twin(self, old, picks, count, tick) if can_share else None
        cdef TablePicture new
        if twin is not None and not has_private_columns(format):
            return twin
        if twin is not None:
            new = copy_table_picture(twin)
            new.public_part = public_part_of(twin)
            fill(self, old, new, picks, format.public_count, tick)
            return new
        new = new_table_picture(format, count)
        fill(self, old, new, picks, 0, tick)
        if can_share and len(self.pictures) < MAX_PICTURES_KEPT:
            self.pictures.append(new)
            self.baselines.append(old)
        return new


cdef Py_ssize_t without_unsent(Pick* picks, Py_ssize_t count) noexcept:
    """Drop the rows that the viewer neither has nor is sent, and return how many are left."""
    cdef Py_ssize_t kept = 0, place
    for place in range(count):
        if picks[place].update == SEND or picks[place].last_position != NONE:
            if kept < place:
                picks[kept] = picks[place]
            kept += 1
    return kept


cdef bint mark_withdrawals(TablePicture old, Pick* picks, Py_ssize_t count, int64_t tick) noexcept:
    """What has become private to someone else goes at once, budget or not.

    Returns whether a row that is not sent will be as of this tick, which no other viewer's is.
    """
    cdef TableFormat format = old.format
    cdef bint found = False
    cdef RowHeader* row
    cdef SentColumn column
    cdef Py_ssize_t place
    for place in range(count):
        if picks[place].update == SEND:
            continue
        row = row_of(old, picks[place].last_position)
        for column in format.public_first[format.public_count:format.column_count]:
            if column.audience > picks[place].clearance and cells_of(row)[column.number].value:
                picks[place].update = WITHDRAW
        found = found or picks[place].update == WITHDRAW or row.as_of == tick
    return found


cdef TablePicture find_twin(
    ReplicatedTable source, TablePicture old, Pick* picks, Py_ssize_t count, int64_t tick
):
    """Another viewer's picture of this tick, with the same rows and from the same baseline."""
    cdef TablePicture other
    cdef Py_ssize_t place
    for place in range(len(source.pictures)):
        other = <TablePicture>source.pictures[place]
        if other.count != count or not has_picks(other, picks, tick):
            continue
        if same_in_public(<TablePicture>source.baselines[place], old):
            return other
    return None


cdef bint has_picks(TablePicture rows, Pick* picks, int64_t tick) noexcept:
    cdef Py_ssize_t place
    for place in range(rows.count):
        if row_of(rows, place).id != picks[place].id:
            return False
        if (row_of(rows, place).as_of == tick) != (picks[place].update == SEND):
            return False
    return True


cdef void fill(
    ReplicatedTable source,
    TablePicture old,
    TablePicture new,
    Pick* picks,
    Py_ssize_t first_column,
    int64_t tick,
) noexcept:
    """Write the rows of `new`, but for the first so many of the format's `public_first` columns."""
    cdef SentColumn* columns = new.format.public_first + first_column
    cdef Py_ssize_t column_count = new.format.column_count - first_column, place
    cdef SentColumn column
    cdef Pick* pick
    cdef RowHeader* row
    cdef Cell* before
    cdef int64_t* cells
    cdef int64_t value, motion
    for column in columns[:column_count]:
        new.moved[column.number] = False
    for place in range(new.count):
        pick = picks + place
        row = row_of(new, place)
        row.id = pick.id
        before = NULL if pick.last_position == NONE else cells_of(row_of(old, pick.last_position))
        if pick.update == HOLD:
            row.as_of = row_of(old, pick.last_position).as_of
            for column in columns[:column_count]:
                cells_of(row)[column.number] = before[column.number]
            continue
        row.as_of = tick
        cells = source_row(source, pick.position)
        for column in columns[:column_count]:
            if column.audience > pick.clearance:
                value = 0
            elif pick.update == SEND:
                value = cells[column.place] >> column.drop_bits
            else:
                value = before[column.number].value
            motion = value - before[column.number].value if before else 0
            cells_of(row)[column.number] = Cell(value, motion)
            if motion:
                new.moved[column.number] = True
