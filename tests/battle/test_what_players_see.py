import asyncio
from dataclasses import replace

import pytest

from tests.support.games import Cast, Unit, fog, walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.clients import Netcode
from tickwright.clients.bots import BotPlan, BotRun
from tickwright.games import arena, swarm
from tickwright.games.arena.tables import AIM_STEPS
from tickwright.sim import ONE, fixed
from tickwright.testing import Conditions

FAR = Conditions(latency_ms=200)


@virtual(FAR)
async def test_a_shot_at_where_a_moving_target_is_drawn_hits_and_the_replay_has_the_lag():
    async with lobby(arena.game) as server:
        client = {"netcode": Netcode(interpolation_delay_ms=100)}
        game = await start_match(
            server, arena.game, client=client, mode="statesync", options={"ticks": 150}
        )
        (shooter, runner), hits = game.matches, []
        shooter.on(arena.Wound, hits.append)
        await asyncio.sleep(2)
        for hero, (x, y) in zip(game.world[arena.Hero], [(740, 40), (900, 20)], strict=True):
            hero.x, hero.y = x * ONE, y * ONE
        runner.send(move_y=1)
        await asyncio.sleep(0.6)

        def snipe(_):
            me, target = shooter.interpolated()[arena.Hero]
            assert game.world[arena.Hero][1].y - target.y > 36 * ONE  # More than a body's width.
            shooter.drive(None)
            aim = fixed.atan2(target.y - me.y, target.x - me.x) * AIM_STEPS // ONE
            return arena.Controls(aim=aim, rail=1)

        shooter.drive(snipe)
        await shooter.result()
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert [(hit.victim, hit.damage) for hit in hits] == [(1, 35)]
        inputs = (frame.inputs for frame in server.replay(shooter.id).frames.values())
        assert [each[1] for each in inputs if each and each[7]] == [pytest.approx(10, abs=1)]


@virtual(FAR)
async def test_an_early_handler_hears_a_predicted_event_a_round_trip_sooner():
    async with lobby(walkers) as server:
        match, heard = (await start_match(server, walkers, 1)).matches[0], []
        clock = asyncio.get_running_loop().time
        match.on(Cast, lambda _: heard.append(clock()), early=True, undo=heard.append)
        match.on(Cast, lambda _: heard.append(clock()))
        await asyncio.sleep(1)
        match.send(cast=1)
        await asyncio.sleep(1)
        early, confirmed = heard
        assert 0.2 <= confirmed - early <= 0.27


@virtual(FAR)
async def test_a_viewport_moves_what_a_player_is_sent():
    game = replace(fog, vision=None, setup=lambda world: world.spawn(Unit(x=900, badge=7)))
    async with lobby(game) as server:
        match = (await start_match(server, game, 1)).matches[0]
        assert list(match.view[Unit]) == []
        match.set_viewport(900, 0, 50, 50)
        await asyncio.sleep(0.5)
        assert [unit.badge for unit in match.view[Unit]] == [7]


@virtual()
async def test_light_bots_fail_a_swarm_whose_npcs_do_not_all_move():
    frozen = replace(swarm.game, systems=[])
    async with lobby(frozen) as server:
        plan = BotPlan(url=server.tcp, game=frozen, options={"ticks": 40}, light=True)
        summary = await BotRun(plan).play()
        assert (summary["ok"], "not every npc moved" in summary["errors"][0]) == (False, True)
