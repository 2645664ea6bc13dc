"""Makes a new match, or restores one from its journal, without holding up running matches."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import structlog

from tickwright.battle.constructors import (
    Broadcasts,
    new_match,
    replay_saved,
    resumed_match,
    starters,
)
from tickwright.battle.limits import MatchLimits, OverLimit
from tickwright.battle.match import Match
from tickwright.battle.seats import joining
from tickwright.battle.spare_time import SpareTime
from tickwright.battle.upgrading import (
    carry_over,
    is_upgrade,
    upgraded_setup,
    with_folders_content,
)
from tickwright.cluster.errors import StoreError
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.modes import mode_name
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.sim import Game, RulesError, Setup, SnapshotError, World
from tickwright.sim.errors import UpgradeError, error_in_words
from tickwright.store.journals import Journals, JournalWriter
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import setup_from
from tickwright.sync.saved_match import SavedMatch, SavedMatchReader
from tickwright.sync.stages import recorded_build
from tickwright.sync.state_schema import described, recorded_world

log = structlog.get_logger()


class Taken(NamedTuple):
    """A match that is ready to run."""

    match: Match
    upgrade_error: str = ""
    """Why the match is still on its old rules, if it was to be upgraded."""


class Intake:
    """Takes a match's journal, and makes the match in spare time: new, resumed or upgraded."""

    def __init__(
        self,
        journals: Journals,
        limits: MatchLimits,
        spare_time: SpareTime,
        limit_stops: Counter[str],
        wall_clock: Callable[[], float],
    ) -> None:
        self._wall_clock = wall_clock
        self._limit_stops = limit_stops
        self._journals = journals
        self._limits = limits
        self._spare_time = spare_time
        self._loop = asyncio.get_running_loop()

    async def take(self, builds: Sequence[Game], start: StartMatch) -> Taken:
        """Make a match with one of `builds`, from `Builds.candidates`. Raises TickwrightError."""
        try:
            journal = await self._journals.take(start.match_id, start.epoch)
        except StoreError as error:
            raise TickwrightError(wire.UNAVAILABLE, "the journal's store is unavailable") from error
        if journal is None:
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        try:
            if journal.size:
                return await self._resume(builds, start, journal)
            if start.begun:
                raise TickwrightError(wire.MATCH_NOT_FOUND, "its journal was lost")
            broadcasts = await self._make_worlds(builds[0], start, _setup_of(builds[0], start))
            now = self._loop.time()
            wall_ms = self._wall_ms()
            return Taken(new_match(broadcasts, start, self._limits, journal, now, wall_ms))
        except OverLimit as error:
            journal.close()
            self._limit_stops[error.setting] += 1
            raise TickwrightError(wire.TOO_LARGE, str(error)) from None
        except BaseException:
            journal.close()
            raise

    async def _read(self, start: StartMatch, journal: JournalWriter) -> SavedMatch:
        """Read the journal's open segment in slices. An earlier release's is the whole journal."""
        reader = SavedMatchReader()
        try:
            async for piece in journal.read_open_segment():
                await self._spare_time.run(start.match_id, reader.feed(piece))
            return reader.finish()
        except StoreError as error:
            raise TickwrightError(wire.UNAVAILABLE, "the journal's store is unavailable") from error
        except JournalError as error:
            raise TickwrightError(wire.MATCH_NOT_FOUND, f"its journal is bad: {error}") from None

    async def _resume(
        self, builds: Sequence[Game], start: StartMatch, journal: JournalWriter
    ) -> Taken:
        """Resume a match under the rules that its journal names, or upgrade it from those."""
        saved = await self._read(start, journal)
        own = await _own_build(builds, saved.rules)
        wanted = start.upgrade_to or start.rules_hash
        target = next((each for each in builds if each.rules_hash == wanted), None)
        if target and target.code_digest:
            target = await asyncio.to_thread(with_folders_content, target, saved.rules)
        error = ""
        if target and is_upgrade(target, saved.rules) and not saved.result:
            try:
                return Taken(await self._upgrade(target, own, start, journal, saved))
            except UpgradeError as failure:
                error = str(failure)
        if own is None and error:
            raise TickwrightError(wire.UPGRADE_FAILED, error)
        if own is None:
            raise TickwrightError(wire.RULES_MISMATCH, "this worker does not have those rules")
        try:
            broadcasts = await self._replay(own, start, saved)
        except (JournalError, SnapshotError) as failure:
            # Rules that keep their content in constants cannot be given other content. They can
            # still take the match on from its checkpoint, as an upgrade that changes only content.
            source = _remade_from(own, builds, saved.rules)
            if source is None or saved.final_checkpoint is None or saved.result:
                raise TickwrightError(wire.RULES_MISMATCH, str(failure)) from None
            try:
                return Taken(await self._upgrade(source, None, start, journal, saved))
            except UpgradeError as second_failure:
                raise TickwrightError(wire.UPGRADE_FAILED, str(second_failure)) from None
        return Taken(self._resumed(broadcasts, start, journal, saved), error)

    async def _replay(self, game: Game, start: StartMatch, saved: SavedMatch) -> Broadcasts:
        """Make worlds, and run them to the journal's last tick.

        Raises JournalError or SnapshotError.
        """
        broadcasts = await self._make_worlds(game, start, setup_from(saved.rules.setup))
        steps = replay_saved(broadcasts, saved, self._loop.time())
        await self._spare_time.run(start.match_id, steps)
        return broadcasts

    async def _upgrade(
        self,
        game: Game,
        own: Game | None,
        start: StartMatch,
        journal: JournalWriter,
        saved: SavedMatch,
    ) -> Match:
        """Make the match under other rules. Raises UpgradeError, with nothing journalled."""
        try:
            rules, state = await self._last_state(own, start, saved)
            setup = upgraded_setup(game, rules, mode_name(start.settings.mode))
            if game.predictors:
                await asyncio.to_thread(compiled_predictors, game)
            broadcasts = await self._make_worlds(game, start, setup)
            old = recorded_world(rules, state)
            steps = carry_over(broadcasts, old, saved.handover, self._limits)
            await self._spare_time.run(start.match_id, steps, self._limits.max_setup_s)
        except (Exception, OverLimit) as error:
            if isinstance(error, OverLimit):
                self._limit_stops[error.setting] += 1
            is_explained = isinstance(error, UpgradeError | JournalError | OverLimit)
            why = str(error) if is_explained else error_in_words(error)
            log.error(
                "an upgrade failed", match=start.match_id, error=why, exc_info=not is_explained
            )
            raise UpgradeError(why) from None
        match = self._resumed(broadcasts, start, journal, saved, upgraded=True)
        match.log.info("match upgraded", version=game.version, rules_hash=game.rules_hash)
        return match

    async def _last_state(
        self, own: Game | None, start: StartMatch, saved: SavedMatch
    ) -> tuple[JournalHeader, bytes]:
        """Return the match's present rules with their schema, and its state after its last tick."""
        checkpoint = saved.final_checkpoint
        if checkpoint and saved.rules.schema:
            return saved.rules, checkpoint.state
        if own is None:
            lack = "its schema" if checkpoint else "a checkpoint of its last tick"
            version = saved.rules.game_version
            raise UpgradeError(f"its journal lacks {lack}, and version {version} is not in earlier")
        world = (await self._replay(own, start, saved)).live.world
        return described(world, JournalHeader()), world.snapshot().to_bytes()

    def _resumed(
        self,
        broadcasts: Broadcasts,
        start: StartMatch,
        journal: JournalWriter,
        saved: SavedMatch,
        *,
        upgraded: bool = False,
    ) -> Match:
        now = self._loop.time()
        wall_ms = self._wall_ms()
        return resumed_match(
            broadcasts, start, self._limits, journal, now, saved, wall_ms, upgraded=upgraded
        )

    def _wall_ms(self) -> int:
        return int(self._wall_clock() * 1000)

    async def _make_worlds(self, game: Game, start: StartMatch, setup: Setup) -> Broadcasts:
        """Set up the match's world, and another if spectators are kept behind it."""
        worlds: list[World] = []

        def set_up() -> Iterator[object]:
            worlds.append(World(game, setup, gradually=True))
            yield None
            yield from iter(worlds[-1].set_up_further, False)

        for _ in range(2 if start.settings.spectators and start.settings.spectator_delay_s else 1):
            await self._spare_time.run(start.match_id, set_up(), self._limits.max_setup_s)
        return Broadcasts.of(worlds, start.settings)


