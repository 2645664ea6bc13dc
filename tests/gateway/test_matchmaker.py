import asyncio
from collections import Counter

import pytest

from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tickwright.clients import wire
from tickwright.clients.bots import BotPlan, BotRun
from tickwright.server import Refusal, Server
from tickwright.testing import Conditions, virtual_network


async def players(server, count):
    return [await server.player(f"p{n}") for n in range(count)]


def searching(client, **settings):
    return asyncio.create_task(client.find_match("walkers", **{"seats": 2} | settings))


@virtual(Conditions(latency_ms=60, jitter_ms=50))
async def test_two_hundred_bots_are_matched_and_play_to_stored_results_with_nobody_seated_twice():
    async with lobby(walkers, workers=2) as server:
        plan = BotPlan(
            url=server.tcp,
            game=walkers,
            rooms=50,
            players=4,
            options={"ticks": 10},
            matchmake=True,
            light=True,
        )
        summary = await BotRun(plan).play()
        stored = await server.results.history("", 0, 100)
        seated = Counter(seat.user_id for each in stored for seat in each.result.seats)
        assert (summary["ok"], len(stored), len(seated), set(seated.values())) == (
            True,
            50,
            200,
            {1},
        )


@virtual()
async def test_queues_are_apart_and_a_result_moves_the_ratings_once():
    async with lobby(walkers) as server:
        ada, bo, *others = await players(server, 5)
        unlike = [{"region": "us"}, {"mode": "statesync", "region": "eu"}, {"region": "eu"}]
        waiting = [searching(each, **how) for each, how in zip(others, unlike, strict=True)]
        pair = [
            searching(ada, region="EU", options={"ticks": 20}, pick=1),
            searching(bo, region="eu ", options={"ticks": "020"}),
        ]
        rooms = await asyncio.gather(*pair)
        assert (rooms[0].code, rooms[0].me.pick) == (rooms[1].code, 1)
        for winner in range(2):  # The rematch is not rated.
            matches = [await room.match() for room in rooms]
            matches[winner].send(cast=1)
            await matches[0].result()
            for room in rooms if winner == 0 else ():
                await room.rematch()
        await rooms[0].until(lambda state: state.last_result.match_id == matches[0].id)
        mine, theirs = await ada.profile(), await bo.profile()
        assert mine.ratings[0].rating > 1000 > theirs.ratings[0].rating
        assert (mine.ratings[0].matches, len(mine.matches)) == (1, 2)
        assert not any(each.done() for each in waiting)
        for each in waiting:
            each.cancel()
        await asyncio.sleep(1)
        assert (await server.admin("status"))["queued_players"] == 0


@virtual()
async def test_a_party_waits_for_all_its_members_and_shares_a_team():
    async with lobby(walkers) as server:
        ada, cy, bo, di = everyone = await players(server, 4)
        with refused(wire.PARTY_NOT_FOUND):
            await bo.join_party("nope")
        await bo.join_party((await ada.create_party()).lower())
        with refused(wire.PARTY_FULL, "a party of 2 does not fit a team of 1"):
            await searching(ada)
        first = searching(ada, seats=4)
        await asyncio.sleep(1)
        with refused(wire.WRONG_PHASE, "something else"):
            await searching(bo, seats=6)
        await bo.cancel_search()
        with refused(wire.NOT_READY, "p2 cancelled"):
            await first
        tasks = [searching(each, seats=4) for each in (ada, cy, di)]
        await asyncio.sleep(5)
        assert not any(each.done() for each in tasks)
        await asyncio.gather(searching(bo, seats=4), *tasks)
        teams = [each.room.me.team for each in everyone]
        assert teams[0] == teams[2] != teams[1] == teams[3]
        assert [each.searching for each in ada.party.members] == [False, False]


@virtual()
async def test_bots_fill_in_after_the_wait_and_a_leaver_is_backfilled():
    async with lobby(walkers, bots_after_s=5) as server:
        (ada, bo, cy), loop = await players(server, 3), asyncio.get_running_loop()
        began = loop.time()
        rooms = await asyncio.gather(
            *(searching(each, seats=4, late_join=True) for each in (ada, bo))
        )
        assert 5 <= loop.time() - began < 6
        assert sorted((m.bot, m.team) for m in rooms[0].state.members) == [
            (False, 0),
            (False, 1),
            (True, 0),
            (True, 1),
        ]
        match, team = await rooms[0].match(), rooms[1].me.team
        await rooms[1].leave()
        with refused(wire.NOT_ALLOWED, "only matchmaking"):
            await cy.join_room(rooms[0].code)
        room = await searching(cy, seats=4, late_join=True)
        assert ((await room.match()).id, room.me.team) == (match.id, team)


