"""How a match ended, as its rules tell it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tickwright.sim.preconditions import check_instance


@dataclass(frozen=True)
class Outcome:
    """How a match ended, which is what a game's `result` returns."""

    winners: Sequence[int] = ()
    """The seats that won."""
    scores: Mapping[int, int] = field(default_factory=dict)
    """The score of each seat. A seat that is left out has 0."""
    draw: bool = field(default=False, compare=False)
    """Whether the winners tied rather than won together. With no winners, everyone tied."""
    stats: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """By seat, named figures for the result, the player's history and leaderboards.

    A seat may have 16, each an integer within 2**53 - 1 of 0. A name is up to 32 of a-z, 0-9 and _,
    and begins with a letter.
    """
    grants: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """By seat, what to add to the player's wallet in each currency. A negative amount takes.

    The limits are those of `stats`.
    """

    @classmethod
    def by_score(cls, scores: Mapping[int, int]) -> "Outcome":
        """The outcome in which the top score wins. Seats of different teams that share it draw."""
        check_instance(scores, Mapping, "scores")
        best = max(scores.values(), default=0)
        winners = sorted(seat for seat, score in scores.items() if score == best)
        return cls(winners, scores, draw=len(winners) > 1)
