"""A process on the virtual loop, which a test can freeze, starve or crash at any point in its code.

Every callback runs in a context, and whatever it schedules inherits that. So the context says whose
a callback is, and the loop holds back those of a process that is not running, or is busy.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

CURRENT_PROCESS: ContextVar["VirtualProcess | None"] = ContextVar("process", default=None)

_CALLBACK_S = 10e-6
_MAX_LEAD_S = 200e-6
"""How far a process may run ahead of the others, so that short callbacks need no timer each."""


class Cpu:
    """One process's core. Work takes virtual time on it, during which other processes carry on."""

    def __init__(self, share: float = 1.0, callback_s: float = _CALLBACK_S) -> None:
        """Each timer, message and step of a task costs `callback_s`, beside what it spends."""
        self.share = share
        """How much of the core the process gets. It may be changed at any time."""
        self.period_s = 0.0
        """If set, the process runs at full speed for its share of each period, and then stops."""
        self.callback_s = callback_s
        self.free_at = 0.0
        """When the work so far will be done. While the process runs, this is its present time."""
        self._used_s = 0.0

    def time(self) -> float:
        """The CPU time used so far, as `time.thread_time` would say."""
        return self._used_s

    def spend(self, seconds: float) -> None:
        """Do this much work, which takes longer on less than a whole core."""
        self._used_s += seconds
        if not self.period_s:
            self.free_at += seconds / self.share
            return
        turn_s = self.share * self.period_s
        periods, into_s = divmod(self.free_at, self.period_s)
        more_periods, into_s = divmod(min(into_s, turn_s) + seconds, turn_s)
        self.free_at = (periods + more_periods) * self.period_s + into_s


class VirtualProcess:
    """One simulated process, with its sockets and the callbacks that wait for it."""

    def __init__(self, name: str = "", cpu: Cpu | None = None) -> None:
        """Without a `cpu`, the process's code takes no time."""
        self.name = name
        self.cpu = cpu
        self.frozen = False
        self.crashed = False
        self.deaf = False
        """While this is set, nothing passes between the process and any client."""
        self.sockets: dict[object, Callable[[], object]] = {}
        """For each open socket, a function that closes it as the kernel would after a crash."""
        self._deferred: deque[tuple[Callable[[], object], Context]] = deque()
        self._will_resume = False
        self._context = copy_context()
        self._context.run(CURRENT_PROCESS.set, self)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run something now, as this process. What it starts is the process's too."""
        return self._context.copy().run(function, *arguments)

    def run(self, callback: Callable[[], object]) -> None:
        """Run one of the process's callbacks, or keep it until the process is running and free."""
        if self.frozen or self._deferred or self._is_busy():
            self._deferred.append((callback, copy_context()))
            self._resume_when_free()
        else:
            self._execute(callback)

    def freeze(self) -> None:
        """Stop the process, as SIGSTOP does. Its sockets stay open, and its timers will be late."""
        self.frozen = True

    def thaw(self) -> None:
        """Let a frozen process carry on, beginning with the callbacks that it missed."""
        self.frozen = False
        if self.cpu:
            self._resume_when_free()
            return
        deferred = self._deferred
        self._deferred = deque()
        for callback, context in deferred:
            asyncio.get_running_loop().call_soon(callback, context=context)

    def crash(self, *, silently: bool = False) -> None:
        """Kill the process, as `kill -9` does. If `silently`, nobody is told, as in a power cut."""
        self.frozen = self.crashed = True
        self.deaf |= silently
        for close in list(self.sockets.values()):
            close()

    def _is_busy(self) -> bool:
        if self.cpu is None:
            return False
        return self.cpu.free_at > asyncio.get_running_loop().time() + _MAX_LEAD_S

    def _execute(self, callback: Callable[[], object]) -> None:
        if self.cpu is None:
            callback()
            return
        loop: Any = asyncio.get_running_loop()
        self.cpu.free_at = max(self.cpu.free_at, loop.time())
        self.cpu.spend(self.cpu.callback_s)
        loop.running_cpu = self.cpu
        try:
            callback()
        finally:
            loop.running_cpu = None

    def _resume_when_free(self) -> None:
        if self.frozen or self._will_resume:
            return
        if self.cpu and self._deferred:
            self._will_resume = True
            asyncio.get_running_loop().call_at(self.cpu.free_at, self._resume, context=Context())

    def _resume(self) -> None:
        """Run what has waited, oldest first, until the core is busy again."""
        self._will_resume = False
        try:
            while self._deferred and not (self.frozen or self._is_busy()):
                callback, context = self._deferred.popleft()
                context.run(self._execute, callback)
        finally:
            self._resume_when_free()
