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
            self._tokens += (now - self._counted_at) * self._per_second
            if self._tokens > self._burst:
                self._tokens = self._burst
        self._counted_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
