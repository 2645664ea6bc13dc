"""What one player may send."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class InputLimits:
    max_bytes: int = 4096
    per_tick: int = 2


INPUT_LIMITS = InputLimits()
