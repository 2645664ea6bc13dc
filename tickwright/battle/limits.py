"""What one match may use."""

from dataclasses import dataclass

from tickwright.sim import World
from tickwright.sync.input_limits import InputLimits

SETUP_TICKS = 5
"""A setup may take as long as this many of the longest ticks."""


@dataclass(frozen=True, kw_only=True)
class MatchLimits:
    """The limits of each match on a worker.

    The server's settings fill these in, and hold their defaults.
    """

    hash_every: int
    start_wait_s: float
    abandon_after_s: float
    max_spectators: int
    max_entities: int
    max_match_megabytes: int
    max_event_backlog_bytes: int
    inputs: InputLimits
    max_setup_s: float
    """The total CPU time allowed to a setup that yields."""
    sleep_after_s: float
    sleep_days: float


class OverLimit(BaseException):
    """A match has broken the limit in one setting.

    This is not an Exception, so that an `except Exception` in a runaway loop cannot swallow it.
    """

    def __init__(self, setting: str, what: str) -> None:
        super().__init__(f"{what}; see {setting}")
        self.setting = setting


def check_size(world: World, journal_bytes: int, limits: MatchLimits) -> None:
    """Raise OverLimit if a match's world or its journal has grown too large."""
    if (rows := sum(map(len, world.tables))) > limits.max_entities:
        raise OverLimit("max_entities", f"the world has {rows} rows, over {limits.max_entities}")
    if journal_bytes > (most := limits.max_match_megabytes) << 20:
        raise OverLimit("max_match_megabytes", f"the journal is over {most} MB")
