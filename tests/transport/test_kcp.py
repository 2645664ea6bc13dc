import asyncio
import random
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.layers import between_ends
from tests.support.play import virtual
from tickwright.protocol import encode, wire
from tickwright.testing import Conditions, run_virtual
from tickwright.testing.network import SERVER_HOST
from tickwright.transport.connectors import open_connection
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.kcp import KcpLayer, KcpTimers
from tickwright.transport.kcp_listener import listen_kcp
from tickwright.transport.kcp_segment import PUSH, Segment
from tickwright.transport.security import PLAIN


def admitting_all(accept):
    return SimpleNamespace(refusal=lambda host: None, accept=accept, count_drop=lambda reason: None)


def kcp_end():
    return between_ends(KcpLayer(1, KcpTimers()))


class Collector:
    def __init__(self):
        self.payloads = []

    def attach(self, connection):
        self.connection = connection
        connection.attach(self, 1 << 20)

    def on_frame(self, tag, payload):
        self.payloads.append(payload)

    def on_close(self, error):
        pass


def test_large_frames_cross_a_bad_network_whole_and_in_order():
    messages = [wire.Checkpoint(state=random.Random(n).randbytes(n)) for n in (1, 300_000, 50)]

    async def main():
        server, client = Collector(), Collector()
        await listen_kcp(SERVER_HOST, 9, admitting_all(server.attach), PLAIN)
        await open_connection(Endpoint("kcp", SERVER_HOST, 9), None, client.attach)
        for message in messages:
            client.connection.send(encode(message))
        await asyncio.sleep(20)
        return server.payloads

    bad = Conditions(latency_ms=80, jitter_ms=30, loss=0.2, duplication=0.1, reordering=0.1)
    assert run_virtual(main(), bad) == [each.SerializeToString() for each in messages]


async def test_only_a_well_formed_first_push_allocates_a_session():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    accepted = asyncio.Queue()
    close = await listen_kcp(*address, admitting_all(accepted.put_nowait), PLAIN)
    junk = [random.Random(size).randbytes(size) for size in range(0, 1500, 50)]
    junk += [
        Segment(1, PUSH, sn=1).pack(b"x"),
        Segment(2, PUSH, una=1).pack(b"x"),
        Segment(3, PUSH + 1).pack(),
        Segment(4, PUSH).pack(b"xyz")[:-1],
        Segment(5, PUSH).pack(b"x" * 1400),
    ]
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for datagram in (*junk, Segment(6, PUSH).pack(b"good")):
            sender.sendto(datagram, address)
        first = await asyncio.wait_for(accepted.get(), 10)
    close()
    assert (first.bytes_in, accepted.qsize()) == (4, 0)


def test_the_engine_runs_on_when_its_32_bit_clock_wraps():
    async def main():
        loop = asyncio.get_running_loop()
        loop.spend((1 << 32) / 1000 - 0.05 - loop.time())
        (sent, sender), (arriving, receiver) = kcp_end(), kcp_end()
        sender.write(b"hello")
        sent.written.clear()
        await asyncio.sleep(1)
        arriving.receive(sent.written[0], loop.time())
        return receiver.received

    assert run_virtual(main(), limit_s=1e7) == b"hello"


LEAK = """
import asyncio
from pathlib import Path
from tickwright.transport.kcp import KcpLayer, KcpTimers

async def churn(thousands):
    timers = KcpTimers()
    for _ in range(thousands):
        for conv in range(1000):
            KcpLayer(conv, timers).write(b"x" * 2000)
        await asyncio.sleep(0.02)
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])

before = asyncio.run(churn(2))
print(asyncio.run(churn(20)) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_closed_sessions_free_their_memory():
    assert int(subprocess.check_output([sys.executable, "-c", LEAK])) < 10_000  # Of 140,000 KB.


@virtual()
async def test_after_a_loss_each_datagram_makes_up_for_those_before_it():
    (sent, sender), (arriving, receiver) = kcp_end(), kcp_end()
    for message in (b"a", b"b"):
        sender.write(message)
        await asyncio.sleep(0.002)
    assert len(sent.written[0]) == len(sent.written[1])
    await asyncio.sleep(0.25)  # By now those two have timed out, and gone again.
    for message in (b"c", b"d", b"e", b"f"):
        sender.write(message)
        await asyncio.sleep(0.002)
    arriving.receive(sent.written[-4], 0)
    assert receiver.received == b"abc"
    arriving.receive(sent.written[-1], 0)
    assert receiver.received == b"abcdef"
