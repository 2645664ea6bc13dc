import asyncio

import pytest

from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, virtual
from tickwright.protocol import encode, wire
from tickwright.testing import virtual_network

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
async def test_a_kcp_address_must_echo_its_nonce_before_anything_else():
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.kcp, hello=False)
        raw.send(wire.Hello(min_version=1, max_version=1))
        nonce = (await raw.next(wire.Welcome)).nonce
        raw.send(encode(wire.Ping(echo=nonce ^ 2)) + encode(wire.Login(request=1, name="ada")))
        for _ in range(5):
            raw.send(wire.Ping())
        assert (await raw.next(wire.Error)).code == wire.OUT_OF_TURN


@virtual()
async def test_an_unproven_address_gets_at_most_three_times_what_it_sent():
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.kcp, hello=False)
        link, sent = virtual_network().links[-1], []
        end, send = link.ends[0], link.ends[0].sendto
        end.sendto = lambda data: sent or (sent.append(data), send(data))
        raw.send(wire.Hello(min_version=1, max_version=1))
        await asyncio.sleep(30)
        assert 0 < len(link.received) <= 3 * len(sent[0])
