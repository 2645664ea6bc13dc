"""The command and query channel, in virtual time."""

import asyncio
import json
import re
import sys
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from tests.support.games import Bang, Cast, Keys, Unit, Walker, fog, walkers
from tests.support.journals import archived
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tickwright.battle.channel import damage
from tickwright.clients import connect, open_channel, wire
from tickwright.combat.explain import explain
from tickwright.games import arena
from tickwright.gateway.hooks import Hooks
from tickwright.protocol.channel import event_json
from tickwright.server.settings import Settings
from tickwright.sim import Input, Table, World, held
from tickwright.sim.fixed import ONE, Fixed
from tickwright.store.database import Database
from tickwright.store.journals import Segmenting
from tickwright.testing import Replay, virtual_network
from tickwright.testing.cluster import Cluster

TOKEN = "an-admin-token-of-enough-characters"


@asynccontextmanager
async def playing(game=walkers, room=None, **settings):
    """Two players who have nothing but the channel, and an operator."""
    async with lobby(game, admin_token=TOKEN, **settings) as server, AsyncExitStack() as stack:

        async def channel(url=server.tcp, **credential):
            opening = open_channel(url, trusted_network=True, **credential)
            return await stack.enter_async_context(opening)

        rooms = await start_room([await server.player(name) for name in ("ada", "bob")], game, room)
        tickets = [await each.ticket() for each in rooms]
        (match,) = server.workers[0].matches.values() or server.workers[1].matches.values()
        yield SimpleNamespace(
            server=server,
            channel=channel,
            rooms=rooms,
            tickets=tickets,
            match=match,
            ada=await channel(ticket=tickets[0]),
            bob=await channel(server.kcp, ticket=tickets[1]),
            operator=await channel(admin_token=TOKEN),
        )


async def start_room(clients, game, settings=None):
    rooms = [await clients[0].create_room(game.name, **{"mode": "statesync", **(settings or {})})]
    rooms += [await each.join_room(rooms[0].code) for each in clients[1:]]
    for room in rooms:
        await room.ready()
    await rooms[0].start()
    return rooms


async def under_way(play):
    await play.ada.release()
    await play.bob.release()
    await asyncio.sleep(0.2)


async def raw(url, credential):
    client = await RawClient.open(url)
    client.send(wire.OpenChannel(credential=credential))
    await client.next(wire.ChannelOpened)
    return client


def command(data, msg_type="input", action="set", **more):
    return wire.PlayerCommand(msg_type=msg_type, action=action, data_json=data, **more)


def collect(events):
    heard = []

    async def read():
        async for event in events:
            heard.append(event)

    return heard, asyncio.create_task(read())


def casts(events):
    return [each["data"]["number"] for each in events if each["action"] == "cast"]


def test_the_fields_have_their_published_numbers():
    published = {
        wire.PlayerCommand: ["player_name", "msg_type", "action", "data_json"],
        wire.CommandAck: ["ok", "message"],
        wire.SubscribeRequest: ["player_name"],
        wire.GameStateRequest: ["query_type", "player_name"],
        wire.GameStateResponse: ["success", "error", "data_json"],
        wire.JsonEvent: ["msg_type", "action", "json"],
        wire.GameEvent: ["sequence"],
    }
    for kind, names in published.items():
        low = [each for each in kind.DESCRIPTOR.fields if each.number < 60]
        assert [(each.number, each.name) for each in low] == list(enumerate(names, 1))
    assert wire.GameEvent.EVENT_FIELD_NUMBER == 60


@virtual()
async def test_a_match_is_played_by_commands_alone_and_its_replay_verifies():
    async with playing(room={"options": {"ticks": 90}}) as play:
        (ada, ended), (bob, _) = collect(play.ada.events()), collect(play.bob.events())
        await asyncio.sleep(0.5)
        await play.ada.send(step=1)
        await asyncio.gather(*(play.ada.send(cast=number) for number in (1, 2, 3)))
        await asyncio.sleep(0.5)
        walker = play.match.world[Walker][0]
        assert (walker.casts, walker.drops) == (3, 0)
        await play.ada.release()
        await asyncio.sleep(0.1)
        stopped_at = walker.x
        await ended
        await asyncio.sleep(0.5)

        assert walker.x == stopped_at > 10
        assert [each["sequence"] for each in ada] == list(range(1, len(ada) + 1))
        assert [each["action"] for each in ada[:2]] == ["open", "dealt"]
        assert casts(ada) == casts(bob) == [1, 2, 3]
        assert [sum(e["action"] == "whisper" for e in each) for each in (ada, bob)] == [3, 0]
        assert [each["won"] for each in ada[-1]["data"]["seats"]] == [True, False]
        assert play.server.replay(play.match.id).verify(walkers) is None


