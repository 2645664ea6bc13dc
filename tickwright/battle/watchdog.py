"""Breaks a runaway loop in a game's rules, so that it ends one match rather than a worker."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from tickwright.battle.limits import SETUP_TICKS, OverLimit
from tickwright.sim import World
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.bot_seat import run_bots

_LOOK_EVERY_S = 0.1
_KILL_MARGIN_S = 1.0
_LOOK_SIGNAL = getattr(signal, "SIGVTALRM", signal.SIGFPE)
"""The signal of the watchdog's timer. Windows has no such timer, so a thread simulates it."""
# The calls through which a worker enters a game's code, and how many ticks' allowance each gets.
_ENTRIES = {
    World.step.__code__: 1,
    World.outcome.__code__: 1,
    World.whose_turn.__code__: 1,
    run_bots.__code__: 1,
    Upgrade.run_further.__code__: 1,
    World.__init__.__code__: SETUP_TICKS,
    World.set_up_further.__code__: SETUP_TICKS,
}


class _Watchdog:
    """Looks at the stack on a timer of CPU time, so a tick pays nothing and a pause is no loop.

    Python takes no signal inside a compiled kernel, and nothing can break a loop in one. So each
    look also resets a second timer, whose SIGPROF kills the process. The supervisor then
    knows that the match in the heartbeat ran away, and was not merely there when the worker died.
    Windows has no such timer, so there the supervisor takes a loop in a kernel for a hang.

    Rules that are running and within their allowance count as progress, so that a long tick or
    setup on a starved core is not taken for a hang.
    """

    def __init__(self, limit_s: float, on_progress: Callable[[], object]) -> None:
        self._on_progress = on_progress
        self._limit_s = limit_s
        self._call: FrameType | None = None
        self._since = 0.0

    def look(self, _: int, frame: FrameType | None) -> None:
        """Handle the timer's signal. Raises OverLimit in rules that have run for too long."""
        place = frame
        compiling = False
        while frame and frame.f_code not in _ENTRIES:
            # Raising inside the compiler could spoil a kernel for every match.
            compiling = frame.f_globals.get("__name__", "").startswith("numba.core.")
            frame = None if compiling else frame.f_back
        _set_kill_timer(0 if compiling else self._limit_s + _KILL_MARGIN_S)
        if frame is None or frame is not self._call:
            self._call = frame
            self._since = time.thread_time()
            return
        allowed_s = self._limit_s * _ENTRIES[frame.f_code]
        if place and time.thread_time() - self._since > allowed_s:
            where = place.f_code.co_qualname
            raise OverLimit("max_tick_s", f"the rules ran for over {allowed_s:g} s, in {where}")
        self._on_progress()


@contextmanager
def stopping_runaways(
    limit_s: float, on_progress: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Raise OverLimit in rules that use over `limit_s` of CPU in one call. For the main thread."""
    earlier = signal.signal(_LOOK_SIGNAL, _Watchdog(limit_s, on_progress).look)
    _set_kill_timer(limit_s + _KILL_MARGIN_S)  # The first look may never come.
    try:
        with _cpu_timer(min(_LOOK_EVERY_S, limit_s / 2)):
            yield
    finally:
        signal.signal(_LOOK_SIGNAL, earlier)
        _set_kill_timer(0)


def _set_kill_timer(seconds: float) -> None:
    """Have the process killed after this much more CPU time. Pass 0 to cancel that."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


@contextmanager
def _cpu_timer(every_s: float) -> Iterator[None]:
    """Signal the main thread each time that the process has used so much CPU time."""
    if sys.platform == "win32":
        with _cpu_timer_on_a_thread(every_s):
            yield
    else:
        signal.siginterrupt(_LOOK_SIGNAL, False)
        signal.setitimer(signal.ITIMER_VIRTUAL, every_s, every_s)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@contextmanager
def _cpu_timer_on_a_thread(every_s: float) -> Iterator[None]:
    """Do what `_cpu_timer` does, from a thread. Rules that only block get no signal."""
    stopped = threading.Event()

    def signal_while_busy() -> None:
        signalled_at = time.process_time()
        while not stopped.wait(every_s):
            if time.process_time() - signalled_at >= every_s / 2:
                signalled_at = time.process_time()
                _thread.interrupt_main(_LOOK_SIGNAL)

    thread = threading.Thread(target=signal_while_busy, name="watchdog", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
