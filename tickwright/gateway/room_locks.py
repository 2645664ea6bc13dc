"""Room passwords, kept only as digests.

A slow hash would hold up the lobby, so they are keyed instead: without the server's secret a
saved room gives nothing to guess against.
"""

import hmac
import unicodedata
from collections.abc import Sequence

from tickwright.protocol import TickwrightError, wire
from tickwright.room.text import MAX_PASSWORD_CHARS


def check_password_length(password: str) -> None:
    """Raise INVALID_ARGUMENT for a room password that is too long."""
    if len(password) > MAX_PASSWORD_CHARS:
        too_long = f"a password has at most {MAX_PASSWORD_CHARS} characters"
        raise TickwrightError(wire.INVALID_ARGUMENT, too_long)


class RoomLocks:
    """Makes and checks the keyed digests of room passwords."""

    def __init__(self, secrets: Sequence[bytes]) -> None:
        """The first secret makes new locks. Locks that were made with the others still open."""
        self._keys = [hmac.digest(each, b"tickwright/room", "sha256") for each in secrets]

    def lock(self, room_id: str, password: str) -> str:
        """The digest to keep for a room's password, or nothing for a room without one."""
        return password and _digest(self._keys[0], room_id, password)

    def check(self, room_id: str, lock: str, password: str) -> None:
        """Raise WRONG_PASSWORD unless the password fits the lock, or there is no lock."""
        digests = (_digest(key, room_id, password).encode() for key in self._keys)
        if lock and not any(hmac.compare_digest(each, lock.encode()) for each in digests):
            raise TickwrightError(wire.WRONG_PASSWORD, "the password is wrong")


def _digest(key: bytes, room_id: str, password: str) -> str:
    # Keyboards differ in how they compose accents.
    typed = unicodedata.normalize("NFKC", password)
    return hmac.digest(key, f"{room_id} {typed}".encode(), "sha256").hex()
