"""A lobby with many rooms: how it opens, what its indexes hold, and what a request costs."""

import asyncio
import sys
from contextlib import contextmanager, suppress
from itertools import product
from random import Random

import pytest

from tests.gateway.test_change_of_lobby import clustered, playing_alone
from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tests.support.rooms import Extra, extras_in_rooms
from tickwright.clients import TickwrightError, wire
from tickwright.cluster.errors import StoreError
from tickwright.gateway import codes, hosted_room, pacing, saved_lobby
from tickwright.gateway.admin_lists import listing
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.room_rows import operator_row, player_row
from tickwright.gateway.room_spec import RoomSpec, search_for
from tickwright.room.matchmaking import Ticket
from tickwright.store.lobby_records import LobbyRecords


@pytest.fixture
def pages(monkeypatch):
    """Pages of 10 records. Each after the first waits for `allow`, and is noted in `asked`."""
    monkeypatch.setattr(pacing, "LARGEST_PAGE", 10)
    monkeypatch.setattr(pacing, "_SMALLEST_PAGE", 5)
    monkeypatch.setattr(saved_lobby, "_FIRST_PAGE", 1)
    page = LobbyRecords.page

    async def held_page(self, after, size):
        held_page.asked.append(after)
        await held_page.allow.wait()
        if len(held_page.asked) in held_page.failing:
            raise StoreError("it took too long")
        return await page(self, after, size)

    held_page.asked, held_page.allow, held_page.failing = [], asyncio.Event(), ()
    monkeypatch.setattr(LobbyRecords, "page", held_page)
    return held_page


async def change_lobby(world):
    await asyncio.sleep(0.5)
    world.leader.process.call(world.leader.stop)
    await asyncio.sleep(1.5)
    return world.follower.running.lobby


@virtual()
async def test_a_live_match_is_recovered_before_the_other_rooms_are_read(pages):
    async with clustered() as world:
        ada = await world.player("ada")
        match = await playing_alone(ada)
        await extras_in_rooms(world.follower.running.bus, 40)
        owner = next(each for each in world.cluster.workers if each.running.matches)
        world.cluster.crash(owner, silently=True)
        new = await change_lobby(world)
        ada._link._server.connection.close()
        await asyncio.sleep(6)
        assert (match.epoch, match.connected) == (2, True)
        assert new.rooms.count <= 2
        pages.allow.set()
        await asyncio.sleep(1)
        assert len(new.rooms.by_id) == 41


@virtual()
async def test_nobody_gets_a_second_seat_or_a_saved_rooms_code(pages, monkeypatch):
    async with clustered() as world:
        players = [await world.player(f"p{number}") for number in range(12)]
        newcomer, friend = await world.player("newcomer"), await world.player("friend")
        taken = [(await each.create_room("walkers")).code for each in players]
        await extras_in_rooms(world.follower.running.bus, 100)  # Whom the next lobby will not see.
        saved = list(world.leader.running.lobby.rooms.index.by_code)
        for limit in ("_SMALLEST_SLICE", "_LARGEST_SLICE"):  # Most stay read but not restored.
            monkeypatch.setattr(pacing, limit, 1)
        await change_lobby(world)
        letters = iter("".join([*saved, "AAAAAA"]))
        monkeypatch.setattr(codes.secrets, "choice", lambda _: next(letters))
        again = [asyncio.create_task(each.create_room("walkers")) for each in players]
        first = asyncio.create_task(newcomer.create_room("walkers"))
        joining = asyncio.create_task(friend.join_room(saved[-1]))
        await asyncio.sleep(1)
        pages.allow.set()
        for each in again:
            with refused(wire.ALREADY_IN_ROOM):
                await each
        assert (await first).code == "AAAAAA"
        assert len((await joining).state.members) == 2
        assert [each.room.code for each in players] == taken


