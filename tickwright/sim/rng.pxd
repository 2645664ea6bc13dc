from libc.stdint cimport int64_t


cdef int64_t next_word(int64_t* state) noexcept nogil
cdef int64_t next_below(int64_t* state, int64_t bound) noexcept nogil
