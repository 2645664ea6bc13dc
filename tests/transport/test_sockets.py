"""A server's real sockets: the native ones, and the event loop's, which serve off Linux."""

import asyncio
import errno
import os
import socket
import sys
from contextlib import ExitStack, asynccontextmanager

import pytest

from tests.support.layers import Sink
from tests.support.play import RawClient
from tickwright.protocol import TickwrightError, wire
from tickwright.transport import sockets
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.layer import stack
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Session
from tickwright.transport.sockets import listen_for_streams
from tickwright.transport.web import Web

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="native sockets are Linux's")


@pytest.fixture(params=[pytest.param(True, marks=only_linux), False], ids=["native", "loop"])
def either_kind(request, monkeypatch):
    monkeypatch.setattr(sockets, "HAS_NATIVE_SOCKETS", request.param)


@asynccontextmanager
async def listening(host):
    """Yields a server's port for each transport, and its connections."""
    connections = []

    def open_session(connection, registry):
        connections.append(connection)
        return Session(connection, registry, {})

    listeners = Listeners(Limits(), open_session)
    endpoints = map(Endpoint.parse, await listeners.listen(host, 0, web=Web()))
    try:
        yield {each.transport: each.port for each in endpoints}, connections
    finally:
        listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the test is over"))
        await asyncio.sleep(0.02)


@only_linux
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
@pytest.mark.parametrize(("a_turn", "turns"), [(32, 20), (512, 2)])
def test_a_crowd_is_accepted_in_a_few_turns_of_the_loop(loop, a_turn, turns):
    accepted = []

    def on_stream(stream, _):
        accepted.append(stream)

    async def main():
        stop, port = await listen_for_streams(on_stream, "127.0.0.1", 0, a_turn)
        with pytest.raises(OSError) as taken:
            await listen_for_streams(print, "127.0.0.1", port)
        assert taken.value.errno == errno.EADDRINUSE
        with ExitStack() as clients:
            for _ in range(100):
                clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            for _ in range(turns):
                await asyncio.sleep(0)
            assert len(accepted) == 100
            for each in accepted:
                each.abort()
        stop()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))

    with asyncio.Runner(loop_factory=pytest.importorskip(loop).new_event_loop) as runner:
        runner.run(main())


async def test_writes_keep_their_order_past_a_full_buffer_and_all_go_before_the_end(either_kind):
    accepted = asyncio.Queue()
    stop, port = await listen_for_streams(lambda each, _: accepted.put_nowait(each), "127.0.0.1", 0)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    stream, pieces = await accepted.get(), [os.urandom(300_000) for _ in range(20)]
    stack(stream, top := Sink())
    received = b""
    for piece in pieces:
        top.write(piece)
        received += await reader.read(50_000)
    assert top.unsent_bytes() > 0
    top.finish(None)
    assert received + await reader.read() == b"".join(pieces)
    writer.close()
    stop()


@pytest.mark.parametrize("transport", ["tcp", "kcp", "ws"])
async def test_the_ipv6_wildcard_takes_both_families(either_kind, transport):
    async with listening("::") as (ports, connections):
        for host in ("127.0.0.1", "[::1]"):
            (await RawClient.open(f"{transport}://{host}:{ports[transport]}")).connection.close()
        assert [each.host for each in connections] == ["127.0.0.1", "::1"]


@only_linux
@pytest.mark.parametrize("wildcard", ["0.0.0.0", "::"])
async def test_kcp_replies_from_the_address_that_it_was_asked_at(wildcard):
    async with listening(wildcard) as (ports, connections):
        # A client's socket is connected, so it takes nothing from the host's first address.
        opening = RawClient.open(f"kcp://127.0.0.2:{ports['kcp']}")
        (await asyncio.wait_for(opening, 10)).connection.close()
        assert len(connections) == 1
