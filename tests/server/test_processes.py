"""Real processes and real sockets."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import aiokcp
import pytest

from tests.support.commands import invoke
from tests.support.processes import COMMAND, is_running, serving, tickwright, wait_for
from tests.support.services import free_port
from tickwright.clients import Netcode, connect, wire
from tickwright.protocol import FrameDecoder, decode, encode
from tickwright.testing import Replay
from tickwright.transport.endpoint import Endpoint

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--workers", 1) as running:
        yield running


async def solo_match(client, ticks=9000):
    await client.login("ada")
    room = await client.join_or_create("swarm", seats=1, options={"ticks": ticks})
    await room.ready()
    match = await room.match()
    await match.started()
    return room, match


def test_smoke_plays_every_transport_in_both_modes():
    done = tickwright("smoke", "--ticks", 60, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    played = {(r["transport"], r["mode"]) for r in done.summary["runs"] if r["replay_verified"]}
    assert played >= {(t, m) for t in ("tcp", "kcp") for m in ("framesync", "statesync")}


def test_bots_say_when_they_play_and_leave_replays_that_verify(server):
    flags = [
        "--game",
        "swarm",
        "--rooms",
        2,
        "--ticks",
        45,
        "--light",
        "--latency-ms",
        40,
        "--loss",
        0.02,
    ]
    done = tickwright("bots", "--url", server.tcp, *flags, "--json")
    assert (done.returncode, done.lines[0]) == (0, {"event": "playing"}), done.stdout
    assert done.summary["round_trip_ms"] >= 38
    replays = list((server.data / "replays").iterdir())
    assert [invoke("replay", "verify", each).returncode for each in replays] == [0, 0]
    assert all("event" in json.loads(line) for line in server.log.read_text().splitlines())


async def test_aiokcps_stock_client_can_log_in(server):
    endpoint, decoder, replies = Endpoint.parse(server.kcp), FrameDecoder(9999), []
    reader, writer = await aiokcp.open_connection(endpoint.host, endpoint.port)
    login = encode(wire.Login(request=1, name="stock"))
    for piece in (
        encode(wire.Hello(min_version=1, max_version=1)),
        login[:1],
        login[1:5],
        login[5:],
    ):
        writer.write(piece)
    while len(replies) < 2:
        data = await asyncio.wait_for(reader.read(9999), 20)
        replies += [decode(*frame) for frame in decoder.feed(data)]
    writer.close()
    await writer.transport.wait_closed()
    assert (replies[0].version, replies[1].name) == (1, "stock")


@linux
async def test_reading_once_a_tick_keeps_margins_true_and_frees_descriptors(server):
    descriptors = Path(f"/proc/{server.battle_pids[0]}/fd")
    before, margins = len(list(descriptors.iterdir())), set()  # noqa: ASYNC240
    async with connect(server.tcp, netcode=Netcode(margin_ms=20)) as client:
        _, match = await solo_match(client, 90)
        async for _ in match:
            margins.add(match.stats.input_margin_ms)
    # Timed at the read rather than on arrival, every margin would be a whole number of ticks.
    assert any(5 < margin % (1000 / 30) < 28 for margin in margins)
    await asyncio.to_thread(wait_for, lambda: len(list(descriptors.iterdir())) <= before)


@linux
def test_the_gateway_loads_no_simulation(server):
    assert "numpy" not in Path(f"/proc/{server.gateway_pid}/maps").read_text()
    assert "numpy" in Path(f"/proc/{server.battle_pids[0]}/maps").read_text()


@pytest.mark.parametrize("flag", ["--port", "--battle-port"])
@pytest.mark.parametrize(
    ("kind", "name"), [(socket.SOCK_STREAM, "TCP"), (socket.SOCK_DGRAM, "UDP")]
)
def test_a_taken_port_exits_2_and_is_named(tmp_path, flag, kind, name):
    with socket.socket(type=kind) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        flags = [flag, port, "--workers", 1, "--game", "swarm", "--data-dir", tmp_path]
        done = tickwright("serve", "--port", 0, *flags)
    assert (done.returncode, f"{name} port {port}: it is already in use" in done.stderr) == (
        2,
        True,
    )


async def test_a_match_outlives_its_server_however_that_stops_and_no_process_is_left(tmp_path):
    flags = ["--workers", 1, "--game", "swarm", "--port", free_port(), "--http-port", 0]
    async with AsyncExitStack() as stack:
        match = None
        for epoch, stop in enumerate((signal.SIGKILL, signal.SIGTERM, signal.SIGINT), 1):
            last = ["--on-stop", "end"] * (stop == signal.SIGINT)
            server = await asyncio.to_thread(stack.enter_context, serving(tmp_path, *flags, *last))
            if match is None:
                _, match = await solo_match(await stack.enter_async_context(connect(server.tcp)))
            await anext(view async for view in match if match.epoch == epoch)
            os.killpg(server.process.pid, stop)
            status = await asyncio.to_thread(server.process.wait, 20)
            assert status == (-stop if stop == signal.SIGKILL else 0)
            await asyncio.to_thread(wait_for, lambda pid=server.battle_pids[0]: not is_running(pid))
            assert "Traceback" not in server.log.read_text()
        result = await match.result()
    assert (result.ending, match.stats.confirmed_ticks_lost) == (wire.ENDING_SHUTDOWN, 0)
    assert Replay.open(server.data / "replays" / f"{match.id}.replay").ticks == result.ticks


DROP_A_TENTH = """
table inet loss {
  chain input {
    type filter hook input priority 0
    meta l4proto udp numgen random mod 100 < 10 counter drop
  }
}
"""


@pytest.fixture
def lossy_namespace():
    name = f"tickwright-{os.getpid()}"
    tools = shutil.which("ip") and shutil.which("nft")
    if not tools or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
        pytest.skip("needs root, iproute2 and nftables to drop real packets")
    inside = ["ip", "netns", "exec", name]
    try:
        subprocess.run([*inside, "ip", "link", "set", "lo", "up"], check=True)
        subprocess.run([*inside, "nft", "-f", "-"], input=DROP_A_TENTH, text=True, check=True)
        yield inside
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)


def test_kcp_bots_finish_with_no_desync_while_the_kernel_drops_packets(tmp_path, lossy_namespace):
    flags = ["--workers", 1, "--game", "arena", "--hash-every", 1]
    with serving(tmp_path, *flags, prefix=lossy_namespace) as server:
        flags = f"bots --url {server.kcp} --game arena --mode framesync --ticks 240 --json".split()
        output = subprocess.check_output([*lossy_namespace, *COMMAND, *flags], timeout=120)
    summary = json.loads(output.splitlines()[-1])
    assert (summary["ok"], summary["desyncs"], summary["hash_checks"] > 400) == (True, 0, True)
    rules = subprocess.check_output([*lossy_namespace, "nft", "list", "ruleset"], text=True)
    assert int(rules.partition("packets ")[2].split()[0]) > 50
