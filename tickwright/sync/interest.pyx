"""Interest management: which positioned rows a viewer gets, by reach, update rate and budget."""

from tickwright.sim.schema import MAX_PRIORITY

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from tickwright.protocol.varint cimport varint_size, zigzag
from tickwright.sim.arguments cimport cells_in
from tickwright.sim.fixed cimport magnitude
from tickwright.sim.spatial cimport search
from tickwright.sync.view_snapshot cimport Cell, ViewSnapshot, TableSnapshot, cells_of, row_of
from tickwright.sync.replicated_table cimport HOLD, SEND, Pick, ReplicatedTable, source_row
from tickwright.sync.replicated_world cimport Positioned, ReplicatedWorld
from tickwright.sync.scratch cimport room_in
from tickwright.sync.table_format cimport NONE, SentColumn


cdef enum:
    DISTANCE_BITS = 12


cdef int64_t max_priority = MAX_PRIORITY
MAX_COORDINATE = 1 << 60


@cython.final
cdef class AreaOfInterest:
    """The area round one viewer from which a game's `Interest` sends it rows."""

    def __cinit__(self, interest, bint is_spectator, bint has_budget):
        self.radius = int(interest.radius)
        self.margin = int(interest.margin)
        self.periods[:] = [int(min(each, INT64_MAX)) for each in interest.periods]
        self.budget = int(min(interest.budget_bytes, INT64_MAX)) if has_budget else 0
        self.largest_viewport = int(interest.max_viewport)
        if is_spectator:  # A spectator has no row to follow.
            self.largest_viewport = max(self.largest_viewport, self.radius)
        self.set_viewport(0, 0, 0, 0)

    def set_viewport(self, x, y, half_width, half_height):
        """Make the area a box. With no width or height, go back to following the seat's row."""
        self.is_following = not self.largest_viewport or half_width <= 0 or half_height <= 0
        if self.is_following:
            self.half_width = self.half_height = self.radius
            return
        self.is_sphere = False
        self.x = min(max(x, -MAX_COORDINATE), MAX_COORDINATE)
        self.y = min(max(y, -MAX_COORDINATE), MAX_COORDINATE)
        self.half_width = min(half_width, <object>self.largest_viewport)
        self.half_height = min(half_height, <object>self.largest_viewport)

    cdef bint covers(self, int64_t x, int64_t y, int64_t dz, int64_t margin) noexcept:
        """Whether a point is in the area, widened by `margin`. `dz` is from `height_above`."""
        cdef int64_t dx = magnitude(x - self.x), dy = magnitude(y - self.y)
        cdef int64_t reach = self.half_width + margin
        if dx > reach or dy > self.half_height + margin:
            return False
        if not -reach <= dz <= reach:
            return False
        return not self.is_following or dx * dx + dy * dy + dz * dz <= reach * reach

    cdef uint8_t* mark_candidates(self, ReplicatedWorld replicated, int64_t seat) except NULL:
        """Return a byte for each positioned row, which is set if the viewer might be sent the row.

        Those are the seat's own rows, and the rows in the box round the area and its margin.
        """
        cdef Py_ssize_t total = replicated.positioned_count
        cdef uint8_t* marks = <uint8_t*>room_in(replicated.marks, total, 1)
        cdef int64_t* found = <int64_t*>room_in(replicated.found, total, sizeof(int64_t))
        cdef Py_ssize_t count = search(
            cells_in(replicated.grid.cells), self.x, self.y, self.half_width + self.margin,
            self.half_height + self.margin, False, found, total,
        )
        cdef int64_t number
        memset(marks, False, total)
        for number in found[:count]:
            marks[number] = True
        number = NONE if seat == NONE else replicated.seats[seat].first_owned
        while number != NONE:
            marks[number] = True
            number = replicated.positioned[number].next_owned
        return marks

    cdef bint rank_if_in_reach(
        self, Pick* pick, Positioned row, int64_t dz, TableSnapshot old, int64_t tick
    ) noexcept:
        """Return whether a row that is not the viewer's own is in the area.

        If it is, set the pick's rank for the byte budget, and hold it back unless an update is due.
        """
        cdef bint is_known = pick.last_position != NONE
        if not self.covers(row.x, row.y, dz, self.margin if is_known else 0):
            return False
        if old.format.is_shared:  # Players predict on from it, so it is never held back.
            return True
        cdef int64_t dx = row.x - self.x, dy = row.y - self.y
        cdef int64_t square = dx * dx + dy * dy + dz * dz
        cdef int64_t reach = max(self.half_width, self.half_height)
        cdef int64_t near = reach * reach // 9
        # The three rings end at a third of the reach, at two thirds, and at the edge.
        cdef int ring = (square > near) + (square > 4 * near)
        cdef int64_t period = self.periods[ring]
        if is_known and tick - row_of(old, pick.last_position).as_of < period:
            pick.update = HOLD
        cdef int64_t farthest = reach + self.margin
        cdef int64_t distance_step = (2 * farthest * farthest >> DISTANCE_BITS) + 1
        if self.budget:
            pick.rank = (max_priority + 1 - old.format.priority) << DISTANCE_BITS
            pick.rank |= square // distance_step
        return True

    cdef int apply_budget(
        self, ReplicatedWorld replicated, ViewSnapshot old, Pick* picks, Py_ssize_t count
    ) except -1:
        """Hold back the picks that do not fit in the byte budget.

        Half of the budget goes to the best ranks. The other rows take turns at the rest of it.
        """
        cdef Pick** wanting = <Pick**>room_in(replicated.ranking, count, sizeof(Pick*))
        cdef Py_ssize_t wanting_count = 0, place
        cdef int64_t total = 0, left = self.budget
        cdef Pick* pick
        for place in range(count):
            pick = picks + place
            if pick.rank != NONE and pick.update == SEND:
                pick.cost = cost_of(
                    pick,
                    <ReplicatedTable>replicated.tables[pick.table],
                    <TableSnapshot>old.tables[pick.table],
                )
            if pick.cost:
                wanting[wanting_count] = pick
                wanting_count += 1
                total += pick.cost
        if total <= left:
            return 0

        qsort(wanting, wanting_count, sizeof(Pick*), compare_by_rank)
        for pick in wanting[:wanting_count]:
            pick.update = HOLD
        for pick in wanting[:wanting_count]:
            if left - pick.cost < self.budget // 2:
                break
            pick.update = SEND
            left -= pick.cost
        serve_in_rotation(self, picks, count, left)
        return 0


