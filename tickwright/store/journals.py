"""What a worker needs of the place where journals are kept while their matches run.

Files and shared stores all keep one rule, the *fence*:

- A journal belongs to the highest epoch that has taken it, or to nobody once it is sealed.
- Taking or sealing it gives every append that was acknowledged before.
- Any other epoch can neither take it nor change it, and its next append says so.

A journal is a header and then *segments*, each of which begins with a checkpoint and the whole
handover state. So the header and any run of segments make a replay. The *open* segment is where a
new owner begins to read, and those before it are *closed*. An offset counts from the start of the
whole journal, wherever its closed segments are by now. A drop-in world's closed segments become
replays of their own while it runs.

A segment is closed half a second after the next begins. A journal from a release without segments
is one long open segment, which a worker reads in pieces between other matches' ticks. It has
segments from its next checkpoint on.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple, Protocol

from tickwright.cluster.health import StoreHealth

FENCE_LIFE_S = 24 * 3600
"""How long a store must remember an untouched journal, and that it was sealed."""
PIECE_BYTES = 1 << 19
"""The most of a journal or a replay that one call to a store reads or copies."""
WORLD_REPLAY_BYTES = 32 << 20
"""A world's replay is closed at the first segment past this size, however few its ticks."""


class Segmenting(NamedTuple):
    """How journals are cut, and how much of one gathers in a shared store."""

    seconds: int = 10
    """The length of a segment, in the match's own time."""
    carry_bytes: int = 128 << 10
    """How many bytes of closed segments gather before they are carried to the archive."""


SEGMENTING = Segmenting()


class JournalWriter(ABC):
    """One owner's hold on one match's journal."""

    segmenting: Segmenting
    size: int
    """The offset up to which the store has the journal."""
    replay_ticks = 0
    """For a drop-in world, about how many ticks each of its replays has."""
    pending = False
    """Whether an append is on its way to the store. Its ticks may not be published yet."""
    fenced = False
    """Whether a later epoch has the match. If so, the last append did not count."""
    lost = False
    """Whether neither the store nor this writer has a whole segment.

    If so, call `accept_loss` and begin the journal again.
    """
    closed = False
    """Whether the owner has let go of the journal."""
    failure: OSError | None = None
    """Why an append that was accepted has not reached the store."""

    def accept_loss(self) -> None:
        """Acknowledge `lost`. The next append begins a new journal."""
        self.lost = False

    def hold(self) -> None:  # noqa: B027
        """Until `release`, stay `pending` when an append fails, so that no tick is unprotected.

        This matters only for a store that answers later.
        """

    def release(self) -> None:  # noqa: B027
        """End `hold`."""

    def verify(self) -> None:  # noqa: B027
        """Check that the store still has every append. Only a shared store can lose some."""

    @abstractmethod
    def append(self, records: bytes) -> None:
        """Take all of `records`, or none and raise OSError."""

    @abstractmethod
    def close_segment(self, offset: int, tick: int, header: bytes) -> None:
        """Begin a new segment at this offset. Its checkpoint must already have been appended."""

    @abstractmethod
    def read_open_segment(self) -> AsyncIterator[bytes]:
        """Yield the header and the open segment in pieces, before any append. Raises StoreError."""

    def has_tick(self, tick: int) -> bool:
        """Whether `read_ticks` reaches back to a tick. If not, the archive has it or soon will."""
        return True

    @abstractmethod
    async def read_ticks(self, first: int, last: int, max_bytes: int) -> bytes | None:
        """Return the header and the segments that have these ticks, or the later ticks of them.

        It is None if they are over `max_bytes`, or are all in the archive. Raises StoreError.
        """

    @abstractmethod
    def rewind(self, size: int) -> None:
        """Drop whatever follows the last whole record. Call this before the first append."""

    @abstractmethod
    def close(self, *, discard: bool = False) -> None:
        """Stop writing. With `discard` nobody needs the journal, so the store may delete it."""


class Journals(Protocol):
    """One worker's access to every match's journal."""

    health: StoreHealth
    on_settled: Callable[[], None]
    """Called when appends have stopped being `pending`."""

    async def take(self, match_id: str, epoch: int) -> JournalWriter | None:
        """Shut out earlier epochs, and return a writer.

        Returns None if the journal is a later epoch's, or is sealed.
        """

    async def close(self) -> None:
        """Stop all work in the background."""
