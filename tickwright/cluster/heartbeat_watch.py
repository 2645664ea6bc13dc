"""Tells a worker that is busy from one that is stuck, by looking at its heartbeat now and then."""

from tickwright.cluster.heartbeat import WorkerHeartbeat

LOOK_EVERY_S = 0.5
_LOOKS_BEFORE_VOUCHING = 2
"""How long a worker's loop must stand still, in looks, before its lease is renewed for it.

A worker whose loop turns reports for itself, and must lose its lease if the reports do not arrive.
"""


class HeartbeatWatch:
    """Judges one worker by its heartbeat.

    The watch counts looks rather than seconds, so its own pause is not taken for a hang.
    """

    def __init__(self, heartbeat: WorkerHeartbeat) -> None:
        self.still_s = 0.0
        """For how long the worker's loop has not turned and its matches have not moved on."""
        self.is_too_busy_to_report = False
        """Whether the worker's matches advance while its loop stands still.

        Its supervisor must then renew its lease.
        """
        self._heartbeat = heartbeat
        self._count = 0
        self._progress = 0
        self._looks_without_beat = 0

    def look(self) -> None:
        """Read the heartbeat again. Call this every `LOOK_EVERY_S`."""
        count = self._heartbeat.count
        progress = self._heartbeat.progress
        is_starting = count == 0
        has_beaten = is_starting or count != self._count
        has_worked = progress != self._progress
        self._count = count
        self._progress = progress
        self._looks_without_beat = 0 if has_beaten else self._looks_without_beat + 1
        self.still_s = 0 if has_beaten or has_worked else self.still_s + LOOK_EVERY_S
        is_silent = self._looks_without_beat >= _LOOKS_BEFORE_VOUCHING
        self.is_too_busy_to_report = has_worked and is_silent
