"""What both ends of the delta codec share."""

HAS_REMOVED, HAS_HELD, HAS_COLUMNS, HAS_ADDED = 1, 2, 4, 8
LOW_57_BITS = (1 << 57) - 1
LOW_63_BITS = (1 << 63) - 1

# Columns of the kernels' work matrix.
OLD, NEW, GONE, BORN, FRESH, PLACE, RESIDUAL, WORK_WIDTH = range(8)


def zigzag(value):
    return (value << 1) ^ (value >> 63)


def varint_size(value):
    size = 1
    while value < 0 or value > 127:
        value = (value >> 7) & LOW_57_BITS
        size += 1
    return size


def unzigzag(value):
    return ((value >> 1) & LOW_63_BITS) ^ -(value & 1)
