"""A crowd comes back to a gateway: who gets in first, who is told to wait, and what is kept."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.gateway.test_change_of_lobby import clustered
from tests.support.certificates import issue
from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tickwright.clients import TickwrightError, connect, wire
from tickwright.clients.waiting import RESUME_FOR_S, RetrySchedule
from tickwright.cluster.errors import OutageError
from tickwright.gateway import login_queue, presence
from tickwright.gateway.login_queue import LoginKind
from tickwright.protocol.tickets import TICKET_LIFE_S
from tickwright.server import Refusal, Server
from tickwright.testing import run_virtual, virtual_network
from tickwright.testing.network import CLIENT_HOST
from tickwright.transport.endpoint import Endpoint

LONG_MATCH = {"ticks": 90_000}


@pytest.fixture
def narrow(monkeypatch):
    """One login at a time in each line, so that a few clients make a crowd."""
    monkeypatch.setattr(login_queue, "AT_ONCE", dict.fromkeys(LoginKind, 1))


class SlowStudio:
    """A login hook that takes `delay_s`, and lists whom it was asked about."""

    def __init__(self):
        self.delay_s = 0
        self.asked = []
        studio = Server()
        self.hooks = studio.hooks

        @studio.on_login
        async def check(attempt):
            self.asked.append(attempt.name)
            await asyncio.sleep(self.delay_s)

    def slow_down(self, delay_s):
        self.delay_s = delay_s
        self.asked.clear()


def now():
    return asyncio.get_running_loop().time()


def drop_everyone(server):
    for link in list(virtual_network().links):
        if link.server == Endpoint.parse(server.tcp)[1:3]:
            link.cut()


async def logging_in(server, **fields):
    raw = await RawClient.open(server.tcp)
    raw.send(wire.Login(request=1, **fields))
    return raw


async def idle_tokens(server, count):
    clients = [await server.player(f"idle {n}") for n in range(count)]
    for each in clients:
        each._close()
    return [each.token for each in clients]


@virtual()
async def test_a_player_of_a_live_match_passes_the_crowd_and_a_former_one_does_not(narrow):
    studio = SlowStudio()
    async with lobby(walkers, hooks=studio.hooks) as server:
        playing, former = (await start_match(server, walkers, options=LONG_MATCH)).clients
        await former.room.leave()
        tokens = await idle_tokens(server, 8)
        studio.slow_down(1)
        for token in (*tokens, former.token, playing.token):
            await logging_in(server, token=token)
        await asyncio.sleep(10)
        assert studio.asked == ["idle 0", "p0", *(f"idle {n}" for n in range(1, 8)), "p1"]


@virtual()
async def test_a_crowd_larger_than_max_anonymous_waits_out_every_timeout_and_keeps_its_seats(
    narrow,
):
    studio, heard = SlowStudio(), []
    limits = {"max_anonymous": 8, "login_timeout_s": 2, "seat_hold_s": 8}
    async with lobby(walkers, hooks=studio.hooks, **limits) as server:
        clients = [await server.player(f"p{n}", on_waiting=heard.append) for n in range(50)]
        await asyncio.gather(*(each.create_room("walkers") for each in clients))
        studio.slow_down(1.9)
        links = len(virtual_network().links)
        drop_everyone(server)
        await asyncio.sleep(RESUME_FOR_S + 5)
        assert server.gateway.metrics()["logins_waiting"] > 10
        last = max((each.waiting for each in clients if each.waiting), key=lambda w: w.ahead)
        assert last.is_server_busy and 15 < last.seconds < 40
        await asyncio.sleep(35)
        assert len(virtual_network().links) == links + len(clients), "nobody connected twice"
        assert sorted(studio.asked) == sorted(each.name for each in clients), "no work was repeated"
        assert all(each.room and each.room.me.online and not each.waiting for each in clients)
        assert heard[-1] is None


@virtual()
async def test_a_queue_that_never_empties_does_not_keep_seats_for_ever(narrow, monkeypatch):
    monkeypatch.setattr(presence, "MAX_CROWD_WAIT_S", 20)
    studio = SlowStudio()
    async with lobby(walkers, hooks=studio.hooks, seat_hold_s=5) as server:
        absent, *crowd = [await server.player(f"p{n}") for n in range(25)]
        await absent.create_room("walkers")
        studio.slow_down(1.9)
        absent._close()
        drop_everyone(server)
        await asyncio.sleep(18)
        assert (await server.admin("status"))["rooms"] == 1
        await asyncio.sleep(14)
        assert (await server.admin("status"))["rooms"] == 0
        assert any(each.waiting for each in crowd)


@virtual()
async def test_no_login_is_begun_for_a_client_that_has_gone(narrow):
    studio = SlowStudio()
    async with lobby(walkers, hooks=studio.hooks) as server:
        studio.slow_down(1)
        _, gone, last = [await logging_in(server, name=name) for name in ("first", "gone", "last")]
        gone.connection.close()
        await last.next(wire.LoggedIn)
        assert studio.asked == ["first", "last"]


@virtual()
async def test_tokens_that_arrive_together_share_transactions_and_each_gets_its_own_answer():
    async with lobby(walkers) as server:
        *tokens, void = await idle_tokens(server, 40)
        await (await server.player("", token=void)).logout()
        raws = [await RawClient.open(server.tcp) for _ in range(40)]
        accounts, batches = server.gateway.services.accounts, []
        visit_many = accounts.visit_many
        accounts.visit_many = lambda ids: batches.append(ids) or visit_many(ids)
        for raw, token in zip(raws, [*tokens, void], strict=True):
            raw.send(wire.Login(request=1, token=token))
        assert (await raws.pop().next(wire.Error)).code == wire.BAD_TOKEN
        names = [(await raw.next(wire.LoggedIn)).name for raw in raws]
        assert names == [f"idle {n}" for n in range(39)]
        assert len(batches) <= 2


@virtual()
async def test_a_token_that_is_refused_does_not_lift_the_limits_on_the_anonymous():
    studio = Server()

    @studio.on_login
    async def no_tokens(attempt):
        if attempt.method == "token":
            await asyncio.sleep(1)
            raise Refusal("no")

    async with lobby(walkers, hooks=studio.hooks, max_anonymous=1) as server:
        (token,) = await idle_tokens(server, 1)
        raw = await logging_in(server, token=token)
        opened_at = now()
        await raw.next(wire.Error)
        with refused(wire.SERVER_FULL, "too many logins"):
            await server.stranger()
        while not raw.connection.closed and now() < opened_at + 30:
            raw.send(wire.Login(request=2, token=token))
            await raw.next(wire.Error)
        assert now() < opened_at + 13


@virtual()
async def test_newcomers_past_their_line_are_sent_away_and_leave_room_for_tokens(narrow):
    studio, heard = SlowStudio(), []
    async with lobby(walkers, hooks=studio.hooks, max_anonymous=8) as server:
        (token,) = await idle_tokens(server, 1)
        studio.slow_down(1.5)
        raws = [await logging_in(server, name=f"guest {n}") for n in range(20)]
        error = await raws[-1].next(wire.Error)
        assert (error.code, error.fatal, error.retry_after_ms > 0) == (wire.SERVER_FULL, True, True)
        with pytest.raises(TickwrightError) as caught:
            await server.player("hasty")
        assert caught.value.retry_after_s > 0
        returning = await logging_in(server, token=token)
        patient = await server.player("patient", wait_if_busy=True, on_waiting=heard.append)
        await returning.next(wire.LoggedIn)
        assert (patient.name, heard[0].is_server_busy, heard[-1]) == ("patient", True, None)
        assert studio.asked.count("patient") == 1


@pytest.mark.parametrize("transport", ["tcp", "kcp", "kcps"])
@virtual()
async def test_a_client_that_may_wait_outlasts_a_server_that_is_full_for_minutes(transport):
    async with lobby(walkers, max_connections=1) as server:
        first = await server.player("ada")
        asyncio.get_running_loop().call_later(3 * RESUME_FOR_S, first._close)
        assert (await server.player("bo", transport, wait_if_busy=True)).name == "bo"
        assert server.gateway.metrics()["refusals_total:SERVER_FULL"] < 3 * RESUME_FOR_S / 4


@virtual()
async def test_a_player_and_their_moved_match_outlast_a_gateway_that_says_later_for_minutes():
    async with lobby(walkers, seat_hold_s=300, start_wait_s=300) as server:
        game = await start_match(server, walkers, 1, options=LONG_MATCH)
        (client,), (match,) = game.clients, game.matches
        accounts = server.gateway.services.accounts

        async def down(_):
            raise OutageError("the database is down")

        accounts.visit_many = down
        drop_everyone(server)
        await server.add_worker([walkers])
        server.processes[0].crash()
        await asyncio.sleep(2 * RESUME_FOR_S)
        assert client.waiting and not match.connected
        del accounts.visit_many
        await asyncio.sleep(2)
        assert (client.waiting, match.epoch, match.connected) == (None, 2, True)


@virtual()
async def test_a_ticket_that_expires_while_its_worker_is_full_is_replaced():
    unhurried = dict.fromkeys(
        ("seat_hold_s", "start_wait_s", "login_timeout_s", "idle_timeout_s"), 300
    )
    async with lobby(walkers, max_anonymous=1, **unhurried) as server:
        client = await server.player("ada")
        room = await client.create_room("walkers", seats=1, options=LONG_MATCH)
        await room.start()
        squatter = await RawClient.open(server.workers[0].urls[0])
        joining = asyncio.create_task(room.match())
        await asyncio.sleep(TICKET_LIFE_S + 10)
        squatter.connection.close()
        assert not joining.done()
        assert (await asyncio.wait_for(joining, 6)).connected


@virtual()
async def test_a_gateway_that_stops_spreads_its_crowd_over_the_handshakes_that_it_can_take(
    tmp_path,
):
    trust = issue(tmp_path)
    settings = {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}
    settings |= {"handshakes_per_second": 1, "shared_addresses": [CLIENT_HOST], "seat_hold_s": 3}
    settings |= {"max_connections": 30, "data_dir": tmp_path / "data"}
    async with AsyncExitStack() as stack:
        async with lobby(walkers, **settings) as server:
            clients = []
            for n in range(20):
                clients.append(await stack.enter_async_context(connect(server.tcp, trust=trust)))
                await clients[-1].login(f"p{n}")
                await clients[-1].create_room("walkers")
                await asyncio.sleep(1)
        await asyncio.sleep(2.5)  # A closed KCP port lingers.
        async with lobby(walkers, **settings) as server:
            await asyncio.sleep(20)
            assert all(each.room and not each.waiting for each in clients)
            assert "dropped_total:handshakes" not in server.gateway.metrics()


@virtual()
async def test_a_crowd_that_was_told_nothing_tries_about_as_fast_as_hands_can_be_shaken(tmp_path):
    trust = issue(tmp_path)
    settings = {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}
    settings |= {"handshakes_per_second": 1, "shared_addresses": [CLIENT_HOST]}
    async with lobby(walkers, max_connections=60, **settings) as server:
        clients = []
        for n in range(60):
            clients.append(await server.player(f"p{n}", trust=trust))
            await asyncio.sleep(1)
        address = ("tcp", Endpoint.parse(server.tcp).port)
        virtual_network().unreachable.add(address)
        drop_everyone(server)
        await asyncio.sleep(20)
        virtual_network().unreachable.remove(address)
        await asyncio.sleep(170)
        assert server.gateway.metrics()["players"] == len(clients)
        assert server.gateway.metrics()["dropped_total:handshakes"] < 3 * len(clients)


@virtual()
async def test_logins_wait_through_a_change_of_lobby_rather_than_fail():
    async with clustered() as world:
        world.cluster.crash(world.leader, silently=True)
        world.cluster.database_delay_s = 1
        while world.follower.running.bus.enrolled:  # noqa: ASYNC110 (virtual time)
            await asyncio.sleep(0.01)
        assert (await world.player("ada")).name == "ada"


@virtual()
async def test_a_gateway_that_was_frozen_does_not_take_its_own_pause_for_its_clients_silence():
    async with clustered(idle_timeout_s=3) as world:
        await world.player("ada")
        await asyncio.sleep(1)
        links = len(virtual_network().links)
        virtual_network().links[-1].set(blocked=True)
        world.follower.process.freeze()
        await asyncio.sleep(4)
        world.follower.process.thaw()
        await asyncio.sleep(0.01)  # Its timers run before it reads its sockets.
        virtual_network().links[-1].set()
        await asyncio.sleep(5)
        assert len(virtual_network().links) == links


@virtual()
async def test_a_client_that_stalls_while_it_connects_keeps_its_connection():
    async with lobby(walkers) as server:
        connecting = asyncio.create_task(server.player("ada"))
        await asyncio.sleep(0)
        link = virtual_network().links[-1]
        link.set(reading=False)
        await asyncio.sleep(0.1)
        asyncio.get_running_loop().spend(7)
        await asyncio.sleep(0.01)  # Its timers run before it reads its socket.
        link.set()
        assert (await connecting).name == "ada"


def test_clients_dropped_together_come_back_apart_and_a_virtual_run_repeats():
    async def times_of_tries():
        tried_at = []

        async def attempt(tries):
            tried_at.append(now())
            if tries < 2:
                raise TickwrightError(wire.SERVER_FULL, "busy", retry_after_s=7)

        async def client():
            backoff = RetrySchedule()
            await backoff.pause_after_drop(TickwrightError(wire.DISCONNECTED, "lost"))
            await backoff.run(attempt)

        await asyncio.gather(*(client() for _ in range(20)))
        return tried_at

    times = run_virtual(times_of_tries())
    assert times == run_virtual(times_of_tries())
    assert len(set(times)) == 60 and 7 < times[20] - times[0] < 8.3
