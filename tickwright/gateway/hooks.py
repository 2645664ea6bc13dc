"""Runs an embedding program's hooks, so that each can delay or fail only its own request."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from inspect import isawaitable, iscoroutinefunction
from typing import Any

import structlog

from tickwright.gateway.binding import Binding
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import Document
from tickwright.room.matchmaking import Matcher, match_by_rating
from tickwright.store.board_rules import Leaderboard
from tickwright.store.key_rules import KeyRule
from tickwright.timeouts import AwakeTimeout

log = structlog.get_logger()

Hook = Callable[[Any], object]

_THREADS_A_KIND = 8
_RESTARTS_A_TIMEOUT = 8


class Refusal(Exception):
    """Raise this in a hook to refuse a request.

    The player gets its message, with the code `REFUSED`.
    """


@dataclass(frozen=True, kw_only=True)
class LoginAttempt:
    """A login whose credentials are good. A new account is made only if the hooks allow it."""

    user_id: str
    """The id of the account, or the id that a new account would get."""
    name: str
    """The name that other players will see."""
    method: str
    """How the player logged in: `guest`, `device`, `password`, `provider` or `token`."""
    address: str
    """The client's IP address."""
    claims: Mapping[str, Any]
    """The claims of a provider's token. They are empty for any other method."""
    is_rename: bool = False
    """Whether the player is asking to take `name` from now on. `method` is then `token`."""
    is_new: bool = False
    """Whether the login would make an account, which does not exist yet."""


@dataclass(frozen=True, kw_only=True)
class JoinAttempt:
    """A request to enter a room or a queue, or to watch a match.

    `game`, `mode`, `seats` and `options` are the settings of the room or the queue.
    """

    user_id: str
    """The id of the player's account."""
    name: str
    """The name that other players see."""
    how: str
    """What the player is doing: `create`, `join`, `queue` or `spectate`."""
    game: str
    mode: str
    """The sync mode: `framesync` or `statesync`."""
    seats: int
    """The number of seats in a full match."""
    options: Mapping[str, str]
    """The game's options by name, as text, with their defaults filled in."""
    region: str = ""
    """The region of a queue, of a room that a queue has made, or of a drop-in world."""
    room_id: str = ""
    """The room's id, for `join` and `spectate` only."""


@dataclass(frozen=True, kw_only=True)
class PickAttempt:
    """A request to play as one of a game's picks."""

    user_id: str
    """The id of the player's account."""
    name: str
    """The name that other players see."""
    game: str
    """The game's name."""
    pick: str
    """The name of the pick, as `Game.picks` has it."""


@dataclass(frozen=True, kw_only=True)
class WriteAttempt:
    """A player's request to put or delete a document of theirs, under a key that they may write."""

    user_id: str
    """The id of the player's account."""
    key: str
    """The document's key."""
    value: Any
    """Any JSON value that is within the limits, or None for a delete."""
    is_delete: bool
    """Whether this is a delete, which tells it from a put of JSON's null."""
    current: Document | None
    """What is stored now. If that changes before the write is made, the write is refused."""


@dataclass(frozen=True, kw_only=True)
class SeatAttempt:
    """A player or a bot who is about to take a seat in a match."""

    user_id: str
    """The player's id. A bot's id names no account."""
    name: str
    """The name that other players see."""
    index: int
    """The seat's number, as the rules know it."""
    team: int
    """The number of the seat's team, from 0."""
    pick: str
    """The name of the player's pick, or an empty string in a game with no picks."""
    bot: bool
    """Whether the game's bot takes the seat."""
    late: bool
    """Whether the match has already begun."""
    game: str
    """The game's name."""
    mode: str
    """The sync mode: `framesync` or `statesync`."""
    options: Mapping[str, str]
    """The room's values of the game's options, by name and as text."""
    room_id: str
    """The id of the room that the seat is in."""
    match_id: str
    """The id that the match will have. It may differ if the hook is asked again."""
    label: str
    """The label that `open_room` was given, if that opened the room."""


class _ThreadTurns:
    """Shares out one kind's threads. A wait times out only if no hook finishes meanwhile."""

    def __init__(self, timeout_s: float) -> None:
        self._free = asyncio.Semaphore(_THREADS_A_KIND)
        self._waits: dict[AwakeTimeout, None] = {}
        # A rush has thousands of waits, so they are restarted only so often, and allow for that.
        self._restart_every_s = timeout_s / _RESTARTS_A_TIMEOUT
        self._wait_s = timeout_s + self._restart_every_s
        self._restarted_at = -math.inf

    async def acquire(self) -> None:
        """Wait for a thread. Raises TimeoutError."""
        async with AwakeTimeout(self._wait_s) as wait:
            self._waits[wait] = None
            try:
                await self._free.acquire()
            finally:
                del self._waits[wait]

    def release(self, *, was_answered: bool) -> None:
        """Give a thread back. If the hook answered, that restarts the timeouts of those waiting."""
        self._free.release()
        now = asyncio.get_running_loop().time()
        if was_answered and now - self._restarted_at >= self._restart_every_s:
            self._restarted_at = now
            for wait in self._waits:
                wait.restart()


