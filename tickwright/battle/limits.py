"""What one match may use."""

from dataclasses import dataclass

from tickwright.sync.recorder import HASH_EVERY_TICKS


@dataclass(frozen=True, kw_only=True)
class MatchLimits:
    hash_every: int = HASH_EVERY_TICKS
    start_wait_s: float = 10
    abandon_after_s: float = 60
    max_spectators: int = 64
    max_entities: int = 200_000
    max_match_megabytes: int = 1000


class OverLimit(BaseException):
    """Not an Exception, so that an `except Exception` in a runaway loop cannot swallow it."""

    def __init__(self, setting: str, what: str) -> None:
        super().__init__(f"{what}; see {setting}")
        self.setting = setting
