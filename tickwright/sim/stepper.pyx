"""The order of one tick: seats, inputs, timers, systems, events, and then history.

A game that declares commands or external events has one more stage, after its `before_tick`
systems: the seats' changes are handled, and then the frame's rows. Its timers fire after that.
"""

from tickwright.sim.engine_tables import max_lag_ticks
from tickwright.sim.errors import SetupError
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.seats import Frame

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tickwright.sim.arguments cimport as_integer, cells_in, zeros
from tickwright.sim.events cimport EventQueue, dispatch
from tickwright.sim.history cimport History
from tickwright.sim.table cimport Table
from tickwright.sim.world_state cimport FINISHED, NEXT_EVENT, TICK, WorldState

cnp.import_array()

cdef tuple NOTHING = ()
cdef object frame_class = Frame


@cython.final
cdef class BoundSystem:
    """A system with its arguments. Those in `fetched` are asked for anew on each call."""

    cdef object system
    cdef tuple arguments
    cdef tuple fetched

    def __cinit__(self, system, arguments, fetched):
        self.system = system
        self.arguments = tuple(arguments)
        self.fetched = tuple(fetched)

    def __call__(self):
        if not self.fetched:
            return self.system(*self.arguments)
        cdef list arguments = list(self.arguments)
        for place, fetch in self.fetched:
            arguments[place] = fetch()
        return self.system(*arguments)


@cython.final
@cython.internal
cdef class Range:
    """What one value of a frame's entry may be."""

    cdef str label
    cdef int64_t low, high

    def __cinit__(self, str label, int64_t low, int64_t high):
        self.label = label
        self.low = low
        self.high = high


