"""Reads a replay's records, which needs none of the game's code. `replay.py` plays them."""

from array import array
from bisect import bisect_right
from collections.abc import Mapping

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.protocol.recorded_rules import read_checkpoint, unpack_rules
from tickwright.sync.journal import TAG_HANDOVER, TAG_HEADER, JournalError, Record
from tickwright.sync.replay_source import FramesOnDemand, Source
from tickwright.sync.stages import Stage


class Recording:
    """What a replay's bytes hold: a header, frames, checkpoints and perhaps a result."""

    header: JournalHeader
    """The match's id, members and setup, and the rules that it began with."""

    def __init__(self, source: Source, name: str, *, keeps_frames: bool) -> None:
        """Check every record, and note where each checkpoint is. Raises JournalError.

        Unless it `keeps_frames` in memory, they are read from the source as they are needed.
        """
        self.name = name
        """What error messages call the replay, which for a file is its path."""
        self.result: wire.MatchResult | None = None
        """How the match ended, or None if the recording stops before that."""
        self._frames: dict[int, wire.Frame] | FramesOnDemand
        self._frames = {} if keeps_frames else FramesOnDemand(source)
        self.frames: Mapping[int, wire.Frame] = self._frames
        """Each tick's inputs, by tick. It is a dict, unless the replay is a large file.

        An event-driven match has a frame only for each tick at which it stepped.
        """
        self.ticks = 0
        """The number of the last tick that was recorded."""
        self.gaps: list[tuple[int, int]] = []
        """The first and last tick of each stretch lost while the journal's store was down."""
        self.occupants: list[wire.Occupant] = []
        """Who took each seat and when, oldest first."""
        self.stages: list[Stage] = []
        """One for the rules that it begins with, and one for each upgrade."""
        self._source = source
        self._seated: dict[int, wire.Member] = {}
        self._step_ticks = array("q")
        """The ticks that have frames, in order, if the match is event-driven."""
        self.unread_bytes = source.size - self._read_records()
        """How much of a last record that was cut short follows the whole ones."""
        if self.result:  # A match that ended in an error also has the frame that caused it.
            self.ticks = min(self.ticks, self.result.ticks)

    @property
    def checkpoint_ticks(self) -> list[int]:
        """The ticks that have a checkpoint, in order."""
        return sorted({tick for stage in self.stages for tick in stage.checkpoints})

    def tick_after(self, tick: int) -> int:
        """The next tick that has a frame or begins a gap. Only an event-driven match skips any."""
        if not self.header.event_driven or any(first == tick + 1 for first, _ in self.gaps):
            return tick + 1
        place = bisect_right(self._step_ticks, tick)
        return self._step_ticks[place] if place < len(self._step_ticks) else tick + 1

    def stage_at(self, tick: int) -> Stage:
        """The rules that the match had once this tick, and any upgrade after it, was done."""
        later = bisect_right(self.stages, tick, key=lambda each: each.first_tick)
        return self.stages[max(later - 1, 0)]

    def state_at(self, stage: Stage, tick: int) -> bytes:
        """The bytes of one of a stage's checkpoints."""
        (record,) = self._source.records(*stage.checkpoints[tick])
        return read_checkpoint(record.payload()).state

    def _read_records(self) -> int:
        """Take in every whole record, and return the offset at which the last one ends."""
        end = 0
        try:
            for record in self._source.records(0, self._source.size):
                is_in_order = self._take(record) if end else self._take_header(record)
                if not is_in_order:
                    raise JournalError(f"the record at byte {record.offset} is out of order")
                end = record.end
        except (JournalError, TickwrightError) as error:
            why = error.message if isinstance(error, TickwrightError) else error
            place = f", after tick {self.ticks}" if self.stages else ""
            raise JournalError(f"{self.name}: {why}{place}") from None
        if not self.stages:
            raise JournalError(f"{self.name}: it is cut short before its first checkpoint")
        return end

    def _take_header(self, record: Record) -> bool:
        """Take the first record, and return whether it is a header."""
        self.header = parse(JournalHeader, record.payload())
        for member in self.header.members:
            self._note_occupant(member, 0)
        return record.tag == TAG_HEADER

    def _take(self, record: Record) -> bool:
        """Take any later record, and return whether it may come where it does."""
        payload = record.payload()
        if self.result is not None:
            return False
        if record.tag == wire.TAG_FRAME:
            return self._take_frame(parse(wire.Frame, payload), record)
        if record.tag == wire.TAG_CHECKPOINT:
            checkpoint = read_checkpoint(payload)
            return self._take_checkpoint(checkpoint.tick, checkpoint.packed_rules, record)
        if record.tag == TAG_HANDOVER:
            for _, member in sorted(parse(HandoverState, payload).members.items()):
                self._note_occupant(member, self.ticks)
        elif record.tag == wire.TAG_MATCH_RESULT:
            self.result = parse(wire.MatchResult, payload)
        return True

    def _take_frame(self, frame: wire.Frame, record: Record) -> bool:
        if not self.stages or frame.tick <= self.ticks:
            return False
        if self.header.event_driven:
            self._step_ticks.append(frame.tick)
        elif frame.tick != self.ticks + 1:
            return False
        self.ticks = frame.tick
        if isinstance(self._frames, dict):
            self._frames[frame.tick] = frame
        else:
            self._frames.note(frame.tick, record)
        return True

    def _take_checkpoint(self, tick: int, packed_rules: bytes, record: Record) -> bool:
        if tick < self.ticks:
            return False
        if self.stages and tick > self.ticks:
            self.gaps.append((self.ticks + 1, tick))
        if not self.stages or self.stages[-1].packed_rules != packed_rules:
            stage = Stage(unpack_rules(packed_rules, self.header), packed_rules, tick)
            if self.stages:
                self.stages[-1].following = stage
            self.stages.append(stage)
        self.stages[-1].checkpoints[tick] = (record.offset, record.end)
        self.ticks = tick
        return True

    def _note_occupant(self, member: wire.Member, since_tick: int) -> None:
        if self._seated.get(member.seat) != member:  # All are written again after a gap.
            self._seated[member.seat] = member
            self.occupants.append(wire.Occupant(since_tick=since_tick, member=member))
