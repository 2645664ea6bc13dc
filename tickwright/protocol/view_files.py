"""What workers and gateways agree on about the files of a game's view."""

import xxhash

PIECE_BYTES = 128 << 10
"""A file crosses the bus in pieces of this size, so that no message holds up the others."""


def digest_of(data: bytes) -> str:
    """The name of some content. It guards against accidents, not against a hostile worker."""
    return xxhash.xxh3_128_hexdigest(data)
