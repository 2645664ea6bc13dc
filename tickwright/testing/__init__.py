"""Tools for testing games and clients without sockets or sleeps. See docs/testing.md."""

from tickwright.server.simulation import simulate
from tickwright.sim.checks import DeterminismError
from tickwright.sync.journal import JournalError
from tickwright.sync.replay import Replay
from tickwright.testing.cpu import with_cpu_cost
from tickwright.testing.loop import run_virtual, virtual_network
from tickwright.testing.server import virtual_server
from tickwright.testing.skirmish import Skirmish
from tickwright.testing.upgrades import upgraded
from tickwright.transport.conditions import Conditions

__all__ = [
    "Conditions",
    "DeterminismError",
    "JournalError",
    "Replay",
    "Skirmish",
    "run_virtual",
    "simulate",
    "upgraded",
    "virtual_network",
    "virtual_server",
    "with_cpu_cost",
]
