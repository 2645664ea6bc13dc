cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class TimedInput:
    cdef readonly int64_t sequence
    # The tick that it is meant for.
    cdef readonly int64_t tick
    cdef readonly tuple values
    # The tick at which its sender was drawing the world, or 0 for no lag compensation.
    cdef readonly int64_t view_tick


@cython.final
cdef class InputQueue:
    # Oldest first.
    cdef list waiting
    # The input that the world has between ticks, as (lag, *fields). Its `once` fields are 0.
    cdef readonly tuple held
    # The last tuple of values found equal to `held`, or None. Its repeats need no comparing.
    cdef tuple same_as_held
    # The sequence of the last input taken.
    cdef readonly int64_t applied
    cdef readonly int64_t max_lag
    # The places of the `once` fields among an input's values.
    cdef tuple once_places
    # Whether an input has had an effect since `take_had_effect` was last called.
    cdef bint had_effect

    cpdef push(self, TimedInput timed)
    cpdef tuple take(self, int64_t tick)
    cpdef tuple release(self)
    cpdef bint sets_once_field(self, values) except -1
    cpdef tuple held_part_of(self, values)
    cdef void hold(self, tuple held) noexcept
    cdef bint is_held(self, tuple values) except -1
    cdef bint absorb(self, TimedInput timed) except -1
    cdef bint take_had_effect(self) noexcept


cpdef str input_fault(fields, values)