def too_deep_or(words):
    """From Python 3.12, the JSON parser may go deep enough to find another fault."""
    return "nested too deeply" + (f"|{words}" if sys.version_info >= (3, 12) else "")


@virtual()
async def test_each_command_gets_one_ack_that_names_its_fault():
    cases = [
        (command(b'{"step": '), "not valid JSON: Expecting value: line 1 column 10"),
        (command(b"\xff\xfe\xfd"), "not valid JSON"),
        (command(b"[" * 4000), too_deep_or("not valid JSON")),
        (command(b'{"step": %s%s}' % (b"[" * 2000, b"]" * 2000)), too_deep_or("must be a number")),
        (command(b"[1]"), "should be a JSON object"),
        (command(b"{}", "tower", "build"), "unknown command 'tower/build'"),
        (command(b'{"jump": 1}'), "unknown field 'jump'; the input has step, cast"),
        (command(b'{"seat": 1}'), "unknown field 'seat'"),
        (command(b'{"cast": 5, "step": 2}'), "step must be from -1 to 1, not 2"),
        (command(b'{"step": 0.5}'), "step must be a whole number"),
        (command(b'{"step": "1"}'), 'step must be a number, not "1"'),
        (command(b'{"step": NaN}'), "step must be a number"),
        (command(b" " * 5000), "over the limit of 4096"),
        (command(b'{"cast": 5}', player_name="bob"), "a name grants nothing"),
        (command(b'\xef\xbb\xbf{"cast": true}', player_name="ada"), ""),
    ]
    async with playing() as play:
        await under_way(play)
        client = await raw(play.server.tcp, play.tickets[0])
        for each, _ in cases:
            client.send(each)
        for _, words in cases:
            ack = await client.next(wire.CommandAck)
            assert re.search(words, ack.message) and ack.ok == (not words)
        await asyncio.sleep(0.2)
        assert client.inbox.empty()
        assert [each.casts for each in play.match.world[Walker]] == [1, 0]


class Aim(Input):
    angle: Fixed = held(-2 * ONE, 2 * ONE)


@virtual()
async def test_fixed_point_fields_are_given_in_whole_units():
    async with playing(replace(fog, input=Aim)) as play:
        await under_way(play)
        await play.ada.send(angle=1.5)
        await asyncio.sleep(0.1)
        assert play.match.world[Aim][0].angle == 3 * ONE // 2
        assert (await play.ada.query("describe_input"))["fields"] == [
            {"name": "angle", "kind": "held", "low": -2, "high": 2}
        ]


@virtual()
async def test_commands_share_a_seats_allowance_and_leave_its_feed_alone():
    async with lobby(walkers) as server:
        play = await start_match(server, walkers)
        client = await raw(server.tcp, await play.rooms[0].ticket())
        for _ in range(180):
            client.send(command(b'{"cast": 1}'))
        acks = [await client.next(wire.CommandAck) for _ in range(180)]
        taken = sum(each.ok for each in acks)
        assert 100 < taken < 180 and "more than 60 inputs a second" in acks[-1].message
        await asyncio.sleep(6)
        play.matches[0].send(cast=2)
        await asyncio.sleep(1)
        assert play.world[Walker][0].casts == taken + 1
        assert play.matches[0].stats.desyncs == 0 and play.matches[0].connected


@virtual()
async def test_a_silent_seat_drops_and_a_feed_can_take_it_over():
    async with playing() as play:
        await under_way(play)
        await play.ada.send(step=1)
        match = await play.rooms[1].match()
        await asyncio.sleep(20)
        ada, bob = play.match.world[Walker]
        assert (ada.drops, bob.drops, play.match.world[Keys][0].step) == (1, 0, 0)
        await play.ada.send(cast=1)
        await asyncio.sleep(0.1)
        assert (ada.returns, ada.casts, match.connected) == (1, 1, True)


