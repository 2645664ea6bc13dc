"""What `interpolated()` shows on a 144 Hz screen, over a network."""

import asyncio
import math
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support.pitch import (
    BLINK,
    FLIGHT_TICKS,
    REACH,
    STRIDE,
    Ball,
    Bird,
    Disc,
    assert_flew_without_streaks,
    pitch,
    play,
)
from tests.support.play import RawClient, lobby, start_match, virtual
from tickwright.clients import Netcode, TickwrightError, wire
from tickwright.games import arena
from tickwright.server.replay_viewer import replay_viewer
from tickwright.sim import ONE, EntityPredictor, Interest, Setup, World
from tickwright.sync.match_client import MatchClient
from tickwright.testing import Conditions, Replay, simulate

FRAME_S = 1 / 144
A_FRAMES_WALK = STRIDE * pitch.tick_hz * FRAME_S
FAR_AWAY = Conditions(latency_ms=150)
both_feeds = pytest.mark.parametrize("mode", ["statesync", "framesync"])


async def film(match, seconds, read):
    frames = []
    for _ in range(round(seconds / FRAME_S)):
        frames.append(read(match.interpolated()))
        await asyncio.sleep(FRAME_S)
    return frames


def changes(values):
    return [after - before for before, after in pairwise(values)]


def bird(view):
    return view["bird"][0].x


def disc(seat):
    return lambda view: view[Disc][seat].x


@both_feeds
@virtual(FAR_AWAY)
async def test_a_lone_player_dribbles_and_kicks_at_once_evenly_and_with_no_correction(mode):
    async with lobby(pitch) as server:
        (match,) = (await start_match(server, pitch, 1, mode=mode, seats=1)).matches
        await film(match, 0.5, bird)
        match.send(move=1)
        frames = await film(match, 0.5, lambda view: (view[Disc][0].x, view[Ball][0].x))
        assert {ball - own for own, ball in frames} == {REACH}
        walked = changes([own for own, _ in frames])
        assert walked[4:] == pytest.approx([A_FRAMES_WALK] * len(walked[4:]), rel=0.2)
        match.send(move=0)
        at_rest = (await film(match, 0.3, lambda view: view[Ball][0].x))[-1]
        match.send(kick=1)
        await anext(aiter(match))
        await asyncio.sleep(FRAME_S)
        assert match.interpolated()[Ball][0].x > at_rest + STRIDE
        await asyncio.sleep(0.5)
        assert match.stats.rollbacks == 0


@both_feeds
@virtual(FAR_AWAY)
async def test_a_flushed_input_is_predicted_at_once_and_needs_no_correction(mode):
    async with lobby(pitch) as server:
        (match,) = (await start_match(server, pitch, 1, mode=mode, seats=1)).matches
        await film(match, 0.5, bird)
        tick, x = match.predicted_tick, match.view[Disc][0].x
        match.send(move=1)
        match.flush_input()
        assert (match.predicted_tick, match.view[Disc][0].x) == (tick + 1, x + STRIDE)
        match.flush_input()
        assert match.predicted_tick == tick + 1, "never more than one tick early"
        await asyncio.sleep(0.5)
        assert match.stats.rollbacks == 0


@virtual(FAR_AWAY)
async def test_what_is_drawn_on_the_frame_feed_still_answers_as_a_world():
    async with lobby(pitch) as server:
        (match,) = (await start_match(server, pitch, 1, mode="framesync", seats=1)).matches
        await asyncio.sleep(0.5)
        drawn = match.interpolated()
        assert drawn is not match.view
        assert (drawn.over, drawn.setup, drawn.game) == (False, match.view.setup, pitch)


