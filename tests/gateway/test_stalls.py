"""What the lobby makes of a supervisor's word that a worker is stuck in a match."""

import asyncio

from tests.support.games import walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.clients import wire
from tickwright.gateway.placement.giving_up import MAX_STRIKES
from tickwright.protocol.pb.control_pb2 import WorkerFault

LONG_MATCH = {"ticks": 3000}


async def stall(server, number, match):
    server.processes[number].freeze()
    await asyncio.sleep(1)
    fault = WorkerFault(worker_id=f"worker-{number}", match_id=match.id)
    server.gateway.bus.notify("gateway", fault)


@virtual()
async def test_stalls_that_a_worker_gets_over_are_not_held_against_the_match():
    async with lobby(walkers) as server:
        (match, *_) = (await start_match(server, walkers, options=LONG_MATCH)).matches
        heir = await server.add_worker([walkers])
        for _ in range(MAX_STRIKES):
            await stall(server, 0, match)
            await asyncio.sleep(0.2)
            server.processes[0].thaw()
            await asyncio.sleep(2)
        assert not heir.matches
        server.processes[0].crash()
        server.gateway.bus.notify("gateway", WorkerFault(worker_id="worker-0", exited=True))
        await asyncio.sleep(1)
        assert list(heir.matches) == [match.id]


@virtual()
async def test_a_match_that_hangs_three_workers_is_ended():
    async with lobby(walkers) as server:
        (match, *_) = (await start_match(server, walkers, options=LONG_MATCH)).matches
        for number in range(MAX_STRIKES):
            assert match.id in server.workers[number].matches
            await server.add_worker([walkers])
            await stall(server, number, match)
            await asyncio.sleep(8)
        result = await match.result()
        assert result.ending == wire.ENDING_WORKER_LOST
        assert result.detail == "it kept stopping the workers that ran it"
