"""Matches that are put away while nobody is connected, and what wakes them."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.duel import HZ, Board, Gift, Move, Moved, Player, duel, ticking_duel
from tests.support.play import lobby, refused, start_match, virtual
from tests.support.trusted import change_lobby
from tests.support.waiting import until
from tickwright.clients import wire
from tickwright.gateway.stored_lists import StoredLists
from tickwright.server import Server
from tickwright.sim import DropIn, Option
from tickwright.store.sleeping import SleepingMatches
from tickwright.testing import meadow

DAY_S = 86_400


def is_asleep(server, match_id):
    held = any(match_id in each.matches for each in server.workers)
    return not held and (server.folder.asleep / match_id).exists()


async def put_to_sleep(server, game=duel, **settings):
    """A match in which seat 0 has moved, and from which both players have stepped out."""
    played = await start_match(server, game, **settings)
    played.id = played.matches[0].id
    await played.matches[0].command(Move(points=4))
    for room in played.rooms:
        await room.step_out()
    await until(lambda: is_asleep(server, played.id))
    return played


async def come_back(client, match_id):
    return await (await client.return_to_match(match_id)).match()


async def result_of(server, match_id):
    while not (result := await server.results.get(match_id)):  # noqa: ASYNC110 (virtual time)
        await asyncio.sleep(0.1)
    await until(lambda: server.folder.replay(match_id).exists())
    return result


@virtual()
async def test_a_match_outlasts_its_players_and_a_restart_and_ends_with_its_grants(tmp_path):
    studio, moves = Server(), []

    @studio.on_event(Moved)
    async def note(match, event, key):
        moves.append(event.points)

    settings = {"data_dir": tmp_path, "sleep_after_s": 2, "hooks": studio.hooks}
    async with lobby(duel, grants_from="all", **settings) as server:
        played = await start_match(server, duel, options={"goal": 9, "turn_s": DAY_S})
        match_id, tokens = played.matches[0].id, [each.token for each in played.clients]
        moved_at = await played.matches[0].command(Move(points=4))
        for client in played.clients:
            client._close()
        await until(lambda: is_asleep(server, match_id))
        its_lobby = server.gateway.lobby
        assert (its_lobby.rooms.count, dict(its_lobby.placements.live)) == (0, {})
        assert not list(server.folder.journals.iterdir())
    await asyncio.sleep(600)
    async with lobby(duel, **settings) as server:
        assert not server.gateway.lobby.placements.live
        second = await server.player("", token=tokens[1])
        await second.rename("Bea")
        (listed,) = await second.ongoing_matches()
        assert (listed.match_id, listed.seat, listed.turn, listed.asleep) == (
            match_id,
            1,
            [1],
            True,
        )
        assert [each.name for each in listed.members] == ["p0", "Bea"]
        match = await come_back(second, match_id)
        assert match.view.owned(Player, 0).points == 4
        assert await match.command(Move(points=9)) > moved_at + 600 * HZ
        result = await result_of(server, match_id)
        assert [seat.won for seat in result.seats] == [False, True]
        assert await second.wallet.balances() == {"gold": 5}
        assert await second.ongoing_matches() == []
        assert server.replay(match_id).verify(duel) is None
        await until(lambda: moves == [4, 9])
        assert not list(server.folder.asleep.iterdir())


@virtual()
async def test_timers_and_injected_events_wake_a_match_and_it_goes_back_to_sleep():
    async with lobby(duel, sleep_after_s=2) as server:
        played = await put_to_sleep(server, options={"turn_s": 40})
        await change_lobby(server)
        tick = await server.match(played.id).inject(Gift(seat=0, coins=3), key="gift")
        await asyncio.sleep(90)
        assert is_asleep(server, played.id)
        assert server.gateway.lobby.metrics()["wakes_total"] == 3
        assert await server.match(played.id).inject(Gift(seat=0, coins=3), key="gift") == tick
        assert is_asleep(server, played.id)
        view = (await come_back(played.clients[0], played.id)).view
        assert (view[Board][0].timeouts, view.owned(Player, 0).coins) == (2, 3)
        assert view[Board][0].last_timeout == played.matches[0].view[Board][0].deadline + 40 * HZ


@virtual()
async def test_a_player_has_several_matches_up_to_a_limit_and_resigns_asleep_or_awake():
    async with lobby(duel, ticking_duel, sleep_after_s=2, max_matches_per_player=2) as server:
        first = await put_to_sleep(server)
        ada, stranger = first.clients[0], await server.player("stranger")
        room = await ada.create_room("duel")
        await (await stranger.join_room(room.code)).ready()
        await room.start()
        theirs = await stranger.room.match()
        await room.match()
        with refused(wire.ALREADY_IN_ROOM):
            await ada.return_to_match(first.id)
        await room.step_out()
        await change_lobby(server)
        await asyncio.sleep(3)
        listed = [(each.match_id, each.asleep, each.turn) for each in await ada.ongoing_matches()]
        assert listed == [(first.id, True, [1]), (theirs.id, False, [0])]
        with refused(wire.QUOTA_EXCEEDED, "2 ongoing matches"):
            await ada.create_room("duel")
        other = await ada.create_room("ticking")
        with refused(wire.NOT_ALLOWED, "not event-driven"):
            await other.step_out()
        for match_id in (first.id, "", "no\0such", "f" * 99):
            with refused(wire.NOT_FOUND):
                await stranger.resign(match_id)
        for match_id in (first.id, theirs.id):
            await ada.resign(match_id)
            standings = [seat.standing for seat in (await result_of(server, match_id)).seats]
            assert standings == [wire.STANDING_LEFT, wire.STANDING_WON]
        assert (ada.room, await ada.ongoing_matches()) == (other, [])
        with refused(wire.NOT_FOUND):
            await first.clients[1].return_to_match(first.id)


@pytest.mark.parametrize(
    ("stalled", "words"), [("of_player", "nothing was done"), ("give_up_seats", "may or may not")]
)
@virtual()
async def test_a_resignation_that_times_out_says_whether_it_may_have_counted(
    stalled, words, monkeypatch
):
    async with lobby(duel, sleep_after_s=1) as server:
        played = await put_to_sleep(server)
        ada = played.clients[0]
        with monkeypatch.context() as patch, refused(wire.TIMED_OUT, words):
            patch.setattr(SleepingMatches, stalled, lambda *_: asyncio.Event().wait())
            await ada.resign(played.id)
        assert [each.match_id for each in await ada.ongoing_matches()] == [played.id]


@pytest.mark.parametrize("how", ["ban", "delete", "end", "expire"])
@virtual()
async def test_a_sleeping_match_ends_with_a_result(how):
    async with lobby(duel, sleep_after_s=1, sleep_days=30 / DAY_S) as server:
        played = await put_to_sleep(server)
        user_id = played.clients[0].user_id
        lists = StoredLists(server.gateway.services)
        for search, found in {"": 1, user_id: 1, "duel": 1, "other": 0}.items():
            assert len((await lists.page("sleeping", search, 0))["sleeping"]) == found
        if how == "ban":
            await server.admin("ban", target=user_id, reason="", hours=1)
        elif how == "delete":
            await played.clients[0].delete_account()
        elif how == "end":
            await server.admin("end", target=played.id, reason="enough")
        result = await result_of(server, played.id)
        assert (result.ending, result.seats[1].won, result.seats[0].score) == {
            "end": (wire.ENDING_STOPPED, False, 4),
            "expire": (wire.ENDING_ABANDONED, False, 4),
        }.get(how, (wire.ENDING_FINISHED, True, 4))
        assert (result.seats[0].user_id == "") == (how == "delete")
        assert (await lists.page("sleeping", "", 0))["sleeping"] == []
        assert server.replay(played.id).verify(duel) is None


@virtual()
async def test_one_match_more_than_the_limit_is_abandoned():
    async with lobby(duel, sleep_after_s=1, max_sleeping_matches=1) as server:
        await put_to_sleep(server)
        matches = (await start_match(server, duel)).matches
        for match in matches:
            match.close()
        result = await result_of(server, matches[0].id)
        assert result.ending == wire.ENDING_ABANDONED
        assert "max_sleeping_matches" in result.detail


@virtual()
async def test_timers_that_fall_due_together_wake_within_capacity_and_fire_on_their_ticks():
    async with lobby(duel, sleep_after_s=1, max_matches=2) as server:
        sleeping = [await put_to_sleep(server, options={"turn_s": 30 - n}) for n in range(6)]
        its_lobby = server.gateway.lobby
        while its_lobby.metrics()["sleeps_total"] < 12:
            assert len(its_lobby.placements.live) <= 2
            await asyncio.sleep(0.1)
        for played in (sleeping[0], sleeping[-1]):
            deadline = played.matches[0].view[Board][0].deadline
            match = await come_back(played.clients[0], played.id)
            assert match.view[Board][0].last_timeout == deadline


@virtual()
async def test_a_match_whose_rules_no_worker_has_stays_asleep_until_one_does():
    async with lobby(duel, sleep_after_s=1) as server:
        played = await put_to_sleep(server)
        await server.add_worker([replace(duel, version=2)])
        server.workers[0].drain()
        await asyncio.sleep(5)
        with refused(wire.UNAVAILABLE, "rules"):
            await played.clients[0].return_to_match(played.id)
        await server.add_worker([duel])
        assert (await come_back(played.clients[0], played.id)).view.owned(Player, 0).points == 4


@virtual()
async def test_a_client_that_was_cut_off_while_its_match_slept_carries_on_by_itself():
    async with lobby(duel, sleep_after_s=1) as server:
        played = await start_match(server, duel)
        match = played.matches[0]
        await played.rooms[1].step_out()
        reconnect, match.link._connect = match.link._connect, lambda _: None
        match.link.server.connection.drop(None)
        await until(lambda: is_asleep(server, match.id))
        reconnect()
        await match.command(Move(points=1))
        assert played.clients[0].room.state.match_id == match.id


@virtual()
async def test_an_empty_world_sleeps_and_the_next_player_wakes_it_by_play_or_by_code():
    game = replace(meadow.game, tick_hz=4, drop_in=DropIn(keep_empty_s=2, sleeps=True))
    async with lobby(game, sleep_after_s=1) as server:
        ada = await server.player("Ada")
        match = await ada.play("meadow")
        code = ada.room.code
        for by_code in (False, True):
            await asyncio.sleep(3)
            await ada.room.leave()
            await until(lambda: is_asleep(server, match.id))  # noqa: B023
            await asyncio.sleep(30)
            earlier = match
            match = await ((await ada.join_room(code)).match() if by_code else ada.play("meadow"))
            assert match.id == earlier.id
            assert 0 < match.confirmed_tick - earlier.confirmed_tick < 30


sleepy_meadow = replace(meadow.game, tick_hz=4, drop_in=DropIn(keep_empty_s=2, sleeps=True))


async def put_world_to_sleep(server):
    ada = await server.player("Ada")
    match, code = await ada.play("meadow"), ada.room.code
    await asyncio.sleep(1)
    await ada.room.leave()
    await until(lambda: is_asleep(server, match.id))
    return match.id, code


@pytest.mark.parametrize("upgrades_from", [[], [1]])
@virtual()
async def test_after_a_patch_play_leads_to_a_sleeping_world_only_if_it_can_be_upgraded(
    tmp_path, upgrades_from
):
    async with lobby(sleepy_meadow, data_dir=tmp_path, sleep_after_s=1) as server:
        match_id, _ = await put_world_to_sleep(server)
    options = [Option("weather", default=1, low=0, high=3)]
    patched = replace(sleepy_meadow, version=2, upgrades_from=upgrades_from, options=options)
    async with lobby(patched, data_dir=tmp_path) as server:
        players = [await server.player(name) for name in ("Bob", "Cy", "Di")]
        crowd = await asyncio.gather(*(each.play("meadow") for each in players[:2]))
        crowd.append(await players[2].play("meadow"))
        ((played_id, version),) = {(each.id, each.version) for each in crowd}
        assert (played_id == match_id, version) == (bool(upgrades_from), 2)


@pytest.mark.parametrize("by_code", [False, True])
@virtual()
async def test_a_world_that_goes_back_to_sleep_during_a_slow_hook_is_woken_again(by_code):
    studio = Server()

    @studio.on_join
    async def ponder(attempt):
        await asyncio.sleep(1.9)

    async with lobby(sleepy_meadow, sleep_after_s=1, hooks=studio.hooks) as server:
        match_id, code = await put_world_to_sleep(server)
        bob = await server.player("Bob")
        match = await ((await bob.join_room(code)).match() if by_code else bob.play("meadow"))
        assert match.id == match_id
        assert server.gateway.lobby.sleepers.metrics()["wakes_total"] == 2


@virtual()
async def test_a_match_that_slept_through_a_patch_is_upgraded_as_it_wakes(tmp_path):
    settings = {"data_dir": tmp_path, "sleep_after_s": 2}
    async with lobby(duel, **settings) as server:
        played = await put_to_sleep(server, options={"goal": 9, "turn_s": DAY_S})
        token = played.clients[1].token
    patched = replace(duel, version=2, upgrades_from=[1])
    async with lobby(patched, **settings) as server:
        match = await come_back(await server.player("", token=token), played.id)
        assert (match.version, match.view.owned(Player, 0).points) == (2, 4)
        await match.command(Move(points=9))
        await result_of(server, played.id)
        assert server.replay(played.id).verify(replace(patched, earlier=[duel])) is None