def _setup_of(game: Game, start: StartMatch) -> Setup:
    roster = [joining(each) for each in sorted(starters(game, start), key=lambda each: each.seat)]
    options = dict(start.settings.options)
    return Setup(seats=start.settings.seats, roster=roster, seed=start.seed, options=options)


async def _own_build(builds: Sequence[Game], rules: JournalHeader) -> Game | None:
    """The build that a journal names, made again with the journal's content if need be."""
    exact = [each for each in builds if each.rules_hash == rules.rules_hash]
    if exact:
        return max(exact, key=lambda each: each.code_digest == rules.code_digest)
    if not any(each.version == rules.game_version for each in builds):
        return None
    return await asyncio.to_thread(_remake, builds, rules)


def _remake(builds: Sequence[Game], rules: JournalHeader) -> Game | None:
    for each in builds:
        try:
            if game := recorded_build(each, rules):
                # Work this out now, so that the first player to join does not hold up a tick.
                compiled_predictors(game)
                return game
        except RulesError as error:
            log.warning("a match's content does not load", match=rules.match_id, error=str(error))
    return None


def _remade_from(own: Game, builds: Sequence[Game], rules: JournalHeader) -> Game | None:
    """Return the build that `own` was remade from with the journal's content, if there is one."""
    if own in builds or own.source:
        return None
    return next((each for each in builds if recorded_build(each, rules)), None)
