"""A process on the virtual loop, which a test can freeze or crash at any point in its code.

Every callback runs in a context, and whatever it schedules inherits that. So the context says whose
a callback is, and the loop holds back those of a machine that is not running.
"""

import asyncio
from collections.abc import Callable
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

MACHINE: ContextVar["Machine | None"] = ContextVar("machine", default=None)


class Machine:
    def __init__(self, name: str = "") -> None:
        self.name = name
        self.frozen = False
        self.crashed = False
        self.deaf = False
        """While set, nothing passes between it and any client."""
        self.sockets: dict[object, Callable[[], object]] = {}
        """How the kernel would close each."""
        self._held: list[tuple[Callable[..., object], tuple[Any, ...], Context]] = []
        self._context = copy_context()
        self._context.run(MACHINE.set, self)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run something now, as this machine. What it starts is the machine's too."""
        return self._context.copy().run(function, *arguments)

    def run(self, callback: Callable[..., object], *arguments: Any) -> None:
        """From the loop, in the callback's own context."""
        if self.frozen:
            self._held.append((callback, arguments, copy_context()))
        else:
            callback(*arguments)

    def freeze(self) -> None:
        """As SIGSTOP does: its sockets stay open, and its timers are late when it wakes."""
        self.frozen = True

    def thaw(self) -> None:
        self.frozen = False
        held, self._held = self._held, []
        for callback, arguments, context in held:
            asyncio.get_running_loop().call_soon(callback, *arguments, context=context)

    def crash(self, *, silently: bool = False) -> None:
        """As `kill -9` does or, `silently`, as a power cut does: nobody is told."""
        self.frozen = self.crashed = True
        self.deaf |= silently
        for close in list(self.sockets.values()):
            close()
