cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t


cdef class Packed:
    # Hidden from Python, since native code trusts the offsets in it.
    cdef cnp.ndarray cells


cdef object as_python_integer(value, name)
cdef int64_t convert_integer(value, name) except? -1
cdef object without_fraction(value, rounding, name)
cdef Py_ssize_t as_count(value, name) except -1
cdef cnp.ndarray as_array(value, int dimensions, name)
cdef cnp.ndarray integer_array(values, name)
cdef cnp.ndarray zeros(Py_ssize_t size)
cdef cnp.ndarray array_over(owner, int64_t* start, Py_ssize_t rows, Py_ssize_t width, bint matrix)


cdef inline bint read_plain_integer(value, int64_t* result) noexcept:
    """Store `value` in `result` if it is an `int` that fits in 64 bits, and say whether it is."""
    cdef int overflow = 0
    if type(value) is not int:
        return False
    result[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow


cdef inline int64_t as_integer(value, name) except? -1:
    """`value` as a 64-bit integer. Anything else raises an error that says `name`."""
    cdef int64_t result = 0
    if read_plain_integer(value, &result):
        return result
    return convert_integer(value, name)


cdef inline int64_t saturated(value, name) except? -1:
    """An integer to compare with. One beyond 64 bits becomes the nearest that fits."""
    cdef int64_t result = 0
    if read_plain_integer(value, &result):
        return result
    return max(min(as_python_integer(value, name), <object>INT64_MAX), <object>INT64_MIN)


cdef inline int64_t* cells_in(cnp.ndarray array) noexcept:
    return <int64_t*>cnp.PyArray_DATA(array)
