"""Runs the command line, and real servers, in processes of their own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "tickwright"]


def tickwright(*arguments, env=None, cwd=ROOT):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=180,
    )
    if "--json" in arguments and done.stdout:
        done.lines = [json.loads(line) for line in done.stdout.splitlines()]
        done.summary = done.lines[-1]
    return done


def wait_for(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.05)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.returncode == 0 and not state.stdout.strip().startswith("Z")


@contextmanager
def serving(folder, *flags, prefix=(), role="serve"):
    ready, log = folder / "ready.json", folder / "server.log"
    folder.mkdir(exist_ok=True)
    ready.unlink(missing_ok=True)
    flags = ["--port", 0, "--data-dir", folder / "data", "--ready-file", ready, *flags]
    with log.open("w") as errors:
        command = [*prefix, *COMMAND, role, *map(str, flags)]
        process = subprocess.Popen(command, stderr=errors, cwd=ROOT, start_new_session=True)
    try:
        wait_for(lambda: ready.exists() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield SimpleNamespace(
            process=process,
            log=log,
            data=folder / "data",
            read_ready=lambda: json.loads(ready.read_text()),
            **json.loads(ready.read_text()),
        )
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()


def http(server, path, body=None, token=None, trust=None, method=None):
    """The status and the body, parsed if it is JSON. By default it bears the admin token."""
    token = (server.data / "admin-token").read_text().strip() if token is None else token
    data = None if body is None else json.dumps(body).encode()
    request = Request(server.http + path, data, {"Authorization": f"Bearer {token}"}, method=method)
    try:
        response = build_opener(ProxyHandler({}), HTTPSHandler(context=trust)).open(
            request, timeout=30
        )
    except HTTPError as refusal:
        response = refusal
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.load(response) if is_json else response.read()