cdef int64_t cost_of(Pick* pick, ReplicatedTable source, TableSnapshot old) noexcept:
    """About how many bytes a row's update takes, if the client expects it to move as before."""
    cdef bint is_new = pick.last_position == NONE
    cdef int64_t* row = source_row(source, pick.position)
    cdef int64_t cost = varint_size(pick.id) if is_new else 0, value
    cdef SentColumn column
    cdef Cell before
    for column in source.format.columns[:source.format.column_count]:
        value = row[column.place] >> column.drop_bits if column.audience <= pick.clearance else 0
        if is_new:
            cost += varint_size(zigzag(value))
            continue
        before = cells_of(row_of(old, pick.last_position))[column.number]
        if value != before.value + before.motion:
            cost += 1 + varint_size(zigzag(value - before.value - before.motion))
    return cost


cdef int compare_by_rank(const void* left, const void* right) noexcept nogil:
    """Order picks by rank. Ties keep their order, so that every C library sorts alike."""
    cdef Pick* a = (<Pick**>left)[0]
    cdef Pick* b = (<Pick**>right)[0]
    if a.rank != b.rank:
        return -1 if a.rank < b.rank else 1
    return (a > b) - (a < b)


cdef inline bint is_past_cursor(AreaOfInterest area, Pick* pick) noexcept:
    if pick.table != area.cursor_table:
        return pick.table > area.cursor_table
    return pick.id > area.cursor_id


cdef void serve_in_rotation(
    AreaOfInterest area, Pick* picks, Py_ssize_t count, int64_t left
) noexcept:
    """Spend what is left on the rows held back, going on from where the last tick stopped."""
    cdef Py_ssize_t first = 0, turn
    cdef bint served = False
    cdef Pick* pick
    while first < count and not is_past_cursor(area, picks + first):
        first += 1
    for turn in range(count):
        pick = picks + (first + turn) % count
        if not pick.cost or pick.update == SEND:
            continue
        # One row always goes, or a row dearer than the whole budget would stop the rotation.
        if served and pick.cost > left:
            break
        pick.update = SEND
        left -= pick.cost
        served = True
        area.cursor_table = pick.table
        area.cursor_id = pick.id
