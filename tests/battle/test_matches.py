import asyncio
import json
from dataclasses import replace
from itertools import count

import pytest

from tests.support.games import BOOM, Cast, Keys, Walker, walkers
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tickwright.clients import Netcode, wire
from tickwright.games import swarm
from tickwright.protocol.tickets import Admission
from tickwright.sim import Presence
from tickwright.testing import Conditions, virtual_network

modes = pytest.mark.parametrize("mode", ["framesync", "statesync"])
LAG = Conditions(latency_ms=60)


def xs(view):
    return view[swarm.Npc].column("x").tolist()


async def ticket_for(client):
    return await client._link.request(wire.GetTicket())


@virtual(LAG)
async def test_an_altered_field_is_named_in_a_report_and_that_client_alone_recovers():
    async with lobby(walkers) as server:
        client = {"netcode": Netcode(max_prediction=0)}
        game = await start_match(server, walkers, client=client, options={"ticks": 150})
        await asyncio.sleep(1.2)
        game.matches[1].view.owned(Walker, 0).y = 99
        for match in game.matches:
            await match.result()
        (path,) = server.folder.replays.glob(f"{match.id}.desync-*.json")
        report = json.loads(path.read_text())
        assert (report["tick"], report["seat"]) == (60, 1)
        assert report["differences"] == [
            {"table": "walker", "entity": 1, "field": "y", "server": 0, "client": 99}
        ]
        assert [each.stats.desyncs for each in game.matches] == [0, 1]
        assert {each.view.hash() for each in game.matches} == {game.world.hash()}


@virtual()
async def test_wrong_tickets_and_feeds_get_codes_and_the_match_plays_on():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, mode="statesync")
        ticket, sign = await ticket_for(game.clients[0]), server.workers[0].signer.ticket
        good = Admission(ticket.match_id, 1, 0, game.clients[0].user_id)
        for join, code in [
            ({"ticket": ticket.ticket[:-3]}, wire.BAD_TICKET),
            ({"ticket": game.clients[0].token}, wire.BAD_TICKET),
            ({"ticket": sign(good, -5)}, wire.BAD_TICKET),
            ({"ticket": sign(good._replace(epoch=2))}, wire.BAD_TICKET),
            ({"ticket": sign(good._replace(seat=1))}, wire.BAD_TICKET),
            ({"ticket": sign(good._replace(match_id="x"))}, wire.MATCH_NOT_FOUND),
            ({"ticket": ticket.ticket, "feed": wire.FEED_FRAME}, wire.FEED_UNAVAILABLE),
            ({"ticket": ticket.ticket, "rules_hash": "other"}, wire.RULES_MISMATCH),
        ]:
            raw = await RawClient.open(ticket.urls[0])
            raw.send(wire.JoinMatch(**join))
            assert (await raw.next(wire.Error)).code == code
        await asyncio.sleep(1)
        assert [(each.connected, each.stats.reconnects) for each in game.matches] == [(True, 0)] * 2


@virtual()
async def test_resuming_on_a_new_socket_is_no_drop_and_starts_with_a_full_state_and_no_seed():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, mode="statesync")
        ticket = await ticket_for(game.clients[0])
        raw = await RawClient.open(ticket.urls[1])
        raw.send(wire.JoinMatch(ticket=ticket.ticket))
        assert (await raw.next(wire.MatchJoined)).setup.seed == 0
        assert [(await raw.next(wire.State)).back for _ in range(3)] == [0, 1, 1]
        with refused(wire.REPLACED):
            await game.matches[0].result()
        assert game.world.owned(Walker, 0).drops == 0


@modes
@virtual(LAG)
async def test_a_client_resumes_on_the_other_transport_with_the_gateway_down(mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, transport="kcp", mode=mode)
        match, network = game.matches[0], virtual_network()
        match.send(step=1)
        for link in network.links:
            link.set(blocked=True)
            network.unreachable.add(("udp", link.server[1]))
        await asyncio.sleep(25)
        walker = game.world.owned(Walker, 0)
        assert (match.transport, match.stats.reconnects, match.connected) == ("tcp", 1, True)
        assert (walker.drops, walker.returns) == (1, 1)
        assert game.world.tick - match.confirmed_tick <= 2


@virtual()
async def test_a_player_can_still_move_after_a_stall_that_filled_the_outbox():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, mode="statesync")
        link = virtual_network().links[-1]
        link.set(blocked=True)
        game.matches[0].send(step=1)
        await asyncio.sleep(4)
        link.set()
        await asyncio.sleep(1)
        game.matches[0].send(step=-1)
        await asyncio.sleep(1)
        assert (game.world[Keys][0].step, game.matches[0].stats.reconnects) == (-1, 0)


