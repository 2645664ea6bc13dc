"""The template's process: it loads the games once, and forks workers that share the result.

The supervisor sends it a message for each worker: some settings as JSON, with the descriptors of
`_Pipes`. On `reports` it answers with a line for the worker's pid, and later one for its exit
status, which only a parent can learn. If it ends without a word, the supervisor starts each worker
as a new interpreter instead.
"""

import ctypes
import gc
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from tickwright.server.logs import configure_logs, logger, send_warnings_to, stop_logs

if TYPE_CHECKING:
    from tickwright.server.worker_process import Inherited

assert sys.platform == "linux"

_PR_SET_PDEATHSIG = 1
_MAX_REQUEST_BYTES = 1 << 18
_THREAD_EXIT_S = 0.5
_POLL_S = 0.002


class _Pipes(NamedTuple):
    """The descriptors that the supervisor sent for one worker."""

    stdin: int
    stdout: int
    reports: int
    """The pipe for the worker's pid and status.

    The worker holds it open too, so that its exit shows even if the template was killed.
    """


def main() -> int:
    """Load the games and fork the workers. Returns only in a worker, with its exit status."""
    # A thread that watched for the supervisor's end would rule out forking.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    gc.disable()  # Loading makes many objects and little garbage. Each worker enables it again.
    configure_logs()
    from tickwright.server import worker_process

    settings, waiting = _read_requests()
    os.environ.update(settings["environment"])
    inherited = _load(settings)
    _fork(waiting)
    return worker_process.main(inherited)


def _fork(waiting: list[_Pipes]) -> None:
    """Fork a worker for each request, and return in each. The template stays to report exits."""
    # Exits would go unseen if a game, or whatever started the server, ignored or handled this.
    on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    reports: dict[int, int] = {}
    while waiting:
        pipes = waiting.pop()
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, on_child_exit or signal.SIG_DFL)
            _become_worker(pipes, [*reports.values(), *(end for it in waiting for end in it)])
            return
        os.close(pipes.stdin)
        os.close(pipes.stdout)
        reports[pid] = pipes.reports
        _report(pipes.reports, pid)
    _report_exits(reports)
    _exit()


def _read_requests() -> tuple[dict[str, Any], list[_Pipes]]:
    waiting: list[_Pipes] = []
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            text, descriptors, _, _ = socket.recv_fds(
                requests, _MAX_REQUEST_BYTES, len(_Pipes._fields)
            )
            if not text:
                _exit()
            waiting.append(_Pipes(*descriptors))
            for each in descriptors:
                os.set_inheritable(each, False)
            settings = json.loads(text)
            if len(waiting) == settings["workers"]:
                break
        if select.select([0], [], [], 0)[0]:  # The supervisor had ended before we could watch.
            _exit()
    nowhere = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nowhere, 0)  # A game's module may read as it is imported.
    os.close(nowhere)
    return settings, waiting


def _load(settings: dict[str, Any]) -> "Inherited":
    """Load the games for the workers to inherit, or exit.

    The template exits if loading fails, or leaves a thread, which a fork would lose, or an open
    file, which the workers would share.
    """
    from tickwright.server.worker_process import Inherited, load_games

    configure_logs(settings["log_level"], settings["log_format"])
    files = _proc_entries("fd")
    warnings: list[tuple[str, str, str, int]] = []
    send_warnings_to(lambda *warning: warnings.append(warning))
    try:
        games = load_games(settings["game"])
    except Exception:  # Each worker then loads for itself, and reports what it meets.
        _exit()
    _flush()
    give_up_at = time.monotonic() + _THREAD_EXIT_S
    while len(_proc_entries("task")) > 1 and time.monotonic() < give_up_at:
        time.sleep(_POLL_S)  # A thread is listed for a moment after it has been joined.
    left_a_thread = len(_proc_entries("task")) > 1
    if left_a_thread or _proc_entries("fd") - files:
        configure_logs(settings["log_level"], settings["log_format"])
        logger().info("loading the games left a thread or an open file, so workers are not forked")
        _exit()
    return Inherited(games, warnings)


def _proc_entries(kind: str) -> set[str]:
    """The names in /proc/self/fd or /proc/self/task: this process's files or threads."""
    with os.scandir(f"/proc/self/{kind}") as entries:
        return {each.name for each in entries}


def _become_worker(pipes: _Pipes, siblings_descriptors: list[int]) -> None:
    os.setsid()
    os.dup2(pipes.stdin, 0)
    os.dup2(pipes.stdout, 1)
    for each in (pipes.stdin, pipes.stdout, *siblings_descriptors):
        os.close(each)


def _report_exits(reports: dict[int, int]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        # A worker drains on these signals, so the template must stay to report its exit.
        signal.signal(number, signal.SIG_IGN)
    while reports:
        pid, status = os.wait()
        if pid in reports:  # A game may have started a process too.
            _report(reports[pid], os.waitstatus_to_exitcode(status))
            os.close(reports.pop(pid))


def _report(descriptor: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(descriptor, b"%d\n" % number)


def _flush() -> None:
    stop_logs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()


def _exit() -> NoReturn:
    """Exit at once, without waiting for a game's threads or running the workers' exit handlers."""
    _flush()
    os._exit(0)


if __name__ == "__main__":
    sys.exit(main())
