"""Standings of seats that no person held."""

import asyncio

from tests.support.games import walkers
from tests.support.play import lobby, virtual
from tickwright.protocol import wire


@virtual()
async def test_a_bot_has_not_left_a_match_that_the_last_person_walked_out_of():
    async with lobby(walkers) as server:
        room = await (await server.player("Ada")).create_room("walkers")
        await room.add_bot()
        await room.start()
        match = await room.match()
        await match.started()
        await asyncio.sleep(1)
        await room.leave()
        await asyncio.sleep(5)
        result = await server.results.get(match.id)
    assert [each.standing for each in result.seats] == [wire.STANDING_LEFT, wire.STANDING_NO_WINNER]