@virtual()
async def test_a_login_that_waits_gets_its_room_and_is_not_overtaken_by_its_departure(pages):
    async with clustered() as world:
        bus, ada = world.follower.running.bus, await world.player("ada")
        await extras_in_rooms(bus, 20)
        code, party = (await ada.create_room("walkers")).code, await ada.create_party()
        ada._close()
        new = await change_lobby(world)
        returning, hasty = asyncio.create_task(world.player("", ada.token)), Extra(bus, "hasty")
        visit = asyncio.gather(hasty.arrive(), hasty.depart())
        await asyncio.sleep(1)
        pages.allow.set()
        ada, _ = await asyncio.gather(returning, visit)
        assert (ada.room.code, ada.room.me.online, ada.party.code) == (code, True, party)
        assert hasty.id not in new.presence.online


@virtual()
async def test_quick_play_does_not_wait_for_a_slow_restore(monkeypatch):
    async with clustered() as world:
        ada, bo = await world.player("ada"), await world.player("bo")
        await extras_in_rooms(world.follower.running.bus, 150)
        room = await ada.join_or_create("walkers")
        monkeypatch.setattr(pacing, "_REST_S", 0.2)
        for limit in ("_SMALLEST_SLICE", "_LARGEST_SLICE"):
            monkeypatch.setattr(pacing, limit, 1)
        new = await change_lobby(world)
        assert (await bo.join_or_create("walkers")).code == room.code
        assert await bo.rooms() and not new.restorer.is_done


@virtual()
async def test_a_page_that_fails_is_the_only_one_read_again(pages):
    async with clustered() as world:
        await extras_in_rooms(world.follower.running.bus, 50)
        term = await world.term()
        pages.failing = (3,)
        pages.allow.set()
        new = await change_lobby(world)
        await asyncio.sleep(1)
        assert (len(new.rooms.by_id), await world.term()) == (50, term + 1)
        assert pages.asked == sorted(pages.asked)
        assert len(pages.asked) == len(set(pages.asked)) + 1


@virtual()
async def test_an_opening_that_fails_carries_on_in_the_same_term(monkeypatch):
    async with clustered() as world:
        match, term = await playing_alone(await world.player("ada")), await world.term()
        live_matches, failures = LobbyRecords.live_matches, [StoreError("it took too long")] * 3

        async def failing(self, match_ids):
            if failures:
                raise failures.pop()
            return await live_matches(self, match_ids)

        monkeypatch.setattr(LobbyRecords, "live_matches", failing)
        world.cluster.crash(world.leader, silently=True)
        await asyncio.sleep(8)
        assert list(world.follower.running.lobby.placements.live) == [match.id]
        assert (failures, await world.term()) == ([], term + 1)


@virtual()
async def test_a_lobby_whose_work_outlasts_its_lease_keeps_it(monkeypatch):
    """Each change takes 10 ms, so to restore, mark or close 400 rooms takes over a lease."""
    loop, settle = asyncio.get_running_loop(), HostedRoom.settle
    async with clustered(seat_hold_s=5, max_connections=100) as world:
        ada = await world.player("ada")
        room = await ada.create_room("walkers")
        await extras_in_rooms(world.follower.running.bus, 400)
        term, keys = await world.term(), world.cluster.directory.keys
        monkeypatch.setattr(pacing, "_UNIT_S", 0.01 / pacing.ROOM_UNITS)
        monkeypatch.setattr(HostedRoom, "settle", lambda self: loop.spend(0.01) or settle(self))
        new = await change_lobby(world)
        assert new.rooms.count == 401
        new.presence.expect_crowd(15)  # So that every seat lapses at the same moment.
        while new.rooms.count > 1:
            began = loop.time()
            await asyncio.sleep(0.1)
            assert keys.lease[1] > loop.time() < began + 2
        await room.ready()
        assert await world.term() == term + 1


@virtual()
async def test_several_pages_of_live_matches_keep_their_players(pages):
    async with clustered() as world:
        players = [await world.player(f"p{number}") for number in range(12)]
        matches = await asyncio.gather(*map(playing_alone, players))
        new = await change_lobby(world)
        await asyncio.sleep(1)
        rosters = {each.id: each.members[0].user_id for each in new.placements.live.values()}
        assert rosters == {m.id: p.user_id for m, p in zip(matches, players, strict=True)}
        assert all(each.connected and each.epoch == 1 for each in matches)


