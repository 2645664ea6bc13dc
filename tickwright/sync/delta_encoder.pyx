"""Turns two pictures into the delta between them. `delta.pxd` has a sketch of the bytes.

Viewers who agree on a table's public part share its bytes: all of the section if the table has no
private columns, and otherwise each public column.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from tickwright.sync.delta cimport (
    HAS_ADDED,
    HAS_COLUMNS,
    HAS_HELD,
    HAS_REMOVED,
    MAX_VARINT_BYTES,
    put,
    varint_size,
    zigzag,
)
from tickwright.sync.picture cimport (
    Cell,
    Picture,
    PublicPart,
    RowHeader,
    TablePicture,
    cells_of,
    check_formats,
    public_part_of,
    row_of,
)
from tickwright.sync.scratch cimport room_in
from tickwright.sync.table_format cimport EVERYONE, has_private_columns


# A row that both pictures have, and that was updated on this tick.
cdef struct Updated:
    Cell* before
    Cell* after


# How the rows of a new picture of a table line up with those of the old one.
cdef struct Matching:
    # Positions in the old picture.
    int64_t* removed
    # Positions in the new one.
    int64_t* added
    Updated* updated
    # One bit for each row that both have, set if it was updated.
    uint8_t* updated_bits
    Py_ssize_t removed_count, added_count, updated_count, kept_count


@cython.final
cdef class DeltaEncoder:
    """Encodes the pictures of one schema."""

    cdef tuple formats
    cdef Picture empty
    cdef bytearray output, removed, added, updated, updated_bits

    def __cinit__(self, schema):
        self.formats = schema.formats
        self.empty = Picture.empty(self.formats)
        self.output = bytearray()
        self.removed = bytearray()
        self.added = bytearray()
        self.updated = bytearray()
        self.updated_bits = bytearray()

    def encode(self, Picture old, Picture new not None):
        """The delta from `old`, which is the picture taken just before `new`, or a full state."""
        cdef Picture base = self.empty if old is None else old
        cdef Py_ssize_t rows = 0, numbers = 1, place
        cdef TablePicture before, after
        check_formats(base, self.formats)
        check_formats(new, self.formats)
        for place in range(len(self.formats)):
            before = <TablePicture>base.tables[place]
            after = <TablePicture>new.tables[place]
            rows += after.count
            numbers += before.count + (after.count + 2) * (after.width + 1)
        cdef uint8_t* start = <uint8_t*>room_in(self.output, numbers, MAX_VARINT_BYTES)
        cdef uint8_t* out = put(start, rows)
        for place in range(len(self.formats)):
            before = <TablePicture>base.tables[place]
            after = <TablePicture>new.tables[place]
            if not before.count and not after.count:
                out = put(out, 0)
            else:
                out = self.put_section(out, before, after, new.tick, old is None)
        return PyBytes_FromStringAndSize(<char*>start, out - start)

    cdef uint8_t* put_section(
        self, uint8_t* out, TablePicture old, TablePicture new, int64_t tick, bint full
    ) except NULL:
        cdef PublicPart shared = public_part_of(new)
        cdef int64_t baseline = public_part_of(old).serial
        cdef bint reuse = not full and shared.baseline_serial == baseline
        if reuse and not has_private_columns(new.format):
            return put_bytes(out, shared.section, 0, len(shared.section))
        cdef Py_ssize_t* offsets = NULL
        if not full and shared.column_offsets == NULL:
            offsets = shared.column_offsets = new_offsets(new.format.column_count)

        cdef Matching rows = self.match_rows(old, new, tick)
        cdef uint8_t* flags = out
        out = put(out, 0)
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
                out = put_column(out, rows.updated, rows.updated_count, column)
        if offsets:
            offsets[new.format.column_count] = out - flags
        if out > columns_start:
            flags[0] |= HAS_COLUMNS
            out = put(out, 0)

        if rows.added_count:
            flags[0] |= HAS_ADDED
            out = put_added(out, new, rows.added, rows.added_count, tick, full)
        if offsets:
            shared.section = PyBytes_FromStringAndSize(<char*>flags, out - flags)
            shared.baseline_serial = baseline
        return out

    cdef Matching match_rows(self, TablePicture old, TablePicture new, int64_t tick) except *:
        """Walk both pictures in order of id."""
        cdef Matching rows = Matching(
            <int64_t*>room_in(self.removed, old.count, sizeof(int64_t)),
            <int64_t*>room_in(self.added, new.count, sizeof(int64_t)),
            <Updated*>room_in(self.updated, new.count, sizeof(Updated)),
            <uint8_t*>room_in(self.updated_bits, new.count // 8 + 1, 1),
            0, 0, 0, 0,
        )
        cdef Py_ssize_t before = 0, after = 0
        memset(rows.updated_bits, 0, new.count // 8 + 1)
        while before < old.count or after < new.count:
            if after == new.count or (
                before < old.count and row_of(old, before).id < row_of(new, after).id
            ):
                rows.removed[rows.removed_count] = before
                rows.removed_count += 1
                before += 1
            elif before == old.count or row_of(new, after).id < row_of(old, before).id:
                rows.added[rows.added_count] = after
                rows.added_count += 1
                after += 1
            else:
                keep(&rows, row_of(old, before), row_of(new, after), tick)
                before += 1
                after += 1
        return rows


cdef inline void keep(Matching* rows, RowHeader* before, RowHeader* after, int64_t tick) noexcept:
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
    """A count, and then how many numbers each one skips."""
    cdef int64_t previous = -1, number
    out = put(out, count)
    for number in rising[:count]:
        out = put(out, number - previous - 1)
        previous = number
    return out


cdef inline int64_t residual(Updated row, Py_ssize_t column, bint linear) noexcept:
    """How far a value is from where the client would have it: still, or moving as before."""
    return row.after[column].motion - (row.before[column].motion if linear else 0)


cdef uint8_t* put_column(uint8_t* out, Updated* rows, Py_ssize_t count, Py_ssize_t column) noexcept:
    """The column and its mode, the gaps between the rows that have a residual, and those."""
    cdef Py_ssize_t[2] sizes = [0, 0]
    cdef Py_ssize_t[2] counts = [0, 0]
    cdef Py_ssize_t place, previous = -1
    cdef int64_t value
    cdef int mode
    for place in range(count):
        for mode in range(2):
            value = residual(rows[place], column, mode)
            sizes[mode] += (value != 0) * (1 + varint_size(zigzag(value)))
            counts[mode] += value != 0
    if not counts[0]:
        return out
    cdef bint linear = sizes[1] < sizes[0]
    out = put(out, 1 + 2 * column + linear)
    out = put(out, counts[linear])
    for place in range(count):
        if residual(rows[place], column, linear):
            out = put(out, place - previous - 1)
            previous = place
    for place in range(previous + 1):
        value = residual(rows[place], column, linear)
        if value:
            out = put(out, zigzag(value))
    return out


cdef uint8_t* put_added(
    uint8_t* out, TablePicture new, int64_t* added, Py_ssize_t count, int64_t tick, bint full
) noexcept:
    """The gaps between the ids, and then the values column by column.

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
