"""A drain or a rebalance while the stores are failing."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.battle.test_old_matches import running
from tests.support.games import walkers
from tests.support.play import virtual
from tests.support.waiting import until
from tickwright.battle.departures import HOLD_S
from tickwright.clients import connect
from tickwright.gateway.placement.state import State
from tickwright.testing.scratch_database import ScratchDatabase


@asynccontextmanager
async def draining_until(state):
    """A cluster, and a match whose move has just reached that state."""
    async with running(walkers, ScratchDatabase(asyncio.get_running_loop().time)) as cluster:
        gateway, (worker, heir, _) = cluster.gateways[0], cluster.workers
        cluster.boot(gateway)
        cluster.boot(worker)
        await asyncio.sleep(2)
        async with connect(f"tcp://{gateway.address}", walkers, trusted_network=True) as client:
            await client.login("ada")
            room = await client.create_room("walkers", options={"ticks": 5000})
            await room.start()
            match = await room.match()
            cluster.boot(heir)
            await asyncio.sleep(2)
            placement = gateway.running.lobby.placements.live[match.id]
            worker.stop()
            await until(lambda: placement.state is state)
            yield cluster, match


@pytest.mark.parametrize("state", [State.PREPARING_MOVE, State.STARTING])
@virtual()
async def test_a_move_loses_no_tick_when_the_journals_store_turns_slow(state):
    async with draining_until(state) as (cluster, match):
        cluster.directory_delay_s = 0.7
        await asyncio.sleep(6)
        cluster.directory_delay_s = 0
        await until(lambda: match.epoch > 1)
        await asyncio.sleep(1)
        assert match.stats.confirmed_ticks_lost == 0


@virtual()
async def test_a_match_whose_move_meets_an_outage_waits_for_the_store_only_so_long():
    async with draining_until(State.STARTING) as (cluster, match):
        cluster.down.add("directory")
        await asyncio.sleep(1)
        held_at = match.confirmed_tick
        await asyncio.sleep(HOLD_S - 2)
        assert match.confirmed_tick == held_at
        await asyncio.sleep(3)
        assert match.confirmed_tick > held_at + walkers.tick_hz
