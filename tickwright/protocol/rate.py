"""Rate limiting."""

import math
from collections import OrderedDict


class TokenBucket:
    """It keeps only the time at which it will be full again."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._token_s = 1 / per_second
        # A thousandth over, so that rounding never costs a burst its last token.
        self._depth_s = (burst + 0.001) / per_second
        self._full_at = -math.inf

    def take(self, now: float) -> bool:
        """Spend one token, if there is one."""
        full_at = (self._full_at if self._full_at > now else now) + self._token_s
        if full_at - now > self._depth_s:
            return False
        self._full_at = full_at
        return True

    def refund(self) -> None:
        self._full_at -= self._token_s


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
