import asyncio

import pytest
from structlog.testing import capture_logs

from tests.support.certificates import issue
from tests.support.games import Walker, walkers
from tests.support.play import lobby, refused, start_match, virtual
from tickwright.clients import wire
from tickwright.protocol.pb.control_pb2 import Enrolled
from tickwright.protocol.tickets import ticket_key
from tickwright.server.encryption import advertised, warn_if_exposed
from tickwright.server.settings import Settings
from tickwright.testing import Conditions, virtual_network
from tickwright.testing.network import SERVER_HOST

OLD, NEW = "o" * 32, "n" * 32


@pytest.fixture
def tls(tmp_path):
    """A server's settings, and a client's options."""
    files = {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}
    return files, {"trust": issue(tmp_path), "trusted_network": False}


@pytest.mark.parametrize("transport", ["tcp", "kcp"])
@virtual(Conditions(latency_ms=40, loss=0.05))
async def test_with_a_certificate_a_match_is_encrypted_from_login_to_result(tls, transport):
    async with lobby(walkers, **tls[0]) as server:
        server.kcp = server.kcp.partition("#")[0]  # So that the key is fetched over TLS.
        game = await start_match(server, walkers, 2, transport, tls[1], options={"ticks": 60})
        assert (await game.matches[0].result()).ending == wire.ENDING_FINISHED
        assert game.matches[0].transport == transport
        assert not any(b"walker" in link.received for link in virtual_network().links)
        await (await server.stranger(transport, **tls[1])).register("ada", "long enough")


@virtual()
async def test_after_an_encrypted_login_a_match_is_never_joined_in_the_clear():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, "kcps")
        links = virtual_network().links
        virtual_network().unreachable.add(("udp", links[-1].server[1]))
        links[-1].set(blocked=True)
        await asyncio.sleep(40)
        assert {link.kind for link in links} == {"udp"} and len(links) > 4
        assert not game.matches[0].connected


@virtual()
async def test_no_password_is_sent_in_the_clear():
    async with lobby(walkers) as server:
        plain = await server.player("ada", trusted_network=False)
        sealed = await server.player("bo", "kcps", trusted_network=False)
        code = (await sealed.create_room("walkers", password="hunter2")).code
        for send in (plain.join_room, plain.spectate, plain.create_room):
            with refused(wire.NOT_ALLOWED, "in the clear"):
                await send(code, password="hunter2")
        with refused(wire.NOT_ALLOWED, "in the clear"):
            await plain.link(device_id="d" * 16)


@virtual(Conditions(latency_ms=40, duplication=0.1, reordering=0.2))
async def test_a_sealed_client_whose_port_keeps_changing_keeps_its_seat_and_every_command():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, "kcps")
        match, link = game.matches[0], virtual_network().links[-1]
        for number in range(1, 21):
            match.send(cast=number)
            await asyncio.sleep(0.1)
            if number % 5 == 0:
                link.cut()  # Packets from the old port are still on their way.
        await asyncio.sleep(3)
        walker = game.world[Walker][0]
        assert (walker.casts, walker.drops, match.stats.reconnects) == (20, 0, 0)
        assert game.world.tick - match.confirmed_tick < 10


@virtual()
async def test_a_changed_secret_keeps_tokens_pinned_keys_and_running_matches(tmp_path):
    kept = {"data_dir": tmp_path, "port": 7000}
    async with lobby(walkers, secret=OLD, **kept) as server:
        game = await start_match(server, walkers, 1, "kcps")
        token, pinned = game.clients[0].token, server.kcps
        server.workers[0]._take_key(
            Enrolled(ticket_keys=[ticket_key(k.encode()) for k in (NEW, OLD)])
        )
        game.matches[0].link._connect()
        await asyncio.sleep(1)
        assert game.matches[0].connected and game.matches[0].stats.reconnects == 1
    async with lobby(walkers, secret=NEW, spare_secret=OLD, **kept) as server:
        assert server.kcps != pinned
        server.pinned = pinned
        renewed = (await server.player("", "pinned", token=token)).token
    async with lobby(walkers, secret=NEW, **kept) as server:
        assert (await server.player("", token=renewed)).name == "p0"
        with refused(wire.BAD_TOKEN):
            await server.player("", token=token)


@pytest.mark.parametrize("transport", ["tcp", "kcp", "kcps"])
@virtual()
async def test_players_reach_a_match_at_public_ports_that_are_not_the_bound_ones(transport):
    public = [f"tcp://{SERVER_HOST}:9001", f"kcp://{SERVER_HOST}:9002"]
    async with lobby(walkers, battle_port=7001, advertise_url=public) as server:
        network, bound = virtual_network(), (SERVER_HOST, 7001)
        network._listeners[SERVER_HOST, 9001] = network._listeners.pop(bound)
        network.datagram_sockets[SERVER_HOST, 9002] = network.datagram_sockets.pop(bound)
        game = await start_match(server, walkers, 1, transport, options={"ticks": 10})
        assert (await game.matches[0].result()).ticks == 10
        assert network.links[-1].server[1] == (9001 if transport == "tcp" else 9002)


def test_a_public_address_keeps_a_workers_encryption_and_key():
    bound = ["tls://0.0.0.0:7001", f"kcps://0.0.0.0:7001#{'ab' * 32}"]
    assert advertised(bound, ["tcp://h:1", "kcp://h:2"], 0) == [
        "tls://h:1",
        f"kcps://h:2#{'ab' * 32}",
    ]


def test_a_public_address_without_encryption_is_warned_of(tls):
    public = {"host": "0.0.0.0"}
    cases = [
        ({}, 0),
        (public, 1),
        (public | tls[0], 0),
        (public | tls[0] | {"allow_plain": True}, 1),
    ]
    for given, warnings in cases:
        with capture_logs() as logs:
            warn_if_exposed(Settings(**given))
        assert sum("NOT ENCRYPTED" in each["event"] for each in logs) == warnings