@virtual()
async def test_a_match_that_does_not_name_its_room_waits_for_every_room_to_be_read(
    pages, monkeypatch
):
    new_match = hosted_room.new_match_record

    def as_the_first_release_saved_it(*arguments, **keywords):
        record = new_match(*arguments, **keywords)
        record.ClearField("room_id")
        return record

    monkeypatch.setattr(hosted_room, "new_match_record", as_the_first_release_saved_it)
    async with clustered() as world:
        ada = await world.player("ada")
        match = await playing_alone(ada)
        await extras_in_rooms(world.follower.running.bus, 30)
        assert await change_lobby(world) is None
        pages.allow.set()
        await asyncio.sleep(2)
        (member,) = world.follower.running.lobby.placements.live[match.id].members
        assert (member.user_id, match.connected) == (ada.user_id, True)


@virtual()
async def test_a_closing_lobby_keeps_its_lease_until_it_has_saved(pages):
    pages.allow.set()
    async with clustered() as world:
        extras = await extras_in_rooms(world.follower.running.bus, 1)
        world.cluster.database_delay_s = 1.0
        extras += await extras_in_rooms(world.follower.running.bus, 59, "late")
        world.leader.process.call(world.leader.stop)
        await asyncio.sleep(20)
        (new,) = [e.running.lobby for e in world.cluster.gateways if e.running.lobby]
        assert new.rooms.of_user.keys() == {each.id for each in extras}


def check_indexes_against_a_scan(server, user_id):
    rooms = server.gateway.lobby.rooms
    every = list(rooms.by_id.values())
    modes = (wire.MODE_DEFAULT, wire.MODE_STATESYNC)
    for game, mode, joinable in product(("", "walkers", "other"), modes, (False, True)):
        query = wire.ListRooms(game=game, mode=mode, joinable_only=joinable, offset=1)
        expected = [
            player_row(each)
            for each in every
            if not each.settings.unlisted
            and game != "other"
            and mode in (wire.MODE_DEFAULT, each.settings.mode)
            and (each.room.joinable or not joinable)
        ]
        assert list(rooms.listed(query).rooms) == expected[1:]
    for search in (
        "",
        "P1",
        "2 of lobby",
        "lob P12",
        "alker",
        "none",
        every[-1].id if every else "x",
    ):
        rows = [operator_row(each) for each in every]
        assert rooms.operator_list(search) == listing("rooms", rows, search)
    spec = RoomSpec.check(server.gateway.lobby.fleet, wire.RoomSettings(game="walkers", seats=3))
    suitable = [
        each
        for each in every
        if (each.room.settings, each.lock) == (spec.settings, "")
        and each.room.suits_quick_play
        and user_id not in each.room.kicked
    ]
    picked = rooms.pick_for_quick_play(spec, user_id)
    assert picked in suitable or not (picked or suitable)
    assert all(len(each.room.members) <= len(picked.room.members) for each in suitable)


@virtual()
async def test_the_indexes_always_agree_with_a_scan():
    random = Random(1)
    async with lobby(walkers, seat_hold_s=5) as server:
        extras = [await Extra(server.gateway.bus, f"p{number}").arrive() for number in range(20)]
        rooms = server.gateway.lobby.rooms
        kinds = [{}, {}, {"title": "x"}, {"unlisted": True}, {"password": "p"}]
        kinds += [{"mode": wire.MODE_STATESYNC}, *[{"join_existing": True}] * 3]
        actions = [
            *[lambda extra: extra.create(seats=3, **random.choice(kinds))] * 3,
            lambda extra: extra.ask(wire.JoinRoom(room=random.choice([*rooms.by_id, ""]))),
            lambda extra: extra.ask(wire.LeaveRoom()),
            lambda extra: extra.ask(wire.Kick(user_id=random.choice(extras).id)),
            lambda extra: extra.ask(random.choice([wire.Start(), wire.CancelStart()])),
            lambda extra: random.choice([extra.depart, extra.arrive, extra.arrive])(),
        ]
        for _ in range(300):
            extra = random.choice(extras)
            with suppress(TickwrightError):
                await random.choice(actions)(extra)
            await asyncio.sleep(0.05)
            check_indexes_against_a_scan(server, extra.id)


