"""What a rollback, a jump and interest management cost, each beside a baseline in the same run."""

import subprocess
import sys
import time
from statistics import median
from types import SimpleNamespace

import numpy as np
from harness import PEERS, report

from tickwright.games import arena
from tickwright.protocol import wire
from tickwright.sim import (
    ONE,
    Audience,
    Fixed,
    Game,
    Input,
    Interest,
    Row,
    Setup,
    Table,
    World,
    column,
    kernel,
    load_kernels,
)
from tickwright.sync.follower import Stats
from tickwright.sync.frame_follower import FrameFollower
from tickwright.sync.messages import frame_from
from tickwright.sync.outbox import Outbox
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber
from tickwright.sync.viewpoint import Viewpoint
from tickwright.testing import Replay, simulate

ROUNDS = 5
DEPTH = 8
ENTITIES, VIEWERS, FIELD, INTEREST_TICKS = 10_000, 64, 4096 * ONE, 100


def rollback_in_ticks(players: int) -> float:
    """A real client, kept DEPTH ticks ahead of a recorded match, against plain ticks of it.

    A rollback is timed as a client pays for it: the frame that proves the guess wrong, the copy of
    the confirmed world, and the DEPTH ticks predicted again.
    """
    setup, journal = Setup.filled(arena.game, players, 1, {"ticks": 1500}), bytearray()
    simulate(arena.game, setup, journal=journal.extend)
    plain, stats = World(arena.game, setup), Stats()
    client = FrameFollower(arena.game, setup, 0, Outbox(arena.game.input_fields), stats, 30)
    client.receive(wire.Checkpoint(state=plain.snapshot().to_bytes()), 0, 0)
    plain_s = rollback_s = 0.0
    for tick, message in Replay(bytes(journal)).frames.items():
        frame, rollbacks = frame_from(message, plain), stats.rollbacks
        client.receive(message, 0, 0)
        began = time.process_time()
        client.advance(tick + DEPTH)
        between = time.process_time()
        plain.step(frame)
        if stats.rollbacks > rollbacks:
            rollback_s += between - began
            plain_s += time.process_time() - between
        client.notices.clear()
    return rollback_s / plain_s


class Unit(Row, audience=Audience.VIEWERS, owner="seat", position=("x", "y")):
    seat: int
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    hp: int = 100
    vx: Fixed = column(audience=Audience.NOBODY)
    vy: Fixed = column(audience=Audience.NOBODY)


class NoInput(Input):
    pass


@kernel
def drift(units: Table[Unit]) -> None:
    for unit in units:
        unit.x, unit.y = (unit.x + unit.vx) % FIELD, (unit.y + unit.vy) % FIELD


def populate(world: World) -> None:
    random = np.random.default_rng(1)
    seats = np.where(np.arange(ENTITIES) < VIEWERS, np.arange(ENTITIES), -1)
    x, y = random.integers(0, FIELD, (2, ENTITIES))
    vx, vy = random.integers(-8 * ONE, 8 * ONE, (2, ENTITIES))
    world.spawn_many(Unit, ENTITIES, seat=seats, x=x, y=y, vx=vx, vy=vy)


CROWD = Game(
    name="crowd",
    version=1,
    max_players=VIEWERS,
    input=NoInput,
    tables=[Unit],
    setup=populate,
    systems=[drift],
    interest=Interest(
        follow=Unit, radius=300 * ONE, margin=30 * ONE, periods=(1, 2, 4), budget_bytes=1200
    ),
)


def interest_ms() -> tuple[float, float]:
    """From the world to each viewer's snapshot: index, reach, rates and budget. Also rows seen."""
    world = World(CROWD, Setup.filled(CROWD, VIEWERS))
    replicated = ReplicatedWorld(world)
    viewers = [Viewpoint(replicated, seat=seat) for seat in range(VIEWERS)]
    spent = 0.0
    for _ in range(INTEREST_TICKS):
        world.step()
        began = time.process_time()
        snapshots = [viewer.look() for viewer in viewers]
        spent += time.process_time() - began
    return spent / INTEREST_TICKS * 1000, sum(len(each.table(1)) for each in snapshots) / VIEWERS


def jump_in_plain_ticks() -> float:
    """Sending every viewer a tick in which one row jumps, against the ticks in between."""
    world = World(CROWD, Setup.filled(CROWD, VIEWERS))
    feed = StateFeed(ReplicatedWorld(world), spectators_see_all=False)
    for seat in range(VIEWERS):
        outlet = SimpleNamespace(backlog=0, send=len)
        feed.subscribe(Subscriber(outlet, f"user {seat}", seat, None), None)
    spent: dict[bool, list[float]] = {False: [], True: []}
    for number in range(INTEREST_TICKS):
        world.step()
        # Three shares no factor with the periods, so both kinds of tick send as many rows.
        has_jump = number % 3 == 0
        if has_jump:
            world.mark_jump(world[Unit][number])
        began = time.process_time()
        feed.publish()
        spent[has_jump].append(time.process_time() - began)
    return median(spent[True]) / median(spent[False])


def yardstick_ms() -> float:
    return float(subprocess.check_output([sys.executable, PEERS / "yardstick.py"]))


def main() -> None:
    load_kernels()
    for players in (2, 8):
        cost = median(rollback_in_ticks(players) for _ in range(ROUNDS))
        report(benchmark="rollback", players=players, depth=DEPTH, plain_ticks=round(cost, 2))
    cost = median(jump_in_plain_ticks() for _ in range(ROUNDS))
    report(benchmark="jump", viewers=VIEWERS, plain_ticks=round(cost, 2))
    rounds = [(*interest_ms(), yardstick_ms()) for _ in range(ROUNDS)]
    ours, rows, yardstick = (median(each) for each in zip(*rounds, strict=True))
    report(
        benchmark="interest",
        entities=ENTITIES,
        viewers=VIEWERS,
        rows_a_viewer=round(rows),
        ms=round(ours, 2),
        yardstick_ms=yardstick,
        passes=round(ours / yardstick, 2),
    )


if __name__ == "__main__":
    main()
