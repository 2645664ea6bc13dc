"""Sockets, timers, limits and text, as Windows and macOS have them."""

import asyncio
import errno
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.games import walkers
from tests.support.processes import tickwright
from tickwright.battle import watchdog
from tickwright.battle.limits import OverLimit
from tickwright.protocol import TickwrightError, wire
from tickwright.server import runtime
from tickwright.server.commands import play
from tickwright.server.settings import load_settings
from tickwright.sim import Setup, World
from tickwright.testing import run_virtual
from tickwright.transport import listeners, sockets
from tickwright.transport.endpoint import DEFAULT_PORT, Endpoint
from tickwright.transport.limits import Limits


async def test_a_client_that_resets_as_it_is_accepted_does_not_close_the_port(monkeypatch):
    loop, accepted = asyncio.get_running_loop(), asyncio.Queue()
    failures, accept = [ConnectionResetError()], loop.sock_accept

    async def fail_once(listening):
        if failures:
            raise failures.pop()
        return await accept(listening)

    monkeypatch.setattr(loop, "sock_accept", fail_once)
    monkeypatch.setattr(sockets, "HAS_NATIVE_SOCKETS", False)
    monkeypatch.setattr(sockets, "is_proactor", lambda _: True)
    close, port = await sockets.listen_for_streams(
        lambda *given: accepted.put_nowait(given), "127.0.0.1", 0
    )
    with socket.create_connection(("127.0.0.1", port)):
        stream, host = await asyncio.wait_for(accepted.get(), 10)
        stream.abort()
    close()
    assert (host, failures) == ("127.0.0.1", [])


async def test_a_udp_client_that_has_gone_does_not_stop_the_port(monkeypatch):
    """Only Windows reports the answer that could not be delivered."""
    monkeypatch.setattr(sockets, "HAS_NATIVE_SOCKETS", False)
    heard = asyncio.Queue()

    def answer(port, data, address, _):
        port.send(b"answer", address)
        heard.put_nowait(data)

    number = free_udp_port()
    port = await sockets.open_udp_port(answer, "127.0.0.1", number)
    for turn in range(3):
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.sendto(bytes([turn]) * 32, ("127.0.0.1", number))
        assert await asyncio.wait_for(heard.get(), 10) == bytes([turn]) * 32
    port.close()


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


def reserve(monkeypatch, is_reserved):
    """Refuse to bind the UDP ports that `is_reserved` picks, as Windows does for Hyper-V.

    A free port stands in for a default one, which a developer's own server may have.
    """
    bind = socket.socket.bind

    def refusing_bind(self, address):
        if self.type == socket.SOCK_DGRAM and is_reserved(address[1]):
            raise PermissionError(errno.EACCES, "forbidden by its access permissions")
        bind(self, (address[0], 0) if address[1] in (DEFAULT_PORT, DEFAULT_PORT + 1) else address)

    monkeypatch.setattr(socket.socket, "bind", refusing_bind)


async def test_a_free_port_is_found_beyond_a_reserved_range(monkeypatch):
    refused = []
    reserve(monkeypatch, lambda port: len(refused) < 100 and not refused.append(port))
    server = listeners.Listeners(Limits(), open_session=None)
    urls = await server.listen("127.0.0.1", 0)
    server.close(TickwrightError(wire.SHUTTING_DOWN, "the test is over"))
    assert len(refused) == 100 and Endpoint.parse(urls[0]).port


async def test_a_reserved_port_is_called_that(monkeypatch):
    reserve(monkeypatch, lambda port: True)
    with pytest.raises(listeners.ListenError, match="UDP port 50061: the system has reserved it"):
        await listeners.Listeners(Limits(), open_session=None).listen("127.0.0.1", DEFAULT_PORT)


@pytest.mark.parametrize(
    ("reserved", "flags", "port"),
    [(50061, {}, 0), (50062, {}, 0), (50063, {}, 50061), (50061, {"port": 50061}, 50061)],
)
def test_play_leaves_the_default_ports_if_they_are_reserved(monkeypatch, reserved, flags, port):
    reserve(monkeypatch, reserved.__eq__)
    assert play.avoiding_reserved_ports(load_settings(None, flags)).port == port