@contextmanager
def counting_lines():
    """Yields a list that gets an item for each line of the gateway's Python that is run."""
    lines, earlier = [], sys.gettrace()

    def trace(frame, event, _):
        if "/tickwright/gateway/" in frame.f_code.co_filename:
            lines.append(event)
            return trace
        return None

    sys.settrace(trace)
    try:
        yield lines
    finally:
        sys.settrace(earlier)


@virtual()
async def test_no_request_and_no_pass_does_more_with_more_rooms():
    async with lobby(walkers) as server:
        ada, bus = await server.player("ada"), server.gateway.bus

        async def add_rooms(how_many, prefix):
            kinds = [{"seats": 4}, {"seats": 1}, {"unlisted": True}, {"password": "p"}]
            for number, kind in enumerate([*kinds, {"options": {"ticks": "77"}}]):
                await extras_in_rooms(bus, how_many, f"{prefix}{number}-", **kind)
            await asyncio.sleep(1)

        async def lines_run():
            with counting_lines() as lines:
                for settings in ({"seats": 4}, {"seats": 1}, {"options": {"ticks": 5}}):
                    await (
                        await ada.join_or_create("walkers", auto_start=False, **settings)
                    ).leave()
                await ada.rooms(joinable=True)
                await ada.rooms(mode="statesync")
                await ada.create_party()
                await ada.leave_party()
                total = (await server.admin("status"))["rooms"]
                await server.admin("rooms", offset=total - 10)
                await server.admin("rooms", search="nobody")
                await asyncio.sleep(2)
            return len(lines)

        await asyncio.sleep(5)  # A new lobby looks once for absentees.
        await add_rooms(35, "first")
        few = await lines_run()
        await add_rooms(140, "second")
        assert await lines_run() < few + 140


@virtual()
async def test_among_many_short_matches_a_party_is_offered_those_near_its_rating():
    async with lobby(walkers, bots_after_s=0.1, max_worker_load=100) as server:
        rooms, settings = server.gateway.lobby.rooms, {"seats": 2, "late_join": True}
        ada = await server.player("ada")
        room = await ada.find_match("walkers", options={"ticks": 9000}, **settings)
        await room.match()
        hosted = rooms.find(room.code)
        (bot,) = [each for each in hosted.room.members.values() if each.bot]
        hosted.room.leave(bot.user_id, 0)
        hosted.settle()
        for number in range(60):  # These are all far from anyone's rating.
            record = hosted.saved().room
            record.state.id, record.state.code = f"far{number}", f"F{number}"
            record.rating = hosted.rating + 5000 * (-1) ** number
            far = HostedRoom.restore(rooms, record, {})
            rooms.index.update(far, 0)
        ticket, search = Ticket("t", ("t",), hosted.rating, 0), search_for(hosted.settings, "")
        assert len(rooms.index.short_handed(hosted.build, search, [ticket])) == 50
        bo = await server.player("bo")
        found = await bo.find_match("walkers", options={"ticks": 9000}, **settings)
        assert found.code == room.code


@virtual()
async def test_past_max_rooms_no_more_open_but_those_that_are_can_be_joined():
    async with lobby(walkers, max_rooms=3) as server:
        await extras_in_rooms(server.gateway.bus, 3, auto_start=True)
        ada = await server.player("ada")
        with refused(wire.SERVER_FULL, "no space for another room"):
            await ada.create_room("walkers")
        assert len((await ada.join_or_create("walkers")).state.members) == 2


@virtual()
async def test_the_byte_totals_cover_open_and_closed_connections():
    async with lobby(walkers) as server:
        clients = [await server.player(name) for name in ("ada", "bo")]
        connections = [each._link._server.connection for each in clients]
        await clients[0].create_room("walkers")
        await clients[1].logout()
        await asyncio.sleep(0.1)
        metrics = server.gateway.metrics()
        assert metrics["connections"] == 1
        for total, counted in (("sent", "bytes_in"), ("received", "bytes_out")):
            at_clients = sum(getattr(each, counted) for each in connections)
            assert metrics[f"{total}_bytes_total"] == pytest.approx(at_clients, abs=5)  # A Goodbye.
