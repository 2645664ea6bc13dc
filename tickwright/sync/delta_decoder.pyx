"""Applies a delta to a snapshot. `delta.pxd` has a sketch of the bytes.

Nothing in a delta is trusted: every byte is read through `take`, and every position through
`get_gaps`, which check their bounds.
"""

from tickwright.protocol import TickwrightError, wire

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from tickwright.protocol.varint cimport MAX_VARINT_BYTES, unzigzag
from tickwright.sync.delta cimport (
    END_OF_COLUMNS,
    HAS_ADDED,
    HAS_COLUMNS,
    HAS_HELD,
    HAS_REMOVED,
    column_of,
    is_linear_code,
)
from tickwright.sync.view_snapshot cimport (
    Cell,
    ViewSnapshot,
    RowHeader,
    TableSnapshot,
    cells_of,
    check_formats,
    new_snapshot,
    new_table_snapshot,
    row_of,
)
from tickwright.sync.scratch cimport room_in


cdef struct Reader:
    const uint8_t* next
    Py_ssize_t left


# A row that the delta updates.
cdef struct Updated:
    Cell* before
    Cell* after


@cython.final
cdef class DeltaDecoder:
    """Decodes the deltas of one schema."""

    cdef tuple formats
    cdef ViewSnapshot empty
    cdef bytearray numbers, updated

    def __cinit__(self, schema):
        self.formats = schema.formats
        self.empty = ViewSnapshot.empty(self.formats)
        self.numbers = bytearray()
        self.updated = bytearray()

    def decode(self, ViewSnapshot old, int64_t tick, bytes delta not None):
        """The snapshot at `tick`, from a delta on `old` or a full state. Raises TickwrightError."""
        cdef ViewSnapshot base = self.empty if old is None else old
        cdef Reader reader = Reader(<const uint8_t*><char*>delta, len(delta))
        cdef list tables = []
        cdef TableSnapshot table
        cdef uint64_t claimed, rows = 0
        check_formats(base, self.formats)
        try:
            claimed = get_varint(&reader)
            for table in base.tables:
                table = self.get_section(&reader, table, tick, old is None)
                rows += table.count
                tables.append(table)
            if reader.left or rows != claimed:
                raise ValueError("its length does not match its contents")
        except ValueError as error:
            why = f"the delta of tick {tick} is bad: {error}"
            raise TickwrightError(wire.MALFORMED, why) from None
        return new_snapshot(tick, tables)

    cdef TableSnapshot get_section(
        self, Reader* reader, TableSnapshot old, int64_t tick, bint full
    ):
        """Read one table's section, and return the table's new rows."""
        cdef uint64_t flags = get_varint(reader)
        cdef TableSnapshot kept = self.get_kept(reader, old, flags, tick)
        if not flags & HAS_ADDED:
            return kept
        return merged(kept, self.get_added(reader, kept, tick, full))

    cdef TableSnapshot get_kept(
        self, Reader* reader, TableSnapshot old, uint64_t flags, int64_t tick
    ):
        """Read `removed`, `held` and `columns`, and return the rows that are left, updated."""
        cdef Py_ssize_t removed_count = 0
        if flags & HAS_REMOVED:
            removed_count = self.get_gaps(reader, old.count)
        cdef int64_t* removed = <int64_t*>room_in(self.numbers, removed_count, sizeof(int64_t))
        cdef TableSnapshot kept = new_table_snapshot(old.format, old.count - removed_count)
        cdef const uint8_t* updated_bits = NULL
        if flags & HAS_HELD:
            updated_bits = take(reader, (kept.count + 7) // 8)

        cdef Updated* updated = <Updated*>room_in(self.updated, kept.count, sizeof(Updated))
        cdef Py_ssize_t updated_count = 0, skipped = 0, position, column
        cdef RowHeader* before
        cdef RowHeader* after
        for position in range(kept.count):
            while skipped < removed_count and removed[skipped] == position + skipped:
                skipped += 1
            before = row_of(old, position + skipped)
            after = row_of(kept, position)
            memcpy(after, before, kept.width * sizeof(int64_t))
            if updated_bits and not bit_at(updated_bits, position):
                continue  # A row that is held back keeps its age and its motions.
            after.as_of = tick
            for column in range(old.format.column_count):
                cells_of(after)[column].motion = 0
            updated[updated_count] = Updated(cells_of(before), cells_of(after))
            updated_count += 1
        if flags & HAS_COLUMNS:
            self.get_columns(reader, updated, updated_count, old.format.column_count)
        return kept

    cdef int get_columns(
        self, Reader* reader, Updated* rows, Py_ssize_t count, Py_ssize_t columns
    ) except -1:
        """Read `columns`, and give each updated row its new motions and values."""
        cdef uint64_t code = get_varint(reader), column, first_allowed = 0
        cdef Py_ssize_t residuals
        cdef int64_t* places
        cdef int64_t place
        cdef Updated row
        while code != END_OF_COLUMNS:
            column = column_of(code)
            if not first_allowed <= column < <uint64_t>columns:
                raise ValueError("a column is out of order or past the end of its table")
            first_allowed = column + 1
            if is_linear_code(code):  # Each row moves as it did before, plus its residual.
                for row in rows[:count]:
                    row.after[column].motion = row.before[column].motion
            residuals = self.get_gaps(reader, count)
            places = <int64_t*>room_in(self.numbers, residuals, sizeof(int64_t))
            for place in places[:residuals]:
                rows[place].after[column].motion += unzigzag(get_varint(reader))
            for row in rows[:count]:
                row.after[column].value += row.after[column].motion
            code = get_varint(reader)
        return 0

    cdef TableSnapshot get_added(self, Reader* reader, TableSnapshot kept, int64_t tick, bint full):
        """Read `added`, and return the new rows. In a full state they have ages and motions."""
        cdef Py_ssize_t count = self.get_gaps(reader, INT64_MAX - 1), position, column
        cdef Py_ssize_t columns = kept.format.column_count
        if count > kept.format.limit - kept.count:
            raise ValueError(f"it claims {kept.count + count} rows, more than the table's limit")
        # Every value takes at least a byte, so a short message cannot claim much memory.
        if columns and count > reader.left // columns:
            raise ValueError("it runs past its own end")
        cdef int64_t* ids = <int64_t*>room_in(self.numbers, count, sizeof(int64_t))
        cdef TableSnapshot added = new_table_snapshot(kept.format, count)
        memset(added.cells, 0, count * added.width * sizeof(int64_t))
        for position in range(count):
            row_of(added, position).id = ids[position]
            row_of(added, position).as_of = tick - (unzigzag(get_varint(reader)) if full else 0)
        for column in range(columns):
            for position in range(count):
                cells_of(row_of(added, position))[column].value = unzigzag(get_varint(reader))
            for position in range(count if full else 0):
                cells_of(row_of(added, position))[column].motion = unzigzag(get_varint(reader))
        return added

    cdef Py_ssize_t get_gaps(self, Reader* reader, int64_t end) except -1:
        """Read rising numbers below `end` into `self.numbers`, and return how many."""
        cdef uint64_t count = get_varint(reader), gap
        if count > <uint64_t>reader.left:
            raise ValueError("a list is longer than the state")
        cdef int64_t* numbers = <int64_t*>room_in(self.numbers, count, sizeof(int64_t))
        cdef int64_t lowest = 0
        cdef Py_ssize_t place
        for place in range(<Py_ssize_t>count):
            gap = get_varint(reader)
            if gap >= <uint64_t>(end - lowest):
                raise ValueError("a position is past the end of its table")
            numbers[place] = lowest + gap
            lowest = numbers[place] + 1
        return count


cdef TableSnapshot merged(TableSnapshot kept, TableSnapshot added):
    """The kept and the added rows together, in order of id."""
    cdef TableSnapshot both = new_table_snapshot(kept.format, kept.count + added.count)
    cdef Py_ssize_t from_kept = 0, from_added = 0
    cdef RowHeader* source
    cdef bint kept_is_next
    while from_kept + from_added < both.count:
        if from_kept == kept.count or from_added == added.count:
            kept_is_next = from_added == added.count
        elif row_of(kept, from_kept).id == row_of(added, from_added).id:
            raise ValueError("an added row is already there")
        else:
            kept_is_next = row_of(kept, from_kept).id < row_of(added, from_added).id
        source = row_of(kept, from_kept) if kept_is_next else row_of(added, from_added)
        memcpy(row_of(both, from_kept + from_added), source, both.width * sizeof(int64_t))
        from_kept += kept_is_next
        from_added += not kept_is_next
    return both


cdef inline bint bit_at(const uint8_t* bits, Py_ssize_t position) noexcept:
    return bits[position >> 3] >> (position & 7) & 1


cdef inline const uint8_t* take(Reader* reader, Py_ssize_t size) except NULL:
    """Move past the next `size` bytes, and return the first of them."""
    if size > reader.left:
        raise ValueError("it runs past its own end")
    reader.next += size
    reader.left -= size
    return reader.next - size


cdef inline uint64_t get_varint(Reader* reader) except? 0xFFFFFFFFFFFFFFFF:
    cdef uint64_t value = 0, byte
    cdef int place
    for place in range(MAX_VARINT_BYTES):
        byte = take(reader, 1)[0]
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value
    raise ValueError("a number is longer than 64 bits")
