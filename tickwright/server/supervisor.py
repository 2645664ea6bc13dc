"""Keeps battle workers running, each in a process of its own, and replaces one that hangs.

The first are forked from a template where the platform allows. A replacement is a new interpreter,
so that it loads the code and content that are installed by then.
"""

import asyncio
import json
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.bus import BEAT_S, Bus
from tickwright.cluster.directory import LEASE_S
from tickwright.cluster.heartbeat import WorkerHeartbeat
from tickwright.cluster.heartbeat_watch import LOOK_EVERY_S, HeartbeatWatch
from tickwright.protocol.pb.control_pb2 import WorkerFault, WorkerProgress
from tickwright.server.forked_workers import ForkedWorker, Template
from tickwright.server.logs import log_warning
from tickwright.server.settings import Settings, SettingsError, worker_environment
from tickwright.server.template_launch import CAN_FORK, ONE_BLAS_THREAD
from tickwright.throttling import Backoff

log = structlog.get_logger()

_STOP_WAIT_S = 10.0
_STALLED_S = LEASE_S - BEAT_S - 2 * LOOK_EVERY_S
"""How long a worker stands still before the lobby is told of a stall.

The lobby must hear before the lease lapses, or it would hand a runaway match to another worker. The
last report may be a beat older than the stall, and seeing the stall begin takes a look.
"""
_RAN_AWAY = -getattr(signal, "SIGPROF", 1000)
"""The status of a worker that its watchdog killed."""
_FIRST_RESTART_S = 0.1
_LONGEST_RESTART_S = 10.0


@dataclass
class _Child:
    """A worker's process, and what its supervisor has heard from it."""

    process: asyncio.subprocess.Process | ForkedWorker
    heartbeat: WorkerHeartbeat
    id: str = ""
    urls: list[str] = field(default_factory=list)
    """The worker's URLs. They are empty until it is ready, which is once the lobby knows it."""
    complaint: str = ""
    """Why the worker says that it cannot run."""
    blamed: bool = False
    """Whether the lobby has been told which match the worker is stuck in. It is told only once."""

    def tell(self, orders: dict[str, Any]) -> None:
        self.write_line(json.dumps(orders))

    def write_line(self, line: str) -> None:
        assert self.process.stdin
        if not self.process.stdin.is_closing():
            self.process.stdin.write(line.encode() + b"\n")


