cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t


cdef class Storage:
    cdef readonly object spec
    # Rises whenever a row's position or key changes. Indexes are rebuilt when it has.
    cdef readonly int64_t layout
    # Rises whenever a pointer to a row may have gone stale.
    cdef int64_t epoch
    # Owns `cells`. Arrays that were handed out keep it alive after the table has outgrown it.
    cdef cnp.ndarray memory
    cdef int64_t* cells
    # For each slot, whether its row has been despawned. A slot is a position before `settle`.
    cdef uint8_t* removed
    cdef Py_ssize_t width, limit, capacity, slots, removed_count

    cdef Py_ssize_t first_slot_from(self, int64_t entity) noexcept
    cdef Py_ssize_t slot_of(self, int64_t entity) noexcept
    cdef void remove(self, Py_ssize_t slot) noexcept
    cdef void close_gaps(self) noexcept
    cdef void drop_first(self, Py_ssize_t count) noexcept
    cdef int check_room(self, Py_ssize_t kept, Py_ssize_t extra) except -1
    cdef int64_t* add_slots(self, Py_ssize_t count) except NULL
    cdef int64_t* replace_rows(self, Py_ssize_t count) except NULL
    cdef int grow_to(self, Py_ssize_t needed) except -1


cdef inline Py_ssize_t settled_count(Storage storage) noexcept:
    """Close the gaps that despawned rows left, and return how many rows there are."""
    if storage.removed_count:
        storage.close_gaps()
    return storage.slots
