# What the delta encoder and decoder share. docs/protocol.md specifies the bytes.
#
#     delta   = row count, then a section for each table
#     section = flags, [removed], [held], [columns], [added]
#
#     removed = the positions of the rows that have gone
#     held    = a bit for each row that is left: 1 if it is updated, 0 if it is held back
#     columns = for each column that changed: its code, the rows that have a residual, and their
#               residuals; then a 0
#     added   = the ids of the new rows, then their values, column by column
#
# A value's motion is how much it changed at its row's last update. The client expects a new motion
# to be 0 or, in a linear column, the same as the last one. A residual is how far that is wrong. The
# encoder chooses whichever is shorter for each column, on each tick.
#
# Positions and ids rise, so each is sent as its gap from the one before. Gaps and values are kept
# apart because LZ4 then finds the patterns.

from libc.stdint cimport uint64_t


# A section's flags, which say which of its parts follow.
cdef enum:
    HAS_REMOVED = 1
    HAS_HELD = 2
    HAS_COLUMNS = 4
    HAS_ADDED = 8


# A column's code is 1 + 2 * column, plus 1 if the column is linear.
cdef enum:
    END_OF_COLUMNS = 0


cdef inline Py_ssize_t column_code(Py_ssize_t column, bint is_linear) noexcept:
    return 1 + 2 * column + is_linear


cdef inline uint64_t column_of(uint64_t code) noexcept:
    return (code - 1) >> 1


cdef inline bint is_linear_code(uint64_t code) noexcept:
    return (code - 1) & 1
