"""Applies a delta to a picture."""

import numpy as np

from tests.oracles.feed.delta import (
    BORN,
    GONE,
    HAS_ADDED,
    HAS_COLUMNS,
    HAS_HELD,
    HAS_REMOVED,
    LOW_63_BITS,
    NEW,
    OLD,
    PLACE,
    WORK_WIDTH,
    unzigzag,
)
from tests.oracles.feed.picture import AS_OF, ID, VALUES, Picture
from tests.oracles.feed.schema import WIDTH
from tickwright.protocol import TickwrightError, wire


def _get(data, at):
    value = np.int64(0)
    for shift in range(0, 64, 7):
        byte = np.int64(data[at])
        value |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return value, at
    raise ValueError("a number is longer than 64 bits")


def _get_gaps(data, at, work, column, limit):
    count, at = _get(data, at)
    if count < 0 or count > len(work):
        raise ValueError("a list is longer than the state")
    previous = -1
    for place in range(count):
        gap, at = _get(data, at)
        if gap < 0 or gap >= limit - previous - 1:
            raise ValueError("a position is past the end of its table")
        previous = work[place, column] = previous + 1 + gap
    return count, at


def _decode(
    layout,
    old,
    old_starts,
    new,
    new_starts,
    tick,
    full,
    work,
    spare,
    data,
    at,
):
    """`spare` takes one table's kept rows and then its added ones, which are merged into `new`."""
    written = 0
    for table in range(len(layout)):
        width, first = layout[table, WIDTH], old_starts[table]
        size, last = old_starts[table + 1] - first, VALUES + 2 * width
        flags, at = _get(data, at)
        gone = born = kept = fresh = passed = 0
        if flags & HAS_REMOVED:
            gone, at = _get_gaps(data, at, work, GONE, size)
        for place in range(size):
            if passed < gone and work[passed, GONE] == place:
                passed += 1
                continue
            for cell in range(last):
                spare[kept, cell] = old[first + place, cell]
            if not flags & HAS_HELD or np.int64(data[at + kept // 8]) >> (kept % 8) & 1:
                spare[kept, AS_OF] = tick
                for cell in range(VALUES + 1, last, 2):
                    spare[kept, cell] = 0
                work[fresh, OLD], work[fresh, NEW] = first + place, kept
                fresh += 1
            kept += 1
        if flags & HAS_HELD:
            at += (kept + 7) // 8
        previous = -1
        while flags & HAS_COLUMNS:
            code, at = _get(data, at)
            if code == 0:
                break
            column, linear = (code - 1) >> 1, (code - 1) & 1
            if column <= previous or column >= width:
                raise ValueError("a column is out of order or past the end of its table")
            previous, value = column, VALUES + 2 * column
            for place in range(fresh * linear):
                spare[work[place, NEW], value + 1] = old[work[place, OLD], value + 1]
            count, at = _get_gaps(data, at, work, PLACE, fresh)
            for place in range(count):
                residual, at = _get(data, at)
                spare[work[work[place, PLACE], NEW], value + 1] += unzigzag(residual)
            for place in range(fresh):
                spare[work[place, NEW], value] += spare[work[place, NEW], value + 1]
        if flags & HAS_ADDED:
            born, at = _get_gaps(data, at, work, BORN, np.int64(LOW_63_BITS - 1))
            for cell in range(AS_OF, last):
                for place in range(born):
                    value = 0
                    if full or (cell >= VALUES and (cell - VALUES) % 2 == 0):
                        value, at = _get(data, at)
                    spare[kept + place, ID] = work[place, BORN]
                    value = unzigzag(value)
                    spare[kept + place, cell] = tick - value if cell == AS_OF else value
        left, right = 0, kept
        while left < kept or right < kept + born:
            if right == kept + born or (left < kept and spare[left, ID] < spare[right, ID]):
                source, left = left, left + 1
            elif left == kept or spare[right, ID] < spare[left, ID]:
                source, right = right, right + 1
            else:
                raise ValueError("an added row is already there")
            for cell in range(last):
                new[written, cell] = spare[source, cell]
            written += 1
        new_starts[table + 1] = written
    return at


class DeltaDecoder:
    def __init__(self, schema):
        self._schema = schema
        self._empty = Picture(schema)
        self._spare = Picture(schema)
        self._work = np.zeros((0, WORK_WIDTH), np.int64)

    def decode(self, old, tick, delta):
        base, data = old or self._empty, np.frombuffer(bytearray(delta), np.uint8)
        try:
            rows, at = _get(data, 0)
            # Every added row takes at least a byte, so a short message cannot claim much memory.
            if not 0 <= rows <= min(self._schema.max_rows, base.starts[-1] + len(data)):
                raise ValueError(f"it claims {rows} rows")
            new = Picture(self._schema, rows)
            new.tick = tick
            if len(self._work) < max(len(base.rows), rows):
                self._work = np.zeros((2 * max(len(base.rows), rows), WORK_WIDTH), np.int64)
            self._spare.reserve(rows)
            pictures = (base.rows, base.starts, new.rows, new.starts)
            scratch = (self._work, self._spare.rows)
            at = _decode(self._schema.layout, *pictures, tick, old is None, *scratch, data, at)
            if at != len(data) or new.starts[-1] != rows:
                raise ValueError("its length does not match its contents")
        except (ValueError, IndexError) as error:
            why = error if isinstance(error, ValueError) else "it runs past its own end"
            raise TickwrightError(
                wire.MALFORMED, f"the delta of tick {tick} is bad: {why}"
            ) from None
        return new
