"""One point of view on a world: a seat's, a team's or a spectator's."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from tickwright.sim.row_access cimport RowBase, as_row, current_cells
from tickwright.sync.interest cimport AreaOfInterest, height_above
from tickwright.sync.view_snapshot cimport ViewSnapshot, TableSnapshot, find_row, new_snapshot
from tickwright.sync.replicated_table cimport SEND, Pick, ReplicatedTable, source_row
from tickwright.sync.replicated_world cimport (
    Identity, Positioned, ReplicatedWorld, clearance, owner_of,
)
from tickwright.sync.scratch cimport room_in
from tickwright.sync.table_format cimport NONE, OWNER, TEAM, VIEWERS, TableFormat


# For each positioned row, whether the viewer's vision and interest reach it. NULL stands for all.
cdef struct Reach:
    uint8_t* seen
    uint8_t* nearby


@cython.final
cdef class Viewpoint:
    """Decides which rows and events one viewer is told of.

    A seat's team is read from the world, so give `team` only without a seat. A `whole` view has no
    byte budget and, without a seat, reaches everywhere.
    """

    cdef readonly ViewSnapshot snapshot, previous
    cdef ReplicatedWorld replicated
    cdef Identity who
    cdef bint is_fogged
    # None if every positioned row is in reach.
    cdef AreaOfInterest area

    def __cinit__(
        self,
        ReplicatedWorld source not None,
        *,
        int64_t seat=NONE,
        int64_t team=NONE,
        bint all_seeing=False,
        bint whole=False,
    ):
        game = source.world.game
        if not NONE <= seat < len(source.seat_table):
            raise ValueError(f"there is no seat {seat} among {len(source.seat_table)}")
        self.snapshot = self.previous = ViewSnapshot.empty(source.schema.formats)
        self.replicated = source
        self.who = Identity(seat, team, all_seeing)
        self.is_fogged = bool(game.vision) and not all_seeing
        if game.interest and not (whole and seat == NONE):
            self.area = AreaOfInterest(game.interest, seat == NONE, not whole)

    def set_viewport(self, x, y, half_width, half_height):
        """Make the area a box. With no width or height, go back to following the seat's row."""
        if self.area is not None:
            self.area.set_viewport(x, y, half_width, half_height)

    def look(self):
        """Take the next snapshot. The one before it stays in `previous`."""
        self.catch_up()
        self.follow()
        cdef ReplicatedWorld replicated = self.replicated
        cdef list old = self.snapshot.tables, new = [None] * len(old)
        cdef Reach reach = Reach(NULL, NULL)
        if self.is_fogged:
            reach.seen = replicated.seen_by(self.who.team)
        if self.area is not None:
            reach.nearby = self.area.mark_candidates(replicated, self.who.seat)

        # Pick the rows of every table first, since they share one byte budget.
        cdef Pick* picks = NULL
        cdef Py_ssize_t count = 0, place
        cdef ReplicatedTable source
        for place in range(len(old)):
            source = <ReplicatedTable>replicated.tables[place]
            new[place] = source.known_snapshot(<TableSnapshot>old[place], replicated.tick)
            if new[place] is None:
                picks = <Pick*>room_in(replicated.picks, count + source.count, sizeof(Pick))
                count += self.pick_rows(
                    place, source, <TableSnapshot>old[place], reach, picks + count
                )
        if self.area is not None and self.area.budget:
            self.area.apply_budget(replicated, self.snapshot, picks, count)

        # Then make each table's snapshot from its own run of the picks.
        cdef Py_ssize_t start = 0, end = 0
        for place in range(len(old)):
            if new[place] is not None:
                continue
            while end < count and picks[end].table == place:
                end += 1
            source = <ReplicatedTable>replicated.tables[place]
            new[place] = source.next_snapshot(
                <TableSnapshot>old[place], picks + start, end - start, replicated.tick
            )
            start = end
        self.previous = self.snapshot
        self.snapshot = new_snapshot(replicated.tick, new)
        return self.snapshot

    def hears(self, event):
        """This viewer's clearance for an event's columns, or None if it is not told at all."""
        cdef RowBase row = as_row(event, "event")
        cdef TableFormat format = self.replicated.format_of(row)
        self.catch_up()
        cdef int64_t* cells = current_cells(row)
        cdef int64_t allowed = clearance(self.replicated, format, cells, self.who)
        if format.audience != VIEWERS:
            return allowed if format.audience <= allowed else None
        if self.who.seat != NONE and allowed == OWNER:
            return allowed
        self.follow()
        cdef int64_t x = cells[format.x], y = cells[format.y]
        if self.area is not None:
            if not self.area.covers(x, y, height_above(self.area, format, cells), 0):
                return None
        cdef bint needs_sight = self.is_fogged and allowed < TEAM
        if needs_sight and not self.replicated.sees_point(self.who.team, x, y):
            return None
        return allowed

    cdef int catch_up(self) except -1:
        """Catch up with the world, and with the seat's team in it."""
        self.replicated.refresh()
        if self.who.seat != NONE:
            self.who.team = self.replicated.seats[self.who.seat].team
        return 0

    cdef int follow(self) except -1:
        """Centre the area on the seat's own row. With no such row, it stays where it was."""
        if self.who.seat == NONE or self.area is None or not self.area.is_following:
            return 0
        cdef ReplicatedWorld replicated = self.replicated
        cdef int64_t* followed = replicated.seats[self.who.seat].followed
        cdef TableFormat format
        if followed:
            format = (<ReplicatedTable>replicated.tables[replicated.followed_table]).format
            self.area.x = followed[format.x]
            self.area.y = followed[format.y]
            self.area.is_sphere = format.z != NONE
            if self.area.is_sphere:
                self.area.z = followed[format.z]
        return 0

    cdef Py_ssize_t pick_rows(
        self, Py_ssize_t place, ReplicatedTable source, TableSnapshot old, Reach reach, Pick* picks
    ) noexcept:
        """Write a pick for each row of a table that the viewer may know of, and return how many."""
        cdef ReplicatedWorld replicated = self.replicated
        cdef TableFormat format = source.format
        cdef bint is_positioned = format.audience == VIEWERS
        cdef uint8_t* seen = NULL
        cdef uint8_t* nearby = NULL
        cdef Positioned* positioned = NULL
        if is_positioned and reach.seen:
            seen = reach.seen + source.first_positioned
        if is_positioned and reach.nearby:
            nearby = reach.nearby + source.first_positioned
            positioned = replicated.positioned + source.first_positioned

        cdef Py_ssize_t count = 0, last = 0, position = -1
        cdef int64_t* row
        cdef int64_t tick = replicated.tick
        cdef int64_t allowed, dz
        cdef Pick pick
        while True:
            position = next_marked(nearby, position + 1, source.count)
            if position == source.count:
                return count
            row = source_row(source, position)
            allowed = clearance(replicated, format, row, self.who)
            if not is_positioned and format.audience > allowed:
                continue  # The row is private to another seat or team.
            if seen and not seen[position] and allowed != OWNER:
                continue  # The row is in the fog.
            pick = Pick(place, position, NONE, row[0], allowed, SEND, NONE, 0)
            pick.last_position = find_row(old, pick.id, &last)
            if nearby and self.who.seat != NONE and owner_of(format, row) == self.who.seat:
                # The seat's own rows are sent wherever they are, and first.
                pick.rank = NONE if format.is_shared else 0
            elif nearby:
                dz = height_above(self.area, format, row)
                if not self.area.rank_if_in_reach(&pick, positioned[position], dz, old, tick):
                    continue
            picks[count] = pick
            count += 1


cdef inline Py_ssize_t next_marked(uint8_t* marks, Py_ssize_t start, Py_ssize_t end) noexcept:
    """The first marked place from `start` on, or `end`. With no marks, every place counts."""
    if marks == NULL:
        return start
    cdef uint8_t* found = <uint8_t*>memchr(marks + start, True, end - start)
    return found - marks if found else end