class Hooks:
    """A studio's hooks by kind, with its matcher, leaderboards and key rules."""

    def __init__(self, timeout_s: float = 2) -> None:
        self.timeout_s = timeout_s
        self.matcher: Matcher = match_by_rating
        self.leaderboards: dict[str, Leaderboard] = {}
        """The leaderboards that are declared in code, by name."""
        self.binding = Binding()
        self.key_rules: list[KeyRule] = []
        self._write_kinds: dict[str, KeyRule] = {}
        """The kind of hook that each key pattern's write hooks are registered under."""
        self.failures: Counter[str] = Counter()
        self._hooks: dict[str, list[Hook]] = {}
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._turns: dict[str, _ThreadTurns] = {}

    @property
    def kinds(self) -> Collection[str]:
        """The kinds that have a hook."""
        return self._hooks.keys()

    def add(self, kind: str, hook: Hook) -> None:
        """Add a hook, to run after the earlier ones of its kind."""
        self._hooks.setdefault(kind, []).append(hook)

    def add_for_writes(self, pattern: str, hook: Hook) -> None:
        """Add a hook for the keys that a pattern covers. Raises ValueError for a bad pattern."""
        kind = f"write of {pattern}"
        self._write_kinds[kind] = KeyRule(pattern)
        self.add(kind, hook)

    def write_kinds(self, key: str) -> list[str]:
        """The kinds of hook to consult before a player writes this key."""
        return [kind for kind, rule in self._write_kinds.items() if rule.covers(key)]

    def has(self, kind: str) -> bool:
        """Whether any hook of this kind has been added."""
        return kind in self._hooks

    async def consult(self, kind: str, attempt: object) -> list[Any]:
        """Ask each hook of a kind, and return their answers.

        Raises REFUSED if one refuses, or UNAVAILABLE if one fails.
        """
        if kind not in self._hooks:
            return []
        try:
            async with self._turn_at_thread(kind), asyncio.timeout(self.timeout_s):
                return [await self.run(kind, hook, attempt) for hook in self._hooks[kind]]
        except Refusal as refusal:
            # A refusal may quote a player's JSON, and a message cannot carry a lone surrogate.
            words = str(refusal).encode(errors="replace").decode()
            raise TickwrightError(wire.REFUSED, words or f"the {kind} was refused") from None
        except Exception as error:
            self.note_failure(kind, error)
            raise TickwrightError(
                wire.UNAVAILABLE, f"the {kind} could not be checked; try again shortly"
            ) from None

    async def inform(self, kind: str, news: object) -> None:
        """Tell each hook of a kind. A failure is logged, and the other hooks still run."""
        for hook in self._hooks.get(kind, ()):
            try:
                async with self._turn_at_thread(kind), asyncio.timeout(self.timeout_s):
                    await self.run(kind, hook, news)
            except Exception as error:
                self.note_failure(kind, error)

    async def deliver(self, kind: str, news: object, timeout_s: float) -> None:
        """Tell each hook of a kind in turn. The first failure is counted, and raised."""
        try:
            async with self._turn_at_thread(kind), AwakeTimeout(timeout_s):
                for hook in self._hooks[kind]:
                    await self.run(kind, hook, news)
        except Exception:
            self.failures[kind] += 1
            raise

    async def run(self, kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a hook. A plain function runs in its kind's own threads, so it blocks no other.

        It raises CancelledError only if the caller is cancelled, so that a hook cannot end a task.
        """
        try:
            return await self._call(kind, function, *arguments)
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError("the hook awaited something that was cancelled") from error

    async def _call(self, kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
        if iscoroutinefunction(function):
            return await function(*arguments)
        if kind not in self._threads:
            self._threads[kind] = ThreadPoolExecutor(_THREADS_A_KIND, kind)
        loop = asyncio.get_running_loop()
        outcome = await loop.run_in_executor(self._threads[kind], function, *arguments)
        return await outcome if isawaitable(outcome) else outcome

    def note_failure(self, kind: str, error: Exception) -> None:
        """Count and log a hook's error or timeout."""
        self.failures[kind] += 1
        if isinstance(error, TimeoutError):
            log.error("a hook timed out", hook=kind, after_s=self.timeout_s)
        else:
            log.error("a hook failed", hook=kind, exc_info=error)

    def close(self) -> None:
        """Stop the hooks' threads, without waiting for them."""
        while self._threads:
            self._threads.popitem()[1].shutdown(wait=False, cancel_futures=True)
        self._turns.clear()

    @asynccontextmanager
    async def _turn_at_thread(self, kind: str) -> AsyncIterator[None]:
        """Wait for one of a kind's threads, so that a hook's time limit covers only its own work.

        In a rush the wait may be long. It raises TimeoutError only if no hook finishes meanwhile.
        """
        if all(map(iscoroutinefunction, self._hooks[kind])):
            yield
            return
        if kind not in self._turns:
            self._turns[kind] = _ThreadTurns(self.timeout_s)
        turns = self._turns[kind]
        await turns.acquire()
        was_answered = False
        try:
            yield
            was_answered = True
        except Refusal:
            was_answered = True
            raise
        finally:
            turns.release(was_answered=was_answered)