@virtual()
async def test_someone_who_is_offline_is_not_matched_and_a_leaver_calls_the_match_off():
    async with lobby(walkers) as server:
        ada, network = await server.player("ada"), virtual_network()
        first, link = searching(ada), network.links[-1]
        bo = await server.player("bo")
        await asyncio.sleep(1)
        network.unreachable.add(("tcp", 50061))
        link.cut()
        bo.on_loading = lambda room: room.leave()
        second = searching(bo)
        await asyncio.sleep(5)
        assert not second.done()
        network.unreachable.clear()
        with refused(wire.NOT_IN_ROOM, "called off: bo left"):
            await (await first).match()
        await second


@pytest.mark.parametrize("fault", ["none", "raises", "overfills"])
@virtual()
async def test_a_studios_matcher_is_used_and_a_bad_one_is_replaced(fault):
    studio = Server()

    @studio.matcher
    def first_and_last(queue, tickets, now):
        if fault == "raises":
            raise KeyError
        if len(tickets) == 3:
            yield [tickets[:1], tickets[-1:] if fault == "none" else tickets[1:]]

    async with lobby(walkers, hooks=studio.hooks) as server:
        everyone, tasks = await players(server, 3), []
        for each in everyone:
            tasks.append(searching(each))
            await asyncio.sleep(0.01)
        await asyncio.sleep(2)
        assert [each.done() for each in tasks] == [True, fault != "none", fault == "none"]
        assert bool(studio.hooks.failures) == (fault != "none")
        for each in tasks:
            each.cancel()


@virtual()
async def test_hooks_refuse_in_their_own_words_and_a_slow_or_failing_one_harms_nobody_else():
    studio, results = Server(), []

    @studio.on_login
    def login(attempt):
        if attempt.name == "eve":
            raise Refusal("the beta is closed")
        1 / (attempt.name != "bug")

    @studio.on_join
    async def join(attempt):
        await asyncio.sleep({"slow": 1, "stuck": 999}.get(attempt.name, 0))

    @studio.on_pick
    async def pick(attempt):
        if attempt.pick == "guard":
            raise Refusal(f"{attempt.name} does not own the guard")

    studio.on_result(lambda result: result["missing"])
    studio.on_result(results.append)
    async with lobby(walkers, hooks=studio.hooks) as server:
        with refused(wire.REFUSED, "the beta is closed"):
            await server.player("eve")
        with refused(wire.UNAVAILABLE, "could not be checked"):
            await server.player("bug")
        ada, bo, slow, stuck = [await server.player(n) for n in ("ada", "bo", "slow", "stuck")]
        with refused(wire.REFUSED, "bo does not own the guard"):
            await searching(bo, pick=1)
        room = await ada.create_room("walkers", seats=2, options={"ticks": 5})
        with refused(wire.REFUSED, "ada does not own"):
            await room.set_pick(1)
        late = [asyncio.create_task(each.join_room(room.code)) for each in (slow, stuck)]
        await asyncio.sleep(0.1)
        await (await bo.join_room(room.code)).ready()
        for task, code in zip(late, (wire.ROOM_FULL, wire.UNAVAILABLE), strict=True):
            with refused(code):
                await task
        await room.start()
        await room.until(lambda state: state.last_result.ticks)
        await asyncio.sleep(1)
        assert [[seat["name"] for seat in each["seats"]] for each in results] == [["ada", "bo"]]
        assert studio.hooks.failures == {"login": 1, "join": 1, "result": 1}


@virtual()
async def test_tickets_wait_while_the_workers_are_full():
    async with lobby(walkers, max_matches=1) as server:
        plan = BotPlan(
            url=server.tcp,
            game=walkers,
            rooms=3,
            options={"ticks": 120},
            matchmake=True,
            light=True,
        )
        summary = await BotRun(plan).play()
        assert (summary["errors"], summary["matches_finished"]) == ([], 3)