@virtual()
async def test_a_caller_does_only_what_its_credential_allows():
    async with playing(room={"spectators": True}) as play:
        await under_way(play)
        nobody, eve = await play.channel(), await play.server.player("eve")
        with refused(wire.NOT_ALLOWED, "OpenChannel first"):
            await nobody.query("list_players", "ada")
        with refused(wire.NOT_ALLOWED, "OpenChannel first"):
            await nobody.send(cast=1)
        with refused(wire.NOT_ALLOWED, "OpenChannel first"):
            await anext(nobody.events("ada"))
        with refused(wire.BAD_TOKEN, "neither a ticket nor the admin token"):
            await play.channel(admin_token=TOKEN + "x")
        with refused(wire.BAD_TICKET):
            await play.channel(ticket=eve.token)
        with refused(wire.NOT_ALLOWED, "in the clear"):
            await open_channel(play.server.tcp, admin_token=TOKEN).__aenter__()
        with refused(wire.NOT_ALLOWED, "only a player's ticket"):
            await play.operator.send(cast=1)
        with refused(wire.NOT_ALLOWED, "a name grants nothing"):
            await play.ada.query("inspect_player_view", "bob")
        with refused(wire.NOT_ALLOWED, "a name grants nothing"):
            await anext(play.ada.events("bob"))
        with refused(wire.NOT_ALLOWED, "another match"):
            await play.ada.query("list_players", match_id="abc")
        with refused(wire.NOT_ALLOWED, "needs the admin token"):
            await play.ada.query("explain_damage")
        assert [p["name"] for p in (await play.ada.query("list_players"))["players"]] == [
            "ada",
            "bob",
        ]

        _, streaming = collect(play.bob.events())
        await play.server.admin("kick", target=play.rooms[1].state.members[1].user_id, reason="")
        with refused(wire.BAD_TICKET, "no longer yours"):
            await streaming
        with refused(wire.BAD_TICKET, "no longer yours"):
            await play.bob.send(cast=1)


@virtual()
async def test_opening_the_channel_is_not_a_login():
    async with playing() as play:
        client = await raw(play.server.tcp, TOKEN)
        client.send(wire.Login(request=1, token="stale"))
        client.send(wire.RenewToken(request=2))
        codes = [(await client.next(wire.Error)).code for _ in range(2)]
        assert codes == [wire.BAD_TOKEN, wire.OUT_OF_TURN]


async def spectators_ticket(play, name="eve"):
    client = await RawClient.open(play.server.tcp)
    client.send(wire.Login(name=name))
    user = await client.next(wire.LoggedIn)
    client.send(wire.Spectate(room=play.rooms[0].code))
    return user.user_id, (await client.next(wire.Ticket)).ticket


def lay_out(world: World):
    world.spawn(Unit(seat=0, sight=50, plan=1, gold=2, dice=3))
    world.spawn(Unit(seat=1, x=30, plan=4, gold=5, dice=6))
    world.spawn(Unit(seat=1, x=5000, badge=7))


def bang(world: World, inputs: Table[Keys]):
    if inputs[0].cast:
        world.emit(Bang(x=inputs[0].cast, y=0, badge=0))


@virtual()
async def test_fog_and_hidden_columns_stay_hidden():
    game = replace(fog, setup=lay_out, systems=[bang])
    async with playing(game, {"spectators": True}) as play:
        await under_way(play)
        eve_id, ticket = await spectators_ticket(play)
        eve = await play.channel(ticket=ticket)
        heard = [collect(each.events()) for each in (play.ada, eve, play.operator)]
        await asyncio.sleep(0.2)
        for x in (10, 5000):
            await play.ada.send(cast=x)
        await asyncio.sleep(0.2)
        bangs = [[e["data"]["x"] for e in events[1:]] for events, _ in heard]
        assert bangs == [[10], [], [10, 5000]]

        view = await play.ada.query("inspect_player_view")
        mine, near = view["tables"]["unit"]
        assert (mine["plan"], mine["gold"], "dice" in mine) == (1, 2, False)
        assert near["x"] == 30 and not {"plan", "gold", "dice"} & set(near)
        assert view["counts"]["unit"] == 2
        assert (await play.operator.query("inspect_player_view", "ADA"))["tables"] == view["tables"]
        assert (await eve.query("inspect_player_view"))["tables"]["unit"] == []
        far = (await play.operator.query("inspect_player_view", table="unit"))["tables"]["unit"][2]
        assert (far["badge"], far["dice"]) == (7, 0)
        assert (await play.operator.query("inspect_entity", entity=far["id"]))["entity"] == far
        with refused(wire.NOT_FOUND, "in this view"):
            await play.ada.query("inspect_entity", entity=far["id"])

        await play.server.admin("ban", target=eve_id, reason="", hours=None)
        await asyncio.sleep(3)
        assert heard[1][1].exception().code in (wire.KICKED, wire.BANNED)
        for _, task in heard:
            task.cancel()


