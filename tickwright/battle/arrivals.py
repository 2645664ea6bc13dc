"""The matches that a worker is setting up or restoring."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from typing import Any, NamedTuple

from tickwright.battle.match import Match
from tickwright.cluster.background import Background
from tickwright.cluster.bus import as_refusal
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb import control_pb2 as control

_CROWD = 2
"""With this many other matches still arriving, a restored match waits before it ticks.

A drain sends fewer at once, so its matches do not wait.
"""
_CROWD_WAIT_S = 2.0


class _Arrival(NamedTuple):
    """One match that is being set up or restored."""

    start: control.StartMatch
    task: asyncio.Task[TickwrightError | None]


class Arrivals:
    """Runs each match's setup or restore once, however often the lobby asks for it.

    The work belongs to the worker and not to a call, so it outlasts a change of lobby.
    """

    def __init__(self, tasks: Background, max_matches: int) -> None:
        self._tasks = tasks
        self._under_way: dict[tuple[str, int], _Arrival] = {}
        self._held_back: deque[Match] = deque(maxlen=max_matches)

    def __len__(self) -> int:
        return len(self._under_way)

    def has(self, start: control.StartMatch) -> bool:
        """Whether this epoch of this match is arriving."""
        return _key(start) in self._under_way

    def expected_cost(self) -> float:
        """Return the share of a core that the arriving matches will take together."""
        return sum(each.start.expected_cost for each in self._under_way.values())

    def reports(self) -> list[control.MatchReport]:
        """Name each arriving match and its epoch, for the worker's report."""
        return [control.MatchReport(match_id=each, epoch=epoch) for each, epoch in self._under_way]

    def begin(self, start: control.StartMatch, work: Coroutine[Any, Any, Match]) -> None:
        """Start `work`, which makes the match. `outcome` waits for it."""
        task = self._tasks.spawn(self._run(start, work))
        # The task may be cancelled before the work begins.
        task.add_done_callback(lambda _: work.close())
        self._under_way[_key(start)] = _Arrival(start, task)

    async def outcome(self, start: control.StartMatch) -> None:
        """Wait until a match that is arriving runs. Raises TickwrightError if it does not."""
        if error := await asyncio.shield(self._under_way[_key(start)].task):
            raise error

    async def _run(
        self, start: control.StartMatch, work: Coroutine[Any, Any, Match]
    ) -> TickwrightError | None:
        try:
            match = await work
        except Exception as error:
            return as_refusal(error)
        finally:
            del self._under_way[_key(start)]
            while self._held_back and not self._under_way:
                self._held_back.pop().gather_until(0)
        if start.begun and len(self) >= _CROWD:
            # Ticking at once would take the core from the restores that are still waiting.
            match.gather_until(asyncio.get_running_loop().time() + _CROWD_WAIT_S)
            self._held_back.append(match)
        return None


def _key(start: control.StartMatch) -> tuple[str, int]:
    return start.match_id, start.epoch
