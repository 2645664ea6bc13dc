"""A result says what happened, and a seat is named as of each tick."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.games import BOOM, Walker, walkers
from tests.support.play import RawClient, lobby, start_match, virtual
from tickwright.clients import wire
from tickwright.games import moba
from tickwright.sim import Outcome
from tickwright.sync.standings import seat_results


def rows(result):
    return [
        (each.name, each.score, wire.Standing.Name(each.standing).removeprefix("STANDING_").lower())
        for each in result.seats
    ]


async def score(match, points):
    for _ in range(points):
        match.send(cast=1)
    await asyncio.sleep(0.5)


@pytest.mark.parametrize(
    ("outcome", "teams", "left", "expected"),
    [
        (Outcome.by_score({0: 2, 1: 1}), None, (), "WON LOST"),
        (Outcome.by_score({0: 2, 1: 2}), None, (), "DREW DREW"),
        (Outcome.by_score({0: 2, 1: 2, 2: 0}), None, (), "DREW DREW LOST"),
        (Outcome.by_score({0: 2, 1: 2, 2: 0}), [0, 0, 1], (), "WON WON LOST"),
        (Outcome([0, 1], {0: 5, 1: 5}), None, (), "WON WON"),
        (Outcome([0, 1], {0: 5, 1: 5}), None, [1], "WON LEFT"),
        (Outcome([], {0: 5, 1: 1}), None, [1], "NO_WINNER LEFT"),
        (Outcome([], {0: 0, 1: 0}, draw=True), [0, 1], (), "DREW DREW"),
        (Outcome([], {0: 0}, draw=True), [0], (), "DREW"),
        (Outcome([], {0: 0, 1: 0}, draw=True), [0, 1], [1], "WON LEFT"),
        (Outcome.by_score({0: 2, 1: 2}), None, [0], "LEFT WON"),
        (Outcome.by_score({0: 9, 1: 2}), None, [0], "LEFT WON"),
        (Outcome.by_score({0: 9, 1: 2, 2: 1}), None, [0], "LEFT NO_WINNER NO_WINNER"),
    ],
)
def test_standings_tell_wins_draws_and_forfeits_apart(outcome, teams, left, expected):
    members = [wire.Member(seat=n, team=teams[n] if teams else 0) for n in outcome.scores]
    found = seat_results(outcome, members, teams=2 if teams else 0, left=left)
    assert [wire.Standing.Name(each.standing) for each in found] == [
        f"STANDING_{each}" for each in expected.split()
    ]


@virtual()
async def test_a_draw_is_stored_as_one():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, options={"ticks": 30})
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        (past,) = (await game.clients[0].profile()).matches
        assert rows(past.result) == [("p0", 0, "drew"), ("p1", 0, "drew")]


@virtual()
async def test_a_leaver_keeps_their_score_across_a_move_and_the_replay_checks_it():
    async with lobby(walkers, workers=2) as server:
        game = await start_match(server, walkers, options={"ticks": 900})
        await score(game.matches[0], 1)
        await score(game.matches[1], 3)
        await game.rooms[1].leave()
        await asyncio.sleep(12)
        owner = next(n for n, each in enumerate(server.workers) if each.matches)
        server.processes[owner].crash()
        result = await game.matches[0].result()
        assert (result.epoch, rows(result)) == (2, [("p0", 1, "won"), ("p1", 3, "left")])
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        replay = server.replay(result.match_id)
        assert replay.verify(walkers) is None
        replay.result.seats[1].score = 4
        assert replay.verify(walkers).reason == "the result differs for seat 1"


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("stopped", [("p0", 10, "no_winner"), ("p1", 0, "no_winner")]),
        ("everyone drops", [("p0", 10, "no_winner"), ("p1", 0, "no_winner")]),
        ("everyone leaves", [("p0", 10, "left"), ("p1", 0, "left")]),
        ("the rules fail", [("p0", 0, "unknown"), ("p1", 0, "unknown")]),
    ],
)
@virtual()
async def test_a_match_that_is_cut_short_has_its_scores_so_far(how, expected):
    async with lobby(walkers, seat_hold_s=2) as server:
        game = await start_match(server, walkers)
        await score(game.matches[0], 10)
        if how == "stopped":
            await server.admin("end", target=game.matches[0].id, reason="")
        elif how == "the rules fail":
            game.matches[0].send(cast=BOOM)
        for room, match in zip(game.rooms, game.matches, strict=True):
            if how == "everyone drops":
                match.close()
            elif how == "everyone leaves":
                await room.leave()
        await asyncio.sleep(5)
        result = await server.results.get(game.matches[0].id)
        assert (rows(result), any(each.won for each in result.seats)) == (expected, False)


def draws_lots(world):
    return Outcome([world.rng().below(2)], {each.seat: each.casts for each in world[Walker]})


def only_at_the_end(world):
    assert world.over
    return Outcome([0], {0: 7})


@pytest.mark.parametrize("result", [draws_lots, only_at_the_end])
@virtual()
async def test_asking_for_scores_early_does_not_disturb_a_match(result):
    fussy = replace(walkers, result=result)
    async with lobby(fussy) as server:
        game = await start_match(server, fussy, options={"ticks": 120})
        await game.rooms[1].leave()
        assert (await game.matches[0].result()).ending == wire.ENDING_FINISHED
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert server.replay(game.matches[0].id).verify(fussy) is None


@virtual()
async def test_a_leaver_loses_rating_even_if_the_rules_name_them_the_winner():
    rigged = replace(walkers, result=lambda world: Outcome([0], {0: 9, 1: 0}))
    async with lobby(rigged) as server:
        clients = [await server.player(name) for name in ("ada", "bo")]
        queue = {"seats": 2, "options": {"ticks": 120}}
        rooms = await asyncio.gather(*(each.find_match("walkers", **queue) for each in clients))
        matches = await asyncio.gather(*(each.match() for each in rooms))
        leaver = [each.seat for each in matches].index(0)
        assert rooms[leaver].state.rated
        await rooms[leaver].leave()
        await rooms[1 - leaver].until(lambda state: state.last_result.ticks)
        ratings = [(await each.profile()).ratings[0].rating for each in clients]
        assert ratings[leaver] < 1000 < ratings[1 - leaver]


@virtual()
async def test_spectators_and_replays_are_told_who_had_a_seat_at_each_tick():
    async with lobby(walkers, workers=2) as server:
        game = await start_match(server, walkers, seats=2, late_join=True, spectators=True)
        watcher = await server.player("watcher")

        async def spectate():
            ticket = await watcher._link.request(wire.Spectate(room=game.rooms[0].code))
            raw = await RawClient.open(next(url for url in ticket.urls if url.startswith("tcp")))
            raw.send(wire.JoinMatch(ticket=ticket.ticket))
            return raw, await raw.next(wire.MatchJoined)

        def listed(occupants):
            return [(each.member.seat, each.member.name, each.since_tick) for each in occupants]

        raw, _ = await spectate()
        await game.rooms[1].leave()
        await (await (await server.player("cy")).join_room(game.rooms[0].code)).match()
        tick = (await raw.next(wire.Occupant)).since_tick
        assert (await raw.next(wire.State)).tick == tick
        history = [(0, "p0", 0), (1, "p1", 0), (1, "cy", tick)]
        assert listed((await spectate())[1].occupants) == history

        server.processes[next(n for n, each in enumerate(server.workers) if each.matches)].crash()
        await asyncio.sleep(10)
        assert listed((await spectate())[1].occupants) == [history[0], history[2]]
        await server.admin("end", target=game.matches[0].id, reason="")
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert listed(server.replay(game.matches[0].id).occupants) == history


@virtual()
async def test_mobas_pilot_spends_nothing_during_a_reload_and_takes_over_after_longer():
    async with lobby(moba.game) as server:
        game = await start_match(server, moba.game, options={"scenario": "skirmish"})
        hero = game.world.owned(moba.Hero, 0)
        gold, points = hero.gold, hero.points
        game.matches[0].close()
        await asyncio.sleep(10)
        hero = game.world.owned(moba.Hero, 0)
        assert (hero.piloted, hero.points, hero.gold >= gold) == (False, points, True)
        await asyncio.sleep(8)
        hero = game.world.owned(moba.Hero, 0)
        assert (hero.piloted, hero.points < points) == (True, True)