@virtual()
async def test_spectators_keep_their_delay_and_their_limit():
    async with playing(room={"spectators": True, "spectator_delay_s": 30}) as play:
        eve = await play.channel(ticket=(await spectators_ticket(play))[1])
        for asking in (eve.query("inspect_player_view"), anext(eve.events())):
            with refused(wire.NOT_ALLOWED, "delays its spectators"):
                await asking
    async with playing(room={"spectators": True}, max_spectators=1, port=50161) as play:
        tickets = [(await spectators_ticket(play, name))[1] for name in ("eve", "fay")]
        await (await play.channel(ticket=tickets[0])).query("inspect_player_view")
        with refused(wire.ROOM_FULL):
            await (await play.channel(ticket=tickets[1])).query("inspect_player_view")


@virtual()
async def test_a_late_joiner_is_not_shown_the_last_occupants_view():
    async with playing(room={"late_join": True, "seats": 2}) as play:
        await under_way(play)
        await play.server.admin("pause", target=play.match.id)
        await play.rooms[1].leave()
        room = await (await play.server.player("cy")).join_room(play.rooms[0].code)
        cy = await play.channel(ticket=await room.ticket())
        heard, task = collect(cy.events(cursor=f"{play.match.id}.{play.match.epoch}.0.0.1"))
        await asyncio.sleep(2)
        with refused(wire.NOT_READY, "not entered"):
            await cy.query("inspect_player_view")
        await play.server.admin("resume", target=play.match.id)
        await asyncio.sleep(1)
        assert [each["action"] for each in heard] == ["gap", "dealt"]
        assert heard[1]["data"]["card"] > 100
        task.cancel()


@virtual()
async def test_lists_and_names_reach_across_matches():
    async with lobby(walkers, admin_token=TOKEN, workers=2) as server:
        opening = open_channel(server.kcp, admin_token=TOKEN, trusted_network=True)
        async with opening as operator:
            assert await operator.query("list_players") == {"players": [], "more": False}
            assert await operator.query("list_abilities") == {"abilities": []}
            with refused(wire.MATCH_NOT_FOUND, "no match is running"):
                await operator.query("inspect_player_view")
            with refused(wire.INVALID_ARGUMENT, "unknown query 'dance'; there are list_players"):
                await operator.query("dance")
            await server.player("idle")
            first, second = [await start_match(server, walkers, players=n) for n in (1, 2)]
            players = (await operator.query("list_players"))["players"]
            one, two = first.matches[0].id, second.matches[0].id
            assert [(each["name"], each["match"]) for each in players] == [
                ("p0", one),
                ("p0", two),
                ("p1", two),
                ("idle", None),
            ]
            assert [m["id"] for m in (await operator.query("list_matches"))["matches"]] == [
                one,
                two,
            ]
            assert (await operator.query("inspect_player_view", "p1"))["match"] == two
            assert (await operator.query("inspect_player_view", players[0]["id"]))["match"] == one
            with refused(wire.INVALID_ARGUMENT, "2 players are called 'p0'"):
                await operator.query("inspect_player_view", "p0")
            with refused(wire.NOT_FOUND, "no player 'idle' is in a running match"):
                await operator.query("inspect_player_view", "idle")
            with refused(wire.INVALID_ARGUMENT, "does not use the combat toolkit"):
                await operator.query("explain_damage", "p1")


@virtual()
async def test_large_views_are_paged_and_a_players_are_rationed():
    def crowd(world: World):
        for badge in range(450):
            world.spawn(Unit(badge=badge))

    async with playing(replace(fog, setup=crowd)) as play:
        pages = [await play.operator.query("inspect_player_view", offset=n) for n in (0, 200, 400)]
        assert [each["more"] for each in pages] == [True, True, False]
        assert [row["badge"] for p in pages for row in p["tables"]["unit"]] == list(range(450))
        with refused(wire.RATE_LIMITED, "5 views a second"):
            for _ in range(25):
                await play.ada.query("inspect_player_view")


