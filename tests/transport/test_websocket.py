import asyncio
import os
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_network
from types import SimpleNamespace

import aiohttp
import pytest

from tests.support.play import RawClient, refused
from tickwright.clients import connect
from tickwright.protocol import TickwrightError, decode, encode, wire
from tickwright.transport.connection import Endpoint
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Session
from tickwright.transport.web import Web

HELLO = encode(wire.Hello(min_version=1, max_version=1))


@asynccontextmanager
async def echo_server(**limits):
    limits, sessions = Limits(**limits), []

    def open_session(connection):
        session = Session(connection, limits, {wire.Checkpoint: lambda each: session.send(each)})
        sessions.append(session)
        return session

    listeners = Listeners(limits, open_session)
    tcp, _, ws = await listeners.listen("127.0.0.1", 0, web=Web())
    try:
        async with aiohttp.ClientSession() as http, asyncio.timeout(60):
            yield SimpleNamespace(tcp=tcp, ws=ws, http=http, sessions=sessions)
    finally:
        listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the test is over"))


async def next_message(socket):
    frame = await socket.receive_bytes()
    return decode(frame[0], frame[5:])


async def until(condition):
    while not condition():  # noqa: ASYNC110 (nothing signals these)
        await asyncio.sleep(0.01)


async def test_a_frame_may_span_messages():
    async with echo_server(max_frame_bytes=1 << 20) as server:
        socket = await server.http.ws_connect(server.ws)
        for byte in HELLO:
            await socket.send_bytes(bytes([byte]))
        assert (await next_message(socket)).version == 1
        raw, large = await RawClient.open(server.ws), wire.Checkpoint(state=os.urandom(500_000))
        raw.send(large)
        assert await raw.next(wire.Checkpoint) == large


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"\x30\x00\x00\x00\x01\xff", wire.MALFORMED),
        (b"\x30\x10\x00\x00\x00", wire.TOO_LARGE),
        (encode(wire.Ping()) * 300, wire.RATE_LIMITED),
    ],
    ids=["malformed", "large", "flood"],
)
async def test_a_bad_frame_gets_the_same_code_as_on_tcp(data, code):
    async with echo_server() as server:
        raw = await RawClient.open(server.ws)
        raw.send(data)
        error = await raw.next(wire.Error)
        assert (error.code, error.fatal) == (code, True)


async def test_text_and_oversized_messages_are_refused():
    async with echo_server() as server:
        text, large = [await server.http.ws_connect(server.ws) for _ in range(2)]
        await text.send_str("hello")
        assert (await next_message(text)).message == "send binary messages, not text"
        await large.send_bytes(bytes((64 << 10) + 1))
        await until(lambda: server.sessions[1].connection.closed)
        assert server.sessions[1].connection.bytes_in == 0


async def test_a_peer_that_does_not_read_shows_as_backlog_and_is_closed():
    async with echo_server(max_backlog_bytes=4 << 20) as server:
        socket = await server.http.ws_connect(server.ws)
        await until(lambda: server.sessions)
        connection = server.sessions[0].connection
        piece = encode(wire.Checkpoint(state=os.urandom(60_000)))
        for _ in range(1000):
            connection.send(piece)
            await asyncio.sleep(0.001)
            if connection.backlog > 1 << 20:
                break
        await asyncio.sleep(0.2)
        assert connection.backlog > 16 << 10
        while connection.backlog:
            await socket.receive_bytes()
        connection.send(piece * 400)
        await until(lambda: connection.closed)
        assert connection.loop.time() - server.sessions[0].opened_at < Limits.login_timeout_s


async def test_the_connection_limit_is_shared_with_tcp():
    async with echo_server(max_connections=1) as server:
        first = await RawClient.open(server.tcp)
        with refused(wire.SERVER_FULL, "the server is full"):
            async with connect(server.ws):
                pass
        first.connection.close()
        await until(lambda: server.sessions[0].connection.closed)
        async with connect(server.ws):
            assert len(server.sessions) == 2


@pytest.mark.parametrize(
    ("proxies", "header", "expected"),
    [
        ([], "192.0.2.7", "127.0.0.1"),
        (["127.0.0.1"], "10.0.0.1, 192.0.2.7", "192.0.2.7"),
        (["127.0.0.1", "10.0.0.0/8"], "192.0.2.9, 192.0.2.7,10.0.0.1", "192.0.2.7"),
        (["127.0.0.1"], "192.0.2.7, unknown", "127.0.0.1"),
    ],
)
async def test_only_a_trusted_proxy_says_whom_it_forwards_for(proxies, header, expected):
    async with (
        echo_server(trusted_proxies=[ip_network(each) for each in proxies]) as server,
        aiohttp.ClientSession(headers={"X-Forwarded-For": header}) as http,
        http.ws_connect(server.ws) as socket,
    ):
        await socket.send_bytes(HELLO)
        await socket.receive()
        assert server.sessions[0].connection.host == expected


async def test_unfinished_requests_are_few_and_time_out():
    async with echo_server(max_anonymous=1, login_timeout_s=1) as server:
        host, port = Endpoint.parse(server.ws)[1:3]
        streams = [await asyncio.open_connection(host, port) for _ in range(2)]
        streams[0][1].write(b"GET / HTTP/1.1\r\n")
        for reader, writer in reversed(streams):
            assert not streams[0][0].at_eof()
            with suppress(ConnectionResetError):
                assert await reader.read() == b""
            writer.close()
        async with connect(server.ws):
            assert len(server.sessions) == 1


async def test_dialling_the_wrong_port_says_so():
    async with echo_server() as server:
        with refused(wire.DISCONNECTED, "cannot connect to ws://"):
            async with connect(server.tcp.replace("tcp", "ws")):
                pass


@pytest.mark.parametrize(
    ("origin", "host", "bound", "allowed"),
    [
        (None, "127.0.0.1:9", "127.0.0.1", True),
        ("http://127.0.0.1:9", "127.0.0.1:9", "127.0.0.1", True),
        ("http://localhost:7", "127.0.0.1:9", "127.0.0.1", True),
        ("http://[::1]:7", "[::1]:9", "::1", True),
        ("http://den.example:7", "den.example:9", "0.0.0.0", True),
        ("https://den.example", "den.example", "0.0.0.0", True),
        ("https://friend.example", "127.0.0.1:9", "127.0.0.1", True),
        ("http://friend.example", "127.0.0.1:9", "127.0.0.1", False),
        ("http://127.0.0.1:8", "127.0.0.1:9", "127.0.0.1", False),
        ("http://other.example:7", "den.example:9", "0.0.0.0", False),
        ("http://rebound.example:9", "rebound.example:9", "127.0.0.1", False),
        ("null", "127.0.0.1:9", "127.0.0.1", False),
        ("http://[", "127.0.0.1:9", "127.0.0.1", False),
    ],
)
def test_origins(origin, host, bound, allowed):
    web = Web(port=9, page_port=7, allowed_origins=["https://Friend.example:443/"])
    assert web.allows(origin, host, bound) is allowed
    assert Web(allowed_origins=["*"]).allows(origin, host, bound)
