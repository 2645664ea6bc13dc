"""What a game declares to be played as a world that players drop into. See docs/worlds.md."""

from dataclasses import dataclass

from tickwright.sim.errors import RulesError

LAST_TICK = (1 << 31) - (1 << 20)
"""A world or an event-driven match ends here, so that its ticks fit in a signed 32-bit integer."""
MAX_REASON_CHARS = 200

_DAY_S = 86_400
_RANGES = {
    "hold_s": (0, _DAY_S),
    "keep_empty_s": (0, 365 * _DAY_S),
    "bots": (0, 256),
    "replay_s": (10, _DAY_S),
}


@dataclass(frozen=True, kw_only=True)
class DropIn:
    """Settings for a game whose matches have no lobby, so that players come and go as they run.

    Give one to `Game.drop_in`. None of it is in the rules hash. Raises RulesError for a number that
    is out of range.
    """

    hold_s: int = 20
    """Seconds for which a disconnected player keeps their seat, up to a day."""
    keep_empty_s: int = 600
    """Seconds for which a world goes on once no person has a seat, up to a year."""
    bots: int = 0
    """While a person is there, bots make the players up to this many. They give way to people."""
    replay_s: int = 600
    """About how many seconds of play each of a world's replays has, from 10 up to a day."""
    sleeps: bool = False
    """Whether an empty world is put away after `keep_empty_s`, rather than ended."""

    def __post_init__(self) -> None:
        if not isinstance(self.sleeps, bool):
            raise RulesError(f"drop_in's sleeps must be True or False, not {self.sleeps!r:.60}")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not (isinstance(value, int) and low <= value <= high):
                wanted = f"an integer from {low} to {high}"
                raise RulesError(f"drop_in's {name} must be {wanted}, not {value!r:.60}")
