import asyncio
import random
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tickwright.protocol import encode, wire
from tickwright.testing import Conditions, run_virtual
from tickwright.testing.network import SERVER_HOST
from tickwright.transport.connection import Endpoint
from tickwright.transport.kcp import connect_kcp
from tickwright.transport.kcp_engine import PUSH, Engine, Segment
from tickwright.transport.kcp_listener import listen_kcp
from tickwright.transport.security import PLAIN


def open_door(accept):
    return SimpleNamespace(refusal=lambda host: None, accept=accept, note_drop=lambda reason: None)


class Collector:
    def __init__(self):
        self.payloads = []

    def attach(self, connection):
        self.connection, connection.receiver = connection, self
        connection.decoder.max_bytes = 1 << 20

    def on_frame(self, tag, payload):
        self.payloads.append(payload)

    def on_close(self, error):
        pass


def test_large_frames_cross_a_bad_network_whole_and_in_order():
    messages = [wire.Checkpoint(state=random.Random(n).randbytes(n)) for n in (1, 300_000, 50)]

    async def main():
        server, client = Collector(), Collector()
        await listen_kcp(SERVER_HOST, 9, open_door(server.attach), PLAIN)
        await connect_kcp(Endpoint("kcp", SERVER_HOST, 9), None, client.attach)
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
    close = await listen_kcp(*address, open_door(accepted.put_nowait), PLAIN)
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
    now, datagrams = (1 << 32) / 1000 - 0.05, []
    sender, receiver = Engine(1, datagrams.append, now), Engine(1, lambda _: None, now)
    sender.send(b"hello", now)
    datagrams.clear()
    sender.flush(now + 1)
    assert receiver.receive(datagrams[0]) == b"hello"


LEAK = """
from pathlib import Path
from tickwright.transport.kcp_engine import Engine

def churn(count):
    for conv in range(count):
        engine = Engine(conv, len, 0)
        engine.send(b"x" * 2000, 0)
        engine.release()
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])

before = churn(1000)
print(churn(20_000) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_closed_sessions_free_their_memory():
    assert int(subprocess.check_output([sys.executable, "-c", LEAK])) < 2000  # Of 140,000 KB.


def test_after_a_loss_each_datagram_makes_up_for_those_before_it():
    sent = []
    sender, receiver = Engine(1, sent.append, 0), Engine(1, len, 0)
    sender.send(b"a", 0)
    sender.send(b"b", 0.001)
    assert len(sent[0]) == len(sent[1])
    sender.send(b"c", 1)  # By now the first two have timed out, and go again.
    assert receiver.receive(sent[-1]) == b"abc"
    for step, message in enumerate([b"d", b"e", b"f"], 1):
        sender.send(message, 1 + step / 1000)
    assert receiver.receive(sent[-1]) == b"def"
