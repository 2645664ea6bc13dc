"""Plays a recorded match again. `recording.py` reads it, and `replay_checks.py` checks it."""

import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path
from weakref import WeakKeyDictionary

from tickwright.protocol import TickwrightError
from tickwright.sim import (
    Game,
    Presence,
    SetupError,
    Snapshot,
    SnapshotError,
    World,
)
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import check_changes, frame_from, setup_from, skip_to_frame
from tickwright.sync.recording import Recording
from tickwright.sync.replay_checks import Divergence, diff_replays, verify_replay
from tickwright.sync.replay_source import FileSource, MemorySource, Source
from tickwright.sync.stages import Stage, build_for

READ_WHOLE_BYTES = 4 << 20
"""A file that is larger is left on disk, and its frames are read as they are needed."""


class Replay(Recording):
    """A recorded match, which can be read, played again, checked and compared.

    Reading needs no game. Playing needs the rules that it was recorded with, which are looked for
    among the `game` that is given and its `earlier` builds. A match that was upgraded has another
    world for each of its rules.

    Each method raises JournalError if the recording is damaged, or no build has its rules.
    """

    def __init__(self, data: bytes, name: str = "the replay") -> None:
        """Read a replay from its bytes. `name` is what error messages call it."""
        self._read(MemorySource(data), name, keeps_frames=True)

    @classmethod
    def open(cls, path: str | Path) -> "Replay":
        """Read a replay's file. One over 4 MB takes little memory, and must stay where it is."""
        try:
            source = FileSource(Path(path))
            if source.size <= READ_WHOLE_BYTES:
                return cls(Path(path).read_bytes(), str(path))
            replay = cls.__new__(cls)  # The constructor takes only bytes.
            replay._read(source, str(path), keeps_frames=False)
            return replay
        except OSError as error:
            raise JournalError(f"{path}: {error.strerror}") from None

    def _read(self, source: Source, name: str, *, keeps_frames: bool) -> None:
        super().__init__(source, name, keeps_frames=keeps_frames)
        self._worlds: WeakKeyDictionary[World, tuple[Game, Stage] | None] = WeakKeyDictionary()
        """What each world was made from, or None once an upgrade has replaced it."""

    def rules_for(self, game: Game) -> Game:
        """The build that the recording begins with. Raises JournalError if `game` has none."""
        return build_for(game, self.stages[0], self.name)

    def seek(self, game: Game, tick: int) -> World:
        """The world as it was after `tick`, played from the nearest checkpoint at or before it.

        Raises JournalError if there is no such tick, or if the rules do not give the recorded
        hashes, up to and including the first at or after `tick`.
        """
        *_, world = self.seek_in_steps(game, tick)
        return world

    def seek_in_steps(self, game: Game, tick: int) -> Iterator[World]:
        """Seek a little at a time, so that an event loop can do other work in between.

        The same world is yielded many times, and is at `tick` only the last time.
        """
        ticks = self.checkpoint_ticks
        lost = any(first <= tick < last for first, last in self.gaps)
        if lost or not ticks[0] <= tick <= self.ticks:
            raise JournalError(f"{self.name} has no tick {tick}; it runs to {self.ticks}")
        for world in self.set_up_in_steps(game, self.stage_at(tick)):
            yield world
        world.restore(self.snapshot_at(world, ticks[bisect_right(ticks, tick) - 1]))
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
        """Run a world's next recorded tick, or jump the gap that follows, and return the world.

        If the match was upgraded meanwhile, that is another world, and the one given cannot be
        stepped again. A hash that differs from the recorded one only gives a warning, since a
        caller may have changed the world on purpose.
        """
        world = self._advance(world)
        if self.has_wrong_hash(world):
            warnings.warn(self.wrong_hash_message(world.tick), stacklevel=2)
        return world

    def step_strictly(self, world: World) -> World:
        """As `step`, but raises `JournalError` where that warns."""
        world = self._advance(world)
        if self.has_wrong_hash(world):
            raise JournalError(self.wrong_hash_message(world.tick))
        return world

    def confirm(self, world: World) -> None:
        """Run a world on to the next recorded hash, and raise `JournalError` if it differs."""
        for _ in self._run_to(world, self._next_hashed(world.tick, self.stage_of(world))):
            pass

    def play(self, game: Game) -> Iterator[World]:
        """Set the match up afresh, and yield its world at the start and after every step.

        It is the same object each time, until an upgrade. Raises JournalError at the first recorded
        hash that the rules do not give.
        """
        for world in self.play_unchecked(game):
            if self.has_wrong_hash(world):
                raise JournalError(self.wrong_hash_message(world.tick))
            yield world

    def verify(
        self, game: Game, progress: Callable[[int], None] | None = None
    ) -> Divergence | None:
        """Play the match again, and check every hash, checkpoint and upgrade, and the result.

        Returns None if all agree. Otherwise it returns the first divergence, which has a `tick`, a
        `reason`, and up to 20 `differences` between fields. `progress` is called with each tick.
        """
        return verify_replay(self, game, progress)

    def diff(self, other: "Replay", game: Game) -> Divergence | None:
        """Find the first tick at which two matches differ, in state or else in their inputs.

        Returns a divergence as `verify` does, or None if the matches are the same.
        """
        return diff_replays(self, other, game)

    # The rest is not public API. The methods without an underscore serve `replay_checks.py`.

    def _origin_of(self, world: World) -> tuple[Game, Stage]:
        """The game and the stage that a world was made from.

        A world that was made elsewhere is taken to have the rules of its tick.
        """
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
        *_, world = self.set_up_in_steps(self._origin_of(former)[0], stage)
        world.restore(self.snapshot_at(world, tick))
        self._worlds[former] = None
        return world

    def _advance(self, world: World) -> World:
        while (upgraded := self._upgraded(world)) is not None:
            world = upgraded
        message = self.frames.get(self.tick_after(world.tick))
        if message is None:
            after = next(last for first, last in self.gaps if first == world.tick + 1)
            if self.stage_at(after) is not self.stage_of(world):
                return self._replace(world, self.stage_at(after), after)
            world.restore(self.snapshot_at(world, after))
            return world
        self._skip_before(world, message.tick)
        try:
            frame = frame_from(message, world)
            if frame.changes:
                vacant = (Presence.EMPTY, Presence.LEFT)
                taken = {seat.index for seat in world.seats if seat.presence not in vacant}
                check_changes(frame.changes, taken)
            world.step(frame)
        except TickwrightError as error:
            raise JournalError(f"{self.name}: {error.message}") from None
        return world

    def _skip_before(self, world: World, tick: int) -> None:
        try:
            skip_to_frame(world, tick)
        except TickwrightError as error:
            raise JournalError(f"{self.name}: {error.message}") from None

    def play_unchecked(self, game: Game, *, with_upgrades: bool = False) -> Iterator[World]:
        """As `play`, but without checking hashes.

        `with_upgrades`, a tick comes again, in a new world, for each upgrade that followed it.
        """
        stage = self.stages[0]
        *_, world = self.set_up_in_steps(game, stage)
        if stage.first_tick or stage.packed_rules:
            world.restore(self.snapshot_at(world, stage.first_tick))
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

    def has_wrong_hash(self, world: World) -> bool:
        """Whether the world's tick has a recorded hash, and the world's own differs from it."""
        frame = self.frames.get(world.tick)
        if frame is None or not frame.HasField("hash"):
            return False
        # At a stage's first tick, the hash is that of the world before the upgrade.
        return world.tick != self.stage_of(world).first_tick and frame.hash != world.hash()

    def wrong_hash_message(self, tick: int) -> str:
        """Say that a world has diverged from the recording by this tick, and what to do."""
        rules = self.stage_at(tick - 1).rules
        return (
            f"{self.name}: by tick {tick} the world differs from the one recorded. If the rules of "
            f"{rules.game} have changed, raise its version from {rules.game_version}, "
            "and play this with the release that recorded it; `replay verify` shows what differs"
        )

    def set_up_in_steps(self, game: Game, stage: Stage) -> Iterator[World]:
        """Make a stage's world. The same one is yielded many times, and is ready the last."""
        build = build_for(game, stage, self.name)
        try:
            world = World(build, setup_from(stage.rules.setup), gradually=True)
            self._worlds[world] = (game, stage)
            yield world
            while world.set_up_further():
                yield world
        except (SetupError, TickwrightError) as error:
            raise JournalError(f"{self.name}: its setup is bad: {error}") from None

    def snapshot_at(self, world: World, tick: int, stage: Stage | None = None) -> Snapshot:
        """A tick's checkpoint, from `stage` or else the world's own, checked to fit the world."""
        state = self.state_at(stage or self.stage_of(world), tick)
        try:
            return world.parse_snapshot(state, tick)
        except SnapshotError as error:
            raise JournalError(f"{self.name}: the checkpoint of tick {tick}: {error}") from None
