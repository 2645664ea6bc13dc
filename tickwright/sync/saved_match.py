"""The part of a live match's journal that its next owner needs."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.protocol.recorded_rules import Checkpoint, read_checkpoint, unpack_rules
from tickwright.sim import World
from tickwright.sync.journal import (
    PREAMBLE,
    TAG_HANDOVER,
    TAG_HEADER,
    JournalError,
    Record,
    RecordReader,
)

OVERLAP_S = 0.5
"""A client may lack the last ticks that were sent. Running them again brings back their events."""
EPOCHS_KEPT = 16
"""A client that last followed an owner before these is sent the whole state instead."""
_RECORDS_A_STEP = 128


@dataclass
class SavedMatch:
    """A match's last checkpoint and the frames after it, with what else a new owner needs."""

    header: JournalHeader
    rules: JournalHeader
    """The rules that the match has now. They are the header's, unless it has been upgraded."""
    checkpoint: Checkpoint
    """The last of those rules that has at least OVERLAP_S of ticks after it, if there is one."""
    frames: list[wire.Frame]
    """The frames after `checkpoint`."""
    later_checkpoints: dict[int, Checkpoint]
    """The checkpoints that `frames` pass through, by tick."""
    handover: HandoverState
    result: wire.MatchResult | None
    header_record: bytes
    """The start of the journal as it is stored, up to the end of the header."""
    torn_bytes: int
    """How much follows the last whole record."""

    @property
    def final_checkpoint(self) -> Checkpoint | None:
        """The state after the last tick, if the journal has it, so that no rules need be run."""
        if not self.frames:
            return self.checkpoint
        return self.later_checkpoints.get(self.frames[-1].tick)

    def agrees_with(self, world: World, frame: wire.Frame) -> bool:
        """Whether a world that has just run a frame has the hash and the state recorded for it."""
        if frame.HasField("hash"):
            return frame.hash == world.hash()
        checkpoint = self.later_checkpoints.get(frame.tick)
        return checkpoint is None or checkpoint.state == world.snapshot().to_bytes()


class SavedMatchReader:
    """Reads a journal's header and then any run of its segments, in pieces.

    It keeps only the last few checkpoints, so a long journal that has no segments takes time but
    little memory. Each method raises JournalError.
    """

    def __init__(self) -> None:
        self._records = RecordReader()
        self._header: JournalHeader | None = None
        self._header_record = b""
        self._handover = HandoverState()
        self._result: wire.MatchResult | None = None
        self._stretches: deque[list[Record]] = deque(maxlen=4)
        """Each is a checkpoint and its frames."""

    def feed(self, piece: bytes) -> Iterator[None]:
        """Read the next piece, yielding now and then so that an event loop can run."""
        with _as_journal_error():
            for count, record in enumerate(self._records.feed(piece)):
                self._take(record)
                if count % _RECORDS_A_STEP == 0:
                    yield

    def finish(self) -> SavedMatch:
        """The match as the journal leaves it."""
        self._records.finish()
        if not (self._header and self._stretches):
            raise JournalError("it is cut short before its first checkpoint")
        with _as_journal_error():
            self._end_epoch()
            return self._saved_match(self._header)

    def _take(self, record: Record) -> None:
        if record.tag == wire.TAG_FRAME and self._stretches:
            self._stretches[-1].append(record)
        elif record.tag == wire.TAG_CHECKPOINT:
            self._stretches.append([record])
        elif record.tag == TAG_HEADER:
            self._header = parse(JournalHeader, record.payload())
            self._header_record = PREAMBLE + record.to_bytes()
            members = {each.seat: each for each in self._header.members}
            self._handover.MergeFrom(HandoverState(members=members))
        elif record.tag == TAG_HANDOVER:
            change = parse(HandoverState, record.payload())
            epoch = self._handover.epoch
            if change.HasField("epoch") and epoch not in (0, change.epoch) and self._stretches:
                self._end_epoch()
            self._handover.MergeFrom(change)
        elif record.tag == wire.TAG_MATCH_RESULT:
            self._result = parse(wire.MatchResult, record.payload())

    def _end_epoch(self) -> None:
        last_ticks = self._handover.last_ticks
        last_ticks[self._handover.epoch] = _tick_of(self._stretches[-1][-1])
        for epoch in sorted(last_ticks)[:-EPOCHS_KEPT]:
            del last_ticks[epoch]

    def _saved_match(self, header: JournalHeader) -> SavedMatch:
        stretches = self._stretches
        result = self._result
        checkpoint, *tail = stretches.pop()
        later_checkpoints = {}
        while stretches and len(tail) < OVERLAP_S * header.tick_hz:
            if _tick_of(stretches[-1][-1]) != _tick_of(checkpoint):
                break  # There is a gap between them.
            passed = read_checkpoint(checkpoint.payload())
            if read_checkpoint(stretches[-1][0].payload()).packed_rules != passed.packed_rules:
                break  # The match was upgraded here.
            later_checkpoints[passed.tick] = passed
            checkpoint, *earlier_frames = stretches.pop()
            tail = earlier_frames + tail
        frames = [parse(wire.Frame, each.payload()) for each in tail]
        if result:  # A match that ended in an error also has the frame that caused it.
            frames = [each for each in frames if each.tick <= result.ticks]
        start = read_checkpoint(checkpoint.payload())
        return SavedMatch(
            header=header,
            rules=unpack_rules(start.packed_rules, header),
            checkpoint=start,
            frames=frames,
            later_checkpoints=later_checkpoints,
            handover=self._handover,
            result=result,
            header_record=self._header_record,
            torn_bytes=self._records.unread_bytes,
        )


def read_saved_match(data: bytes) -> SavedMatch:
    """As `SavedMatchReader`, all at once."""
    reader = SavedMatchReader()
    for _ in reader.feed(data):
        pass
    return reader.finish()


@contextmanager
def _as_journal_error() -> Iterator[None]:
    try:
        yield
    except TickwrightError as error:
        raise JournalError(error.message) from None


def _tick_of(record: Record) -> int:
    if record.tag == wire.TAG_FRAME:
        return parse(wire.Frame, record.payload()).tick
    return read_checkpoint(record.payload()).tick
