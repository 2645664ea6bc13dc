"""Makes viewers' pictures of one table, from the rows picked for each.

Viewers who had the same rows, and are given the same rows, agree on every public column. So the
first of them compares those cells, and the others take its result and do only the private ones.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t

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
    VIEWERS,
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

    def __cinit__(self, TableFormat format not None, Table table not None, bint reaches_all):
        """`reaches_all` says that the game has no interest or vision to hide a row behind."""
        if table.width != format.row_width:
            raise ValueError(f"table {table.spec.name} is of another schema")
        self.format = format
        self.table = table
        all_have_rows = format.audience == EVERYONE or (format.audience == VIEWERS and reaches_all)
        self.is_same_for_all = all_have_rows and not has_private_columns(format)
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
        if not self.is_same_for_all:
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
        if not count and not old.count:
            return old
        cdef bint can_share = not mark_withdrawals(old, picks, count, tick)
        cdef TablePicture twin = find_twin(self, old, picks, count, tick) if can_share else None
        cdef TablePicture new
        if twin is not None and not has_private_columns(format):
            return twin
        if twin is not None:
            new = copy_table_picture(twin)
            new.public_part = public_part_of(twin)
            fill_private(self, old, new, picks)
            return new
        new = new_table_picture(format, count)
        fill_public(self, old, new, picks, tick)
        if has_private_columns(format):
            fill_private(self, old, new, picks)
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


cdef void fill_public(
    ReplicatedTable source, TablePicture old, TablePicture new, Pick* picks, int64_t tick
) noexcept:
    """Write each row's id, age and public cells."""
    cdef TableFormat format = new.format
    cdef Py_ssize_t place
    cdef Pick* pick
    for place in range(new.count):
        pick = picks + place
        row_of(new, place).id = pick.id
        if pick.update == HOLD:
            row_of(new, place).as_of = row_of(old, pick.last_position).as_of
        else:
            row_of(new, place).as_of = tick
        fill_cells(source, old, new, place, pick, format.public_first, format.public_count)


cdef void fill_private(
    ReplicatedTable source, TablePicture old, TablePicture new, Pick* picks
) noexcept:
    """Write each row's private cells. Most rows are other people's, and theirs stay 0."""
    cdef SentColumn* columns = new.format.public_first + new.format.public_count
    cdef Py_ssize_t count = new.format.column_count - new.format.public_count, place
    cdef SentColumn column
    cdef Pick* pick
    cdef bint had_secrets
    for column in columns[:count]:
        new.moved[column.number] = False
    for place in range(new.count):
        pick = picks + place
        had_secrets = pick.last_position != NONE and old.has_secrets[pick.last_position]
        if had_secrets or pick.clearance != EVERYONE or new.has_secrets[place]:
            new.has_secrets[place] = fill_cells(source, old, new, place, pick, columns, count)


cdef inline bint fill_cells(
    ReplicatedTable source,
    TablePicture old,
    TablePicture new,
    Py_ssize_t place,
    Pick* pick,
    SentColumn* columns,
    Py_ssize_t count,
) noexcept:
    """Write these columns of one row, and say whether any value or motion is not 0."""
    cdef Cell* before = NULL
    cdef Cell* after = cells_of(row_of(new, place))
    cdef int64_t* current = source_row(source, pick.position)
    cdef uint8_t* moved = new.moved
    cdef Update update = pick.update
    cdef int64_t clearance = pick.clearance, bits = 0
    cdef SentColumn column
    cdef Cell cell
    if pick.last_position != NONE:
        before = cells_of(row_of(old, pick.last_position))
    for column in columns[:count]:
        if update == HOLD:
            cell = before[column.number]
        else:
            if column.audience > clearance:
                cell.value = 0
            elif update == SEND:
                cell.value = current[column.place] >> column.drop_bits
            else:
                cell.value = before[column.number].value
            cell.motion = cell.value - before[column.number].value if before else 0
            if cell.motion:
                moved[column.number] = True
        after[column.number] = cell
        bits |= cell.value | cell.motion
    return bits != 0
