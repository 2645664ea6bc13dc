"""The supervisor's side of the template, from which it has its first workers forked.

`worker_template.py` is the other side, and describes what they say to each other.
"""

import asyncio
import json
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from io import FileIO

import structlog

from tickwright.server.settings import Settings, worker_environment
from tickwright.server.template_launch import WITHHELD, launch_template

log = structlog.get_logger()

_RETRY_S = 0.01
_UNKNOWN_STATUS = 255
"""The exit status of a worker that outlived its template, as in `multiprocessing`."""


class ForkedWorker:
    """A worker that the template forked, with what a supervisor uses of an asyncio `Process`."""

    def __init__(
        self,
        pid: int,
        stdin: asyncio.StreamWriter,
        stdout: asyncio.StreamReader,
        reports: asyncio.StreamReader,
    ) -> None:
        self.pid = pid
        self.stdin = stdin
        self.stdout = stdout
        self.returncode: int | None = None
        self._exit = asyncio.create_task(self._read_status(reports))

    async def wait(self) -> int:
        """Wait for the worker to exit, and return its status."""
        return await asyncio.shield(self._exit)

    def kill(self) -> None:
        """Send the worker SIGKILL, unless it has exited."""
        if sys.platform == "linux" and self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)

    async def _read_status(self, reports: asyncio.StreamReader) -> int:
        self.returncode = int(await reports.readline() or _UNKNOWN_STATUS)
        return self.returncode


class Template:
    """Loads the games, forks `settings.workers` workers, and ends when they all have."""

    def __init__(self, settings: Settings) -> None:
        needed = {"workers", "game", "log_level", "log_format"}
        request = settings.model_dump(mode="json", include=needed)
        request["environment"] = {
            name: value for name, value in worker_environment().items() if name.startswith(WITHHELD)
        }
        self._request = json.dumps(request).encode()
        self._launched = launch_template()
        self._launched.requests.setblocking(False)
        self._closing = False
        threading.Thread(target=self._reap, name="template", daemon=True).start()

    async def fork(self) -> ForkedWorker | None:
        """Return a forked worker, once all have been asked for, or None if the template gave up."""
        with ExitStack() as ours:
            with ExitStack() as theirs:
                orders, its_stdin = socket.socketpair()
                theirs.enter_context(its_stdin)
                ours.enter_context(orders)
                stdout, its_stdout = await _pipe(ours, theirs)
                reports, its_reports = await _pipe(ours, theirs)
                await self._send([its_stdin.fileno(), its_stdout, its_reports])
            if not (pid := await reports.readline()):
                return None
            _, stdin = await asyncio.open_connection(sock=orders)
            ours.pop_all()
        return ForkedWorker(int(pid), stdin, stdout, reports)

    async def close(self) -> None:
        """End the template's process."""
        self._closing = True
        await asyncio.to_thread(self._launched.end)

    async def _send(self, descriptors: list[int]) -> None:
        if sys.platform != "linux":
            raise OSError("only Linux forks its workers")
        while True:
            try:
                socket.send_fds(self._launched.requests, [self._request], descriptors)
            except BlockingIOError:
                await asyncio.sleep(_RETRY_S)
            except ConnectionError:  # The template has ended, so nothing will be reported.
                return
            else:
                return

    def _reap(self) -> None:
        status = self._launched.process.wait()
        if status and not self._closing:
            log.warning("the process that forks workers died", status=status)


async def _pipe(ours: ExitStack, theirs: ExitStack) -> tuple[asyncio.StreamReader, int]:
    """Make a pipe, and return both ends. The reader closes by itself once every writer has."""
    reading, writing = os.pipe()
    theirs.callback(os.close, writing)
    reader = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), FileIO(reading)
    )
    ours.callback(transport.close)
    return reader, writing
