"""What one player may send."""

from dataclasses import dataclass

COMMANDS_A_SECOND = 60
COMMAND_BURST = 64
MAX_UNANSWERED_COMMANDS = 32
"""The most commands that may be waiting for a tick, or for their sender to confirm a reply."""
KEYED_REPLIES_KEPT = 32


@dataclass(frozen=True, kw_only=True)
class InputLimits:
    """The size of one input, and how many a player may send in each tick's time."""

    max_bytes: int = 4096
    per_tick: int = 2


INPUT_LIMITS = InputLimits()
