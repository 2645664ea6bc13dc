"""What both ends of the delta codec share. docs/protocol.md specifies the bytes.

Each column is sent as residuals against its last value or against linear extrapolation, whichever
is shorter on that tick. Gaps and values are kept apart because LZ4 then finds the patterns.
"""

HAS_REMOVED, HAS_HELD, HAS_COLUMNS, HAS_ADDED = 1, 2, 4, 8
LOW_57_BITS = (1 << 57) - 1
LOW_63_BITS = (1 << 63) - 1

# Columns of the kernels' work matrix.
OLD, NEW, GONE, BORN, FRESH, PLACE, RESIDUAL, WORK_WIDTH = range(8)


def zigzag(value: int) -> int:
    return (value << 1) ^ (value >> 63)


def varint_size(value: int) -> int:
    size = 1
    while value < 0 or value > 127:
        value = (value >> 7) & LOW_57_BITS
        size += 1
    return size


def unzigzag(value: int) -> int:
    return ((value >> 1) & LOW_63_BITS) ^ -(value & 1)
