"""A Redis and a PostgreSQL of the tests' own, on free ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
import redis

from tests.support.processes import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Service:
    """It can be stopped and started again, at the same address."""

    process = None

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options
        )
        wait_for(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, f"{self.command[0]} did not start"

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(30)


class Redis(Service):
    stop_signal = signal.SIGKILL

    def __init__(self, folder, also_on=()):
        program = shutil.which("redis-server") or pytest.skip("needs redis-server on the PATH")
        self.port, self.options, self._databases = free_port(), {"cwd": folder}, 0
        self.command = [program, "--port", str(self.port), "--save", "", "--databases", "1000"]
        self.command += ["--protected-mode", "no", "--bind", "127.0.0.1", *also_on]

    def answers(self):
        with suppress(redis.RedisError), redis.Redis(port=self.port, retry=None) as client:
            return client.ping()

    def fresh(self):
        self._databases += 1
        return f"redis://127.0.0.1:{self.port}/{self._databases}"


class Postgres(Service):
    stop_signal = signal.SIGINT

    def __init__(self, folder, also_on=()):
        found = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
        initdb = shutil.which("initdb", path=":".join(found)) or pytest.skip("needs PostgreSQL")
        self.port, self.options = free_port(), {"cwd": folder}
        if os.getuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            self.options["user"] = "nobody"
        flags = ["-D", folder, "-U", "tickwright", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *flags], check=True, capture_output=True, **self.options)
        with Path(folder, "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        self.command = [Path(initdb).with_name("postgres"), "-D", folder, "-F", "-k", ""]
        self.command += ["-p", str(self.port), "-h", ",".join(["127.0.0.1", *also_on])]

    def url(self, name):
        return f"postgresql://tickwright:hunter2@127.0.0.1:{self.port}/{name}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def fresh(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running(kind, also_on=()):
    with TemporaryDirectory(prefix="tickwright-service-") as folder:
        service = kind(folder, also_on)
        try:
            service.start()
            yield service
        finally:
            service.stop()
