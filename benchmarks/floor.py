"""Runs floor.c, which makes only a swarm room's system calls, against a load of bare sockets."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import LOAD_CPU, ON_SERVER_CPU

TICK_HZ, SLICES = 30, 16
INPUT_BYTES = 5


def floor_cpu_ms(transport: str, players: int, frame_bytes: int, seconds: int) -> float:
    """CPU ms a room-tick, on "tcp" or "udp". UDP takes up to 256 players."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        source = Path(__file__).with_suffix(".c")
        subprocess.run(
            ["cc", "-O2", "-Wall", "-Werror", "-o", folder / "floor", source], check=True
        )
        servers, clients = (tcp_sockets if transport == "tcp" else udp_sockets)(players)
        for each in (*servers, *clients):
            stack.enter_context(each).setblocking(False)
        journal = stack.enter_context((folder / "journal").open("ab"))
        passed = [each.fileno() for each in (journal, *servers)]
        arguments = map(str, [folder / "floor", transport, seconds, frame_bytes, *passed])
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, [LOAD_CPU])
        command = [*ON_SERVER_CPU, *arguments]
        with subprocess.Popen(command, pass_fds=passed, stdout=subprocess.PIPE) as floor:
            play(clients, floor)
            return round(float(floor.stdout.read()), 4)


def tcp_sockets(players: int) -> tuple[list[socket.socket], list[socket.socket]]:
    servers, clients = [], []
    with socket.create_server(("127.0.0.1", 0)) as listening:
        for _ in range(players):
            clients.append(socket.create_connection(listening.getsockname()))
            servers.append(listening.accept()[0])
    for each in (*servers, *clients):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return servers, clients


def udp_sockets(players: int) -> tuple[list[socket.socket], list[socket.socket]]:
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    server.bind(("127.0.0.1", 0))
    clients = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(players)]
    for each in clients:
        each.connect(server.getsockname())
    return [server], clients


def play(clients: list[socket.socket], floor: subprocess.Popen[bytes]) -> None:
    """Each client sends an input on every tick, at its own moment in it, and reads what it has."""
    due = time.monotonic()
    for turn in count():
        if floor.poll() is not None:
            return
        for number in range(turn % SLICES, len(clients), SLICES):
            clients[number].send(bytes([number % 256]) * INPUT_BYTES)
            with suppress(BlockingIOError):
                clients[number].recv(4096)
        due += 1 / TICK_HZ / SLICES
        time.sleep(max(due - time.monotonic(), 0))
