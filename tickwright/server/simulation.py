"""A match played by bots with no sockets, as fast as it goes."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tickwright.battle.event_steps import EventSteps
from tickwright.battle.seats import Seats, first_seating
from tickwright.protocol import wire
from tickwright.protocol.modes import mode_number
from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.server.endings import why_endless
from tickwright.sim import Frame, Game, Profiler, Setup, SetupError, World
from tickwright.sim.checks import step_checked
from tickwright.sync.recorder import Recorder
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.standings import final_outcome, seat_results

MAX_UNENDED_S = 4 * 3600
"""Of game time: a match with no `ticks` that is not over by then never will be."""


class Simulated(NamedTuple):
    """What `simulate` returns: the `world` as the match left it, and the cost of each step."""

    world: World
    tick_ms: list[float]
    """The milliseconds that each step of the world took, without the bots."""


def simulate(
    game: Game,
    setup: Setup,
    *,
    check_rollback: bool = False,
    check_overflow: bool = False,
    journal: Callable[[bytes], object] | None = None,
    on_tick: Callable[[World], None] | None = None,
    profiler: Profiler | None = None,
) -> Simulated:
    """Play a match to its end as fast as it goes, with the game's bot in every seat.

    Returns the final `world` and each step's time in `tick_ms`. There are no sockets or clients.

    `check_rollback` runs each tick again from a snapshot, to find state that is kept outside the
    tables. `check_overflow` runs each tick again in exact arithmetic, to find integers that wrap in
    a kernel. `journal` is called with the bytes of a replay as they are made, so it can be a file's
    `write`. `on_tick` is called with the world after each step. `profiler` times the systems.

    Raises `DeterminismError` if a check fails. Raises `SetupError` if there are too few players, or
    if the match cannot end: without the option `ticks`, it must finish within 4 hours of game time.
    """
    if len(setup.roster) < game.min_players:
        raise SetupError(f"{game.name} needs at least {game.min_players} players")
    world = World(game, setup, profiler)
    # A caller that watches may end the match itself.
    if not on_tick and (why := why_endless(game, {"ticks": world.option("ticks")})):
        raise SetupError(why)
    members = bot_members(setup)
    seats = Seats(ReplicatedWorld(world), first_seating(members)) if game.bot else None
    header = JournalHeader(epoch=1, mode=mode_number(game.modes[0]), members=members)
    recorder = Recorder(world, header, journal) if journal else None
    run = Simulated(world, [])
    frames = _frames(world, seats)
    while not world.over:
        if len(run.tick_ms) >= MAX_UNENDED_S * game.tick_hz and not world.option("ticks"):
            raise SetupError(_why_unended(game, world.tick))
        frame = next(frames)
        began = time.perf_counter()
        step_checked(world, frame, rollback=check_rollback, overflow=check_overflow)
        run.tick_ms.append((time.perf_counter() - began) * 1000)
        if recorder:
            recorder.record(frame)
            recorder.commit()
        if on_tick:
            on_tick(world)
    if recorder:
        results = seat_results(final_outcome(world), members, teams=game.teams)
        recorder.record_result(wire.MatchResult(epoch=1, ticks=world.tick, seats=results))
        recorder.commit()
        if recorder.failure:
            raise recorder.failure
    return run


def _frames(world: World, seats: Seats | None) -> Iterator[Frame]:
    """The frame of each step. The idle ticks of an event-driven world are skipped before it."""
    while not world.game.event_driven:
        yield seats.frame(world.tick + 1) if seats else Frame()
    steps = EventSteps(world, seats) if seats else None
    present = world.tick
    while (tick := steps.next_tick(present) if steps else world.due_tick) is not None:
        present = tick
        if (frame := steps.frame(tick) if steps else Frame()) is not None:
            world.skip_to(tick - 1)
            yield frame
    players = "its bots have no move" if seats else "it has no bot"
    raise SetupError(
        f"{world.game.name} is event-driven, and nothing happens after tick {world.tick:,}: "
        f"{players}, and no timer is waiting. Set a length with --ticks (the option `ticks`)"
    )


def bot_members(setup: Setup) -> list[wire.Member]:
    """A bot for each seat of a roster."""
    return [
        wire.Member(seat=seat, team=team, pick=pick, name=f"Bot {seat + 1}", bot=True)
        for seat, _, team, pick in setup.roster
    ]


def _why_unended(game: Game, tick: int) -> str:
    players = "its bots may never reach the goal" if game.bot else "it has no bot, so nobody plays"
    return (
        f"{game.name} had not called world.finish() after {tick:,} ticks, which is "
        f"{tick / game.tick_hz / 3600:g} hours of play; {players}. "
        "Set a length with --ticks (the option `ticks`)"
    )
