"""Launches the template: the process that loads the games once, and forks the first workers.

The command line does this before it has read its flags, so this imports next to nothing.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

CAN_FORK = sys.platform == "linux"
"""macOS has `fork` too, but its system libraries are not safe after one."""
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
WITHHELD = ("TICKWRIGHT_", "PG")
"""The prefixes of the variables that a template is not given, as they may hold secrets.

The harmless ones are sent to each worker later.
"""


class Launched(NamedTuple):
    """The process of a worker template that has been started."""

    process: subprocess.Popen[bytes]
    requests: socket.socket
    """The template's standard input, which takes one message for each worker."""

    def end(self) -> None:
        """Kill the template and wait for it. This blocks."""
        self.process.kill()
        self.process.wait()
        self.requests.close()


_spare: list[Launched] = []


def launch_template() -> Launched:
    """Return the template that `head_start` launched, or else launch a new one."""
    if _spare:
        return _spare.pop()
    harmless = {name: it for name, it in os.environ.items() if not name.startswith(WITHHELD)}
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tickwright.server.worker_template"],
            stdin=theirs.fileno(),
            stdout=2,  # A game's prints are logs.
            start_new_session=True,
            env=ONE_BLAS_THREAD | harmless,
        )
    return Launched(process, ours)


@contextmanager
def head_start() -> Iterator[None]:
    """Have a template import its libraries while this process imports its own."""
    if CAN_FORK:
        with suppress(OSError):  # The supervisor tries again, and reports it.
            _spare.append(launch_template())
    try:
        yield
    finally:
        if _spare:
            _spare.pop().end()
