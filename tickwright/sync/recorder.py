"""Journals a world's ticks."""

from collections.abc import Callable
from typing import NamedTuple

from tickwright.protocol import encode, wire
from tickwright.protocol.frames import frame as make_frame
from tickwright.protocol.pb.journal_pb2 import Custody, JournalHeader
from tickwright.sim import Frame, Snapshot, World
from tickwright.sync.journal import PREAMBLE, TAG_CUSTODY, TAG_HEADER, record
from tickwright.sync.messages import frame_message, setup_message

CHECKPOINT_EVERY_S = 10
HASH_EVERY_TICKS = 30
_QUICKEST_CHECKPOINTS_S = 2
_CHECKPOINT_BYTES_A_SECOND = 2000
_MAX_SPOOL_BYTES = 4 << 20


class Recorded(NamedTuple):
    encoded: bytes
    """The tick's Frame, ready to send."""
    hashed: Snapshot | None
    checkpoint: Snapshot | None


class Recorder:
    """If the store fails, play wins: records spool, and past a limit a checkpoint replaces them."""

    def __init__(
        self,
        world: World,
        header: JournalHeader,
        append: Callable[[bytes], object],
        hash_every: int = HASH_EVERY_TICKS,
        *,
        continuing: bool = False,
    ) -> None:
        """`header` has what the world does not know: match, epoch, mode, members and time.

        When `continuing`, the journal already runs up to the world's tick.
        """
        game = world.game
        self.failure: OSError | None = None
        """Why the match is unprotected at the moment, if it is."""
        self.spare_checkpoint_at = 0
        """The tick from which another is affordable. It leaves a new owner less to replay."""
        self.custody = Custody()
        """All that has been noted, to be written again if earlier records are lost."""
        self.written = 0
        """The journal's size in bytes."""
        self._world = world
        self._append = append
        self._hash_every = hash_every
        self._checkpoint_every = CHECKPOINT_EVERY_S * game.tick_hz
        described = JournalHeader(
            game=game.name,
            game_version=game.version,
            rules_hash=game.rules_hash,
            content_json=game.content_json,
            revisions=game.revision_numbers,
            tick_hz=game.tick_hz,
            setup=setup_message(world, with_seed=True),
        )
        described.MergeFrom(header)
        described = header if continuing else described
        self._header = PREAMBLE + record(
            make_frame(TAG_HEADER, described.SerializeToString(deterministic=True))
        )
        self._unwritten_header = b""
        self._spool = bytearray()
        if not continuing:
            self.begin_again()

    def begin_again(self) -> None:
        """For an empty journal: the header, and then the match from where it is now."""
        self._unwritten_header = self._header
        self._skip_to_now()

    def checkpoint(self) -> None:
        self._add_checkpoint(self._world.snapshot())

    def note(self, change: Custody) -> None:
        self.custody.MergeFrom(change)
        self._spool += record(make_frame(TAG_CUSTODY, change.SerializeToString()))

    def record(self, frame: Frame) -> Recorded:
        """Note the tick that the world has just run. Call `commit` before telling anyone of it."""
        world, tick = self._world, self._world.tick
        checkpoint_due = tick % self._checkpoint_every == 0
        hash_due = checkpoint_due or tick % self._hash_every == 0 or world.over
        snapshot = world.snapshot() if hash_due else None
        encoded = encode(frame_message(tick, frame, snapshot.hash() if snapshot else None))
        self._spool += record(encoded)
        if snapshot and checkpoint_due:
            self._add_checkpoint(snapshot)
        if self.failure and len(self._spool) > _MAX_SPOOL_BYTES:
            self._skip_to_now()
        return Recorded(encoded, snapshot, snapshot if checkpoint_due else None)

    def record_failed(self, tick: int, frame: Frame) -> None:
        """Keep the frame that the rules raised on, so that the error can be replayed."""
        self._spool += record(encode(frame_message(tick, frame)))

    def record_result(self, result: wire.MatchResult) -> None:
        self._spool += record(encode(result))

    def commit(self) -> None:
        if not self._spool:
            return
        try:
            self._append(self._unwritten_header + self._spool)
        except OSError as error:
            self.failure = error
        else:
            self.written += len(self._unwritten_header) + len(self._spool)
            self.failure, self._unwritten_header = None, b""
            self._spool.clear()

    def _skip_to_now(self) -> None:
        self._spool.clear()
        self.checkpoint()
        if self.custody.ByteSize():
            self.note(Custody.FromString(self.custody.SerializeToString()))

    def _add_checkpoint(self, snapshot: Snapshot) -> None:
        checkpoint = wire.Checkpoint(tick=self._world.tick, state=snapshot.to_bytes())
        stored = record(encode(checkpoint))
        self._spool += stored
        every_s = max(_QUICKEST_CHECKPOINTS_S, len(stored) / _CHECKPOINT_BYTES_A_SECOND)
        self.spare_checkpoint_at = checkpoint.tick + int(every_s * self._world.game.tick_hz)
