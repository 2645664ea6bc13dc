"""Turns two snapshots into the delta between them. `delta.pxd` has a sketch of the bytes.

Viewers who agree on a table's public part share its bytes: all of the section if the table has no
private columns, and otherwise each public column.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from tickwright.protocol.varint cimport MAX_VARINT_BYTES, put, varint_size, zigzag
from tickwright.sync.delta cimport (
    END_OF_COLUMNS,
    HAS_ADDED,
    HAS_COLUMNS,
    HAS_HELD,
    HAS_REMOVED,
    column_code,
)
from tickwright.sync.view_snapshot cimport (
    Cell,
    ViewSnapshot,
    PublicPart,
    RowHeader,
    TableSnapshot,
    cells_of,
    check_formats,
    public_part_of,
    row_of,
)
from tickwright.sync.scratch cimport room_in
from tickwright.sync.table_format cimport EVERYONE, has_private_columns


# A row that both snapshots have, and that was updated on this tick.
cdef struct Updated:
    Cell* before
    Cell* after


# How the rows of a new snapshot of a table line up with those of the old one.
cdef struct Matching:
    # Positions in the old snapshot.
    int64_t* removed
    # Positions in the new one.
    int64_t* added
    Updated* updated
    # One bit for each row that both have, set if it was updated.
    uint8_t* updated_bits
    # Four numbers for each row, in which `put_column` works.
    int64_t* residual_room
    Py_ssize_t removed_count, added_count, updated_count, kept_count


# One column's residuals, either as a still column or as a linear one. Only those that are not 0 are
# listed.
cdef struct Residuals:
    # Places among the updated rows.
    int64_t* places
    uint64_t* values
    Py_ssize_t count


@cython.final
cdef class DeltaEncoder:
    """Encodes the snapshots of one schema."""

    cdef tuple formats
    cdef ViewSnapshot empty
    cdef bytearray output, removed, added, updated, updated_bits, residuals

    def __cinit__(self, schema):
        self.formats = schema.formats
        self.empty = ViewSnapshot.empty(self.formats)
        self.output = bytearray()
        self.removed = bytearray()
        self.added = bytearray()
        self.updated = bytearray()
        self.updated_bits = bytearray()
        self.residuals = bytearray()

    def encode(self, ViewSnapshot old, ViewSnapshot new not None):
        """The delta from `old`, which is the snapshot taken just before `new`, or a full state."""
        cdef ViewSnapshot base = self.empty if old is None else old
        cdef Py_ssize_t rows = 0, most_varints = 1, place
        cdef TableSnapshot before, after
        check_formats(base, self.formats)
        check_formats(new, self.formats)
        for place in range(len(self.formats)):
            before = <TableSnapshot>base.tables[place]
            after = <TableSnapshot>new.tables[place]
            rows += after.count
            most_varints += before.count + (after.count + 2) * (after.width + 1)
        cdef uint8_t* start = <uint8_t*>room_in(self.output, most_varints, MAX_VARINT_BYTES)
        cdef uint8_t* out = put(start, rows)
        for place in range(len(self.formats)):
            before = <TableSnapshot>base.tables[place]
            after = <TableSnapshot>new.tables[place]
            if not before.count and not after.count:
                out = put(out, 0)  # The section is its flags alone.
            else:
                out = self.put_section(out, before, after, new.tick, old is None)
        return PyBytes_FromStringAndSize(<char*>start, out - start)

    cdef uint8_t* put_section(
        self, uint8_t* out, TableSnapshot old, TableSnapshot new, int64_t tick, bint full
    ) except NULL:
        """Write one table's section at `out`, and return where it ends."""
        cdef PublicPart shared = public_part_of(new)
        cdef int64_t baseline = public_part_of(old).serial
        # Another viewer's section serves this one if both went from the same rows to the same rows.
        cdef bint reuse = not full and shared.baseline_serial == baseline
        if reuse and not has_private_columns(new.format):
            return put_bytes(out, shared.section, 0, len(shared.section))
        # The first viewer's section is kept for the others, with where each column starts in it.
        cdef Py_ssize_t* offsets = NULL
        if not full and shared.column_offsets == NULL:
            offsets = new_offsets(new.format.column_count)
            shared.column_offsets = offsets

        cdef Matching rows = self.match_rows(old, new, tick)
        cdef uint8_t* flags = out
        out = put(out, 0)  # Each part that is written below sets its flag here.
        if rows.removed_count:
            flags[0] |= HAS_REMOVED
            out = put_gaps(out, rows.removed, rows.removed_count)
        if rows.updated_count < rows.kept_count:
            flags[0] |= HAS_HELD
            memcpy(out, rows.updated_bits, (rows.kept_count + 7) // 8)
            out += (rows.kept_count + 7) // 8

        cdef uint8_t* columns_start = out
        cdef Py_ssize_t column
        for column in range(new.format.column_count):
            if offsets:
                offsets[column] = out - flags
            if not new.moved[column]:
                continue
            if reuse and new.format.columns[column].audience == EVERYONE:
                out = put_bytes(
                    out,
                    shared.section,
                    shared.column_offsets[column],
                    shared.column_offsets[column + 1],
                )
            else:
                out = put_column(out, &rows, column)
        if offsets:
            offsets[new.format.column_count] = out - flags
        if out > columns_start:
            flags[0] |= HAS_COLUMNS
            out = put(out, END_OF_COLUMNS)

        if rows.added_count:
            flags[0] |= HAS_ADDED
            out = put_added(out, new, rows.added, rows.added_count, tick, full)
        if offsets:
            shared.section = PyBytes_FromStringAndSize(<char*>flags, out - flags)
            shared.baseline_serial = baseline
        return out

    cdef Matching match_rows(self, TableSnapshot old, TableSnapshot new, int64_t tick) except *:
        """Find the removed, added and kept rows, by walking both snapshots in order of id."""
        cdef Matching rows = Matching(
            <int64_t*>room_in(self.removed, old.count, sizeof(int64_t)),
            <int64_t*>room_in(self.added, new.count, sizeof(int64_t)),
            <Updated*>room_in(self.updated, new.count, sizeof(Updated)),
            <uint8_t*>room_in(self.updated_bits, new.count // 8 + 1, 1),
            <int64_t*>room_in(self.residuals, 4 * new.count, sizeof(int64_t)),
            0, 0, 0, 0,
        )
        cdef Py_ssize_t before = 0, after = 0
        memset(rows.updated_bits, 0, new.count // 8 + 1)
        while before < old.count or after < new.count:
            if comes_first(old, before, new, after):
                rows.removed[rows.removed_count] = before
                rows.removed_count += 1
                before += 1
            elif comes_first(new, after, old, before):
                rows.added[rows.added_count] = after
                rows.added_count += 1
                after += 1
            else:
                keep(&rows, row_of(old, before), row_of(new, after), tick)
                before += 1
                after += 1
        return rows


cdef inline bint comes_first(
    TableSnapshot rows, Py_ssize_t position, TableSnapshot others, Py_ssize_t other_position
) noexcept:
    """Whether a row has a lower id than the other snapshot's. A snapshot's end comes last."""
    if position == rows.count:
        return False
    if other_position == others.count:
        return True
    return row_of(rows, position).id < row_of(others, other_position).id


cdef inline void keep(Matching* rows, RowHeader* before, RowHeader* after, int64_t tick) noexcept:
    """Count a row that both snapshots have, and list it if it was updated on this tick."""
    if after.as_of == tick:
        rows.updated_bits[rows.kept_count >> 3] |= 1 << (rows.kept_count & 7)
        rows.updated[rows.updated_count] = Updated(cells_of(before), cells_of(after))
        rows.updated_count += 1
    rows.kept_count += 1


cdef Py_ssize_t* new_offsets(Py_ssize_t columns) except NULL:
    cdef Py_ssize_t* offsets = <Py_ssize_t*>PyMem_Calloc(columns + 1, sizeof(Py_ssize_t))
    if offsets == NULL:
        raise MemoryError
    return offsets


cdef inline uint8_t* put_bytes(
    uint8_t* out, bytes source, Py_ssize_t start, Py_ssize_t end
) except NULL:
    memcpy(out, <char*>source + start, end - start)
    return out + (end - start)


cdef uint8_t* put_gaps(uint8_t* out, int64_t* rising, Py_ssize_t count) noexcept:
    """Write a list of rising numbers: their count, and then the gap before each."""
    cdef int64_t previous = -1, number
    out = put(out, count)
    for number in rising[:count]:
        out = put(out, number - previous - 1)
        previous = number
    return out


cdef inline void note_residual(Residuals* found, Py_ssize_t place, int64_t residual) noexcept:
    """Keep a row's residual, unless it is 0. An `if` here would often be mispredicted."""
    found.places[found.count] = place
    found.values[found.count] = zigzag(residual)
    found.count += residual != 0


cdef Py_ssize_t size_of(Residuals found) noexcept:
    """About how many bytes some residuals take, counting one byte for each gap."""
    cdef Py_ssize_t size = found.count
    cdef uint64_t value
    for value in found.values[:found.count]:
        size += varint_size(value)
    return size


cdef uint8_t* put_column(uint8_t* out, Matching* rows, Py_ssize_t column) noexcept:
    """Write one column, as still or as linear, whichever is shorter. If no row moved, skip it."""
    cdef Py_ssize_t count = rows.updated_count, place
    cdef int64_t* room = rows.residual_room
    cdef Residuals still = Residuals(room, <uint64_t*>room + count, 0)
    cdef Residuals linear = Residuals(room + 2 * count, <uint64_t*>room + 3 * count, 0)
    cdef Updated* updated = rows.updated
    cdef int64_t motion
    for place in range(count):
        motion = updated[place].after[column].motion
        note_residual(&still, place, motion)
        note_residual(&linear, place, motion - updated[place].before[column].motion)
    if not still.count:
        return out
    cdef bint is_linear = size_of(linear) < size_of(still)
    cdef Residuals shorter = linear if is_linear else still
    out = put(out, column_code(column, is_linear))
    out = put_gaps(out, shorter.places, shorter.count)
    cdef uint64_t value
    for value in shorter.values[:shorter.count]:
        out = put(out, value)
    return out


cdef uint8_t* put_added(
    uint8_t* out, TableSnapshot new, int64_t* added, Py_ssize_t count, int64_t tick, bint full
) noexcept:
    """Write the added rows: the gaps between their ids, and then their values column by column.

    A full state also has each row's age and motion, so that the next shared delta applies to it.
    """
    cdef int64_t previous = -1, position
    cdef Py_ssize_t column
    out = put(out, count)
    for position in added[:count]:
        out = put(out, row_of(new, position).id - previous - 1)
        previous = row_of(new, position).id
    if full:
        for position in added[:count]:
            out = put(out, zigzag(tick - row_of(new, position).as_of))
    for column in range(new.format.column_count):
        for position in added[:count]:
            out = put(out, zigzag(cells_of(row_of(new, position))[column].value))
        if full:
            for position in added[:count]:
                out = put(out, zigzag(cells_of(row_of(new, position))[column].motion))
    return out