@virtual()
async def test_a_stream_resumes_from_any_cursor():
    async with playing() as play:
        await under_way(play)
        heard, task = collect(play.ada.events())
        await asyncio.sleep(0.1)
        for number in range(1, 4):
            await asyncio.gather(play.ada.send(cast=number), play.bob.send(cast=10 + number))
        await asyncio.sleep(0.5)
        task.cancel()
        assert len(heard) == 10
        for place, event in enumerate(heard):
            again, task = collect(play.ada.events(cursor=event["cursor"]))
            await asyncio.sleep(0.1)
            task.cancel()
            assert again == heard[place + 1 :]
        with refused(wire.INVALID_ARGUMENT, "cursor"):
            await anext(play.ada.events(cursor="yesterday"))
        await asyncio.sleep(0.1)
        assert play.server.gateway.metrics()["channel_subscriptions"] == 0


def chatter(world: World):
    for n in range(20):
        world.emit(Cast(seat=0, number=20 * world.tick + n))


@virtual()
async def test_a_slow_subscriber_gets_a_gap_and_the_match_keeps_time():
    async with playing(replace(walkers, systems=[chatter])) as play:
        await under_way(play)
        client = await raw(play.server.tcp, play.tickets[0])
        client.send(wire.SubscribeRequest())
        await asyncio.sleep(0.5)
        tick = play.match.world.tick
        link = virtual_network().links[-1]
        link.set(reading=False)
        await asyncio.sleep(2)
        link.set()
        assert play.match.world.tick - tick == pytest.approx(60, abs=1)
        await asyncio.sleep(0.5)

        events = [event_json(client.inbox.get_nowait()) for _ in range(client.inbox.qsize())]
        assert [each["sequence"] for each in events] == list(range(1, len(events) + 1))
        (gap,) = [place for place, each in enumerate(events) if each["action"] == "gap"]
        before, after = casts(events[:gap]), casts(events[gap:])
        assert after[0] > before[-1] + 1
        for run in (before, after):
            assert run == list(range(run[0], run[-1] + 1))
        assert play.server.gateway.metrics()["channel_gaps_total"] == 1


@virtual()
async def test_subscriptions_are_limited():
    async with playing(max_subscriptions=5) as play:
        streams = [play.ada.events() for _ in range(4)] + [play.bob.events()]
        for each in streams[:4]:
            await anext(each)
        with refused(wire.RATE_LIMITED, "4 subscriptions"):
            await anext(play.ada.events())
        await anext(streams[4])
        with refused(wire.SERVER_FULL, "5 subscriptions") as caught:
            await anext(play.operator.events())
        assert caught.value.retry_after_s > 0
        for each in streams:
            await each.aclose()


@asynccontextmanager
async def clustered(game, **settings):
    """With the address of the gateway that does not hold the lobby."""
    database = await Database.open("sqlite://", asyncio.get_running_loop().time)
    cluster = Cluster(game, Settings(**settings), database, Random(1), Hooks())
    for host in cluster.hosts:
        cluster.boot(host)
    await asyncio.sleep(3)
    follower = next(each for each in cluster.gateways if not each.running.lobby)
    yield cluster, follower.running.urls[0]
    for host in cluster.hosts:
        host.process.freeze()
    await database.close()


@pytest.mark.parametrize("how", ["drain", "crash"])
@virtual()
async def test_any_gateway_follows_a_match_to_another_worker(how):
    async with clustered(walkers) as (cluster, url), connect(url) as client:
        await client.login("ada")
        (room,) = await start_room([client], walkers, {"options": {"ticks": 300}})
        async with open_channel(url, ticket=await room.ticket()) as ada:
            heard, ended = collect(ada.events())
            for number in range(1, 11):
                await ada.send(cast=number)
                await asyncio.sleep(0.3)
                if number == 5:
                    owner = next(each for each in cluster.workers if each.running.matches)
                    owner.stop() if how == "drain" else cluster.crash(owner, silently=True)
                    await asyncio.sleep(0 if how == "drain" else 4)
            assert (await ada.query("inspect_player_view"))["tables"]["walker"][0]["casts"] == 10
            await ended
    assert casts(heard) == list(range(1, 11))
    assert [each["sequence"] for each in heard] == list(range(1, len(heard) + 1))
    assert "gap" not in [each["action"] for each in heard]
    assert [each["cursor"].split(".")[1] for each in (heard[0], heard[-1])] == ["1", "2"]


