"""Short codes for rooms and parties."""

import secrets
from collections.abc import Container

# The alphabet has no character that is mistaken for another when read aloud or copied by eye.
_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_LENGTH = 6


def new_code(*taken: Container[str]) -> str:
    """Make a random code that is in none of these collections."""
    while True:
        code = "".join(secrets.choice(_LETTERS) for _ in range(_LENGTH))
        if not any(code in each for each in taken):
            return code


def as_issued(typed: str) -> str:
    """A code, or a longer id, without the spaces, dashes and lower case that people add."""
    key = "".join(typed.split()).replace("-", "")
    return key.upper() if len(key) == _LENGTH else key
