import asyncio
from dataclasses import replace
from itertools import count

import pytest

from tests.support.games import Cast, Keys, Walker, Whisper, walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.clients import Netcode, wire
from tickwright.clients.bots import BotPlan, BotRun
from tickwright.games import arena
from tickwright.sim import ONE, Rng
from tickwright.testing import Conditions, run_virtual, virtual_network

BAD = Conditions(latency_ms=200, jitter_ms=40, loss=0.1)
WORSE = Conditions(
    latency_ms=200, jitter_ms=40, loss=0.1, duplication=0.05, reordering=0.05, stall=0.002
)
everywhere = pytest.mark.parametrize(
    ("transport", "mode"), [(t, m) for t in ("tcp", "kcp") for m in ("framesync", "statesync")]
)


@everywhere
@virtual(BAD)
async def test_arena_finishes_with_no_desync_and_every_command_applied_once(transport, mode):
    async with lobby(arena.game, hash_every=1) as server:
        game = await start_match(
            server, arena.game, 2, transport, mode=mode, options={"score_limit": 2}
        )
        commands = [[], []]

        def play(view, seat, rng=Rng.seeded(1)):  # noqa: B008
            controls = arena.game.bot(view, seat, rng)
            if controls.dash or controls.rail:
                commands[seat].append((controls.aim, controls.dash, controls.rail))
            return controls

        for match in game.matches:
            match.drive(lambda view, seat=match.seat: play(view, seat))
        result = await game.matches[0].result()
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        replay = server.replay(result.match_id)
        assert max(seat.score for seat in result.seats) == 2
        assert replay.verify(arena.game) is None
        entries = [
            f.inputs[n : n + 8] for f in replay.frames.values() for n in range(0, len(f.inputs), 8)
        ]
        for seat, match in enumerate(game.matches):
            applied = [(e[4], e[6], e[7]) for e in entries if e[0] == seat and any(e[6:])]
            # Only those still on their way when the match ended are missing.
            assert applied == commands[seat][: len(applied)]
            assert len(commands[seat]) - 8 <= len(applied) > 0
            assert (match.stats.desyncs, match.stats.reconnects) == (0, 0)
            assert match.stats.hash_checks >= (result.ticks - 40 if mode == "framesync" else 0)


@everywhere
@virtual(BAD)
async def test_own_movement_shows_on_the_next_local_tick(transport, mode):
    async with lobby(arena.game) as server:
        match = (await start_match(server, arena.game, 2, transport, mode=mode)).matches[0]
        await asyncio.sleep(5)
        ticks = aiter(match)
        for _ in range(20):
            match.send(move_y=0)
            await asyncio.sleep(1)
            before = (await anext(ticks)).owned(arena.Hero, 0).y
            direction = 1 if before < 400 * ONE else -1
            match.send(move_y=direction)
            assert ((await anext(ticks)).owned(arena.Hero, 0).y - before) * direction > 0


@everywhere
@virtual(WORSE)
async def test_commands_and_events_arrive_exactly_once_across_drops(transport, mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 2, transport, mode=mode)
        sender, listener = game.matches
        heard, own, overheard = [], [], []
        listener.on(Cast, lambda event: heard.append(event.number))
        listener.on(Whisper, overheard.append)
        sender.on("whisper", lambda event: own.append(event.number))
        for number in range(1, 201):
            sender.send(cast=number)
            await asyncio.sleep(0.15)
            if number % 40 == 0:
                for link in virtual_network().links:
                    link.cut()
        await asyncio.sleep(20)
        assert heard == own == list(range(1, 201))
        assert (overheard, game.world.owned(Walker, 0).casts) == ([], 200)
        for match in game.matches:
            assert match.stats.reconnects >= 3
            assert match.stats.confirmed_ticks_lost == match.stats.desyncs == 0


@pytest.mark.parametrize("max_prediction", [0, 4, 30])
@virtual(Conditions(latency_ms=300))
async def test_constant_misprediction_is_no_desync(max_prediction):
    async with lobby(walkers, hash_every=1) as server:
        client = {"netcode": Netcode(max_prediction=max_prediction)}
        game = await start_match(server, walkers, client=client, options={"ticks": 300})
        for match in game.matches:
            match.drive(lambda view, turns=count(): Keys(step=next(turns) % 3 - 1))  # noqa: B008
        async for view in game.matches[0]:
            assert view.tick <= game.matches[0].confirmed_tick + max_prediction
        stats = game.matches[0].stats
        assert (stats.hash_checks, stats.desyncs, stats.rollbacks > 250) == (
            300,
            0,
            max_prediction > 0,
        )
        assert stats.input_delay == pytest.approx(max(10 - max_prediction, 0), abs=1)
        assert game.matches[0].view.hash() == game.world.hash()


@virtual(Conditions(latency_ms=50))
async def test_the_clock_adds_delay_quickly_and_sheds_it_slowly():
    async with lobby(walkers) as server:
        match = (await start_match(server, walkers, 1)).matches[0]
        pipes = [end._pipe for end in virtual_network().links[-1].ends]

        async def margin_after(seconds, latency_ms):
            for pipe in pipes:
                pipe.conditions = Conditions(latency_ms=latency_ms)
            await asyncio.sleep(seconds)
            return match.stats.input_margin_ms

        assert await margin_after(3, 50) == pytest.approx(10, abs=2)
        assert match.stats.round_trip_ms == pytest.approx(50, abs=1)
        assert 8 <= await margin_after(1.5, 350) <= 30
        assert await margin_after(1.5, 50) > 80
        assert await margin_after(20, 50) == pytest.approx(10, abs=2)


@pytest.mark.parametrize("light", [False, True])
@virtual()
async def test_bots_report_what_the_network_did(light):
    async with lobby(arena.game) as server:
        plan = BotPlan(
            url=server.kcp,
            game=arena.game,
            rooms=2,
            options={"ticks": 150},
            conditions=BAD,
            light=light,
        )
        run = BotRun(plan)
        summary = await run.play()
        assert (summary["ok"], summary["matches_finished"], summary["errors"]) == (True, 2, [])
        assert summary["hash_checks"] == (5 if light else 20)
        assert summary["tick_hz"] == pytest.approx(30, rel=0.1)
        assert summary["round_trip_ms"] > 160 and summary["longest_stall_ms"] > 100
        assert {each.ending for each in run.results} == {wire.ENDING_FINISHED}


def test_one_seed_repeats_a_whole_run():
    async def play():
        async with lobby(arena.game) as server:
            run = BotRun(BotPlan(url=server.kcp, game=arena.game, options={"ticks": 200}))
            summary = await run.play()
            final = server.replay(run.results[0].match_id).seek(arena.game, 200)
            return final.hash(), summary["rollbacks"], summary["longest_stall_ms"]

    first, again, other = (run_virtual(play(), replace(WORSE, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
