"""Rate limiting."""

from collections import OrderedDict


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

    def refund(self) -> None:
        self._tokens = min(self._tokens + 1, self._burst)


class KeyedBuckets:
    """A bucket for each key. Past `limit` keys, the one used longest ago is forgotten."""

    def __init__(self, per_second: float, burst: int, limit: int = 100_000) -> None:
        self._shape = (per_second, burst)
        self._limit = limit
        self._buckets: OrderedDict[str, TokenBucket] = OrderedDict()

    def __getitem__(self, key: str) -> TokenBucket:
        bucket = self._buckets.setdefault(key, TokenBucket(*self._shape))
        self._buckets.move_to_end(key)
        if len(self._buckets) > self._limit:
            self._buckets.popitem(last=False)
        return bucket
