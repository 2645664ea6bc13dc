"""What plain and sealed KCP datagrams have in common: a 32-bit conv, and then a kind."""

from libc.stdint cimport uint8_t, uint32_t

cdef enum:
    # A plain datagram has its first KCP command here.
    KIND_AT = 4
    FIRST_SEALED_KIND = 0xE0
    SEALED_DATA = 0xE3
    MAX_KCP_BYTES = 1400


cdef inline uint32_t read_u32(const uint8_t* at) noexcept:
    return at[0] | at[1] << 8 | at[2] << 16 | <uint32_t>at[3] << 24


cdef inline void write_u32(uint8_t* at, uint32_t value) noexcept:
    cdef int place
    for place in range(4):
        at[place] = <uint8_t>(value >> 8 * place)
