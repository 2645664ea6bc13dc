# Memory that is used again on every tick, and grows as needed.

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_GET_SIZE, PyByteArray_Resize


cdef inline void* room_in(bytearray scratch, Py_ssize_t count, size_t item_size) except NULL:
    """The start of `scratch`, once it can hold `count` items. Growing keeps what it holds."""
    cdef Py_ssize_t size = (count + 1) * item_size
    if PyByteArray_GET_SIZE(scratch) < size:
        PyByteArray_Resize(scratch, size + size // 2)
    return PyByteArray_AS_STRING(scratch)