def test_udp_buffers_are_as_large_as_macos_allows():
    granted = {}

    def refuse_if_large(level, option, size):
        if size > 3 << 20:
            raise OSError(errno.ENOBUFS, "No buffer space available")
        granted[option] = size

    sockets.enlarge_udp_buffers(SimpleNamespace(setsockopt=refuse_if_large))
    assert granted == {socket.SO_RCVBUF: 2 << 20, socket.SO_SNDBUF: 2 << 20}


@pytest.mark.parametrize(
    ("soft", "most", "granted"), [(256, 61_440, [24_576]), (30_000, 30_000, [])]
)
def test_the_limit_on_files_is_raised_as_far_as_macos_allows(monkeypatch, soft, most, granted):
    resource, limits = pytest.importorskip("resource"), []

    def refuse_if_large(_, wanted):
        if wanted[0] > most:
            raise ValueError("current limit exceeds maximum limit")
        limits.append(wanted[0])

    monkeypatch.setattr(resource, "getrlimit", lambda _: (soft, 2**63 - 1))
    monkeypatch.setattr(resource, "setrlimit", refuse_if_large)
    runtime.allow_many_sockets()
    assert limits == granted


def test_ctrl_c_twice_stops_in_good_order_on_a_loop_without_signal_handlers():
    earlier, steps = signal.getsignal(signal.SIGINT), []

    async def work():
        try:
            signal.raise_signal(signal.SIGINT)
            await asyncio.Event().wait()
        finally:
            signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(0.01)
            steps.append("stopped")

    class Loop(asyncio.SelectorEventLoop):
        add_signal_handler = asyncio.AbstractEventLoop.add_signal_handler

    with asyncio.Runner(loop_factory=Loop) as runner:
        assert runner.run(runtime.until_stop_signal(work())) is None
    assert (steps, signal.getsignal(signal.SIGINT)) == (["stopped"], earlier)


def test_virtual_timers_are_exact_though_the_real_clock_is_coarse(monkeypatch):
    async def sleep():
        began = asyncio.get_running_loop().time()
        await asyncio.gather(asyncio.sleep(0.001), asyncio.sleep(0.01))
        return asyncio.get_running_loop().time() - began

    monkeypatch.setattr(time, "get_clock_info", lambda _: SimpleNamespace(resolution=1 / 64))
    assert run_virtual(sleep()) == pytest.approx(0.01)


def spin(world: World):
    while True:
        pass


def block(world: World):
    time.sleep(0.3)


def test_without_interval_timers_a_loop_is_stopped_and_a_block_is_not_progress(monkeypatch):
    monkeypatch.setattr(watchdog, "sys", SimpleNamespace(platform="win32"))
    games = (replace(walkers, systems=[each]) for each in (spin, block))
    spinning, blocking = (World(game, Setup.filled(game, 1)) for game in games)
    progress = []
    with watchdog.stopping_runaways(0.05, lambda: progress.append(1)):
        blocking.step()
        assert not progress
        with pytest.raises(OverLimit, match=r"over 0.05 s, in spin"):
            spinning.step()


def test_a_child_keeps_its_parents_pipes_from_the_code_that_it_loads():
    program = (
        "import os\n"
        "from tickwright.server.parent_pipes import take_parent_pipes\n"
        "orders, answers = take_parent_pipes()\n"
        "print('read', os.read(0, 99), flush=True)\n"
        "os.write(answers, os.read(orders, 99))"
    )
    done = subprocess.run([sys.executable, "-c", program], input=b"a\n", capture_output=True)
    assert (done.stdout, done.stderr.strip()) == (b"a\n", b"read b''")


def test_a_name_that_the_outputs_encoding_lacks_is_printed_as_an_escape(tmp_path):
    done = tickwright("new", tmp_path / "塔", env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, f"{os.sep}\\u5854" in done.stdout) == (0, True)