@both_feeds
@virtual(FAR_AWAY)
async def test_a_ball_stays_with_the_rival_who_carries_it_and_corrections_fade(mode):
    async with lobby(pitch) as server:
        game = await start_match(server, pitch, mode=mode, seats=2, spectators=True)
        carrier, rival = game.matches
        watcher = await (await server.player("fan")).spectate(game.rooms[0].code)

        def read(view):
            return view[Disc][0].x, view[Ball][0].x

        films = asyncio.gather(film(rival, 1.5, read), film(watcher, 1.5, read))
        await asyncio.sleep(0.4)
        carrier.send(move=1)
        await asyncio.sleep(0.4)
        carrier.send(move=0)
        seen_by_rival, seen_by_watcher = await films
        stopped_at = game.world[Disc][0].x
        for frames in (seen_by_rival, seen_by_watcher):
            assert all(abs(ball - x - REACH) <= 1 for x, ball in frames)
            assert frames[-1][0] == stopped_at > 0
        # The rival hears of the start a round trip late, which is about 24 frames' walk.
        assert max(map(abs, changes([x for x, _ in seen_by_rival]))) < 4 * A_FRAMES_WALK
        assert max(x for x, _ in seen_by_rival) > stopped_at
        assert (rival.stats.rollbacks, watcher.stats.rollbacks) == (2, 0)


@both_feeds
@virtual(FAR_AWAY)
async def test_a_blink_is_neither_blended_when_foreseen_nor_faded_when_not(mode):
    async with lobby(pitch) as server:
        matches = (await start_match(server, pitch, mode=mode, seats=2)).matches
        films = asyncio.gather(*(film(each, 1, disc(0)) for each in matches))
        await asyncio.sleep(0.4)
        matches[0].send(blink=1)
        assert [set(frames) for frames in await films] == [{0, BLINK}] * 2


@virtual(FAR_AWAY)
async def test_a_blink_that_was_foreseen_but_refused_is_undone_at_once():
    def forbid_blinks(world: World):
        world[pitch.input][0].blink = 0

    game = replace(pitch, systems=[forbid_blinks, play])
    async with lobby(game) as server:
        (match,) = (await start_match(server, game, 1, seats=1)).matches
        await film(match, 0.3, bird)
        match.send(blink=1)
        frames = await film(match, 0.5, disc(0))
        assert (set(frames), frames[-1], match.stats.rollbacks) == ({0, BLINK}, 0, 1)


@virtual(FAR_AWAY)
async def test_a_table_with_no_owner_is_stepped_once_a_tick_by_its_entity_predictor():
    def drift(view, ball, stick):
        ball.x += STRIDE

    def drift_all(world: World):
        for ball in world[Ball]:
            drift(world, ball, None)

    game = replace(
        pitch,
        tables=[Ball],
        setup=lambda world: world.spawn_many(Ball, 2),
        systems=[drift_all],
        predictors=[EntityPredictor(Ball, drift)],
    )
    async with lobby(game) as server:
        started = await start_match(server, game, 1)
        (match,) = started.matches
        await film(match, 0.5, lambda view: None)
        assert all(ball.x > STRIDE * started.world.tick for ball in match.view[Ball])
        started.world.despawn(started.world[Ball][0])
        first = started.world[Ball][0].id - 1
        frames = await film(match, 0.3, lambda view: (row := view[Ball].get(first)) and row.x)
        shown = [x for x in frames if x is not None]
        assert (shown == sorted(shown), frames[-1], match.stats.rollbacks) == (True, None, 0)


SELDOM = replace(pitch, interest=Interest(follow=None, radius=1 << 20, margin=0, periods=(5, 5, 5)))


@pytest.mark.parametrize(
    ("game", "mode", "netcode"),
    [
        pytest.param(pitch, "statesync", Netcode(), id="state feed"),
        pytest.param(pitch, "statesync", Netcode(interpolation_delay_ms=0), id="extrapolated"),
        pytest.param(SELDOM, "statesync", Netcode(), id="seldom updated"),
        pytest.param(pitch, "framesync", Netcode(), id="rollback"),
        pytest.param(pitch, "framesync", Netcode(max_prediction=0), id="lockstep"),
    ],
)
@virtual(Conditions(latency_ms=80, jitter_ms=20, seed=1))
async def test_a_jump_is_never_drawn_on_its_way_even_across_a_resume(game, mode, netcode):
    async with lobby(game) as server:
        started = await start_match(server, game, 1, client={"netcode": netcode}, mode=mode)
        (match,) = started.matches
        filming = asyncio.create_task(film(match, 2, bird))
        await asyncio.sleep(0.8)
        match.link.server.connection.close(TickwrightError(wire.DISCONNECTED, "cut"))
        assert_flew_without_streaks(await filming)
        assert match.stats.reconnects == 1


