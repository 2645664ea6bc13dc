"""Makes viewers' snapshots of one table, from the rows picked for each.

Viewers who had the same rows, and are given the same rows, agree on every public column. So the
first of them compares those cells, and the others take its result and do only the private ones.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table
from tickwright.sync.view_snapshot cimport (
    Cell,
    RowHeader,
    TableSnapshot,
    cells_of,
    copy_table_snapshot,
    find_row,
    new_table_snapshot,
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
    MAX_SNAPSHOTS_KEPT = 128


@cython.final
cdef class ReplicatedTable:
    """A table of the world, and the snapshots that have been made of it on this tick."""

    def __cinit__(self, TableFormat format not None, Table table not None, bint reaches_all):
        """`reaches_all` says that the game has no interest or vision to hide a row behind."""
        if table.width != format.row_width:
            raise ValueError(f"table {table.spec.name} is of another schema")
        self.format = format
        self.table = table
        all_have_rows = format.audience == EVERYONE or (format.audience == VIEWERS and reaches_all)
        self.is_same_for_all = all_have_rows and not has_private_columns(format)
        self.snapshots = []
        self.baselines = []

    cdef bint is_stale(self) noexcept:
        return self.epoch != self.table.epoch or self.count != self.table.slots

    cdef int refresh(self) except -1:
        self.count = settled_count(self.table)
        self.epoch = self.table.epoch
        del self.snapshots[:]
        del self.baselines[:]
        return 0

    cdef TableSnapshot known_snapshot(self, TableSnapshot old, int64_t tick):
        """The snapshot that follows `old`, if no rows have to be picked for it, or else None."""
        if not self.count and not old.count:
            return old
        if not self.is_same_for_all:
            return None
        cdef Py_ssize_t place
        for place in range(len(self.snapshots)):
            if same_in_public(<TableSnapshot>self.baselines[place], old):
                return <TableSnapshot>self.snapshots[place]
        cdef TableSnapshot new = new_table_snapshot(self.format, self.count)
        fill_all(self, old, new, tick)
        self.keep(old, new)
        return new

    cdef TableSnapshot next_snapshot(
        self, TableSnapshot old, Pick* picks, Py_ssize_t count, int64_t tick
    ):
        """The snapshot that follows `old`, with these rows."""
        cdef TableFormat format = self.format
        count = without_unsent(picks, count)
        if not count and not old.count:
            return old
        cdef bint can_share = not mark_withdrawals(old, picks, count, tick)
        cdef TableSnapshot twin = find_twin(self, old, picks, count, tick) if can_share else None
        cdef TableSnapshot new
        if twin is not None and not has_private_columns(format):
            return twin
        if twin is not None:
            new = copy_table_snapshot(twin)
            new.public_part = public_part_of(twin)
            fill_private(self, old, new, picks)
            return new
        new = new_table_snapshot(format, count)
        fill_public(self, old, new, picks, tick)
        if has_private_columns(format):
            fill_private(self, old, new, picks)
        if can_share:
            self.keep(old, new)
        return new

    cdef int keep(self, TableSnapshot old, TableSnapshot new) except -1:
        """Keep a snapshot for other viewers who have the same baseline."""
        if len(self.snapshots) < MAX_SNAPSHOTS_KEPT:
            self.snapshots.append(new)
            self.baselines.append(old)
        return 0


cdef Py_ssize_t without_unsent(Pick* picks, Py_ssize_t count) noexcept:
    """Drop the rows that the viewer neither has nor is sent, and return how many are left."""
    cdef Py_ssize_t kept = 0, place
    for place in range(count):
        if picks[place].update == SEND or picks[place].last_position != NONE:
            if kept < place:
                picks[kept] = picks[place]
            kept += 1
    return kept


cdef bint mark_withdrawals(TableSnapshot old, Pick* picks, Py_ssize_t count, int64_t tick) noexcept:
    """Mark each held-back row that shows a private value which the viewer may no longer see.

    That value is cleared at once, whatever the budget. Returns whether any row that is not sent
    will be as of this tick, in which case other viewers cannot share the snapshot.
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


cdef TableSnapshot find_twin(
    ReplicatedTable source, TableSnapshot old, Pick* picks, Py_ssize_t count, int64_t tick
):
    """Another viewer's snapshot of this tick, with the same rows and from the same baseline."""
    cdef TableSnapshot other
    cdef Py_ssize_t place
    for place in range(len(source.snapshots)):
        other = <TableSnapshot>source.snapshots[place]
        if other.count != count or not has_picks(other, picks, tick):
            continue
        if same_in_public(<TableSnapshot>source.baselines[place], old):
            return other
    return None


cdef bint has_picks(TableSnapshot rows, Pick* picks, int64_t tick) noexcept:
    """Whether a snapshot has exactly the picked rows, and updated exactly those to be sent."""
    cdef Py_ssize_t place
    for place in range(rows.count):
        if row_of(rows, place).id != picks[place].id:
            return False
        if (row_of(rows, place).as_of == tick) != (picks[place].update == SEND):
            return False
    return True


cdef void fill_all(
    ReplicatedTable source, TableSnapshot old, TableSnapshot new, int64_t tick
) noexcept:
    """Write every row and cell of a table that is the same for all."""
    cdef SentColumn* columns = new.format.columns
    cdef Py_ssize_t column_count = new.format.column_count, last = 0, place
    cdef Pick pick = Pick(0, 0, NONE, 0, EVERYONE, SEND, NONE, 0)
    for place in range(new.count):
        pick.position = place
        pick.id = source_row(source, place)[0]
        pick.last_position = find_row(old, pick.id, &last)
        row_of(new, place)[0] = RowHeader(pick.id, tick)
        fill_cells(source, old, new, place, &pick, columns, column_count)


cdef void fill_public(
    ReplicatedTable source, TableSnapshot old, TableSnapshot new, Pick* picks, int64_t tick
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
    ReplicatedTable source, TableSnapshot old, TableSnapshot new, Pick* picks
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
    TableSnapshot old,
    TableSnapshot new,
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
            else:  # WITHDRAW keeps what the viewer may still see.
                cell.value = before[column.number].value
            cell.motion = cell.value - before[column.number].value if before else 0
            if cell.motion:
                moved[column.number] = True
        after[column.number] = cell
        bits |= cell.value | cell.motion
    return bits != 0
