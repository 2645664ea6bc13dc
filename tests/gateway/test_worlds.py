"""Drop-in worlds: entering and leaving them, their seats, and what outlasts a failure."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from tests.support.command_games import Granted, Purse, Taunt, Win, cards
from tests.support.play import RawClient, lobby, refused, virtual
from tests.support.rooms import Watcher
from tests.support.trusted import change_lobby, running
from tests.support.trusted_game import Given, gifts
from tests.support.waiting import until
from tickwright.battle import drop_in_seats, reviews
from tickwright.clients import wire
from tickwright.clients.bots import BotPlan, BotRun
from tickwright.gateway import room_publisher
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room import world_room
from tickwright.server import Leaderboard, Refusal, Server
from tickwright.server.commands.replay import _condition
from tickwright.server.replay_viewer import replay_viewer
from tickwright.sim import DropIn, Outcome, RulesError, Setup, World
from tickwright.store import injections
from tickwright.sync.replay import Replay
from tickwright.testing.meadow import BANISH, BANISHED, Left, Walker, game

with_bots = replace(game, drop_in=replace(game.drop_in, bots=3))


@asynccontextmanager
async def worlds(*games, studio=None, **settings):
    with capture_logs():
        hooks = (studio or Server()).hooks
        async with lobby(*(games or [game]), hooks=hooks, **settings) as server:
            yield server


async def enter(server, name, **settings):
    client = await server.player(name)
    match = await client.play("meadow", **settings)
    await until(lambda: match.view.owned(Walker, match.seat))
    return client, match


def names_in(server, match_id):
    match = running(server, match_id)
    return sorted(match.seats.last_members[each.seat].name for each in match.world[Walker])


async def add(match, number):
    before = match.view.owned(Walker, match.seat).total
    match.send(number=number)
    await until(lambda: match.view.owned(Walker, match.seat).total == before + number)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"max_players": 257}, "256 with drop_in"),
        ({"max_players": 65, "drop_in": None}, "<= 64"),
        ({"min_players": 2}, "min_players=1"),
        ({"pace_control": True}, "no pace_control"),
        ({"drop_in": True}, "must be a DropIn"),
        ({"drop_in": DropIn(bots=1), "bot": None}, "a bot"),
        ({"drop_in": DropIn(bots=9), "max_players": 8}, "at most max_players"),
    ],
)
def test_a_game_that_cannot_be_a_world_is_refused(changes, words):
    with pytest.raises(RulesError, match=words):
        replace(game, **changes)


def test_being_a_world_changes_neither_the_rules_hash_nor_the_state():
    plain = replace(game, drop_in=None, max_players=8)
    assert plain.rules_hash == game.rules_hash
    world, twin = (World(each, Setup.filled(each, 2)) for each in (game, plain))
    world.free_seat(1, "goodbye")
    assert (world.freed_seats, world.hash()) == ({1: "goodbye"}, twin.hash())
    world.step()
    assert world.freed_seats == {}
    with pytest.raises(RulesError, match="needs drop_in"):
        twin.free_seat(1, "goodbye")
    for reason in ("", "x" * 201, "two\nlines"):
        with pytest.raises(RulesError, match="printable"):
            world.free_seat(1, reason)
    with pytest.raises(RulesError, match="hold_s must be an integer from 0"):
        DropIn(hold_s=-1)


@virtual()
async def test_a_crowd_starts_only_the_worlds_that_it_fills_and_a_newcomer_gets_the_fullest():
    async with worlds() as server:
        crowd = await asyncio.gather(*(enter(server, f"p{n}", seats=4) for n in range(10)))
        by_world = {}
        for client, match in crowd:
            by_world.setdefault(match.id, []).append(client)
        small, full, _ = sorted(by_world.values(), key=len)
        assert sorted(map(len, by_world.values())) == [2, 4, 4]
        with refused(wire.ROOM_FULL):
            await (await server.player("late")).join_room(full[0].room.code)

        await full[1].room.leave()
        assert (await enter(server, "next", seats=4))[0].room.code == full[0].room.code
        friend = await server.player("friend")
        assert (await (await friend.join_room(small[0].room.code)).match()).id in by_world
        assert (await enter(server, "far", seats=4, region="asia"))[1].id not in by_world
        assert (await enter(server, "other", seats=5))[1].id not in by_world
        client, match = next(each for each in crowd if each[0] is small[0])
        assert await client.play("meadow") is match


@virtual()
async def test_a_party_enters_one_world_on_one_team_and_its_places_are_kept_a_while(monkeypatch):
    monkeypatch.setattr(world_room, "PARTY_HOLD_S", 3)
    async with worlds(replace(game, teams=2)) as server:
        stranger, first = await enter(server, "stranger", seats=4)
        await enter(server, "another", seats=4)
        ada, bob, eve = [await server.player(name) for name in ("ada", "bob", "eve")]
        code = await ada.create_party()
        await asyncio.gather(bob.join_party(code), eve.join_party(code))
        theirs = await ada.play("meadow", seats=4)
        assert theirs.id != first.id
        assert (await enter(server, "fourth", seats=4))[1].id == theirs.id
        assert (await enter(server, "fifth", seats=4))[1].id == first.id
        assert (await bob.play("meadow", seats=4)).id == theirs.id
        assert bob.room.me.team == ada.room.me.team

        outsider = await server.player("outsider")
        with refused(wire.ROOM_FULL):
            await outsider.join_room(ada.room.code)
        await asyncio.sleep(3)
        await outsider.join_room(ada.room.code)
        assert (await eve.play("meadow", seats=4)).id == first.id
        assert stranger.room.state.owner_id == ""


@virtual()
async def test_requests_for_the_wrong_kind_of_game_are_refused():
    async with worlds(game, gifts) as server:
        client = await server.player("ada")
        with refused(wire.INVALID_ARGUMENT, "not a drop-in world"):
            await client.play("gifts")
        with refused(wire.INVALID_ARGUMENT, "use play"):
            await client.find_match("meadow")
        with refused(wire.INVALID_ARGUMENT, "no reserved rooms"):
            await server.open_room("meadow", [client.user_id], key="cup")
        with refused(wire.INVALID_ARGUMENT, "no pick 3"):
            await client.play("meadow", pick=3)
        await client.create_room("gifts")
        with refused(wire.ALREADY_IN_ROOM):
            await client.play("meadow")


@virtual()
async def test_a_dropped_seat_is_held_and_then_freed_as_is_one_never_taken_up(monkeypatch):
    monkeypatch.setattr(drop_in_seats, "ARRIVAL_S", 7)
    async with worlds() as server:
        (ada, match), (bob, _) = await enter(server, "ada"), await enter(server, "bob")
        await add(match, 5)
        match.close()
        await asyncio.sleep(game.drop_in.hold_s - 1)
        match = await ada.play("meadow")
        assert match.view.owned(Walker, match.seat).total == 5

        room = ada.room
        match.close()
        await until(lambda: ada.room is None, game.drop_in.hold_s + 2)
        with refused(wire.NOT_IN_ROOM, "disconnected for too long"):
            await room.match()
        await ada.join_room(bob.room.code)
        await until(lambda: ada.room is None, 9)
        assert names_in(server, match.id) == [each.name for each in bob.room.state.members]


@virtual()
async def test_the_rules_free_a_seat_and_its_player_hears_why_and_can_come_straight_back():
    async with worlds() as server:
        await enter(server, "bob")
        ada, match = await enter(server, "ada", mode="statesync")
        earlier = ada.room.me
        await add(match, 5)
        match.send(number=BANISH)
        with refused(wire.NOT_IN_ROOM, BANISHED):
            await match.result()
        again = await ada.play("meadow")
        assert (again.id, again.seat) == (match.id, match.seat)
        assert again.view.owned(Walker, again.seat).total == 0

        late = control.FreedSeats(match_id=match.id, epoch=match.epoch)
        late.seats.add(seat=earlier.seat, user_id=ada.user_id, stay=earlier.stay, reason="old news")
        server.workers[0].bus.notify(server.gateway.bus.id, late)
        await asyncio.sleep(1)
        assert names_in(server, match.id) == ["ada", "bob"]


@virtual()
async def test_a_world_keeps_its_players_and_its_freed_seats_through_a_crash_and_a_new_lobby():
    async with worlds(workers=2) as server:
        (ada, match), (bob, banished) = await enter(server, "ada"), await enter(server, "bob")
        await add(match, 5)
        owner = next(n for n, each in enumerate(server.workers) if match.id in each.matches)
        server.workers[owner]._report_freed_seats = lambda: None
        banished.send(number=BANISH)
        await until(lambda: banished.closed)
        server.processes[owner].crash(silently=False)
        await until(lambda: match.epoch == 2 and bob.room is None)
        await add(match, 1)
        assert names_in(server, match.id) == ["ada"]

        await change_lobby(server)
        assert (await enter(server, "eve"))[1].id == match.id
        await add(match, 1)
        assert match.view.owned(Walker, match.seat).total == 7
        assert [each.name for each in ada.room.state.members] == ["ada", "eve"]


@virtual()
async def test_an_empty_world_waits_for_newcomers_even_under_a_new_lobby_and_then_ends():
    async with worlds(replace(game, drop_in=DropIn(keep_empty_s=8))) as server:
        ada, match = await enter(server, "ada")
        await ada.room.leave()
        await change_lobby(server)
        await asyncio.sleep(2)
        assert (await ada.play("meadow")).id == match.id
        await asyncio.sleep(1)
        await ada.room.leave()
        await until(lambda: not server.gateway.lobby.rooms.by_id, 10)
        assert (await server.results.get(match.id)).ending == wire.ENDING_ABANDONED
        assert server.replay(match.id).verify(game) is None
        assert (await ada.play("meadow")).id != match.id


@virtual()
async def test_bots_fill_a_world_give_way_to_people_and_leave_with_the_last():
    studio, asked = Server(), []

    @studio.on_seat
    async def note(seat):
        asked.append(seat.name)
        if seat.name == "mallory":
            raise Refusal("not you")

    async with worlds(with_bots, studio=studio) as server:
        ada, match = await enter(server, "ada", seats=3)
        await until(lambda: names_in(server, match.id) == ["Bot 1", "Bot 2", "ada"])
        assert sorted(asked) == ["Bot 1", "Bot 2", "ada"]
        with refused(wire.REFUSED, "not you"):
            await enter(server, "mallory", seats=3)
        others = [(await enter(server, name, seats=3))[0] for name in ("bob", "eve")]
        assert names_in(server, match.id) == ["ada", "bob", "eve"]
        await others[0].room.leave()
        await until(lambda: names_in(server, match.id) == ["Bot 1", "ada", "eve"])
        await asyncio.gather(ada.room.leave(), others[1].room.leave())
        await until(lambda: names_in(server, match.id) == [], 2)


@virtual()
async def test_a_seat_hook_that_refuses_bots_is_not_asked_for_ever():
    studio, asked = Server(), []

    @studio.on_seat
    async def no_bots(seat):
        asked.append(seat.name)
        if seat.bot:
            raise Refusal("no bots")

    async with worlds(with_bots, studio=studio) as server:
        _, match = await enter(server, "ada")
        await asyncio.sleep(3)
        assert (len(asked), names_in(server, match.id)) == (3, ["ada"])


@virtual()
async def test_a_player_is_paid_and_ranked_once_for_each_stay_however_it_ends(monkeypatch):
    studio = Server()
    studio.leaderboards.declare(Leaderboard("best"))

    @studio.on_event(Left)
    async def settle_up(match, event, key):
        user_id = match.leavers[event.seat].user_id
        await studio.wallet.change(user_id, {"coins": event.total}, key=key)
        await studio.leaderboards.submit("best", user_id, event.total, key=key)

    async with worlds(studio=studio) as server:
        players = [await enter(server, name) for name in ("leaves", "drops", "freed", "stays")]
        for number, (_, match) in enumerate(players, 1):
            await add(match, number)
        await players[0][0].room.leave()
        players[1][1].close()
        players[2][1].send(number=BANISH)
        await asyncio.sleep(game.drop_in.hold_s + 2)

        monkeypatch.setattr(reviews, "LAST_TICK", 0)
        result = await players[3][1].result()
        assert (result.ending, "as many ticks" in result.detail) == (wire.ENDING_STOPPED, True)
        await asyncio.sleep(2)
        paid = [(await client.wallet.balances())["coins"] for client, _ in players]
        assert paid == [1, 2, 3, 4]
        top = await server.leaderboards.top("best")
        assert [each.name for each in top.entries] == ["stays", "freed", "drops", "leaves"]
        assert players[3][0].room is None


@virtual()
async def test_names_are_known_as_of_each_tick_to_players_and_to_the_replay():
    async with worlds() as server:
        _, watcher = await enter(server, "watcher", mode="framesync")
        ada, match = await enter(server, "ada", mode="framesync")
        ticks = [match.confirmed_tick]
        await ada.rename("Ada L")
        await asyncio.sleep(1)
        ticks.append(watcher.confirmed_tick)
        await ada.room.leave()
        _, later = await enter(server, "bob", mode="framesync")
        await asyncio.sleep(1)
        ticks.append(watcher.confirmed_tick)
        for client in (watcher, later):
            assert [client.occupant_at(1, t).name for t in ticks] == ["ada", "Ada L", "bob"]
        assert (watcher.occupant_at(1, 0), watcher.occupant_at(2)) == (None, None)

        running(server, match.id).end(wire.ENDING_STOPPED)
        await until(server.folder.replay(match.id).exists)
        names = [each.member.name for each in server.replay(match.id).occupants]
        assert names == ["watcher", "ada", "Ada L", "bob"]


@virtual()
async def test_a_program_that_readies_up_in_a_room_plays_a_world_to_its_result():
    async with worlds() as server:
        summary = await BotRun(BotPlan(url=server.tcp, game=game, options={"ticks": 20})).play(30)
        assert (summary["ok"], summary["errors"]) == (True, [])


@virtual()
async def test_loadouts_commands_text_and_grants_work_for_each_who_takes_a_seat_in_turn():
    def pay_out(world):
        return Outcome(grants={each.seat: {"coins": each.coins} for each in world[Purse]})

    studio = Server()

    @studio.on_seat
    async def load(seat):
        return [Granted(seat=seat.index, coins=len(seat.name))]

    world = replace(cards, min_players=1, drop_in=DropIn(), result=pay_out)
    async with worlds(world, studio=studio) as server:
        for name in ("ada", "grace"):
            client = await server.player(name)
            match = await client.play(world.name)
            await match.command(Taunt(number=1, words=f"{name} é"))
            purse = match.view.owned(Purse, 0)
            assert (purse.coins, purse.applied, purse.words) == (len(name), 1, f"{name} é")
            if name == "ada":
                await client.room.leave()
        await match.command(Win())
        await until(lambda: client.room is None)
        assert await client.wallet.balances() == {"coins": 5}
        assert server.replay(match.id).verify(world) is None


@virtual()
async def test_all_256_seats_play_and_the_first_name_outlasts_all_who_pass_through():
    crowded = replace(game, teams=200, drop_in=DropIn(bots=256), bot_interval=1000)
    async with worlds(crowded) as server:
        await enter(server, "first")
        for name in ("second", "third"):
            _, match = await enter(server, name)
        await until(lambda: len(match.view[Walker]) == 256)
        assert match.seat > 250
        await add(match, 4)
        assert match.occupant_at(0).name == "first"
        assert len(running(server, match.id).seats.occupants) == 256


@virtual()
async def test_a_world_forgets_injected_keys_by_age_and_goes_on_numbering(monkeypatch):
    monkeypatch.setattr(injections, "_KEEP_MS", 1000)
    world = replace(gifts, min_players=1, drop_in=DropIn())
    async with worlds(world) as server:
        match = await (await server.player("ada")).play("gifts")
        handle = server.match(match.id)
        ticks = [await handle.inject(Given(item=3), key=key) for key in ("a", "b")]
        await asyncio.sleep(2)
        await injections.Injections(server.gateway.services.database).forget_old()
        assert await handle.inject(Given(item=3), key="b") == ticks[1]
        assert await handle.inject(Given(item=3), key="a") > ticks[1]


@virtual()
async def test_a_world_on_an_overloaded_worker_is_the_last_resort(monkeypatch):
    async def overload(worker):
        monkeypatch.setattr(worker, "_is_overloaded", lambda: True)
        await asyncio.sleep(3)  # Until its next report.

    async with worlds(workers=2) as server:
        _, first = await enter(server, "ada")
        busy, idle = sorted(server.workers, key=lambda each: first.id not in each.matches)
        await overload(busy)
        _, second = await enter(server, "bob")
        assert second.id in idle.matches and second.id != first.id
        await overload(idle)
        assert (await enter(server, "cy"))[1].id in (first.id, second.id)


@virtual()
async def test_a_client_that_takes_no_room_changes_is_told_who_is_in_a_small_world(monkeypatch):
    monkeypatch.setattr(room_publisher, "_MOST_MEMBERS_SENT_WHOLE", 3)
    async with worlds() as server:
        ada, _ = await enter(server, "ada")
        released = await Watcher.join(server, ada.room.code)
        for name in ("bob", "cy"):
            await enter(server, name)
            assert [each.name for each in released.pushes[-1].members] == ["ada", "watcher", "bob"]
        await ada.room.leave()
        await asyncio.sleep(1)
        assert [each.name for each in released.pushes[-1].members] == ["watcher", "bob", "cy"]


@virtual()
async def record_replays(data_dir):
    async with worlds(replace(game, tick_hz=4), data_dir=data_dir) as server:
        await enter(server, "ada")
        await asyncio.sleep(65)


def test_a_running_worlds_replay_is_whole_and_is_viewed_from_its_first_tick(tmp_path):
    async def first_shown():
        async with replay_viewer(replay, replace(game, tick_hz=4), "127.0.0.1", 0) as url:
            viewer = await RawClient.open(url.replace("http", "ws", 1))
            viewer.send(wire.JoinMatch())
            shown = await viewer.next(wire.MatchJoined), await viewer.next(wire.State)
            viewer.connection.close()
            return shown

    record_replays(tmp_path)
    data = sorted(tmp_path.rglob("*.*.replay"))[1].read_bytes()
    replay = Replay(data)
    assert (_condition(replay)["truncated"], _condition(Replay(data[:-1]))["truncated"]) == (
        False,
        True,
    )
    joined, state = asyncio.run(first_shown())
    assert 0 < joined.replay_first_tick <= state.tick < replay.ticks
    assert [each.name for each in joined.members] == ["ada"]
