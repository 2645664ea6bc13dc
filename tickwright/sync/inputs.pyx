"""From inputs as they were sent to inputs as they apply, on the server and in prediction."""

cimport cython
from libc.stdint cimport int64_t

cdef enum:
    # A sender this far ahead of what has applied may have stopped until it is told.
    LONG_WAIT_INPUTS = 32


@cython.final
cdef class TimedInput:
    """A player's input, with its number and the tick that it is for."""

    def __cinit__(self, int64_t sequence, int64_t tick, tuple values not None, int64_t view_tick=0):
        self.sequence = sequence
        self.tick = tick
        self.values = values
        self.view_tick = view_tick

    def repeated(self):
        """The input that an InputAgain after this one stands for."""
        view_tick = self.view_tick + 1 if self.view_tick else 0
        return TimedInput(self.sequence + 1, self.tick + 1, self.values, view_tick)

    def __eq__(self, other):
        if not isinstance(other, TimedInput):
            return NotImplemented
        cdef TimedInput theirs = other
        return (
            self.sequence == theirs.sequence
            and self.tick == theirs.tick
            and self.view_tick == theirs.view_tick
            and self.values == theirs.values
        )


@cython.final
cdef class InputQueue:
    """One seat's waiting inputs.

    A late input applies on the next tick. Several that are due together merge, the last one
    winning, except that each one-off command gets a tick to itself.
    """

    def __cinit__(self, fields, int64_t max_lag=0):
        self.waiting = []
        self.held = (0,) * (1 + len(fields))
        self.max_lag = max_lag
        self.command_places = tuple([place for place, each in enumerate(fields) if each.once])

    def restart(self, held, waiting=(), int64_t applied=0):
        """Begin again from what a world holds, with these inputs still to come."""
        self.hold(tuple(held))
        self.waiting = [<TimedInput?>each for each in waiting]
        self.applied = applied

    cpdef push(self, TimedInput timed):
        """Add an input after all that are waiting."""
        cdef TimedInput earlier
        if timed is None:
            raise TypeError("an input cannot be None")
        # After a change of pace the ticks step back. Earlier inputs must not hold up later ones.
        for earlier in reversed(self.waiting):
            if earlier.tick <= timed.tick:
                break
            earlier.tick = timed.tick
        self.waiting.append(timed)

    cdef void hold(self, tuple held) noexcept:
        self.held = held
        self.same_as_held = None

    cdef bint is_held(self, tuple values) except -1:
        """Whether the world holds these values, with no lag."""
        if values is not self.same_as_held and (0,) + values == self.held:
            self.same_as_held = values
        return values is self.same_as_held

    cdef bint absorb(self, TimedInput timed) except -1:
        """Account for an input without queueing it, if it would change nothing. Most are so."""
        cdef TimedInput last
        if timed.view_tick:
            return False
        if not self.waiting:
            if not self.is_held(timed.values):
                return False
            self.applied = timed.sequence
            return True
        # Or one early input would have all that follow it queued too.
        last = self.waiting[-1]
        if last.view_tick or last.tick > timed.tick or last.values != timed.values:
            return False
        if self.has_command(last.values):
            return False
        last.sequence = timed.sequence
        return True

    def first_tick(self):
        """The tick that the first waiting input is for, or None if none is waiting."""
        return (<TimedInput>self.waiting[0]).tick if self.waiting else None

    def is_waiting(self, timed):
        """Whether this very input has yet to be taken."""
        for each in self.waiting:
            if each is timed:
                return True
        return False

    def remove(self, timed):
        """Forget this very input, if it is waiting."""
        self.waiting = [each for each in self.waiting if each is not timed]

    def remove_through(self, int64_t sequence):
        """Forget the waiting inputs up to and including this one."""
        while self.waiting and (<TimedInput>self.waiting[0]).sequence <= sequence:
            del self.waiting[0]

    cpdef tuple take(self, int64_t tick):
        """(lag, *fields) for this tick, or None if the held input simply repeats."""
        cdef list waiting = self.waiting
        cdef TimedInput taken = None
        cdef bint is_command = False
        if not waiting or (<TimedInput>waiting[0]).tick > tick:
            return None
        if (<TimedInput>waiting[-1]).sequence - self.applied > LONG_WAIT_INPUTS:
            self.had_effect = True
        while waiting and (<TimedInput>waiting[0]).tick <= tick and not is_command:
            taken = waiting.pop(0)
            is_command = self.has_command(taken.values)
        self.applied = taken.sequence
        cdef int64_t lag = 0
        if taken.view_tick:
            lag = min(max(tick - taken.view_tick, 0), self.max_lag)
        cdef tuple entry = (lag,) + taken.values
        if is_command:
            self.hold((lag,) + self.without_command(taken.values))
        elif entry == self.held:
            return None
        else:
            self.hold(entry)
        self.had_effect = True
        return entry

    cdef bint take_had_effect(self) noexcept:
        """Whether an input has had an effect since the last call, so its sender should be told."""
        cdef bint had_effect = self.had_effect
        self.had_effect = False
        return had_effect

    cpdef tuple release(self):
        """Let go of everything, as for a player who has gone. None if nothing was held."""
        if not any(self.held):
            return None
        self.hold((0,) * len(self.held))
        return self.held

    cpdef bint has_command(self, values) except -1:
        """Whether any one-off field of these values is set."""
        for place in self.command_places:
            if values[place] != 0:
                return True
        return False

    cpdef tuple without_command(self, values):
        """These values, with each one-off field at 0."""
        cdef list kept = list(values)
        for place in self.command_places:
            kept[place] = 0
        return tuple(kept)


cpdef str input_fault(fields, values):
    """What is wrong with these input values, or nothing."""
    cdef Py_ssize_t place
    if len(values) != len(fields):
        return f"an input has {len(fields)} values, not {len(values)}"
    for place, each in enumerate(fields):
        value = values[place]
        if not each.low <= value <= each.high:
            return f"input {each.name} must be from {each.low} to {each.high}, not {value}"
    return ""
