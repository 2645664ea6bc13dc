"""Answers one client's requests one at a time, in the order that they came."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from tickwright.cluster.background import Background
from tickwright.protocol import TickwrightError, wire

R = TypeVar("R")


class RequestQueue(Generic[R]):
    """One client's unanswered requests.

    It has a task only while requests are waiting, so an idle client costs none.
    """

    def __init__(
        self,
        answer: Callable[[R], Awaitable[None]],
        limit: int,
        tasks: Background,
        on_idle: Callable[[], object] = lambda: None,
    ) -> None:
        """`answer` sends a request's reply or refusal. `on_idle` is called when none is left."""
        self._answer = answer
        self._limit = limit
        self._tasks = tasks
        self._on_idle = on_idle
        self._waiting: deque[R] = deque()
        """The unanswered requests. The first is being answered."""

    @property
    def is_idle(self) -> bool:
        """Whether every request has been answered."""
        return not self._waiting

    def put(self, request: R) -> None:
        """Queue a request. Raises RATE_LIMITED if `limit` requests are unanswered already."""
        if len(self._waiting) >= self._limit:
            raise TickwrightError(wire.RATE_LIMITED, "too many requests are waiting for replies")
        self._waiting.append(request)
        if len(self._waiting) == 1:
            self._tasks.spawn(self._answer_all())

    async def _answer_all(self) -> None:
        while self._waiting:
            await self._answer(self._waiting[0])
            self._waiting.popleft()
        self._on_idle()
