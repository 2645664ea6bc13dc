"""Event-driven matches on a worker, with their players connected."""

import asyncio
from dataclasses import replace

import pytest

from tests.battle.test_recovery import kill, owner
from tests.support.duel import HZ, Board, Gift, Hand, Move, Player, Why, duel, ticking_duel
from tests.support.play import lobby, refused, start_match, virtual
from tests.support.waiting import until
from tickwright.clients import CommandRefused, Netcode, wire
from tickwright.sim import World


def board(match):
    return match.view[Board][0]


@virtual()
async def test_an_idle_match_takes_no_step_and_no_journal_and_its_clients_send_no_input():
    async with lobby(duel) as server:
        played = await start_match(server, duel)
        match = played.matches[0]
        await asyncio.sleep(1)
        recorder = server.workers[0].matches[match.id].journal.recorder
        written, received, tick = recorder.written, match.stats.bytes_in, match.present_tick
        await asyncio.sleep(60)
        assert (played.world.tick, recorder.written) == (1, written)
        assert match.stats.bytes_in - received < 500
        assert match.present_tick - tick == pytest.approx(60 * HZ, abs=1)
        assert await match.command(Move(points=2)) == pytest.approx(match.present_tick, abs=2)
        assert (board(match).steps, board(match).turn) == (2, 1)
        assert (match.stats.inputs_sent, match.stats.longest_stall_ms) == (0, 0)
        with pytest.raises(CommandRefused) as refusal:
            await match.command(Move(points=2))
        assert refusal.value.reason is Why.NOT_YOUR_TURN


@virtual()
async def test_a_move_is_answered_no_later_than_in_a_game_that_ticks():
    waits = {}
    for game in (duel, ticking_duel):
        async with lobby(game) as server:
            matches = (await start_match(server, game, options={"goal": 99})).matches
            loop = asyncio.get_running_loop()
            began = loop.time()
            for number in range(10):
                await matches[number % 2].command(Move(points=1))
                await asyncio.sleep(0.11)
            waits[game] = loop.time() - began
    assert waits[duel] < waits[ticking_duel]


@virtual()
async def test_inputs_timers_events_and_seat_changes_each_make_a_step():
    async with lobby(replace(duel, drop_grace_s=5)) as server:
        played = await start_match(server, duel, options={"turn_s": 40})
        first, second = played.matches
        await asyncio.sleep(10)
        first.send(Hand(hover=4, knock=1))
        first.send(knock=1)
        await asyncio.sleep(1)
        mine = second.view.owned(Player, 0)
        assert (mine.hover, mine.knocks, first.stats.inputs_sent) == (4, 2, 2)
        tick = await server.match(first.id).inject(Gift(seat=1, coins=3), key="gift")
        await until(lambda: second.confirmed_tick == tick)
        await asyncio.sleep(30)
        assert (board(second).timeouts, board(second).last_timeout) == (1, 40 * HZ)
        first.close()
        await asyncio.sleep(4)
        assert second.view.owned(Player, 0).hover == 0
        assert second.view.seats[0].presence == 1
        await asyncio.sleep(2)
        assert second.view.seats[0].presence == 2
        assert board(second).steps == 7
        await played.rooms[0].leave()
        result = await second.result()
        await played.rooms[1].until(lambda state: state.last_result.match_id)
        assert (result.ending, result.ticks) == (wire.ENDING_FINISHED, second.confirmed_tick)
        assert server.replay(first.id).verify(duel) is None


@virtual()
async def test_a_bot_and_a_driven_client_play_to_the_end_and_the_loop_sees_each_change():
    async with lobby(duel) as server:
        room = await (await server.player("Ada")).create_room("duel")
        await room.add_bot()
        await room.start()
        match = await room.match()
        match.drive(lambda view: Move(points=1) if view[Board][0].turn == 0 else None)
        ticks = [view.tick async for view in match]
        assert (await match.result()).seats[1].won
        assert len(ticks) < 30
        assert match.stats.commands_refused == 0


@virtual()
async def test_time_goes_on_through_a_crash_and_stands_still_in_a_pause():
    async with lobby(duel, workers=2) as server:
        played = await start_match(server, duel, options={"turn_s": 100}, pace_control=True)
        first, second = played.matches
        await asyncio.sleep(20)
        first.send(hover=3)
        await first.command(Move(points=2))
        deadline, began = board(first).deadline, asyncio.get_running_loop().time()
        kill(server, owner(server, first))
        await until(lambda: first.epoch > 1 and first.connected and second.connected)
        first.set_pace(paused=True)
        await asyncio.sleep(50)
        first.set_pace(paused=False)
        await until(lambda: board(second).timeouts, 200)
        assert asyncio.get_running_loop().time() - began == pytest.approx(150, abs=0.2)
        assert board(second).last_timeout == deadline
        mine = second.view.owned(Player, 0)
        assert (mine.points, mine.hover, second.view.seats[0].presence) == (2, 3, 1)


@virtual()
async def test_a_delayed_spectator_sees_each_step_late_and_then_the_end():
    async with lobby(duel) as server:
        played = await start_match(server, duel, spectators=True, spectator_delay_s=10)
        first = played.matches[0]
        watching = await (await server.player("fan")).spectate(played.rooms[0].code)
        await asyncio.sleep(30)
        tick = await first.command(Move(points=2))
        await asyncio.sleep(9.5)
        assert watching.confirmed_tick == 1
        await asyncio.sleep(1)
        assert (watching.confirmed_tick, board(watching).turn) == (tick, 1)
        assert first.present_tick - watching.present_tick == pytest.approx(10 * HZ, abs=1)
        await played.rooms[0].leave()
        assert (await watching.result()).ending == wire.ENDING_FINISHED


@virtual()
async def test_the_frame_feed_is_refused():
    async with lobby(duel) as server:
        with refused(wire.INVALID_ARGUMENT, "statesync"):
            await (await server.player("Ada")).create_room("duel", mode="framesync")
        with refused(wire.FEED_UNAVAILABLE):
            await start_match(server, duel, client={"netcode": Netcode(feed="frame")})


@virtual()
async def test_rules_that_raise_in_a_timer_end_the_match_and_leave_a_replay():
    def fail(world: World) -> None:
        assert not world[Board][0].timeouts

    game = replace(duel, after_tick=[fail])
    async with lobby(game) as server:
        played = await start_match(server, game, options={"turn_s": 20})
        result = await played.matches[0].result()
        await played.rooms[0].until(lambda state: state.last_result.match_id)
        assert (result.ending, result.ticks) == (wire.ENDING_GAME_ERROR, 1)
        replay = server.replay(result.match_id)
        assert (replay.verify(game), replay.tick_after(1)) == (None, 20 * HZ)
