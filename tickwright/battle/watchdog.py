"""Breaks a runaway loop in a game's rules, so that it ends one match rather than a worker."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from tickwright.battle.limits import SETUP_TICKS, OverLimit
from tickwright.sim import World
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.bot_seat import run_bots

_LOOK_EVERY_S = 0.1
_FUSE_MARGIN_S = 1.0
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
    """It looks at the stack on a timer of CPU time, so a tick pays nothing and a pause is no loop.

    Python takes no signal inside a compiled kernel, and nothing can break a loop in one. So each
    look also resets a fuse: a second timer, whose SIGPROF kills the process. The supervisor then
    knows that the match in the heartbeat ran away, and was not merely there when the worker died.

    Rules that are running and within their allowance count as progress, so that a long tick or
    setup on a starved core is not taken for a hang.
    """

    def __init__(self, limit_s: float, on_progress: Callable[[], object]) -> None:
        self._on_progress = on_progress
        self._limit_s = limit_s
        self._call: FrameType | None = None
        self._since = 0.0

    def look(self, _: int, frame: FrameType | None) -> None:
        place, compiling = frame, False
        while frame and frame.f_code not in _ENTRIES:
            # Raising inside the compiler could spoil a kernel for every match.
            compiling = frame.f_globals.get("__name__", "").startswith("numba.core.")
            frame = None if compiling else frame.f_back
        signal.setitimer(signal.ITIMER_PROF, 0 if compiling else self._limit_s + _FUSE_MARGIN_S)
        if frame is None or frame is not self._call:
            self._call, self._since = frame, time.thread_time()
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
    """For the main thread. Where there are no interval timers it does nothing."""
    if not hasattr(signal, "setitimer"):
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, _Watchdog(limit_s, on_progress).look)
    signal.siginterrupt(signal.SIGVTALRM, False)
    every_s = min(_LOOK_EVERY_S, limit_s / 2)
    signal.setitimer(signal.ITIMER_VIRTUAL, every_s, every_s)
    signal.setitimer(signal.ITIMER_PROF, limit_s + _FUSE_MARGIN_S)  # The first look may never come.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
        signal.setitimer(signal.ITIMER_PROF, 0)
