"""Runs setups and restores in the time that ticks leave."""

import asyncio
import math
from collections.abc import Callable, Iterator

from tickwright.battle.limits import OverLimit
from tickwright.battle.ticker import Ticker, moving_clock
from tickwright.cluster.heartbeat import IDLE, WorkerHeartbeat, heartbeat_tag_of

_LONGEST_SLICE_S = 0.01
_LEAST_SHARE = 0.02
"""The share of its time that even a full worker gives to jobs, so that every job ends."""
_LEAST_WAIT_S = 0.1


class SpareTime:
    """Runs long jobs in slices: one slice in a turn of the loop, and only while no tick is due."""

    def __init__(
        self, ticker: Ticker, heartbeat: WorkerHeartbeat, cpu_clock: Callable[[], float]
    ) -> None:
        self.cpu_s = 0.0
        """The CPU time that all jobs have taken."""
        self._ticker = ticker
        self._heartbeat = heartbeat
        self._cpu_clock = cpu_clock
        self._clock = moving_clock(asyncio.get_running_loop())
        self._turn = asyncio.Lock()
        self._last_slice_s = 0.0
        self._spent_on: dict[str, float] = {}

    async def run(self, match_id: str, steps: Iterator[object], most_s: float = math.inf) -> None:
        """Exhaust `steps`, which run a match's rules. Raises OverLimit past `most_s` of CPU."""
        spent_s = 0.0
        is_done = False
        while not is_done:
            if spent_s > most_s:
                raise OverLimit("max_tick_s", f"the setup ran for over {most_s:g} s")
            async with self._turn:
                await asyncio.sleep(0)
                longest_wait_s = max(self._last_slice_s / _LEAST_SHARE, _LEAST_WAIT_S)
                await self._ticker.until_caught_up(longest_wait_s)
                began_cpu_s = self._cpu_clock()
                try:
                    is_done = self._run_slice(match_id, steps)
                finally:
                    cpu_s = self._cpu_clock() - began_cpu_s
                    spent_s += cpu_s
                    self.cpu_s += cpu_s
                    self._spent_on[match_id] = self._spent_on.get(match_id, 0) + cpu_s

    def take_spent_s(self, match_id: str) -> float:
        """The CPU time that a match's jobs have taken since this was last called."""
        return self._spent_on.pop(match_id, 0.0)

    def _run_slice(self, match_id: str, steps: Iterator[object]) -> bool:
        """Run at least one step, and stop when a tick is due. Returns whether that was the last."""
        began = self._clock()
        until = min(self._ticker.next_wake_at(), began + _LONGEST_SLICE_S)
        self._heartbeat.enter(heartbeat_tag_of(match_id))
        try:
            return all(self._clock() < until for _ in steps)
        finally:
            self._heartbeat.enter(IDLE)
            self._heartbeat.note_progress()
            self._last_slice_s = self._clock() - began
