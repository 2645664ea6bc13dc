"""Hashes and checks account passwords with Argon2id, on threads of its own."""

import asyncio
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from tickwright.gateway.guesses import GuessLimiter, Peer
from tickwright.protocol import TickwrightError, wire
from tickwright.room.text import MAX_PASSWORD_CHARS

T = TypeVar("T")

MIN_PASSWORD_CHARS = 8
_THREADS = 2
_MAX_WAITING = 128
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)


class Passwords:
    """Hashes and checks passwords off the event loop.

    Each method raises RATE_LIMITED past a limit on guesses, and SERVER_FULL when too busy.
    """

    def __init__(self, guesses: GuessLimiter) -> None:
        self._guesses = guesses
        self._threads = ThreadPoolExecutor(_THREADS, "argon2")
        self._waiting = 0

    async def hash(self, password: str, peer: Peer) -> str:
        """Check a new password's length, and return the hash to store."""
        if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
            limits = f"{MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS}"
            raise TickwrightError(wire.INVALID_ARGUMENT, f"a password has {limits} characters")
        self._require_capacity()
        self._guesses.charge_address(peer)
        return await self._run(lambda: _HASHER.hash(_normalized(password)))

    async def matches(self, password: str, stored: str | None, peer: Peer, target: str) -> bool:
        """Check a password against a stored hash, counting a wrong one against `target`.

        With no stored hash it does the same work, so that an unknown name takes as long.
        """
        self._require_capacity()
        guess = self._guesses.charge(peer, target)
        is_right = await self._run(lambda: _verify(_normalized(password), stored))
        if is_right:
            guess.refund()
        return is_right

    def close(self) -> None:
        """Stop the threads, and cancel the work that is waiting."""
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _require_capacity(self) -> None:
        if self._waiting >= _MAX_WAITING:
            raise TickwrightError(wire.SERVER_FULL, "too many passwords are being checked")

    async def _run(self, work: Callable[[], T]) -> T:
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._waiting -= 1


def _verify(password: str, stored: str | None) -> bool:
    if stored is None:
        _HASHER.hash(password)
        return False
    try:
        return _HASHER.verify(stored, password)
    except (VerificationError, InvalidHashError):
        return False


def _normalized(password: str) -> str:
    """The password in one Unicode form, since keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
