"""An event loop whose clock jumps to the next timer, and whose sockets are in memory."""

import asyncio
import selectors
import socket
import traceback
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from tickwright.testing.network import Network
from tickwright.testing.process import CURRENT_PROCESS, Cpu, VirtualProcess
from tickwright.transport.conditions import Conditions

T = TypeVar("T")

_START_S = 1000.0


class _Clock(selectors.SelectSelector):
    """A selector that moves the time on instead of waiting."""

    def __init__(self) -> None:
        super().__init__()
        self.now = _START_S

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and no timer is set that could wake one")
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop on virtual time, which runs each callback in its own `VirtualProcess`."""

    has_virtual_sockets = True
    """Tells listeners to open their sockets through the loop."""

    def __init__(self, conditions: Conditions) -> None:
        self._clock = _Clock()
        self.processes: dict[VirtualProcess, None] = {}
        self.running_cpu: Cpu | None = None
        """The core of the running callback's process, whose time moves on as the callback works."""
        super().__init__(self._clock)
        # asyncio runs a timer early by up to the real clock's step, which is 15.6 ms on Windows.
        self._clock_resolution = 1e-9
        self.network = Network(conditions)

    def time(self) -> float:
        """Return the virtual time, as the running process sees it."""
        cpu = self.running_cpu
        return max(self._clock.now, cpu.free_at) if cpu else self._clock.now

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        """Schedule a callback, which waits while its process is frozen or busy."""
        process = self._owner(context)
        if process is None:
            return super().call_soon(callback, *args, context=context)

        def fire() -> None:  # One that was held back may have been cancelled since.
            if not handle.cancelled():
                callback(*args)

        handle = super().call_soon(process.run, fire, context=context)
        return handle

    def call_at(  # type: ignore[override]
        self, when: float, callback: Any, *args: Any, context: Any = None
    ) -> asyncio.TimerHandle:
        """Set a timer, whose callback waits while its process is frozen or busy."""
        process = self._owner(context)
        if process is None:
            return super().call_at(when, callback, *args, context=context)

        def fire() -> None:
            if not timer.cancelled():
                callback(*args)

        timer = super().call_at(when, process.run, fire, context=context)
        return timer

    def _owner(self, context: Any) -> VirtualProcess | None:
        process = CURRENT_PROCESS.get() if context is None else context.get(CURRENT_PROCESS)
        if process:
            self.processes[process] = None
        return process

    def spend(self, seconds: float) -> None:
        """Let time pass with nothing running in any process. `spend_cpu` delays only one."""
        self._clock.now += seconds

    def run_in_executor(self, executor: Any, func: Callable[..., T], *args: Any) -> Any:  # type: ignore[override]
        """Run a function in the next turn of the loop, with no thread, so that runs repeat."""
        done = self.create_future()

        def run() -> None:
            try:
                outcome = func(*args)
            except Exception as error:
                if not done.done():
                    done.set_exception(error)
            else:
                if not done.done():
                    done.set_result(outcome)

        self.call_soon(run)
        return done

    async def getaddrinfo(self, host: Any, port: Any, **_: Any) -> Any:
        """Resolve any name to itself."""
        return [(socket.AF_INET, socket.SOCK_DGRAM, 0, "", (host, port))]

    async def create_server(self, factory: Any, host: Any, port: Any, **_: Any) -> Any:  # type: ignore[override]
        """Listen on the virtual network."""
        return self.network.listen(factory, host, port)

    async def create_connection(self, factory: Any, host: Any, port: Any, **_: Any) -> Any:  # type: ignore[override]
        """Connect over the virtual network."""
        return self.network.connect(factory, host, port)

    async def create_datagram_endpoint(  # type: ignore[override]
        self, factory: Any, local_addr: Any = None, remote_addr: Any = None
    ) -> Any:
        """Open a UDP socket on the virtual network."""
        return self.network.open_datagrams(factory, local_addr, remote_addr)


def run_virtual(
    main: Coroutine[Any, Any, T], conditions: Conditions | None = None, *, limit_s: float = 3600
) -> T:
    """Run a coroutine as `asyncio.run` does, on a virtual clock and network, and return its result.

    The clock jumps to the next timer whenever every task is waiting, so sleeps take no real time.
    `conditions` make the network a bad one.

    Raises `TimeoutError` after `limit_s` of virtual time, and `RuntimeError` if any callback or
    background task raised.
    """
    stray: list[dict[str, Any]] = []

    async def bounded() -> T:
        loop = asyncio.get_running_loop()
        assert isinstance(loop, VirtualLoop)
        try:
            async with asyncio.timeout(limit_s):
                return await main
        finally:
            if stopped := [each for each in loop.processes if each.frozen]:
                # They wake only to be cancelled, and how that goes is no part of the test.
                loop.set_exception_handler(lambda *_: None)
                for process in stopped:
                    process.thaw()

    with asyncio.Runner(loop_factory=lambda: VirtualLoop(conditions or Conditions())) as runner:
        runner.get_loop().set_exception_handler(lambda _, context: stray.append(context))
        try:
            return runner.run(bounded())
        finally:
            if stray:
                raise RuntimeError(_describe(stray[0])) from stray[0].get("exception")


def _describe(context: dict[str, Any]) -> str:
    """Say what went to a loop's exception handler, and where it was raised.

    The traceback is chained too, but it is printed first, where the end of a log leaves it out.
    """
    message: str = context["message"]
    error = context.get("exception")
    if error is None:
        return message
    message += f": {type(error).__name__}: {error}"
    if frames := traceback.extract_tb(error.__traceback__):
        message += f" (in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno})"
    return message


def virtual_network() -> Network:
    """Return the network of the enclosing `run_virtual`, with which a test can break connections.

    Its `links` are the clients' connections, oldest first. `link.cut()` resets one, and
    `link.set(blocked=True)` stalls it. Its `conditions` apply to links that are made later.

    Raises `RuntimeError` outside `run_virtual`.
    """
    loop = asyncio.get_running_loop()
    if not isinstance(loop, VirtualLoop):
        raise RuntimeError("there is a virtual network only inside run_virtual")
    return loop.network
