"""Ownership epochs and results: the part of a match that must be decided exactly once."""

from typing import Protocol

from tickwright.protocol import wire


class Results(Protocol):
    """Each method raises StoreError while the back end cannot be reached."""

    async def claim(self, match_id: str, game: str, worker_id: str) -> int:
        """Make this worker the match's owner, under an epoch higher than any before."""

    async def commit(self, result: wire.MatchResult) -> bool:
        """Store a result from the current owner. False means another epoch has the match.

        Committing the same epoch's result again changes nothing, and is True.
        """

    async def get(self, match_id: str) -> wire.MatchResult | None: ...

    async def close(self) -> None: ...
