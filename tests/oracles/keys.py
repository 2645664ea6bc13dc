"""The keyed index."""

import numpy as np

# The vector holds the bucket count less one, then (key, first, last) for each bucket, then each
# row's successor. Rows are stored one higher than their position, so that zero means none.
_BUCKETS = 1
_MIXER = 2_654_435_769
_LOW_31, _LOW_32 = (1 << 31) - 1, (1 << 32) - 1


def _bucket(cells, key):
    mask = cells[0]
    # Fibonacci hashing, under which consecutive ids hardly ever collide.
    slot = (((key ^ key >> 31) & _LOW_31) * _MIXER & _LOW_32) * (mask + 1) >> 32
    while cells[_BUCKETS + 3 * slot + 1] and cells[_BUCKETS + 3 * slot] != key:
        slot = (slot + 1) & mask
    return int(_BUCKETS + 3 * slot)


def _add(cells, rows, column, start, end):
    successors = _BUCKETS + 3 * (cells[0] + 1)
    for row in range(start, end):
        place = _bucket(cells, rows[row, column])
        if cells[place + 1]:
            cells[successors + cells[place + 2] - 1] = row + 1
        else:
            cells[place], cells[place + 1] = rows[row, column], row + 1
        cells[place + 2] = row + 1


class Index:
    """From `table.index(column)`. It is good until that table's next spawn or despawn."""

    def __init__(self, column):
        self._column = column
        self._room = self._count = 0
        self._layout = -1

    def first(self, key):
        """The position of the first row with this key, or -1."""
        return int(self.cells[_bucket(self.cells, key) + 1] - 1)

    def next(self, position):
        """The position of the next row with the same key, or -1."""
        return int(self.cells[_BUCKETS + 3 * (self.cells[0] + 1) + position] - 1)

    def catch_up(self, rows, count, layout):
        """Index new rows, or all of them if any have moved since `layout` was last given."""
        if layout != self._layout or count > self._room:
            self._room = 1 << max(count.bit_length(), 3)
            self._vector = np.zeros(_BUCKETS + 7 * self._room, np.int64)
            self._vector[0] = 2 * self._room - 1
            self.cells = self._vector.data
            self._layout, self._count = layout, 0
        if count > self._count:
            _add(self._vector, rows, self._column, self._count, count)
            self._count = count
