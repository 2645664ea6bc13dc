"""The part of a live match's journal that its next owner needs."""

from collections import deque
from dataclasses import dataclass

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.sim import World
from tickwright.sync.journal import TAG_HANDOVER, TAG_HEADER, JournalError, Record, read_records

OVERLAP_S = 0.5
"""A client may lack the last ticks that were sent. Running them again brings back their events."""


@dataclass
class SavedMatch:
    header: JournalHeader
    checkpoint: wire.Checkpoint
    """The last that has at least OVERLAP_S of ticks after it, if there is one."""
    frames: list[wire.Frame]
    """Those after it."""
    later_checkpoints: dict[int, wire.Checkpoint]
    """By tick, those that `frames` pass through."""
    handover: HandoverState
    last_ticks: dict[int, int]
    """For each earlier owner's epoch, the last of its ticks that is part of this history."""
    result: wire.MatchResult | None
    size: int
    """In bytes, up to the end of the last whole record."""

    def agrees_with(self, world: World, frame: wire.Frame) -> bool:
        """Whether a world that has just run a frame has the hash and the state recorded for it."""
        if frame.HasField("hash"):
            return frame.hash == world.hash()
        checkpoint = self.later_checkpoints.get(frame.tick)
        return checkpoint is None or checkpoint.state == world.snapshot().to_bytes()


def read_saved_match(data: bytes) -> SavedMatch:
    try:
        return _read(data)
    except TickwrightError as error:
        raise JournalError(error.message) from None


def _read(data: bytes) -> SavedMatch:
    header, latest, result = None, None, None
    stretches: deque[list[Record]] = deque(maxlen=4)  # Each is a checkpoint and its frames.
    handover, last_ticks, size = HandoverState(), {}, 0
    for record in read_records(data):
        size = record.end
        if record.tag == wire.TAG_FRAME and stretches:
            stretches[-1].append(latest := record)
        elif record.tag == wire.TAG_CHECKPOINT:
            stretches.append([latest := record])
        elif record.tag == TAG_HEADER:
            header = parse(JournalHeader, record.payload())
            handover.MergeFrom(HandoverState(members={each.seat: each for each in header.members}))
        elif record.tag == TAG_HANDOVER:
            change = parse(HandoverState, record.payload())
            if change.HasField("epoch") and handover.epoch and latest:
                last_ticks[handover.epoch] = _tick_of(latest)
            handover.MergeFrom(change)
        elif record.tag == wire.TAG_MATCH_RESULT:
            result = parse(wire.MatchResult, record.payload())
    if not (header and latest):
        raise JournalError("it is cut short before its first checkpoint")
    last_ticks[handover.epoch] = _tick_of(latest)
    checkpoint, *tail = stretches.pop()
    later_checkpoints = {}
    while stretches and len(tail) < OVERLAP_S * header.tick_hz:
        if _tick_of(stretches[-1][-1]) != _tick_of(checkpoint):
            break  # There is a gap between them.
        passed = parse(wire.Checkpoint, checkpoint.payload())
        later_checkpoints[passed.tick] = passed
        checkpoint, *tail = *stretches.pop(), *tail
    frames = [parse(wire.Frame, each.payload()) for each in tail]
    if result:  # A match that ended in an error also has the frame that caused it.
        frames = [each for each in frames if each.tick <= result.ticks]
    state = parse(wire.Checkpoint, checkpoint.payload())
    return SavedMatch(header, state, frames, later_checkpoints, handover, last_ticks, result, size)


def _tick_of(record: Record) -> int:
    if record.tag == wire.TAG_FRAME:
        return parse(wire.Frame, record.payload()).tick
    return parse(wire.Checkpoint, record.payload()).tick
