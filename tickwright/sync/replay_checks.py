"""Checks a replay against its rules, and compares two replays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from tickwright.protocol import wire
from tickwright.sim import Difference, Game, Presence, Snapshot, UpgradeError, World
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import setup_from
from tickwright.sync.stages import build_for
from tickwright.sync.standings import final_outcome, outcome_so_far
from tickwright.sync.state_schema import as_old_world

if TYPE_CHECKING:
    from tickwright.sync.replay import Replay

_MAX_DIFFERENCES = 20


@dataclass
class Divergence:
    """The first tick at which a replay disagrees with its rules, or with another replay."""

    tick: int
    reason: str
    differences: list[Difference] = field(default_factory=list)
    """The first fields that differ, where both states are known."""


def verify_replay(
    replay: "Replay", game: Game, progress: Callable[[int], None] | None
) -> Divergence | None:
    """Carry out `Replay.verify`."""
    for stage in replay.stages:  # So that a missing build shows before the work and not after.
        build_for(game, stage, replay.name)
    leavers_scores: dict[int, int] = {}
    former = None
    for world in replay.play_unchecked(game, with_upgrades=True):
        if former is not None and former is not world and former.tick == world.tick:
            # This world is an upgrade of the former, whose hash is the one that the frame has.
            divergence = _check_upgrade(replay, game, former, world)
            divergence = divergence or _check_checkpoint(replay, world)
        else:
            divergence = _check_checkpoint(replay, world) or _check_hash(replay, world)
        if divergence:
            return divergence
        former = world
        if progress:
            progress(world.tick)
        leavers_scores |= _scores_of_next_leavers(replay, world)
    if replay.result and replay.result.ending == wire.ENDING_FINISHED:
        return _check_result(replay.result, world, leavers_scores)
    return None


def diff_replays(left: "Replay", right: "Replay", game: Game) -> Divergence | None:
    """Carry out `Replay.diff`."""
    left_setup = vars(setup_from(left.header.setup))
    right_setup = vars(setup_from(right.header.setup))
    unlike = ", ".join(key for key in left_setup if left_setup[key] != right_setup[key])
    wrong_hash_at = 0
    for ours, theirs in zip(left.play_unchecked(game), right.play_unchecked(game), strict=False):
        tick = min(ours.tick, theirs.tick)
        if ours.game.rules_hash != theirs.game.rules_hash:
            return Divergence(tick, "they were upgraded differently")
        if ours.tick != theirs.tick:
            reason = "only one steps here" if game.event_driven else "one has a gap here"
            return Divergence(tick, reason)
        found = _first_differences(ours.snapshot(), theirs.snapshot())
        if found and wrong_hash_at:  # The fields would be those of another match.
            raise JournalError(left.wrong_hash_message(wrong_hash_at))
        if found or unlike:
            reason = f"the setups differ in {unlike}" if unlike else "the states differ"
            return Divergence(tick, reason, found)
        our_frame = left.frames.get(tick, wire.Frame())
        their_frame = right.frames.get(tick, wire.Frame())
        if _contents(our_frame) != _contents(their_frame):
            return Divergence(tick, "the inputs differ")
        both_have_hashes = our_frame.HasField("hash") and their_frame.HasField("hash")
        if both_have_hashes and our_frame.hash != their_frame.hash:
            return _recorded_difference(left, right, ours)
        if not wrong_hash_at and left.has_wrong_hash(ours):
            wrong_hash_at = tick
    if left.ticks != right.ticks:
        reason = f"one has {left.ticks} ticks and the other {right.ticks}"
        return Divergence(min(left.ticks, right.ticks) + 1, reason)
    return None


def _first_differences(left: Snapshot, right: Snapshot) -> list[Difference]:
    return list(islice(left.diff(right), _MAX_DIFFERENCES))


def _contents(frame: wire.Frame) -> tuple[object, ...]:
    """All that a frame brings to a world."""
    return frame.inputs, frame.changes, frame.events, frame.commands


def _check_checkpoint(replay: "Replay", world: World) -> Divergence | None:
    if world.tick not in replay.stage_of(world).checkpoints:
        return None
    if found := _first_differences(replay.snapshot_at(world, world.tick), world.snapshot()):
        return Divergence(world.tick, "the checkpoint differs from the simulation", found)
    return None


def _check_hash(replay: "Replay", world: World) -> Divergence | None:
    frame = replay.frames.get(world.tick)
    if frame and frame.HasField("hash") and (ours := world.hash()) != frame.hash:
        return Divergence(world.tick, f"the hash is {ours:016x}, not {frame.hash:016x}")
    return None


def _check_upgrade(
    replay: "Replay", game: Game, former: World, recorded: World
) -> Divergence | None:
    """Upgrade the former world again, and compare what that gives with the recorded one."""
    *_, world = replay.set_up_in_steps(game, replay.stage_of(recorded))
    upgrade = Upgrade(world, as_old_world(former))
    try:
        while upgrade.run_further():
            pass
    except UpgradeError as error:
        return Divergence(former.tick, f"the upgrade fails: {error}")
    if found := _first_differences(recorded.snapshot(), world.snapshot()):
        return Divergence(former.tick, "the upgrade gives another state", found)
    return None


def _check_result(
    result: wire.MatchResult, world: World, leavers_scores: dict[int, int]
) -> Divergence | None:
    # A server may withhold all of a match's grants, which its replay does not record.
    outcome = final_outcome(world, with_grants=any(each.grants for each in result.seats))
    for recorded in result.seats:
        seat = recorded.seat
        default_score = 0
        if recorded.standing == wire.STANDING_LEFT:  # They may have left during a gap.
            default_score = leavers_scores.get(seat, recorded.score)
        score = outcome.scores.get(seat, default_score)
        has_won = seat in outcome.winners
        if not world.over or score != recorded.score or has_won != recorded.won:
            return Divergence(world.tick, f"the result differs for seat {seat}")
        stats = outcome.stats.get(seat, {})
        grants = outcome.grants.get(seat, {})
        if stats != dict(recorded.stats) or grants != dict(recorded.grants):
            return Divergence(world.tick, f"the stats or grants differ for seat {seat}")
    return None


def _scores_of_next_leavers(replay: "Replay", world: World) -> dict[int, int]:
    """The scores of the seats that leave in the next tick."""
    frame = replay.frames.get(replay.tick_after(world.tick))
    changes = frame.changes if frame else ()
    leaving = [each.seat for each in changes if each.presence == Presence.LEFT]
    outcome = outcome_so_far(world) if leaving else None
    return {seat: outcome.scores.get(seat, 0) for seat in leaving} if outcome else {}


def _recorded_difference(left: "Replay", right: "Replay", world: World) -> Divergence:
    """Explain equal inputs that gave different hashes, by the next checkpoint that both have."""
    reason = "the same inputs gave different hashes"
    right_stage = right.stage_at(world.tick - 1)
    for tick in left.stage_of(world).checkpoints:
        if tick >= world.tick and tick in right_stage.checkpoints:
            ours = left.snapshot_at(world, tick)
            theirs = right.snapshot_at(world, tick, right_stage)
            reason += f"; fields are as of tick {tick}"
            return Divergence(world.tick, reason, _first_differences(ours, theirs))
    return Divergence(world.tick, reason)