@virtual(Conditions(latency_ms=80))
async def test_a_jump_is_never_drawn_on_its_way_across_a_change_of_worker():
    async with lobby(pitch, workers=2) as server:
        (match,) = (await start_match(server, pitch, 1)).matches
        before = await film(match, 0.2, bird)
        owner = next(n for n, each in enumerate(server.workers) if match.id in each.matches)
        server.processes[owner].crash()
        async with asyncio.timeout(30):
            while match.epoch == 1:
                before[-1:] = await film(match, FRAME_S, bird)
                await asyncio.sleep(0.02)
        assert_flew_without_streaks(before + await film(match, 0.6, bird))


@both_feeds
@virtual(Conditions(latency_ms=80))
async def test_a_delayed_spectator_never_sees_a_jump_on_its_way(mode):
    async with lobby(pitch) as server:
        game = await start_match(server, pitch, 1, mode=mode, spectators=True, spectator_delay_s=1)
        await asyncio.sleep(1.5)
        watcher = await (await server.player("fan")).spectate(game.rooms[0].code)
        assert_flew_without_streaks(await film(watcher, 0.8, bird))


def test_the_replay_viewer_never_shows_a_jump_on_its_way():
    journal = bytearray()
    simulate(pitch, Setup.filled(pitch, 1, options={"ticks": 100}), journal=journal.extend)

    async def states():
        async with replay_viewer(Replay(bytes(journal)), pitch, "127.0.0.1", 0) as url:
            viewer = await RawClient.open(url.replace("http", "ws", 1))
            viewer.send(wire.JoinMatch(last_tick=FLIGHT_TICKS - 4))
            joined = await viewer.next(wire.MatchJoined)
            return joined, [await viewer.next(wire.State) for _ in range(12)]

    joined, received = asyncio.run(states())
    client, places = MatchClient(joined, None, Netcode(feed="state")), []
    for state in received:
        client.receive(state, state.tick / pitch.tick_hz, 0)
        for part in (0.1, 0.4, 0.7):
            places.append(bird(client.follower.interpolated((state.tick + part) / pitch.tick_hz)))
    assert_flew_without_streaks(places)


@virtual(Conditions(latency_ms=40, seed=1))
async def test_a_respawn_in_arena_is_drawn_at_one_end_or_the_other():
    async with lobby(arena.game) as server:
        game = await start_match(server, arena.game, mode="statesync")
        await asyncio.sleep(2)
        victim = game.world[arena.Hero][1]
        victim.x, victim.y, victim.hp = 480 * ONE, 30 * ONE, 0
        await asyncio.sleep(0.3)

        def read(view):
            hero = view[arena.Hero][1]
            return hero.x, hero.y

        fell_at = victim.x, victim.y
        game.world.after(8, arena.tables.Respawn(hero=victim.id))
        for frames in await asyncio.gather(*(film(each, 0.6, read) for each in game.matches)):
            assert set(frames) == {fell_at, (victim.x, victim.y)}
        assert math.dist(fell_at, (victim.x, victim.y)) > 150 * ONE


@both_feeds
@virtual(Conditions(latency_ms=80))
async def test_angles_turn_the_short_way_whether_interpolated_or_predicted(mode):
    async with lobby(pitch) as server:
        (match,) = (await start_match(server, pitch, 1, mode=mode)).matches
        match.send(move=1)
        await film(match, 0.4, bird)
        frames = await film(match, 0.8, lambda view: (view[Disc][0].heading, view[Bird][0].heading))
        own, birds = zip(*frames, strict=True)
        assert all(0 <= each < 360 for each in own + birds)
        assert all(12 <= turned % 360 <= 22 for turned in changes(own))
        # The bird holds still for the tick in which it jumps, and then catches up.
        assert all(turned % 360 <= 28 for turned in changes(birds))
        assert min(changes(own)) < -300 > min(changes(birds))
