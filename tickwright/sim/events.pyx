"""Delivers each event to each of its handlers exactly once, in the tick it arose."""

from tickwright.sim.errors import RulesError
from tickwright.sim.schema import Audience

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from tickwright.sim.arguments cimport cells_in
from tickwright.sim.row_access cimport RowBase, new_row, own_copy
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Batch, Table
from tickwright.sim.world_state cimport TICK, WorldState


cdef enum:
    MAX_PASSES = 100_000
    # The columns of a table of timers, as `timers.py` declares them. The event's own follow.
    DUE = 1
    EVERY = 2
    PAYLOAD = 3


@cython.final
cdef class EventQueue:
    """One event type's pending rows and timers, which are world state, and its handlers."""

    def __cinit__(self, Batch batch not None, handlers, Table timers):
        spec = batch.table.spec
        if timers is not None and timers.width - PAYLOAD != batch.table.width - 1:
            raise RulesError(f"event {spec.name} cannot have a column timer_due or timer_every")
        self.batch = batch
        self.handlers = tuple(handlers)
        self.timers = timers
        self.is_announced = spec.audience is not Audience.NOBODY
        self.max_turns = int(min(spec.max_loops or INT64_MAX, INT64_MAX))

    cdef int fire_timers(self, WorldState world) except -1:
        """Raise the events that are due. A timer that repeats is put back, and others go."""
        cdef Table timers = self.timers, events = self.batch.table
        cdef int64_t tick = world.progress[TICK]
        cdef int64_t* timer
        cdef int64_t* event
        cdef Py_ssize_t slot
        for slot in range(settled_count(timers)):
            timer = timers.cells + slot * timers.width
            if timer[DUE] > tick:
                continue
            event = world.spawn_copies(events, 1, cells_in(events.row_layout.defaults))
            memcpy(event + 1, timer + PAYLOAD, (events.width - 1) * sizeof(int64_t))
            timer[DUE] += timer[EVERY]
            if timer[DUE] <= tick:
                timers.remove(slot)
        return 0

    cdef int take_turn(self, list announced) except -1:
        """Give the pending events to each handler. Those raised meanwhile stay pending."""
        cdef Table table = self.batch.table
        cdef Py_ssize_t count = table.slots, slot
        cdef RowBase copy
        self.turns += 1
        self.batch.count = count
        for handler in self.handlers:
            handler()
        if self.is_announced:
            for slot in range(min(count, table.slots)):
                copy = new_row(table.kind)
                own_copy(copy, table.cells + slot * table.width, table.width)
                copy.cells[0] = 0
                announced.append(copy)
        table.drop_first(count)
        return 0


def table_of(RowBase row not None):
    """The table that holds a row, or None if it is loose. A command is refused through this."""
    return row.table


cdef int dispatch(tuple queues, list announced) except -1:
    """Run passes until nothing is pending, adding what players may be told of to `announced`."""
    cdef EventQueue queue, busiest = None
    cdef bint served
    for _ in range(MAX_PASSES + 1):
        served = False
        for queue in queues:
            if queue.batch.table.slots and queue.turns < queue.max_turns:
                queue.take_turn(announced)
                served = True
        if not served:
            return 0
        # Handlers that are kernels run no Python, so the watchdog would otherwise never look.
        PyErr_CheckSignals()
    for queue in queues:
        if busiest is None or queue.turns > busiest.turns:
            busiest = queue
    raise RulesError(
        f"event {busiest.batch.table.spec.name} was still being raised after "
        f"{<object>MAX_PASSES:,} passes in one tick; break the loop, or give the event max_loops"
    )
