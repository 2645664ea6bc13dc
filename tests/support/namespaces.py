"""Hosts in network namespaces of their own, on a bridge that has no way out."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

CORE = "10.77.0.1"


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


def _enter(file):
    assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0, "cannot enter the namespace"


@contextmanager
def hosts(*names):
    """Yields them by name. Meanwhile this thread, and all that it starts, is at CORE."""
    core = f"tickwright-{os.getpid()}-core"
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", core]).returncode:
        pytest.skip("needs root and iproute2 to make network namespaces")
    with ExitStack() as stack:
        stack.callback(ip, f"netns delete {core}")
        for words in (
            "link add net address 02:00:00:00:00:01 type bridge",
            f"addr add {CORE}/24 dev net",
            "link set net up",
            "link set lo up",
        ):
            ip(f"-n {core} {words}")
        made = {}
        for number, name in enumerate(names, 2):
            space, address = f"tickwright-{os.getpid()}-{name}", f"10.77.0.{number}"
            ip(f"netns add {space}")
            stack.callback(ip, f"netns delete {space}")
            ip(f"-n {core} link add {name} master net up type veth peer eth0 netns {space}")
            for words in (f"addr add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                ip(f"-n {space} {words}")
            made[name] = SimpleNamespace(
                address=address,
                prefix=["ip", "netns", "exec", space],
                # Off the bridge its packets vanish, and neither end sees its link go down.
                unplug=lambda name=name: ip(f"-n {core} link set {name} nomaster"),
                plug=lambda name=name: ip(f"-n {core} link set {name} master net"),
            )
        stack.callback(_enter, stack.enter_context(Path("/proc/thread-self/ns/net").open()))
        _enter(stack.enter_context(Path("/run/netns", core).open()))
        yield made
