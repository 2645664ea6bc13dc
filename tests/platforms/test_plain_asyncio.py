"""A real server with only what every system has, and with the rules of Windows for its files."""

import asyncio
import os
import signal
import sys

import pytest

from tests.support.processes import ROOT, serving, wait_for
from tickwright.clients import connect
from tickwright.testing import Replay

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it emulates the other systems")

# Python runs this as each process starts.
SITECUSTOMIZE = """
from tests.support.other_systems import Permanent, impose_windows_file_rules, take_away_linux

take_away_linux(Permanent)
impose_windows_file_rules(Permanent)
"""


def uses_epoll(pid):
    return any("eventpoll" in os.readlink(each) for each in os.scandir(f"/proc/{pid}/fd"))  # noqa: PTH115


async def test_a_match_on_every_transport_outlives_its_worker_and_ctrl_c(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    paths = (tmp_path, ROOT, ROOT / "benchmarks")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    flags = ["--workers", 1, "--game", "plain_game:game", "--on-stop", "end"]
    with serving(tmp_path / "server", *flags) as server:
        assert not any(map(uses_epoll, (server.gateway_pid, *server.battle_pids)))
        async with connect(server.tcp) as ada, connect(server.kcp) as bob, connect(server.ws) as cy:
            for client, name in ((ada, "ada"), (bob, "bob"), (cy, "cy")):
                await client.login(name)
            rooms = [
                await each.join_or_create("plain", seats=3, options={"ticks": 9999})
                for each in (ada, bob, cy)
            ]
            await asyncio.gather(*(each.ready() for each in rooms))
            matches = await asyncio.gather(*(each.match() for each in rooms))
            await asyncio.to_thread(wait_for, lambda: matches[0].confirmed_tick > 5)
            os.kill(server.battle_pids[0], signal.SIGKILL)
            await asyncio.to_thread(wait_for, lambda: all(each.epoch > 1 for each in matches))
            assert [each.stats.confirmed_ticks_lost for each in matches] == [0, 0, 0]
            server.process.send_signal(signal.SIGINT)
            result = await matches[0].result()
        assert await asyncio.to_thread(server.process.wait, 30) == 0
    replay = Replay.open(server.data / "replays" / f"{matches[0].id}.replay")
    assert (replay.ticks, replay.gaps) == (result.ticks, [])
    assert not list((server.data / "journals").iterdir())
