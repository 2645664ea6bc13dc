import asyncio

import pytest
from aiokcp.kcp import KCP

from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, virtual
from tickwright.protocol import encode, wire
from tickwright.protocol.frames import frame
from tickwright.testing import virtual_network
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.kcp_segment import ACK, PUSH, Segment
from tickwright.transport.sealing import Kind

both = pytest.mark.parametrize("transport", ["tcp", "kcp"])


@both
@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"\x30\x00\x00\x00\x01\xff", wire.MALFORMED),
        (b"\x30\x10\x00\x00\x00", wire.TOO_LARGE),
        (b"\xb0\x00\x00\x00\x05\x00\x00\x00\x40\x00", wire.TOO_LARGE),
        (b"\x7e\x00\x00\x00\x00", wire.UNKNOWN_TAG),
        (encode(wire.Start()), wire.OUT_OF_TURN),
        (encode(wire.Hello(min_version=1, max_version=1)), wire.OUT_OF_TURN),
        (encode(wire.Ping()) * 300, wire.RATE_LIMITED),
        (encode(wire.Ping(echo=1)) * 300, wire.RATE_LIMITED),
        (frame(wire.TAG_PING, b"\x09\x01"), wire.MALFORMED),
    ],
    ids=lambda each: str(each)[:12],
)
@virtual()
async def test_a_bad_frame_gets_a_code_and_costs_only_its_connection(transport, data, code):
    async with lobby(walkers) as server:
        bystander = await server.player("ada", transport)
        raw = await RawClient.open(getattr(server, transport))
        raw.send(data)
        error = await raw.next(wire.Error)
        assert (error.code, error.fatal, bool(error.message)) == (code, True, True)
        assert [game.name for game in await bystander.games()] == ["walkers"]


@pytest.mark.parametrize("echo", [0, 1, 2**64 - 1])
@pytest.mark.parametrize("unknown_field", [b"", b"\x7a\x07newer!!"])
@virtual()
async def test_a_pong_has_its_pings_echo_and_nothing_else_of_it(echo, unknown_field):
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.tcp)
        raw.send(frame(wire.TAG_PING, unknown_field + wire.Ping(echo=echo).SerializeToString()))
        assert await raw.next(wire.Pong) == wire.Pong(echo=echo)


@virtual()
async def test_a_ping_before_the_hello_is_out_of_turn():
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.tcp, hello=False)
        raw.send(wire.Ping(echo=1))
        assert (await raw.next(wire.Error)).code == wire.OUT_OF_TURN


@virtual()
async def test_versions_must_overlap():
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.tcp, hello=False)
        raw.send(wire.Hello(min_version=7, max_version=9))
        error = await raw.next(wire.Error)
        assert (error.code, error.message) == (
            wire.VERSION_MISMATCH,
            "the server speaks version 1, not 7 to 9",
        )


@both
@virtual()
async def test_silence_times_out_but_heartbeats_keep_a_quiet_client(transport):
    async with lobby(walkers) as server:
        quiet = await server.player("ada", transport)
        anonymous, silent = [await RawClient.open(getattr(server, transport)) for _ in range(2)]
        silent.send(wire.Login(request=1, name="bo"))
        assert "no login" in (await anonymous.next(wire.Error)).message
        assert "nothing heard for 15 s" in (await silent.next(wire.Error)).message
        links = len(virtual_network().links)
        await asyncio.sleep(120)
        assert await quiet.rooms() == []
        assert len(virtual_network().links) == links


@both
@virtual()
async def test_a_full_server_says_so_and_recovers(transport):
    async with lobby(walkers, max_connections_per_address=1) as server:
        first = await RawClient.open(getattr(server, transport))
        with refused(wire.SERVER_FULL, "from this address"):
            await server.player("bo", transport)
        first.connection.close()
        await asyncio.sleep(0.1)
        assert (await server.player("bo", transport)).name == "bo"


@virtual()
async def test_a_lost_kcp_refusal_is_repeated_within_a_second():
    async with lobby(walkers, max_connections=1) as server:
        await server.player("ada")
        raw = await RawClient.open(server.kcp, hello=False)
        link = virtual_network().links[-1]
        link.set(reading=False)
        raw.send(wire.Hello(min_version=1, max_version=1))
        await asyncio.sleep(0.1)
        link.set(reading=True)
        assert (await asyncio.wait_for(raw.next(wire.Error), 0.9)).code == wire.SERVER_FULL


@virtual()
async def test_an_unproven_address_gets_no_session_and_no_more_than_it_sent():
    async with lobby(walkers) as server:
        listener = virtual_network().datagram_sockets[Endpoint.parse(server.kcp)[1:3]]
        replies, hello = [], encode(wire.Hello(min_version=1, max_version=1))
        listener.sendto = lambda data, addr: replies.append(data)

        async def ask(datagram, port=1):
            replies.clear()
            listener.protocol.datagram_received(datagram, ("192.0.2.66", port))
            await asyncio.sleep(0.5)
            return b"".join(replies)

        challenge = Segment.first_of(await ask(Segment(7, PUSH).pack(hello)))
        answer = challenge._replace(command=ACK)
        for datagram, port in (
            (Segment(7, PUSH).pack(b"x"), 1),
            (Segment(7, PUSH, una=1).pack(), 1),
            (challenge.pack(), 1),
            (answer._replace(sn=answer.sn ^ 1).pack(), 1),
            (answer._replace(timestamp=answer.timestamp ^ 1).pack(), 1),
            (answer.pack(), 2),
            (bytes(4) + bytes([Kind.HELLO]) + bytes(64), 1),
        ):
            assert len(await ask(datagram, port)) <= len(datagram)
        assert server.gateway.metrics()["connections"] == 0
        await ask(answer.pack())
        assert server.gateway.metrics()["connections"] == 1


@pytest.mark.parametrize(("crowd", "waits_to_repeat"), [(0, False), (1023, False), (1024, True)])
@virtual()
async def test_a_stock_kcp_engine_proves_its_address_without_knowing_it(crowd, waits_to_repeat):
    """It waits to repeat its first push only if a crowd of later peers has pushed that out."""
    async with lobby(walkers) as server:
        loop, received, segments = asyncio.get_running_loop(), bytearray(), []
        address = Endpoint.parse(server.kcp)[1:3]
        listener = virtual_network().datagram_sockets[address].protocol
        hello = encode(wire.Hello(min_version=1, max_version=1))

        class Stock(asyncio.DatagramProtocol):
            def datagram_received(self, data, addr):
                for conv in range(0 if segments else crowd):
                    listener.datagram_received(Segment(conv, PUSH).pack(hello), ("192.0.2.66", 1))
                segments.append(Segment.first_of(data))
                engine.receive(data)
                while engine.get_peeksize() >= 0:
                    received.extend(engine.get_received())

        socket, _ = await loop.create_datagram_endpoint(Stock, remote_addr=address)
        engine = KCP(7, no_delay=True, update_interval=10, no_congestion_control=True)
        engine.set_output_handler(lambda _, datagram: socket.sendto(datagram))
        engine.enqueue(hello)
        began = loop.time()
        while not received and loop.time() < began + 1:
            engine.update(int(loop.time() * 1000))
            await asyncio.sleep(0.01)
        assert received[0] == wire.TAG_WELCOME
        assert (loop.time() - began >= 0.2) == waits_to_repeat
        # The time that the server kept the push for must not pass for a slow round trip.
        acknowledged = next(each for each in segments if each.command == ACK)
        assert (acknowledged.timestamp > loop.time() * 1000) != waits_to_repeat
