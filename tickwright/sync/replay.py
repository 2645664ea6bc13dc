"""Reads a journal, and plays it again: seek, verify and compare."""

import warnings
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.sim import (
    Difference,
    Game,
    Presence,
    RulesError,
    SetupError,
    Snapshot,
    SnapshotError,
    World,
)
from tickwright.sync.journal import TAG_HANDOVER, TAG_HEADER, JournalError, Record
from tickwright.sync.messages import check_changes, frame_from, setup_from, skip_to_frame
from tickwright.sync.replay_source import FileSource, FramesOnDemand, MemorySource, Source
from tickwright.sync.standings import final_outcome, outcome_so_far

READ_WHOLE_BYTES = 4 << 20
"""A file that is larger is left on disk, and its frames are read as they are needed."""
_MAX_DIFFERENCES = 20


@dataclass
class Divergence:
    tick: int
    reason: str
    differences: list[Difference] = field(default_factory=list)


def _contents(frame: wire.Frame) -> tuple[object, ...]:
    """All that a frame brings to a world."""
    return frame.inputs, frame.changes, frame.events, frame.commands


class Replay:
    """A recorded match. Reading needs no game; playing needs the rules it was recorded with."""

    name: str
    result: wire.MatchResult | None
    frames: Mapping[int, wire.Frame]
    """By tick. It is a dict, unless the replay is a large file.

    An event-driven match has one only for each tick at which it stepped.
    """
    ticks: int

    def __init__(self, data: bytes, name: str = "the replay") -> None:
        self._scan(MemorySource(data), name, {})

    def _scan(
        self, source: Source, name: str, frames: dict[int, wire.Frame] | FramesOnDemand
    ) -> None:
        """Check every record, and note where each checkpoint is."""
        self.name = name
        self.result = None
        self.frames = frames
        self.ticks = 0
        self.gaps: list[tuple[int, int]] = []
        """The first and last tick of each stretch lost while the journal's store was down."""
        self.occupants: list[wire.Occupant] = []
        """Who took each seat and when, oldest first."""
        self._seated: dict[int, wire.Member] = {}
        self._source = source
        self._checkpoints: dict[int, tuple[int, int]] = {}
        """By tick, where each one's record begins and ends."""
        self._step_ticks = array("q")
        """Those that have frames, in order, if the match is event-driven."""
        self._read_to = 0
        try:
            for record in source.records(0, source.size):
                self._take(record, frames)
        except (JournalError, TickwrightError) as error:
            why = error.message if isinstance(error, TickwrightError) else error
            place = f", after tick {self.ticks}" if self._checkpoints else ""
            raise JournalError(f"{name}: {why}{place}") from None
        if not self._checkpoints:
            raise JournalError(f"{name}: it is cut short before its first checkpoint")
        self.unread_bytes = source.size - self._read_to
        if self.result:  # A match that ended in an error also has the frame that caused it.
            self.ticks = min(self.ticks, self.result.ticks)

    @classmethod
    def open(cls, path: str | Path) -> "Replay":
        """Read a replay's file. A large one takes little memory, and must stay where it is."""
        try:
            source = FileSource(Path(path))
            if source.size <= READ_WHOLE_BYTES:
                return cls(Path(path).read_bytes(), str(path))
            replay = cls.__new__(cls)
            replay._scan(source, str(path), FramesOnDemand(source))
            return replay
        except OSError as error:
            raise JournalError(f"{path}: {error.strerror}") from None

    @property
    def checkpoint_ticks(self) -> list[int]:
        return list(self._checkpoints)

    def tick_after(self, tick: int) -> int:
        """The next tick that has a frame or begins a gap. Only an event-driven match skips any."""
        if not self.header.event_driven or any(first == tick + 1 for first, _ in self.gaps):
            return tick + 1
        place = bisect_right(self._step_ticks, tick)
        return self._step_ticks[place] if place < len(self._step_ticks) else tick + 1

    def rules_for(self, game: Game) -> Game:
        """`game` with the content and revisions of this recording. Its code must be the same."""
        header = self.header
        if (game.name, game.version) == (header.game, header.game_version):
            try:
                game = game.with_content(header.content_json)
            except RulesError as error:
                raise JournalError(f"{self.name} has content that does not load: {error}") from None
            game = game.with_revisions(header.revisions)
            for part, number in sorted(header.revisions.items()):
                if number > (ours := game.revision_numbers.get(part, 1)):
                    raise JournalError(
                        f"{self.name} was recorded with revision {number} of {part!r}, but "
                        f"{game.name} here has {ours}; play it with the release that recorded it"
                    )
        if game.rules_hash != header.rules_hash:
            raise JournalError(
                f"{self.name} was recorded with rules hash {header.rules_hash} ({header.game} "
                f"version {header.game_version}), but {game.name} version {game.version} here has "
                f"{game.rules_hash}; play it with the release that recorded it"
            )
        return game

    def seek(self, game: Game, tick: int) -> World:
        """The world after `tick`, from the nearest checkpoint at or before it.

        Raises `JournalError` if the rules do not give the recorded hashes, up to and including
        the first at or after `tick`.
        """
        *_, world = self.seek_in_steps(game, tick)
        return world

    def seek_in_steps(self, game: Game, tick: int) -> Iterator[World]:
        """As `seek`, for an event loop. The same world comes many times, and is ready the last."""
        ticks = self.checkpoint_ticks
        lost = any(first <= tick < last for first, last in self.gaps)
        if lost or not ticks[0] <= tick <= self.ticks:
            raise JournalError(f"{self.name} has no tick {tick}; it runs to {self.ticks}")
        for world in self._set_up(game):
            yield world
        world.restore(self._checkpoint(world, ticks[bisect_right(ticks, tick) - 1]))
        if world.tick == tick:
            return
        if self.header.event_driven:  # Every step has a hash.
            while self.tick_after(world.tick) <= tick:
                self.step_strictly(world)
                yield world
            self._skip_before(world, tick + 1)
            return
        yield from self._run_to(world, tick - 1)
        if (hashed := self._next_hashed(tick)) > tick:
            # Coming back to the tick before leaves the world with the events of the one sought.
            before = world.snapshot()
            yield from self._run_to(world, hashed)
            world.restore(before)
        yield from self._run_to(world, tick)

    def step(self, world: World) -> None:
        """Run the next recorded tick, or jump the gap that follows.

        It only warns if the world then lacks the recorded hash, since a caller may have changed
        the world on purpose.
        """
        self._advance(world)
        if self._has_strayed(world):
            warnings.warn(self._stray_message(world.tick), stacklevel=2)

    def step_strictly(self, world: World) -> None:
        """As `step`, but raises `JournalError` where that warns."""
        self._advance(world)
        if self._has_strayed(world):
            raise JournalError(self._stray_message(world.tick))

    def confirm(self, world: World) -> None:
        """Run a world on to the next recorded hash, and raise `JournalError` if it differs."""
        for _ in self._run_to(world, self._next_hashed(world.tick)):
            pass

    def play(self, game: Game) -> Iterator[World]:
        """The same world, at the start and after every step. It is set up afresh from the seed.

        Raises `JournalError` at the first recorded hash that the rules do not give.
        """
        for world in self._play_unchecked(game):
            if self._has_strayed(world):
                raise JournalError(self._stray_message(world.tick))
            yield world

    def verify(
        self, game: Game, progress: Callable[[int], None] | None = None
    ) -> Divergence | None:
        """Simulate again, and check every hash, every checkpoint and the result."""
        parting_scores: dict[int, int] = {}
        for world in self._play_unchecked(game):
            tick, message = world.tick, self.frames.get(world.tick)
            if tick in self._checkpoints:
                recorded = self._checkpoint(world, tick)
                if found := list(islice(recorded.diff(world.snapshot()), _MAX_DIFFERENCES)):
                    return Divergence(tick, "the checkpoint differs from the simulation", found)
            if message and message.HasField("hash") and (ours := world.hash()) != message.hash:
                return Divergence(tick, f"the hash is {ours:016x}, not {message.hash:016x}")
            if progress:
                progress(tick)
            parting_scores |= self._parting_scores(world)
        if self.result and self.result.ending == wire.ENDING_FINISHED:
            # A server may withhold all of a match's grants, which its replay does not record.
            outcome = final_outcome(world, with_grants=any(s.grants for s in self.result.seats))
            for seat in self.result.seats:
                score = 0
                if seat.standing == wire.STANDING_LEFT:  # They may have left during a gap.
                    score = parting_scores.get(seat.seat, seat.score)
                ours_for_seat = (outcome.scores.get(seat.seat, score), seat.seat in outcome.winners)
                if not world.over or ours_for_seat != (seat.score, seat.won):
                    return Divergence(world.tick, f"the result differs for seat {seat.seat}")
                figures = (outcome.stats.get(seat.seat, {}), outcome.grants.get(seat.seat, {}))
                if figures != (dict(seat.stats), dict(seat.grants)):
                    return Divergence(
                        world.tick, f"the stats or grants differ for seat {seat.seat}"
                    )
        return None

    def diff(self, other: "Replay", game: Game) -> Divergence | None:
        """The first tick at which two matches differ, in state or else in their inputs."""
        mine, yours = (vars(setup_from(each.header.setup)) for each in (self, other))
        unlike = ", ".join(key for key in mine if mine[key] != yours[key])
        plays = self._play_unchecked(game), other._play_unchecked(game)
        strayed_at = 0
        for ours, theirs in zip(*plays, strict=False):
            found = list(islice(ours.snapshot().diff(theirs.snapshot()), _MAX_DIFFERENCES))
            if ours.tick != theirs.tick:
                reason = "only one steps here" if game.event_driven else "one has a gap here"
                return Divergence(min(ours.tick, theirs.tick), reason)
            if found and strayed_at:  # The fields would be those of another match.
                raise JournalError(self._stray_message(strayed_at))
            if found or unlike:
                reason = f"the setups differ in {unlike}" if unlike else "the states differ"
                return Divergence(ours.tick, reason, found)
            frames = [each.frames.get(ours.tick, wire.Frame()) for each in (self, other)]
            if _contents(frames[0]) != _contents(frames[1]):
                return Divergence(ours.tick, "the inputs differ")
            if all(f.HasField("hash") for f in frames) and frames[0].hash != frames[1].hash:
                return self._recorded_difference(other, ours)
            if not strayed_at and self._has_strayed(ours):
                strayed_at = ours.tick
        if self.ticks != other.ticks:
            reason = f"one has {self.ticks} ticks and the other {other.ticks}"
            return Divergence(min(self.ticks, other.ticks) + 1, reason)
        return None

    def _parting_scores(self, world: World) -> dict[int, int]:
        """The scores of the seats that leave in the next tick."""
        frame = self.frames.get(self.tick_after(world.tick))
        changes = frame.changes if frame else ()
        leaving = [each.seat for each in changes if each.presence == Presence.LEFT]
        outcome = outcome_so_far(world) if leaving else None
        return {seat: outcome.scores.get(seat, 0) for seat in leaving} if outcome else {}

    def _note_occupant(self, member: wire.Member, since_tick: int) -> None:
        if self._seated.get(member.seat) != member:  # All are written again after a gap.
            self._seated[member.seat] = member
            self.occupants.append(wire.Occupant(since_tick=since_tick, member=member))

    def _advance(self, world: World) -> None:
        message = self.frames.get(self.tick_after(world.tick))
        if message is None:
            after = next(last for first, last in self.gaps if first == world.tick + 1)
            world.restore(self._checkpoint(world, after))
            return
        self._skip_before(world, message.tick)
        try:
            frame = frame_from(message, world)
            if frame.changes:
                vacant = (Presence.EMPTY, Presence.LEFT)
                check_changes(
                    frame.changes, {s.index for s in world.seats if s.presence not in vacant}
                )
            world.step(frame)
        except TickwrightError as error:
            raise JournalError(f"{self.name}: {error.message}") from None

    def _skip_before(self, world: World, tick: int) -> None:
        try:
            skip_to_frame(world, tick)
        except TickwrightError as error:
            raise JournalError(f"{self.name}: {error.message}") from None

    def _play_unchecked(self, game: Game) -> Iterator[World]:
        *_, world = self._set_up(game)
        if (first := self.checkpoint_ticks[0]) != 0:
            world.restore(self._checkpoint(world, first))
        yield world
        while world.tick < self.ticks:
            self._advance(world)
            yield world

    def _run_to(self, world: World, tick: int) -> Iterator[World]:
        while world.tick < tick:
            self.step_strictly(world)
            yield world

    def _next_hashed(self, tick: int) -> int:
        """The first tick from this one on that has a hash, or this one if the frames end first."""
        for later in range(tick, self.ticks + 1):
            if later not in self.frames:
                break
            if self.frames[later].HasField("hash"):
                return later
        return tick

    def _has_strayed(self, world: World) -> bool:
        frame = self.frames.get(world.tick)
        return frame is not None and frame.HasField("hash") and frame.hash != world.hash()

    def _stray_message(self, tick: int) -> str:
        return (
            f"{self.name}: by tick {tick} the world differs from the one recorded. If the rules of "
            f"{self.header.game} have changed, raise its version from {self.header.game_version}, "
            "and play this with the release that recorded it; `replay verify` shows what differs"
        )

    def _recorded_difference(self, other: "Replay", world: World) -> Divergence:
        """Equal inputs led to different worlds when recorded; the next checkpoints show where."""
        reason = "the same inputs gave different hashes"
        for tick in self._checkpoints:
            if tick >= world.tick and tick in other._checkpoints:
                fields = self._checkpoint(world, tick).diff(other._checkpoint(world, tick))
                found = list(islice(fields, _MAX_DIFFERENCES))
                return Divergence(world.tick, f"{reason}; fields are as of tick {tick}", found)
        return Divergence(world.tick, reason)

    def _take(self, record: Record, frames: dict[int, wire.Frame] | FramesOnDemand) -> None:
        payload, fits = record.payload(), self.result is None
        if self._read_to == 0:
            fits = record.tag == TAG_HEADER
            self.header = parse(JournalHeader, payload)
            for member in self.header.members:
                self._note_occupant(member, 0)
        elif record.tag == TAG_HANDOVER:
            for _, member in sorted(parse(HandoverState, payload).members.items()):
                self._note_occupant(member, self.ticks)
        elif record.tag == wire.TAG_FRAME:
            frame = parse(wire.Frame, payload)
            may_skip = self.header.event_driven and frame.tick > self.ticks
            fits = fits and bool(self._checkpoints) and (may_skip or frame.tick == self.ticks + 1)
            if fits:
                if may_skip:
                    self._step_ticks.append(frame.tick)
                self.ticks = frame.tick
                if isinstance(frames, dict):
                    frames[frame.tick] = frame
                else:
                    frames.note(frame.tick, record)
        elif record.tag == wire.TAG_CHECKPOINT:
            tick = parse(wire.Checkpoint, payload).tick
            fits = fits and tick >= self.ticks
            if fits and self._checkpoints and tick > self.ticks:
                self.gaps.append((self.ticks + 1, tick))
            if fits:
                self._checkpoints[tick] = (record.offset, record.end)
                self.ticks = tick
        elif record.tag == wire.TAG_MATCH_RESULT:
            self.result = parse(wire.MatchResult, payload)
        if not fits:
            raise JournalError(f"the record at byte {record.offset} is out of order")
        self._read_to = record.end

    def _set_up(self, game: Game) -> Iterator[World]:
        game = self.rules_for(game)
        try:
            yield (world := World(game, setup_from(self.header.setup), gradually=True))
            while world.set_up_further():
                yield world
        except (SetupError, TickwrightError) as error:
            raise JournalError(f"{self.name}: its setup is bad: {error}") from None

    def _checkpoint(self, world: World, tick: int) -> Snapshot:
        (record,) = self._source.records(*self._checkpoints[tick])
        state = parse(wire.Checkpoint, record.payload()).state
        try:
            return world.parse_snapshot(state, tick)
        except SnapshotError as error:
            raise JournalError(f"{self.name}: the checkpoint of tick {tick}: {error}") from None
