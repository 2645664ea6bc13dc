"""The interface of a shared store, which keeps live journals where every host can reach them.

It holds a journal's header and then its bytes from the `base` on, which together are a replay:

    offset  0          base        carried      open            size
            | archived  | archived  | closed,    | the open      |
            | and freed | and held  | waiting    | segment       |

A worker appends and moves `open`. The lobby's gateway copies pieces to the archive and moves
`carried`. When that reaches the start of a segment, it becomes the `base`.
"""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from tickwright.cluster.errors import OutageError
from tickwright.store.journal_tail import ORIGIN, Mark

SEALED_EPOCH = 1 << 50
"""The epoch with which a journal is taken in order to seal it. No owner ever reaches it."""


class Layout(NamedTuple):
    """What a store has of one journal. The defaults are those of one that has no closed segment."""

    owner: int
    """The highest epoch that has taken the journal."""
    size: int
    author: int = 0
    """The epoch that last appended, and so vouches for the whole journal.

    It is 0 if an earlier release wrote the journal.
    """
    header_size: int = 0
    """The size of the journal's header, which is known once a segment has closed."""
    base: Mark = ORIGIN
    carried: Mark = ORIGIN
    open: Mark = ORIGIN

    def frees_at(self, carried: Mark) -> bool:
        """Whether carrying the journal up to this mark lets the store free the bytes before it."""
        return carried == self.open and self.open != self.base


class Opening(NamedTuple):
    """Which segment of a journal is the open one."""

    mark: Mark
    header_size: int
    carry_bytes: int
    """How many bytes must be closed and not carried, for the journal to be listed as waiting."""


class Append(NamedTuple):
    """Records to write at an offset of a journal. Repeating an append changes nothing."""

    match_id: str
    epoch: int
    offset: int
    records: bytes
    truncates: bool = False
    """Whether to drop whatever the store has beyond these records."""
    opening: Opening | None = None
    """The open segment.

    It is sent with an owner's first append, with one that truncates, and with one that closes a
    segment.
    """
    new_base: Mark | None = None
    """If given, the records replace all that the store has.

    They are then the header, followed by the journal from this mark.
    """


class AppendOutcome(Enum):
    """What became of one append. Only STORED changes the journal."""

    STORED = 0
    FENCED = 1
    """A later epoch has the journal, or it is sealed."""
    BEHIND = 2
    """The store does not hold that offset, or has lost that this epoch took the journal."""
    FULL = 3
    TOO_LONG = 4


class JournalStore(Protocol):
    """A server that keeps the fence. Each call is atomic and short, or raises OutageError."""

    async def append(self, batch: Sequence[Append]) -> list[AppendOutcome]:
        """Try each append. One that is refused does not affect the others."""

    def explain(self, match_id: str, refusal: AppendOutcome) -> OutageError:
        """Make the error that tells an operator why an append was FULL or TOO_LONG."""

    async def take(self, match_id: str, epoch: int) -> Layout | None:
        """Shut out earlier epochs, and return the layout. Returns None if a later epoch has it."""

    async def read(self, match_id: str, layout: Layout, start: int, end: int) -> bytes | None:
        """The bytes between two offsets, both in the header or both from the base on.

        It is None if they are not held, or the owner, author or base is no longer the layout's.
        """

    async def waiting(self, limit: int) -> dict[str, Layout]:
        """By match id, some of the journals that have enough closed segments to carry."""

    async def note_carried(self, match_id: str, layout: Layout, carried: Mark) -> bool:
        """Record that the archive has the journal up to a mark.

        If a segment begins at the mark, free the bytes before it.

        It does nothing and returns False if `read` would refuse the layout, or `carried` has moved.
        """

    async def free(self, match_id: str, epoch: int) -> None:
        """Delete a journal's bytes, unless a later epoch has taken it. Its fence stays."""

    async def erase(self, match_id: str) -> None:
        """Delete a sealed journal's bytes."""
