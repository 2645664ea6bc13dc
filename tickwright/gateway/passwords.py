"""Argon2id on threads of its own, and limits on guessing."""

import asyncio
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets
from tickwright.room.text import MAX_PASSWORD_CHARS

T = TypeVar("T")

MIN_PASSWORD_CHARS = 8
_THREADS = 2
_MAX_WAITING = 128
_GUESSES_A_NAME = (1 / 12, 5)
_GUESSES_AN_ADDRESS = (1, 60)
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)


class Passwords:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._threads = ThreadPoolExecutor(_THREADS, "argon2")
        self._waiting = 0
        self._by_name = KeyedBuckets(*_GUESSES_A_NAME)
        self._by_address = KeyedBuckets(*_GUESSES_AN_ADDRESS)

    async def hash(self, password: str, address: str) -> str:
        if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
            limits = f"{MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS}"
            raise TickwrightError(wire.INVALID_ARGUMENT, f"a password has {limits} characters")
        self._charge(address)
        return await self._run(lambda: _HASHER.hash(_normal(password)))

    async def matches(self, name: str, password: str, stored: str | None, address: str) -> bool:
        """With no stored hash it does the same work, so an unknown name takes as long."""

        def check() -> bool:
            try:
                if stored is None:
                    _HASHER.hash(_normal(password))
                return stored is not None and _HASHER.verify(stored, _normal(password))
            except (VerificationError, InvalidHashError):
                return False

        self._charge(address)
        if not self._by_name[name].take(self._loop.time()):
            raise _too_many()
        if right := await self._run(check):
            self._by_name[name].refund()
            self._by_address[address].refund()
        return right

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _charge(self, address: str) -> None:
        """An address that is exempt has no name."""
        if address and not self._by_address[address].take(self._loop.time()):
            raise _too_many()

    async def _run(self, work: Callable[[], T]) -> T:
        if self._waiting >= _MAX_WAITING:
            raise TickwrightError(wire.SERVER_FULL, "too many passwords are being checked")
        self._waiting += 1
        try:
            return await self._loop.run_in_executor(self._threads, work)
        finally:
            self._waiting -= 1


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)


def _too_many() -> TickwrightError:
    return TickwrightError(wire.RATE_LIMITED, "too many attempts; wait a minute and try again")
