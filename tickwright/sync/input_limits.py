"""What one player may send."""

from dataclasses import dataclass

COMMANDS_A_SECOND = 60
COMMAND_BURST = 64
MAX_UNANSWERED_COMMANDS = 32
"""Those that wait for a tick, and those whose replies their sender has not confirmed."""
KEYED_REPLIES_KEPT = 32


@dataclass(frozen=True, kw_only=True)
class InputLimits:
    """The size of one input, and how many a player may send in each tick's time."""

    max_bytes: int = 4096
    per_tick: int = 2


INPUT_LIMITS = InputLimits()