@pytest.mark.parametrize("seconds_later", [0, 5])
@virtual()
async def test_a_damage_is_explained_from_a_shared_journal_as_its_replay_would(
    monkeypatch, seconds_later
):
    """Five seconds later, the worker and Redis have let go of those ticks."""
    monkeypatch.setattr("tickwright.testing.cluster.SEGMENTING", Segmenting(1, carry_bytes=1))
    monkeypatch.setattr("tickwright.store.journal_tail.TAIL_BYTES", 0)
    async with clustered(arena.game, admin_token=TOKEN) as (cluster, url), connect(url) as client:
        await client.login("ada")
        room = await client.create_room("arena")
        await room.add_bot()
        await room.start()
        async with (
            open_channel(url, ticket=await room.ticket()) as ada,
            open_channel(url, admin_token=TOKEN, trusted_network=True) as operator,
            aclosing(ada.events()) as events,
        ):
            with refused(wire.NOT_FOUND, "there was no damage"):
                await operator.query("explain_damage")
            while (wound := await anext(events))["action"] != "wound":
                pass
            victim, tick = wound["data"]["victim"], wound["tick"]
            await asyncio.sleep(seconds_later)
            found = await operator.query("explain_damage", entity=victim, tick=tick)
        archive = cluster.gateways[0].running.services.archive
        await archive.seal(found["match"])
        journal = await archived(archive, f"{found['match']}.replay")
    worlds = Replay(journal).play(arena.game)
    expected = explain(worlds, "damage", unit=victim, until=tick).chain
    assert found["chain"] == [each.as_json() for each in expected] != []


@pytest.mark.parametrize("settings", [{}, {"open_queries": True}])
@virtual()
async def test_a_first_frame_query_from_afar_is_refused(settings):
    async with lobby(walkers, **settings) as server:
        client = await RawClient.open(server.tcp, hello=False)
        client.send(wire.GameStateRequest(query_type="list_players"))
        response = await client.next(wire.GameStateResponse)
        assert not (response.success or response.data_json) and "--open-queries" in response.error
        assert (await client.next(wire.Error)).fatal


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ({"open_queries": True}, True),
        ({}, False),
        ({"open_queries": True, "trusted_proxies": "127.0.0.1"}, False),
    ],
)
@virtual()
async def test_open_queries_let_a_loopback_tool_query_and_no_more(settings, allowed):
    async with lobby(walkers, host="127.0.0.1", **settings) as server:
        client = await RawClient.open(server.tcp, hello=False)
        client.send(wire.GameStateRequest(query_type="list_players"))
        assert (await client.next(wire.GameStateResponse)).success == allowed
        if allowed:
            await asyncio.sleep(60)
            client.send(wire.GameStateRequest(query_type="list_players"))
            response = await client.next(wire.GameStateResponse)
            assert json.loads(response.data_json)["players"] == []
            client.send(command(b"{}", player_name="ada"))
            ack = await client.next(wire.CommandAck)
            assert not ack.ok and "OpenChannel first" in ack.message
            for _ in range(400):  # As an operator, it has no allowance to run out of.
                client.send(wire.GameStateRequest(query_type="list_players"))
                assert (await client.next(wire.GameStateResponse)).success


@virtual()
async def test_a_padded_name_is_refused_rather_than_remembered():
    async with playing() as play:
        with refused(wire.INVALID_ARGUMENT, "too long"):
            await play.ada.query("describe_input", "ada" + " " * 10_000)


@virtual()
async def test_explaining_a_match_with_a_long_setup_lets_it_tick(monkeypatch):
    loop = asyncio.get_running_loop()

    def toil(world: World):
        arena.game.setup(world)
        for _ in range(50):
            loop.spend(0.02)
            yield

    monkeypatch.setattr(damage, "perf_counter", loop.time)
    game = replace(arena.game, setup=toil)
    async with lobby(game, admin_token=TOKEN) as server:
        match = (await start_match(server, game, client={"game": None})).matches[0]
        await asyncio.sleep(1)
        async with open_channel(server.tcp, admin_token=TOKEN, trusted_network=True) as operator:
            with refused(wire.NOT_FOUND, "there was no damage"):
                await operator.query("explain_damage")
        await asyncio.sleep(0.5)
        assert match.stats.longest_stall_ms < 200
