"""Rate limiting."""


class TokenBucket:
    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second = per_second
        self._burst = burst
        self._tokens = float(burst)
        self._counted_at: float | None = None

    def take(self, now: float) -> bool:
        """Spend one token, if there is one."""
        if self._counted_at is not None:
            earned = (now - self._counted_at) * self._per_second
            self._tokens = min(self._tokens + earned, self._burst)
        self._counted_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