@virtual()
async def test_a_dropped_players_stick_is_released_and_an_empty_match_ends():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1)
        game.matches[0].send(step=1)
        await asyncio.sleep(1)
        game.matches[0].close()
        state = await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert state.last_result.ending == wire.ENDING_ABANDONED
        assert state.last_result.ticks == pytest.approx(61 * 30, abs=16)
        assert game.world.owned(Walker, 0).x == pytest.approx(30, abs=2)


@modes
@virtual(LAG)
async def test_a_late_joiner_takes_the_seat_of_one_who_left(mode):
    async with lobby(walkers) as server:
        game = await start_match(
            server, walkers, mode=mode, seats=2, late_join=True, options={"ticks": 600}
        )
        game.matches[1].send(step=1, cast=1)
        await asyncio.sleep(12)
        await game.rooms[1].leave()
        with refused(wire.NOT_IN_ROOM):
            await game.matches[1].result()
        assert game.world.seats[1].presence == Presence.LEFT
        room = await (await server.player("late")).join_room(game.rooms[0].code)
        match = await room.match()
        match.send(cast=2)
        match.send(cast=3)
        result = await match.result()
        assert [(each.name, each.score) for each in result.seats] == [("p0", 0), ("late", 2)]
        assert (match.view.owned(Walker, 1).x, match.stats.desyncs) == (0, 0)
        await room.until(lambda state: state.last_result.ticks)
        assert server.replay(match.id).verify(walkers) is None


@pytest.mark.parametrize(
    ("mode", "delay_s", "secret"),
    [("statesync", 0, 0), ("statesync", 5, 0), ("statesync", 30, 7000), ("framesync", 5, 7000)],
)
@virtual()
async def test_spectators_run_behind_and_see_secrets_only_well_after_the_fact(
    mode, delay_s, secret
):
    async with lobby(walkers) as server:
        settings = {"spectators": True, "spectator_delay_s": delay_s, "options": {"ticks": 1500}}
        game = await start_match(server, walkers, mode=mode, **settings)
        code, heard = game.rooms[0].code, []
        with refused(wire.NOT_ALLOWED, "your own match"):
            await game.clients[0].spectate(code)
        await asyncio.sleep(45)
        watching = await (await server.player("fan")).spectate(code)
        watching.on(Cast, heard.append)
        game.matches[0].send(cast=4)
        await asyncio.sleep(1)
        assert game.world.tick - watching.view.tick == pytest.approx(delay_s * 30, abs=2)
        assert (watching.seat, watching.view.owned(Walker, 0).secret) == (-1, secret)
        assert (await watching.result()).ticks == watching.view.tick == 1500
        assert (heard, watching.stats.desyncs) == ([Cast(seat=0, number=4)], 0)


@modes
@virtual(LAG)
async def test_pause_and_speed(mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, mode=mode, pace_control=True)
        first, second = game.matches

        async def ticks_in_a_second(**pace):
            first.set_pace(**pace)
            second.send(cast=1)
            await asyncio.sleep(2)
            before = second.confirmed_tick
            await asyncio.sleep(1)
            return second.confirmed_tick - before

        assert await ticks_in_a_second(speed=16) == pytest.approx(480, abs=16)
        assert await ticks_in_a_second(paused=True) == 0
        assert (second.paused, second.view.tick) == (True, game.world.tick)
        assert await ticks_in_a_second(speed=2) == 0
        assert await ticks_in_a_second(speed=1, paused=False) == pytest.approx(30, abs=1)
        assert (
            game.world.owned(Walker, 1).casts,
            second.stats.desyncs,
            second.stats.inputs_refused,
        ) == (4, 0, 0)


@virtual()
async def test_pace_is_refused_unless_the_room_allows_it():
    async with lobby(walkers) as server:
        match, refusals = (await start_match(server, walkers, 1)).matches[0], []
        match.on_refusal = refusals.append
        match.set_pace(paused=True)
        await asyncio.sleep(1)
        assert ([each.code for each in refusals], match.paused) == ([wire.NOT_ALLOWED], False)


@virtual()
async def test_a_client_that_stops_reading_costs_little_and_catches_up():
    async with lobby(swarm.game) as server:
        game = await start_match(server, swarm.game, 3, options={"npcs": 500, "ticks": 9999})
        link, slow = virtual_network().links[-1], game.matches[-1]
        slow.link.server._heartbeat.cancel()
        link.set(reading=False)
        for _ in range(60):
            slow.link.server.send(wire.Ping())
            await asyncio.sleep(1)
        assert link.ends[1].get_write_buffer_size() < 20_000
        assert game.matches[0].stats.longest_stall_ms < 40
        link.set(reading=True)
        await asyncio.sleep(0.5)
        assert game.world.tick - slow.confirmed_tick <= 1 and slow.stats.reconnects == 0
        same = []
        slow.watch(lambda view: same.append(xs(view) == xs(game.world)))
        await asyncio.sleep(0.2)
        assert set(same) == {True}


