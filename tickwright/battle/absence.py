"""How long a match that can sleep has been without players, across its owners."""

from tickwright.battle.limits import MatchLimits
from tickwright.protocol.pb.journal_pb2 import HandoverState
from tickwright.sync.recorder import Recorder

_DAY_MS = 86_400_000
_UNATTENDED_WAKE_S = 1.0


class Absence:
    """Tracks when a match was last attended, which decides when it sleeps and when it expires.

    It takes the worker's own time as `now`, and journals times since 1970.
    """

    def __init__(
        self,
        recorder: Recorder,
        limits: MatchLimits,
        handover: HandoverState,
        now: float,
        wall_ms: int,
    ) -> None:
        """`wall_ms` is the time since 1970 at `now`."""
        self._recorder = recorder
        self._limits = limits
        self._offset_ms = wall_ms - 1000 * now
        self._since_ms = handover.unattended_since_ms
        """When the last player disconnected, in milliseconds since 1970.

        It is 0 while one is here.
        """
        self._empty_since: float | None = now
        """When the last player or spectator left this worker. It is None while anyone is here."""
        self.woke_unattended = handover.asleep
        """Whether the match woke for a timer or an event, and nobody has come or is coming."""
        if handover.asleep:
            recorder.note(HandoverState(asleep=False))

    @property
    def sleep_at(self) -> float | None:
        """The time from which the match may sleep, or None while anyone is connected."""
        if self._empty_since is None:
            return None
        linger_s = self._limits.sleep_after_s
        return self._empty_since + (
            min(linger_s, _UNATTENDED_WAKE_S) if self.woke_unattended else linger_s
        )

    @property
    def expires_at_ms(self) -> int:
        """When a match that has no player connected is to be given up."""
        return self._since_ms + int(self._limits.sleep_days * _DAY_MS)

    def wall_ms(self, time: float) -> int:
        """A time on the worker's clock, as milliseconds since 1970."""
        return round(1000 * time + self._offset_ms)

    def has_expired(self, now: float) -> bool:
        """Whether no player has been connected for `sleep_days`."""
        return bool(self._since_ms) and self.wall_ms(now) >= self.expires_at_ms

    def expect_player(self) -> None:
        """Keep the match awake for the usual time, since a player may be about to connect."""
        self.woke_unattended = False

    def update(self, now: float, *, has_player: bool, has_anyone: bool) -> None:
        """Record who is connected now.

        A spectator keeps a match awake, but only a player keeps it from expiring.
        """
        if has_anyone:
            self._empty_since = None
            self.expect_player()
        elif self._empty_since is None:
            self._empty_since = now
        if has_player == bool(self._since_ms):
            self._since_ms = 0 if has_player else max(self.wall_ms(now), 1)
            self._recorder.note(HandoverState(unattended_since_ms=self._since_ms))
