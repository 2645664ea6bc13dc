"""Decides which of a player's inputs applies on each tick, on the server and in prediction."""

cimport cython
from libc.stdint cimport int64_t

cdef enum:
    # A client that is this many inputs ahead may have stopped sending until it is acknowledged.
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
    winning, except that each input that sets a `once` field gets a tick to itself.
    """

    def __cinit__(self, fields, int64_t max_lag=0):
        self.waiting = []
        self.held = (0,) * (1 + len(fields))
        self.max_lag = max_lag
        self.once_places = tuple([place for place, each in enumerate(fields) if each.once])

    def restart(self, held, waiting=(), int64_t applied=0):
        """Begin again from the input that a world holds, with `waiting` still to come."""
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
        """Count an input without queueing it if it would change nothing, as most inputs would not.

        Returns whether the input was counted. If it was not, the caller must `push` it.
        """
        cdef TimedInput last
        if timed.view_tick:
            return False
        if not self.waiting:
            if not self.is_held(timed.values):
                return False
            self.applied = timed.sequence
            return True
        # Merge a repeat into the last waiting input. Otherwise one early input would cause every
        # later one to be queued behind it.
        last = self.waiting[-1]
        if last.view_tick or last.tick > timed.tick:
            return False
        if last.values != timed.values or self.sets_once_field(last.values):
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
        """Take the input for a tick, as (lag, *fields). Returns None if the held input repeats."""
        cdef list waiting = self.waiting
        cdef TimedInput taken = None
        cdef bint has_once_field = False
        if not waiting or (<TimedInput>waiting[0]).tick > tick:
            return None
        if (<TimedInput>waiting[-1]).sequence - self.applied > LONG_WAIT_INPUTS:
            self.had_effect = True
        while waiting and (<TimedInput>waiting[0]).tick <= tick:
            taken = waiting.pop(0)
            has_once_field = self.sets_once_field(taken.values)
            if has_once_field:
                break
        self.applied = taken.sequence
        cdef int64_t lag = 0
        if taken.view_tick:
            lag = min(max(tick - taken.view_tick, 0), self.max_lag)
        cdef tuple entry = (lag,) + taken.values
        if has_once_field:
            self.hold((lag,) + self.held_part_of(taken.values))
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
        """Set every held field to 0, and return that input. Returns None if all were 0 already."""
        if not any(self.held):
            return None
        self.hold((0,) * len(self.held))
        return self.held

    cpdef bint sets_once_field(self, values) except -1:
        """Whether an input's values set any `once` field."""
        for place in self.once_places:
            if values[place] != 0:
                return True
        return False

    cpdef tuple held_part_of(self, values):
        """The values that stay after an input's tick, which have each `once` field at 0."""
        cdef list kept = list(values)
        for place in self.once_places:
            kept[place] = 0
        return tuple(kept)


cpdef str input_fault(fields, values):
    """Say what is wrong with an input's values. Returns an empty string if they are valid."""
    cdef Py_ssize_t place
    if len(values) != len(fields):
        return f"an input has {len(fields)} values, not {len(values)}"
    for place, each in enumerate(fields):
        value = values[place]
        if not each.low <= value <= each.high:
            return f"input {each.name} must be from {each.low} to {each.high}, not {value}"
    return ""