@cython.final
cdef class Stepper:
    """Runs a world's ticks."""

    cdef WorldState world
    cdef History history
    cdef tuple before_tick, systems, after_tick, queues
    # Whether the game declares commands or external events.
    cdef bint takes_rows
    cdef Table inputs
    # For each value of an entry, which is (seat, lag, *fields).
    cdef list ranges
    # The places of the `once` columns in the table of inputs.
    cdef list once_places
    cdef int64_t last_tick

    def __cinit__(
        self,
        WorldState world not None,
        game,
        before_tick,
        systems,
        after_tick,
        queues,
        History history not None,
    ):
        self.world = world
        self.history = history
        self.takes_rows = game.takes_rows
        self.before_tick = tuple(before_tick)
        self.systems = tuple(systems)
        self.after_tick = tuple(after_tick)
        self.queues = tuple([<EventQueue?>each for each in queues])
        self.inputs = world.table_for(game.input)
        self.last_tick = world.option("ticks")
        self.ranges = [
            Range("an input's seat", 0, len(self.inputs) - 1),
            Range("an input's lag", 0, max_lag_ticks(game.tick_hz)),
        ]
        self.once_places = []
        for place, field in enumerate(game.input_fields, INPUT_FIELDS_START):
            self.ranges.append(Range(f"input {field.name}", int(field.low), int(field.high)))
            if field.once:
                self.once_places.append(place)

    def step_if_plain(self, frame):
        """Run a tick whose frame has only inputs, as most do. Returns False for any other."""
        if self.takes_rows or type(frame) is not frame_class:
            return False
        inputs, changes = <tuple>frame
        if changes is not NOTHING:
            return False
        self.step(inputs, NOTHING, None)
        return True

    cpdef step(self, inputs, changes, deliver_rows):
        """Run one tick. Bad inputs raise before anything changes; `changes` are already checked.

        `deliver_rows` handles the frame's external events and commands, if it has any.
        """
        cdef WorldState world = self.world
        cdef cnp.ndarray entries = None if inputs is NOTHING else self.checked_entries(inputs)
        cdef EventQueue queue
        world.progress[TICK] += 1
        world.announced = []
        for queue in self.queues:
            queue.turns = 0
        for change in changes:
            world._change_seat(change)
        if entries is not None:
            self.apply_inputs(entries)
        if not self.takes_rows:
            self.fire_timers()
        for system in self.before_tick:
            system()
        if self.takes_rows:
            self.dispatch_events()
            if deliver_rows is not None:
                deliver_rows()
            self.fire_timers()
        for system in self.systems:
            system()
        if world.progress[TICK] == self.last_tick:
            world.progress[FINISHED] = True
        self.close_tick()
        if entries is not None:
            self.clear_once_fields(entries)

    cpdef close_tick(self):
        """Deliver the events, run the `after_tick` systems and record positions."""
        cdef WorldState world = self.world
        self.dispatch_events()
        cdef int64_t next_event = world.progress[NEXT_EVENT]
        for system in self.after_tick:
            system()
        if world.progress[NEXT_EVENT] != next_event:
            self.dispatch_events()
        self.history.record(world.progress[TICK])

    cpdef dispatch_events(self):
        """Run handlers until no event is pending."""
        dispatch(self.queues, self.world.announced)

    cdef int fire_timers(self) except -1:
        cdef EventQueue queue
        for queue in self.queues:
            if queue.timers is not None:
                queue.fire_timers(self.world)
        return 0

    cdef cnp.ndarray checked_entries(self, inputs):
        """A frame's inputs as one vector, once each value is known to be in range."""
        if type(inputs) is not tuple and not hasattr(inputs, "__iter__"):
            raise TypeError(f"a frame's inputs are a tuple of tuples, not {repr(inputs)[:80]}")
        cdef tuple given = tuple(inputs), entry
        cdef Py_ssize_t width = len(self.ranges), row, place
        cdef cnp.ndarray entries = zeros(len(given) * width)
        cdef Range allowed
        cdef int64_t value
        for row in range(len(given)):
            entry = self.checked_shape(given[row])
            for place in range(width):
                allowed = <Range>self.ranges[place]
                value = as_integer(entry[place], allowed.label)
                if not allowed.low <= value <= allowed.high:
                    bounds = f"from {allowed.low} to {allowed.high}"
                    raise SetupError(f"{allowed.label} must be {bounds}, not {value}, in {entry}")
                cells_in(entries)[row * width + place] = value
        return entries

    cdef tuple checked_shape(self, entry):
        if type(entry) is tuple and len(<tuple>entry) == len(self.ranges):
            return <tuple>entry
        if hasattr(entry, "__len__") and len(entry) == len(self.ranges):
            return tuple(entry)
        names = ", ".join([column.name for column in self.inputs.spec.columns[1:]])
        raise SetupError(f"each of a frame's inputs is a tuple ({names}), not {repr(entry)[:80]}")

    cdef void apply_inputs(self, cnp.ndarray entries) noexcept:
        """Copy each entry, (seat, lag, *fields), into its seat's input row, after the row's id."""
        cdef Py_ssize_t entry_width = self.inputs.width - 1, start = 0
        cdef int64_t* entry
        while start < cnp.PyArray_DIM(entries, 0):
            entry = cells_in(entries) + start
            memcpy(self.input_row(entry) + 1, entry, entry_width * sizeof(int64_t))
            start += entry_width

    cdef int clear_once_fields(self, cnp.ndarray entries) except -1:
        """Put the `once` fields of the seats that sent anything back to 0."""
        cdef Py_ssize_t entry_width = self.inputs.width - 1, start = 0, place
        cdef int64_t* row
        while start < cnp.PyArray_DIM(entries, 0):
            row = self.input_row(cells_in(entries) + start)
            for place in self.once_places:
                row[place] = 0
            start += entry_width
        return 0

    cdef inline int64_t* input_row(self, int64_t* entry) noexcept:
        """The input row of the seat that an entry is for."""
        cdef int64_t seat = entry[0]
        return self.inputs.cells + seat * self.inputs.width
