"""Turns two pictures into the delta between them."""

import numpy as np

from tests.oracles.feed.delta import (
    BORN,
    FRESH,
    GONE,
    HAS_ADDED,
    HAS_COLUMNS,
    HAS_HELD,
    HAS_REMOVED,
    LOW_57_BITS,
    NEW,
    OLD,
    PLACE,
    RESIDUAL,
    WORK_WIDTH,
    varint_size,
    zigzag,
)
from tests.oracles.feed.picture import AS_OF, ID, VALUES, Picture
from tests.oracles.feed.schema import WIDTH

_MAX_VARINT_BYTES = 10


def _put(out, at, value):
    while value < 0 or value > 127:
        out[at] = value & 127 | 128
        value = (value >> 7) & LOW_57_BITS
        at += 1
    out[at] = value
    return at + 1


def _put_gaps(out, at, work, column, count):
    at, previous = _put(out, at, count), -1
    for place in range(count):
        at = _put(out, at, work[place, column] - previous - 1)
        previous = work[place, column]
    return at


def _put_column(old, new, column, fresh, work, out, at):
    """Write one column of the refreshed rows, if it changed, and note its motion in `new`."""
    value = VALUES + 2 * column
    plain_cost = linear_cost = count = 0
    for place in range(fresh):
        before, after = work[place, OLD], work[place, NEW]
        motion = new[after, value + 1] = new[after, value] - old[before, value]
        if motion != 0:
            plain_cost += 1 + varint_size(zigzag(motion))
        residual = motion - old[before, value + 1]
        if residual != 0:
            linear_cost += 1 + varint_size(zigzag(residual))
            work[count, PLACE], work[count, RESIDUAL] = place, residual
            count += 1
    if plain_cost == 0:
        return at
    linear = 1 if linear_cost < plain_cost else 0
    if not linear:
        count = 0
        for place in range(fresh):
            motion = new[work[place, NEW], value + 1]
            if motion != 0:
                work[count, PLACE], work[count, RESIDUAL] = place, motion
                count += 1
    at = _put_gaps(out, _put(out, at, 1 + 2 * column + linear), work, PLACE, count)
    for place in range(count):
        at = _put(out, at, zigzag(work[place, RESIDUAL]))
    return at


def _encode(
    layout,
    old,
    old_starts,
    new,
    new_starts,
    tick,
    full,
    work,
    out,
):
    at = _put(out, np.int64(0), new_starts[-1])
    for table in range(len(layout)):
        before, end = old_starts[table], old_starts[table + 1]
        gone = born = kept = fresh = 0
        for after in range(new_starts[table], new_starts[table + 1]):
            while before < end and old[before, ID] < new[after, ID]:
                work[gone, GONE] = before - old_starts[table]
                before, gone = before + 1, gone + 1
            if before < end and old[before, ID] == new[after, ID]:
                work[kept, FRESH] = new[after, AS_OF] == tick
                work[fresh, OLD], work[fresh, NEW] = before, after
                before, kept, fresh = before + 1, kept + 1, fresh + work[kept, FRESH]
            else:
                work[born, BORN] = after
                born += 1
        for rest in range(before, end):
            work[gone, GONE] = rest - old_starts[table]
            gone += 1

        flags_at, flags = at, 0
        at += 1
        if gone:
            at, flags = _put_gaps(out, at, work, GONE, gone), flags | HAS_REMOVED
        if fresh < kept:
            for place in range(0, kept, 8):
                bits = 0
                for bit in range(min(8, kept - place)):
                    bits |= work[place + bit, FRESH] << bit
                out[at] = bits
                at += 1
            flags |= HAS_HELD
        columns_at = at
        for column in range(layout[table, WIDTH]):
            at = _put_column(old, new, column, fresh, work, out, at)
        if at > columns_at:
            out[at] = 0
            at, flags = at + 1, flags | HAS_COLUMNS
        if born:
            for place in range(born):
                work[place, PLACE] = new[work[place, BORN], ID]
            at, flags = _put_gaps(out, at, work, PLACE, born), flags | HAS_ADDED
            # A full state also has each row's age and motion, so the next shared delta applies.
            last = VALUES + 2 * layout[table, WIDTH]
            for cell in range(AS_OF if full else VALUES, last, 1 if full else 2):
                for place in range(born):
                    value = new[work[place, BORN], cell]
                    at = _put(out, at, zigzag(tick - value if cell == AS_OF else value))
        out[flags_at] = flags
    return at


class DeltaEncoder:
    def __init__(self, schema):
        self._schema = schema
        self._empty = Picture(schema)
        self._work = np.zeros((0, WORK_WIDTH), np.int64)
        self._out = np.zeros(0, np.uint8)

    def encode(self, old, new):
        """The delta from `old`, or a full state. A delta fills in the motion of `new`'s rows."""
        base = old or self._empty
        rows = max(len(base.rows), len(new.rows)) + 1
        if len(self._work) < rows:
            self._work = np.zeros((rows, WORK_WIDTH), np.int64)
            cells = (rows + len(new.starts)) * (2 + new.rows.shape[1])
            self._out = np.empty(cells * _MAX_VARINT_BYTES, np.uint8)
        pictures = (base.rows, base.starts, new.rows, new.starts)
        size = _encode(self._schema.layout, *pictures, new.tick, old is None, self._work, self._out)
        return self._out[:size].tobytes()
