"""Reads a journal, and plays it again: seek, verify and compare."""

import warnings
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from weakref import WeakKeyDictionary

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.protocol.recorded_rules import read_checkpoint, unpack_rules
from tickwright.sim import (
    Difference,
    Game,
    Presence,
    SetupError,
    Snapshot,
    SnapshotError,
    World,
)
from tickwright.sim.errors import UpgradeError
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.journal import TAG_HANDOVER, TAG_HEADER, JournalError, Record
from tickwright.sync.messages import check_changes, frame_from, setup_from, skip_to_frame
from tickwright.sync.replay_source import FileSource, FramesOnDemand, MemorySource, Source
from tickwright.sync.stages import Stage, build_for
from tickwright.sync.standings import final_outcome, outcome_so_far
from tickwright.sync.state_schema import as_old_world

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
    """A recorded match. Reading needs no game; playing needs the rules it was recorded with.

    Those are found among the `game` that is given and its `earlier` builds. A match that was
    upgraded has a world for each of its rules.
    """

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
        self.stages: list[Stage] = []
        """One for the rules that it begins with, and one for each upgrade."""
        self._checkpoints: dict[int, Stage] = {}
        """By tick, the last stage that has one."""
        self._worlds: WeakKeyDictionary[World, tuple[Game, Stage] | None] = WeakKeyDictionary()
        """What each world was made from, or None once an upgrade has replaced it."""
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
        """The build that the recording begins with. Raises JournalError if `game` has none."""
        return build_for(game, self.stages[0], self.name)

    def stage_at(self, tick: int) -> Stage:
        """The rules that the match had once this tick, and any upgrade after it, was done."""
        later = bisect_right(self.stages, tick, key=lambda each: each.first_tick)
        return self.stages[max(later - 1, 0)]

    def state_at(self, stage: Stage, tick: int) -> bytes:
        """The bytes of one of a stage's checkpoints."""
        (record,) = self._source.records(*stage.checkpoints[tick])
        return read_checkpoint(record.payload()).state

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
        for world in self._set_up(game, self.stage_at(tick)):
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
        if (hashed := self._next_hashed(tick, self.stage_of(world))) > tick:
            # Coming back to the tick before leaves the world with the events of the one sought.
            before = world.snapshot()
            yield from self._run_to(world, hashed)
            world.restore(before)
        yield from self._run_to(world, tick)

    def step(self, world: World) -> World:
        """Run the next recorded tick, or jump the gap that follows, and return the world.

        That is another world if the match was upgraded meanwhile, and this one is then spent.

        It only warns if the world then lacks the recorded hash, since a caller may have changed
        the world on purpose.
        """
        world = self._advance(world)
        if self._has_strayed(world):
            warnings.warn(self._stray_message(world.tick), stacklevel=2)
        return world

    def step_strictly(self, world: World) -> World:
        """As `step`, but raises `JournalError` where that warns."""
        world = self._advance(world)
        if self._has_strayed(world):
            raise JournalError(self._stray_message(world.tick))
        return world

    def confirm(self, world: World) -> None:
        """Run a world on to the next recorded hash, and raise `JournalError` if it differs."""
        for _ in self._run_to(world, self._next_hashed(world.tick, self.stage_of(world))):
            pass

    def play(self, game: Game) -> Iterator[World]:
        """The world at the start and after every step. It is set up afresh from the seed.

        It is the same object each time, until an upgrade.

        Raises `JournalError` at the first recorded hash that the rules do not give.
        """
        for world in self._play_unchecked(game):
            if self._has_strayed(world):
                raise JournalError(self._stray_message(world.tick))
            yield world

    def verify(
        self, game: Game, progress: Callable[[int], None] | None = None
    ) -> Divergence | None:
        """Simulate again, and check every hash, every checkpoint, every upgrade and the result."""
        parting_scores: dict[int, int] = {}
        for stage in self.stages:  # So that a missing build shows before the work and not after.
            build_for(game, stage, self.name)
        former = None
        for world in self._play_unchecked(game, with_upgrades=True):
            tick, message = world.tick, self.frames.get(world.tick)
            if former is not None and former is not world and former.tick == tick:
                message = None
                if divergence := self._check_upgrade(game, former, world):
                    return divergence
            former = world
            if tick in self.stage_of(world).checkpoints:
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
            if ours.game.rules_hash != theirs.game.rules_hash:
                return Divergence(min(ours.tick, theirs.tick), "they were upgraded differently")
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

    def _check_upgrade(self, game: Game, former: World, recorded: World) -> Divergence | None:
        *_, world = self._set_up(game, self.stage_of(recorded))
        upgrade = Upgrade(world, as_old_world(former))
        try:
            while upgrade.run_further():
                pass
        except UpgradeError as error:
            return Divergence(former.tick, f"the upgrade fails: {error}")
        if found := list(islice(recorded.snapshot().diff(world.snapshot()), _MAX_DIFFERENCES)):
            return Divergence(former.tick, "the upgrade gives another state", found)
        return None

    def _origin_of(self, world: World) -> tuple[Game, Stage]:
        """A world that was made elsewhere is taken to have the rules of its tick."""
        origin = self._worlds.get(world, (world.game, self.stage_at(world.tick)))
        if origin is None:
            why = f"the match was upgraded after tick {world.tick}"
            raise JournalError(f"{self.name}: {why}, so go on with the world that step returned")
        return origin

    def stage_of(self, world: World) -> Stage:
        """The rules that one of this replay's worlds has."""
        return self.stages[0] if len(self.stages) == 1 else self._origin_of(world)[1]

    def _upgraded(self, world: World) -> World | None:
        """The world that took this one's place at its present tick, if one did."""
        following = self.stage_of(world).following
        if following is None or following.first_tick > world.tick:
            return None
        return self._replace(world, following, following.first_tick)

    def _replace(self, former: World, stage: Stage, tick: int) -> World:
        *_, world = self._set_up(self._origin_of(former)[0], stage)
        world.restore(self._checkpoint(world, tick))
        self._worlds[former] = None
        return world

    def _advance(self, world: World) -> World:
        while (upgraded := self._upgraded(world)) is not None:
            world = upgraded
        message = self.frames.get(self.tick_after(world.tick))
        if message is None:
            after = next(last for first, last in self.gaps if first == world.tick + 1)
            if self._checkpoints[after] is not self.stage_of(world):
                return self._replace(world, self._checkpoints[after], after)
            world.restore(self._checkpoint(world, after))
            return world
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
        return world

    def _skip_before(self, world: World, tick: int) -> None:
        try:
            skip_to_frame(world, tick)
        except TickwrightError as error:
            raise JournalError(f"{self.name}: {error.message}") from None

    def _play_unchecked(self, game: Game, *, with_upgrades: bool = False) -> Iterator[World]:
        """`with_upgrades`, a tick comes again for each upgrade that followed it."""
        stage = self.stages[0]
        *_, world = self._set_up(game, stage)
        if stage.first_tick or stage.packed_rules:
            world.restore(self._checkpoint(world, stage.first_tick))
        while True:
            yield world
            if with_upgrades and (upgraded := self._upgraded(world)) is not None:
                world = upgraded
            elif world.tick < self.ticks:
                world = self._advance(world)
            else:
                return

    def _run_to(self, world: World, tick: int) -> Iterator[World]:
        while world.tick < tick:
            self.step_strictly(world)
            yield world

    def _next_hashed(self, tick: int, stage: Stage) -> int:
        """The first tick from this one on that has a hash, or this one if the frames end first."""
        last = stage.following.first_tick if stage.following else self.ticks
        for later in range(tick, last + 1):
            if later not in self.frames:
                break
            if self.frames[later].HasField("hash"):
                return later
        return tick

    def _has_strayed(self, world: World) -> bool:
        frame = self.frames.get(world.tick)
        if frame is None or not frame.HasField("hash"):
            return False
        # At a stage's first tick, the hash is that of the world before the upgrade.
        return world.tick != self.stage_of(world).first_tick and frame.hash != world.hash()

    def _stray_message(self, tick: int) -> str:
        rules = self.stage_at(tick - 1).rules
        return (
            f"{self.name}: by tick {tick} the world differs from the one recorded. If the rules of "
            f"{rules.game} have changed, raise its version from {rules.game_version}, "
            "and play this with the release that recorded it; `replay verify` shows what differs"
        )

    def _recorded_difference(self, other: "Replay", world: World) -> Divergence:
        """Equal inputs led to different worlds when recorded; the next checkpoints show where."""
        reason = "the same inputs gave different hashes"
        theirs = other.stage_at(world.tick - 1)
        for tick in self.stage_of(world).checkpoints:
            if tick >= world.tick and tick in theirs.checkpoints:
                fields = self._checkpoint(world, tick).diff(other._checkpoint(world, tick, theirs))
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
            tick, _, packed_rules = read_checkpoint(payload)
            fits = fits and tick >= self.ticks
            if fits and self._checkpoints and tick > self.ticks:
                self.gaps.append((self.ticks + 1, tick))
            if fits:
                self._note_checkpoint(tick, packed_rules, record)
                self.ticks = tick
        elif record.tag == wire.TAG_MATCH_RESULT:
            self.result = parse(wire.MatchResult, payload)
        if not fits:
            raise JournalError(f"the record at byte {record.offset} is out of order")
        self._read_to = record.end

    def _note_checkpoint(self, tick: int, packed_rules: bytes, record: Record) -> None:
        if not self.stages or self.stages[-1].packed_rules != packed_rules:
            stage = Stage(unpack_rules(packed_rules, self.header), packed_rules, tick)
            if self.stages:
                self.stages[-1].following = stage
            self.stages.append(stage)
        self.stages[-1].checkpoints[tick] = (record.offset, record.end)
        self._checkpoints[tick] = self.stages[-1]

    def _set_up(self, game: Game, stage: Stage) -> Iterator[World]:
        build = build_for(game, stage, self.name)
        try:
            world = World(build, setup_from(stage.rules.setup), gradually=True)
            self._worlds[world] = (game, stage)
            yield world
            while world.set_up_further():
                yield world
        except (SetupError, TickwrightError) as error:
            raise JournalError(f"{self.name}: its setup is bad: {error}") from None

    def _checkpoint(self, world: World, tick: int, stage: Stage | None = None) -> Snapshot:
        state = self.state_at(stage or self.stage_of(world), tick)
        try:
            return world.parse_snapshot(state, tick)
        except SnapshotError as error:
            raise JournalError(f"{self.name}: the checkpoint of tick {tick}: {error}") from None
