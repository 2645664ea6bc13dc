"""A real server and client, on a virtual clock and a slow virtual network."""

import asyncio

from tickwright.clients import connect
from tickwright.testing import Conditions, run_virtual, virtual_server

from my_game import game, pitch
from my_game.tables import Ball, Stick, Team


async def dribble_into_the_goal():
    async with virtual_server(game) as server, connect(server.tcp, game) as client:
        await client.login("Ada")
        room = await client.create_room(game.name, options={"seconds": 5})
        await room.start()
        match = await room.match()
        drawn = []
        async for view in match:
            match.send(Stick(move_x=int(view[Team][0].goals == 0)))
            await asyncio.sleep(0.5 / game.tick_hz)  # A streak would show between two ticks.
            drawn.append(match.interpolated()[Ball][0].x)
        return drawn, match.stats.rollbacks


def test_a_lone_player_is_never_corrected_and_a_kick_off_is_not_a_streak():
    drawn, corrections = run_virtual(dribble_into_the_goal(), Conditions(latency_ms=150))
    assert corrections == 0
    after_the_goal = drawn[drawn.index(max(drawn)) :]
    assert after_the_goal[0] > pitch.HALF_LENGTH and after_the_goal[-1] == 0
    assert [x for x in after_the_goal if 0 < x < pitch.HALF_LENGTH] == []
