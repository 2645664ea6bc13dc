"""The relay between two real listeners: a gateway's, and a worker's that echoes."""

import asyncio
import os
from contextlib import asynccontextmanager
from ipaddress import ip_network
from types import SimpleNamespace

import aiohttp
import pytest
from structlog.testing import capture_logs

from tests.support.play import RawClient, refused, virtual
from tickwright.clients import connect
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.testing.network import CLIENT_HOST, SERVER_HOST
from tickwright.testing.process import VirtualProcess
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Session
from tickwright.transport.web import RELAY_KEY_HEADER, Web, WorkerAddress

HELLO = encode(wire.Hello(min_version=1, max_version=1))
OVER = TickwrightError(wire.SHUTTING_DOWN, "the test is over")


@asynccontextmanager
async def relayed(host="127.0.0.1", worker_limits=None, key="key", process=None, **limits):
    sessions = []

    def open_session(connection, registry):
        session = Session(connection, registry, {wire.Checkpoint: lambda each: session.send(each)})
        sessions.append(session)
        return session

    async def find_worker(name):
        return WorkerAddress(Endpoint.parse(direct), key, "") if name == "w" else None

    worker = Listeners(Limits(**worker_limits or {}), open_session)
    listening = worker.listen_web("127.0.0.1", Web(relay_key="key"))
    direct = await (process.call(asyncio.create_task, listening) if process else listening)
    gateway = Listeners(Limits(**limits), open_session)
    url = await gateway.listen_web(host, Web(find_worker=find_worker))
    try:
        async with asyncio.timeout(120):
            yield SimpleNamespace(
                url=f"{url}/relay/w",
                direct=direct,
                sessions=sessions,
                worker=worker,
                metrics=gateway.metrics,
            )
    finally:
        gateway.close(OVER)
        worker.close(OVER)


async def until(condition):
    while not condition():  # noqa: ASYNC110 (nothing signals these)
        await asyncio.sleep(0.01)


async def test_bytes_pass_whole_and_a_close_passes_each_way_with_its_reason():
    async with relayed(worker_limits={"max_frame_bytes": 1 << 20}) as relay:
        raw, large = await RawClient.open(relay.url), wire.Checkpoint(state=os.urandom(900_000))
        raw.send(large)
        assert await raw.next(wire.Checkpoint) == large
        relay.sessions[0].connection.close(TickwrightError(wire.MATCH_MOVED, "it has moved"))
        assert (await raw.next(wire.Error)).message == "it has moved"
        (await RawClient.open(relay.url)).connection.drop(None)
        await until(lambda: relay.sessions[1].connection.closed)
        await until(lambda: relay.metrics()["relayed_connections"] == 0)


async def test_a_slow_players_backlog_stays_in_the_worker_and_none_of_it_is_lost():
    limits = {"max_backlog_bytes": 1 << 30, "login_timeout_s": 600, "idle_timeout_s": 600}
    async with relayed(worker_limits=limits, **limits) as relay, aiohttp.ClientSession() as http:
        socket = await http.ws_connect(relay.url)
        connection, data = relay.sessions[0].connection, os.urandom(1 << 20) * 64
        connection.send(data)
        backlog = None
        while backlog != (backlog := connection.backlog):  # noqa: ASYNC110
            await asyncio.sleep(0.3)
        assert backlog > 20 << 20  # The kernel's buffers hold the rest.
        received = bytearray()
        while len(received) < len(data):
            received += await socket.receive_bytes()
        assert received == data


async def test_a_worker_sees_the_players_address_and_believes_only_its_gateways():
    proxies = [ip_network("127.0.0.1")]
    forwarded = {"X-Forwarded-For": "10.0.0.1, [2001:db8::7]:4711"}
    async with relayed(trusted_proxies=proxies) as relay, aiohttp.ClientSession() as http:
        for url in (relay.url, relay.direct):
            await (await http.ws_connect(url, headers=forwarded)).close()
        assert [each.connection.host for each in relay.sessions] == ["2001:db8::7", "127.0.0.1"]
        for url, key in ((relay.direct, "guess"), (relay.url, "")):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await http.ws_connect(url, headers=forwarded | {RELAY_KEY_HEADER: key})


@pytest.mark.parametrize("limit", ["max_connections", "max_connections_per_address"])
@virtual()
async def test_the_gateways_limits_and_the_workers_apply(limit):
    async with relayed(SERVER_HOST, **{limit: 1}) as relay:
        first = await RawClient.open(relay.url)
        with pytest.raises(TickwrightError, match="HTTP status 503") as caught:
            await RawClient.open(relay.url)
        assert (caught.value.code, caught.value.retry_after_s) == (wire.DISCONNECTED, 1)
        assert relay.metrics()[f"relay_failures_total:{limit}"] == 1
        first.connection.close()
        await asyncio.sleep(0.1)
        await RawClient.open(relay.url)
    async with relayed(SERVER_HOST, worker_limits={limit: 1}) as relay:
        await RawClient.open(relay.url)
        assert relay.sessions[0].connection.host == CLIENT_HOST
        with refused(wire.SERVER_FULL):
            async with connect(relay.url):
                pass


@pytest.mark.parametrize(
    ("fault", "words"), [("gone", "refused"), ("frozen", "no answer"), ("another", "403")]
)
@virtual()
async def test_a_worker_that_cannot_be_reached_is_counted_and_logged_once(fault, words):
    process = VirtualProcess()
    async with relayed(SERVER_HOST, key=fault, process=process) as relay:
        if fault == "gone":
            process.crash()
        elif fault == "frozen":
            process.freeze()
        with capture_logs() as logs:
            for _ in range(3):
                with pytest.raises(OSError, match="HTTP status 503"):
                    await RawClient.open(relay.url)
        assert [words in each["error"] for each in logs] == [True]
        metrics = relay.metrics()
        assert metrics["relay_failures_total:unreachable"] == 3
        assert (metrics["relayed_connections"], relay.sessions) == (0, [])


@virtual()
async def test_a_connection_between_two_silent_ends_is_let_go():
    process = VirtualProcess()
    async with relayed(SERVER_HOST, process=process) as relay:
        await RawClient.open(relay.url)
        process.crash(silently=True)
        await asyncio.sleep(2 * Limits.idle_timeout_s - 1)
        assert relay.metrics()["relayed_connections"] == 1
        await asyncio.sleep(3)
        assert relay.metrics()["relayed_connections"] == 0