@virtual()
async def test_an_exception_in_the_rules_ends_that_match_alone_and_keeps_its_replay():
    async with lobby(walkers) as server:
        doomed, other = [await start_match(server, walkers, 1) for _ in range(2)]
        doomed.matches[0].send(cast=BOOM)
        result = await doomed.matches[0].result()
        other_tick = other.matches[0].confirmed_tick
        assert (result.ending, "boom" in result.detail) == (wire.ENDING_GAME_ERROR, True)
        await asyncio.sleep(2)
        replay = server.replay(result.match_id)
        assert replay.verify(walkers) is None
        with pytest.raises(ZeroDivisionError):
            replay.step(replay.seek(walkers, replay.ticks))
        assert other.matches[0].confirmed_tick > other_tick + 50


@virtual()
async def test_a_client_without_the_game_reads_tables_by_name_beside_a_frame_client():
    game = replace(walkers, content={"map": [1, 2]})
    async with lobby(game) as server:
        clients = [await server.player("ada"), await server.player("bo", game=None)]
        rooms = [
            await each.join_or_create("walkers", seats=2, options={"ticks": 40}) for each in clients
        ]
        for room in rooms:
            await room.ready()
        native, plain = await asyncio.gather(*(room.match() for room in rooms))
        plain.send(step=-1)
        with pytest.raises(ValueError, match="step must be from -1 to 1"):
            plain.send(step=5)
        for junk in ("hello", 0.5, None):
            with pytest.raises(TypeError, match="input step must be an integer"):
                plain.send(step=junk)
        with pytest.raises(TypeError, match="controls must be an Input"):
            plain.send("hello")
        await asyncio.gather(native.result(), plain.result())
        assert plain.view["walker"][1].x == native.view[Walker][1].x < -30
        assert (plain.content, [each.secret for each in plain.view["walker"]]) == (
            {"map": [1, 2]},
            [0, 7001],
        )


@modes
@virtual(Conditions(latency_ms=200))
async def test_play_goes_straight_on_after_a_slow_down_or_a_long_stall(mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, mode=mode, pace_control=True)
        match = game.matches[0]
        match.set_pace(speed=16)
        await asyncio.sleep(2)
        for casts, upset in enumerate(
            (lambda: match.set_pace(speed=1), lambda: asyncio.get_running_loop().spend(5.5)), 1
        ):
            upset()
            await asyncio.sleep(0.6)
            match.send(cast=1)
            await asyncio.sleep(0.6)
            assert match.view.owned(Walker, 0).casts == game.world.owned(Walker, 0).casts == casts
            assert abs(match.view.tick - game.world.tick) < 10


@pytest.mark.parametrize("too_early", [False, True], ids=["slow-down", "wrong clock"])
@virtual(Conditions(latency_ms=400))
async def test_commands_on_their_way_survive_a_drop_even_if_it_swallows_their_refusal(too_early):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, mode="statesync", pace_control=True)
        match, link, heard = game.matches[0], virtual_network().links[-1], []
        match.on(Cast, lambda event: heard.append(event.number))
        match.set_pace(speed=16)
        await asyncio.sleep(2)
        link.set(reading=False)
        match.set_pace(speed=1)
        match._core.clock._next_tick += 9000 * too_early
        for number in range(1, 6):
            await asyncio.sleep(0.1)
            match.send(cast=number)
        await asyncio.sleep(0.5)
        link.cut()
        await asyncio.sleep(5)
        assert (match.stats.inputs_refused > 0, heard) == (too_early, [1, 2, 3, 4, 5])


@virtual(LAG)
async def test_a_resync_loses_no_event_and_rules_that_raise_on_a_client_are_a_desync():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, client={"netcode": Netcode(max_prediction=0)})
        (sender, victim), numbers, heard = game.matches, count(1), []
        victim.on(Cast, lambda event: heard.append(event.number))
        sender.drive(lambda view: Keys(cast=next(numbers)))
        victim.view.owned(Walker, 0).y = 99
        await asyncio.sleep(3)
        assert (heard, victim.stats.desyncs) == (list(range(1, len(heard) + 1)), 1)
        victim.view.owned(Walker, 0).seat = 99
        await asyncio.sleep(1)
        report = json.loads((server.folder.replays / f"{victim.id}.desync-2.json").read_text())
        assert "IndexError" in report["client_error"]
        assert (victim.view[Walker][0].seat, game.world.tick - victim.view.tick < 5) == (0, True)


@pytest.mark.parametrize(
    "message",
    [wire.Checkpoint(state=bytes(20_000)), wire.Desync(state=bytes(1 << 20))],
    ids=["other", "desync"],
)
@virtual()
async def test_only_a_desync_may_be_large_and_only_about_as_large_as_the_world(message):
    async with lobby(walkers) as server:
        match = (await start_match(server, walkers, 1)).matches[0]
        match.link.server.send(message)
        with refused(wire.TOO_LARGE):
            await match.result()
