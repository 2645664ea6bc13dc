"""Tells a predictor that is wrong from one that is rightly corrected now and then."""

from collections import Counter
from itertools import product

from tickwright.server.authoring.predicted_tick import Branch, Miss, PredictedTick
from tickwright.sim.problems import Problem

MIN_MISSES = 4
"""The fewest misses of one column that are worth reporting."""
DOUBTFUL_SHARE = 0.05
"""The share of a lone player's ticks from which misses are a doubt.

They are not a problem, since something that the predictor cannot see may be the cause.
"""
WRONG_SHARE = 0.5
WRONG_SHARE_OF_A_BRANCH = 0.9


class Disagreements:
    """Counts the ticks on which each column was mispredicted, and the branches taken then."""

    def __init__(self, *, is_alone: bool) -> None:
        self._is_alone = is_alone
        self._ticks = 0
        self._misses = Counter[str]()
        self._first_misses: dict[str, Miss] = {}
        self._ticks_in = Counter[Branch]()
        self._misses_in = Counter[tuple[str, Branch]]()

    def add(self, tick: PredictedTick) -> None:
        """Count one tick's misses. A lone seat's excused ticks are left out."""
        if self._is_alone and tick.is_excused:
            return
        if self._is_alone:
            self._ticks_in.update(tick.branches)
            changed = [name for name, miss in tick.misses.items() if miss.was_changed]
            self._misses_in.update(product(changed, tick.branches))
        self._ticks += 1
        self._misses.update(tick.misses.keys())
        self._first_misses = tick.misses | self._first_misses

    def problems(self) -> list[Problem]:
        """Yield a problem for each column that is wrong on most ticks, or in one branch."""
        found = []
        for name in sorted(self._misses):
            if cause := self._likeliest_cause(name):
                found.append(self._describe(name, cause))
            elif self._is_missed(name, WRONG_SHARE):
                found.append(self._describe(name, None))
        return found

    def doubts(self) -> list[Problem]:
        """Yield a doubt for each column that is wrong more than now and then."""
        names = [name for name in sorted(self._misses) if self._is_missed(name, DOUBTFUL_SHARE)]
        return [self._describe(name, None) for name in names]

    def _is_missed(self, name: str, share: float) -> bool:
        return self._misses[name] >= max(MIN_MISSES, share * self._ticks)

    def _describe(self, name: str, cause: Branch | None) -> Problem:
        miss = self._first_misses[name]
        place = miss.place
        when = f"{self._misses[name]} of {self._ticks} ticks of "
        when += "a lone player" if self._is_alone else "bots' play"
        if cause and self._ticks_in[cause] < self._ticks:
            place = cause.place
            when = f"{self._misses_in[name, cause]} of the {self._ticks_in[cause]} ticks "
            when += "that took the same branch at this line"
        return Problem(
            place,
            f"the predictor disagrees with the game's systems about {name} in {when}; "
            f"at tick {miss.tick} it gave {miss.predicted}, and they gave {miss.actual}",
        )

    def _likeliest_cause(self, name: str) -> Branch | None:
        """The branch that makes a column wrong most often, among those that nearly always do."""
        causes = []
        for (column, branch), misses in self._misses_in.items():
            ticks = self._ticks_in[branch]
            enough = max(MIN_MISSES, WRONG_SHARE_OF_A_BRANCH * ticks)
            if column == name and misses >= enough:
                causes.append((-misses, ticks, branch))
        return min(causes)[-1] if causes else None
