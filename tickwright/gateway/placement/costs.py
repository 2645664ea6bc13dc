"""What each kind of match costs a worker, as learned from the matches that have run."""

from typing import NamedTuple

from tickwright.protocol.pb import control_pb2 as control
from tickwright.recent import RecentDict

_MAX_KINDS = 4096
_WEIGHT_OF_A_REPORT = 0.1


class Cost(NamedTuple):
    """What one match takes."""

    core: float
    """The share of a core that the match takes at normal speed."""
    setup_s: float = 0
    """The CPU time that making the match takes."""
    is_guess: bool = False
    """Whether no match of the build has been measured, so that the real cost may be anything."""


UNKNOWN_COST = Cost(core=0.1, is_guess=True)
"""The cost that is assumed for a build that has not been measured.

It is high enough that a worker tries only a few such matches before it has measured one.
"""


class MatchKind(NamedTuple):
    """All that the lobby knows of a match which bears on its cost."""

    rules_hash: str
    mode: int
    options: tuple[tuple[str, str], ...]
    seats: int
    players: int
    bots: int
    has_delayed_world: bool

    @classmethod
    def of(cls, match: control.SavedMatch) -> "MatchKind":
        """Work out the kind of a match from its record."""
        settings = match.settings
        bots = sum(each.bot for each in match.members)
        # A match's length does not change what a tick costs.
        options = sorted(each for each in settings.options.items() if each[0] != "ticks")
        return cls(
            rules_hash=match.rules_hash,
            mode=settings.mode,
            options=tuple(options),
            seats=settings.seats,
            players=len(match.members) - bots,
            bots=bots,
            has_delayed_world=bool(settings.spectators and settings.spectator_delay_s),
        )


class CostTable:
    """The mean cost of each kind of match and of each build. The stalest entries are dropped."""

    def __init__(self) -> None:
        self._averages: RecentDict[MatchKind | str, Cost] = RecentDict(_MAX_KINDS)

    def of_kind(self, kind: MatchKind) -> Cost | None:
        """Return the cost of a kind, or None if no such match has been measured."""
        return self._averages.get(kind)

    def of_build(self, rules_hash: str) -> Cost:
        """Return the cost of a typical match of a build, whatever its kind."""
        return self._averages.get(rules_hash, UNKNOWN_COST)

    def learn(self, kind: MatchKind, measured: Cost) -> None:
        """Take one measurement into the averages of a kind and of its build."""
        for key in (kind, kind.rules_hash):
            known = self._averages.get(key, measured)
            self._averages[key] = Cost(
                core=known.core + (measured.core - known.core) * _WEIGHT_OF_A_REPORT,
                setup_s=known.setup_s + (measured.setup_s - known.setup_s) * _WEIGHT_OF_A_REPORT,
            )
