"""Checks and converts what Python passes to native code, and wraps native memory as arrays.

Native code follows pointers unchecked, so every value from outside comes in through here.
"""

import math
import warnings
from operator import index

import numpy as np

from tickwright.sim.errors import KernelWarning

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

cnp.import_array()


cdef class Packed:
    """An object whose whole state is one int64 vector, `cells`, so that a kernel can take it."""


cdef object as_python_integer(value, name):
    """`value` as an `int` of any size. NumPy's integers and booleans count; floats do not."""
    if isinstance(value, np.bool_):
        return int(value)
    try:
        return index(value)
    except TypeError:
        hint = "; use // or tickwright.sim.fixed" if isinstance(value, (float, np.floating)) else ""
        given = f"{type(value).__name__} {repr(value)[:60]}"
        raise TypeError(f"{name} holds integers, not the {given}{hint}") from None


cdef int64_t convert_integer(value, name) except? -1:
    """The slow half of `as_integer`."""
    whole = as_python_integer(value, name)
    if not INT64_MIN <= whole <= INT64_MAX:
        raise OverflowError(f"{name} cannot hold {whole}, which does not fit in 64 bits")
    return whole


cdef object without_fraction(value, rounding, name):
    """A float rounded, with a warning, and anything else as it is.

    This is for the few arguments with which a game that passes a float already runs.
    """
    if type(value) is int or not isinstance(value, (float, np.floating)):
        return value
    if not math.isfinite(value):
        raise ValueError(f"{name} holds integers, not {value}")
    warnings.warn(
        f"{name} was given a float, which is cut to an integer; use // or tickwright.sim.fixed",
        KernelWarning,
    )
    return rounding(float(value))


cdef Py_ssize_t as_count(value, name) except -1:
    """`value` as a number of rows."""
    cdef int64_t count = as_integer(value, name)
    if count < 0:
        raise ValueError(f"{name} cannot be negative, as {count} is")
    return count


cdef cnp.ndarray as_array(value, int dimensions, name):
    """`value` itself, if it is a writable, contiguous int64 array with so many dimensions."""
    cdef cnp.ndarray array
    if not cnp.PyArray_Check(value):
        given = type(value).__name__
    else:
        array = <cnp.ndarray>value
        if not cnp.PyArray_ISSIGNED(array) or cnp.PyArray_ITEMSIZE(array) != sizeof(int64_t):
            given = f"an array of {value.dtype}"
        elif cnp.PyArray_NDIM(array) != dimensions:
            given = f"an array of shape {value.shape}"
        elif not cnp.PyArray_ISCARRAY(array):
            given = "a strided or read-only array; pass its .copy()"
        else:
            return array
    wanted = "vector" if dimensions == 1 else "matrix"
    raise TypeError(f"{name} must be a contiguous int64 {wanted}, not {given}")


cdef cnp.ndarray integer_array(values, name):
    """An array or a sequence of any kind of integer, as an int64 array. It may be strided."""
    cdef cnp.ndarray array
    if cnp.PyArray_Check(values):
        array = <cnp.ndarray>values
        if cnp.PyArray_TYPE(array) == cnp.NPY_INT64 and cnp.PyArray_ISBEHAVED_RO(array):
            return array
    try:
        given = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if given.size and given.dtype.kind not in "iub":
        raise TypeError(f"{name} holds 64-bit integers, not {repr(values)[:60]}")
    if given.size and given.dtype == np.uint64:
        convert_integer(given.max(), name)
    return given.astype(np.int64)


cdef cnp.ndarray zeros(Py_ssize_t size):
    cdef cnp.npy_intp length = size
    return cnp.PyArray_ZEROS(1, &length, cnp.NPY_INT64, False)


cdef cnp.ndarray array_over(owner, int64_t* start, Py_ssize_t rows, Py_ssize_t width, bint matrix):
    """A writable array over rows of `width` cells: all their cells, or else the first of each.

    The array keeps `owner`, and so the memory, alive.
    """
    cdef cnp.npy_intp[2] shape = [rows, width]
    cdef cnp.npy_intp[2] strides = [width * sizeof(int64_t), sizeof(int64_t)]
    cdef cnp.ndarray array = cnp.PyArray_New(
        cnp.ndarray, 2 if matrix else 1, shape, cnp.NPY_INT64, strides, start, 0,
        cnp.NPY_ARRAY_WRITEABLE, None,
    )
    cnp.set_array_base(array, owner)
    return array