class Supervisor:
    """Starts a host's workers, watches them, and replaces each one that exits or hangs."""

    def __init__(self, settings: Settings, bus: Bus, on_change: Callable[[], None]) -> None:
        self._settings = settings
        self._bus = bus
        self._admission: dict[str, Any] | None = None
        self._launched = asyncio.Event()
        self._on_change = on_change
        self._start_decided = asyncio.Event()
        """Set when every worker is ready, or when one has failed before that."""
        self._failure = ""
        self._children: dict[int, _Child] = {}
        self._template: Template | None = None
        self._stopping = False
        self._tasks = Background()

    def ready_workers(self) -> dict[int, list[str]]:
        """The URLs of each worker that is ready, by pid."""
        children = [self._children[index] for index in sorted(self._children)]
        return {each.process.pid: each.urls for each in children if each.urls}

    async def launch(self) -> None:
        """Start the processes. They load their games, and then wait to be admitted."""
        if CAN_FORK:
            with suppress(OSError):  # Starting a worker then fails too, and says why.
                self._template = Template(self._settings)
        for index in range(self._settings.workers):
            self._tasks.spawn(self._keep_worker(index))
        if not self._template:
            await self._launched.wait()

    async def admit(self, admission: dict[str, Any]) -> None:
        """Tell the workers where the gateway is, so that they listen and join it.

        Returns when every worker is ready, and raises if one fails before that.
        """
        self._admission = admission
        for child in self._children.values():
            child.tell(admission)
        await self._start_decided.wait()
        if self._failure:
            raise SettingsError(self._failure)

    async def close(self) -> None:
        """Kill whatever still runs."""
        self._stopping = True
        await self._tasks.close()
        if self._template:
            await self._template.close()

    async def stop(self, how: str) -> None:
        """Tell the workers to suspend, finish or end their matches, and wait for them to exit."""
        self._stopping = True
        for child in self._children.values():
            if child.urls:
                child.write_line(how)
            else:
                with suppress(ProcessLookupError):
                    child.process.kill()
        timeout_s = _STOP_WAIT_S + (self._settings.drain_timeout_s if how == "finish" else 0)
        exits = [asyncio.create_task(each.process.wait()) for each in self._children.values()]
        if exits:
            await asyncio.wait(exits, timeout=timeout_s)
        await self.close()

    async def _keep_worker(self, index: int) -> None:
        """Run the worker at one index, and restart it with a growing wait until told to stop."""
        loop = asyncio.get_running_loop()
        backoff = Backoff(_FIRST_RESTART_S, _LONGEST_RESTART_S)
        template = self._template
        while not self._stopping:
            began = loop.time()
            try:
                with TemporaryDirectory(prefix="tickwright-", ignore_cleanup_errors=True) as folder:
                    path = Path(folder, "heartbeat")
                    with closing(WorkerHeartbeat(path)) as heartbeat:
                        status, complaint = await self._run_worker(index, heartbeat, path, template)
            except OSError as error:
                status = 1
                complaint = f"cannot start battle worker {index}: {error}"
            template = None
            why = complaint or f"battle worker {index} exited with status {status}"
            if status == _RAN_AWAY:
                why += ": compiled code ran past max_tick_s"
            if not (self._start_decided.is_set() or self._stopping):
                self._failure = why
                self._launched.set()
                self._start_decided.set()
                return
            if self._failure:
                return
            if status and not self._stopping:
                log.error("trouble with a worker", error=why)
            was_steady = status == 0 or loop.time() - began > _LONGEST_RESTART_S
            if was_steady:
                backoff.reset()
            await backoff.wait()

    async def _run_worker(
        self,
        index: int,
        heartbeat: WorkerHeartbeat,
        heartbeat_path: Path,
        template: Template | None,
    ) -> tuple[int, str]:
        """Run one process until it exits. Returns its status, and what it complained of."""
        process = (await template.fork() if template else None) or await _new_interpreter()
        assert process.stdin and process.stdout
        child = self._children[index] = _Child(process, heartbeat)
        watching = self._tasks.spawn(self._watch(child))
        try:
            settings = self._settings.for_worker()
            child.tell({"settings": settings, "index": index, "heartbeat": str(heartbeat_path)})
            if self._admission:
                child.tell(self._admission)
            if len(self._children) == self._settings.workers:
                self._launched.set()
            async for line in process.stdout:
                self._on_line(child, json.loads(line))
            return await process.wait(), child.complaint
        finally:
            watching.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            process.stdin.close()
            del self._children[index]
            self._report_fault(child, exited=True)
            self._on_change()

    def _on_line(self, child: _Child, news: dict[str, Any]) -> None:
        """Take in a line from a worker: a warning, its readiness, or why it cannot run."""
        if "warning" in news:
            log_warning(*news["warning"])
            return
        child.id = news.get("id", child.id)
        child.urls = news.get("urls", child.urls)
        child.complaint = news.get("complaint", "")
        self._on_change()
        if len(self.ready_workers()) == self._settings.workers:
            self._start_decided.set()

    async def _watch(self, child: _Child) -> None:
        """Kill a worker if it hangs, and renew its lease while it is only too busy to report."""
        watch = HeartbeatWatch(child.heartbeat)
        while watch.still_s < self._settings.hang_timeout_s:
            await asyncio.sleep(LOOK_EVERY_S)
            watch.look()
            child.blamed &= watch.still_s > 0
            if watch.is_too_busy_to_report:
                self._bus.notify(self._bus.lobby, WorkerProgress(worker_id=child.id))
            if watch.still_s >= _STALLED_S and not child.blamed:
                self._report_fault(child, exited=False)
        log.error("a worker has hung; killing it", worker=child.id, match=child.heartbeat.match_id)
        with suppress(ProcessLookupError):
            child.process.kill()

    def _report_fault(self, child: _Child, *, exited: bool) -> None:
        """Tell the lobby that a worker has stalled or exited, and in which match."""
        runaway = child.process.returncode == _RAN_AWAY
        culprit = child.heartbeat.match_id if runaway or not child.blamed else ""
        child.blamed = True
        fault = WorkerFault(worker_id=child.id, exited=exited, match_id=culprit, runaway=runaway)
        self._bus.notify(self._bus.lobby, fault)


async def _new_interpreter() -> asyncio.subprocess.Process:
    """Start a worker's process. Raises OSError."""
    # In its own process group, the worker hears of Ctrl-C only from the supervisor.
    own_group: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        own_group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    try:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "tickwright.server.worker_process"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ONE_BLAS_THREAD | worker_environment(),
            **own_group,
        )
    except NotImplementedError:
        raise OSError(
            "this event loop cannot start processes; on Windows, use asyncio's default loop"
        ) from None
