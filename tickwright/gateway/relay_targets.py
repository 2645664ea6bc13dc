"""Which workers a gateway may relay to. The lobby lists them, and every gateway keeps a copy.

A player names a worker, never an address. The copy outlasts the lobby and the directory, so that
players can come back to their matches while those are away.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from tickwright.cluster.background import wait_for_event
from tickwright.cluster.bus import BEAT_S, Bus
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb import control_pb2 as control
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.public_url import PublicUrl
from tickwright.transport.web import WorkerAddress

_LEAST_GAP_S = 0.05
"""The least time between calls to the lobby, however many unknown names are asked for."""


def behind_relay(hello: control.WorkerHello, public_url: PublicUrl | None) -> control.WorkerHello:
    """Put the relay's URL in place of a worker's own, so that tickets name it.

    A worker of an earlier release cannot be relayed to, and keeps its own.
    """
    if public_url and hello.HasField("relay_target"):
        hello.urls[:] = [public_url.relay_url(hello.relay_target.name)]
    return hello


def list_targets(hellos: Iterable[control.WorkerHello]) -> control.RelayTargets:
    """The lobby's answer to ListRelayTargets."""
    return control.RelayTargets(
        targets=[each.relay_target for each in hellos if each.HasField("relay_target")]
    )


class RelayTargets:
    """A gateway's copy of the lobby's list."""

    def __init__(self, bus: Bus, public_url: PublicUrl) -> None:
        self._bus = bus
        self._public_host = public_url.host
        self._workers: dict[str, WorkerAddress] = {}
        self._wanted = asyncio.Event()
        self._next_refresh = asyncio.Event()

    async def find(self, name: str) -> WorkerAddress | None:
        """Return the worker with this name.

        An unknown name may be new, so the copy is refreshed.
        """
        if name not in self._workers:
            self._wanted.set()
            await self._next_refresh.wait()
        return self._workers.get(name)

    async def follow(self) -> None:
        """Refresh the copy on every beat, until cancelled."""
        while True:
            refreshed = self._next_refresh
            self._next_refresh = asyncio.Event()
            with suppress(TickwrightError):  # There is no lobby for now, so the copy stands.
                listed = await self._bus.call(self._bus.lobby, control.ListRelayTargets(), BEAT_S)
                self._workers = {each.name: self._address_of(each) for each in listed.targets}
            refreshed.set()
            await asyncio.sleep(_LEAST_GAP_S)
            await wait_for_event(self._wanted, BEAT_S)

    def _address_of(self, target: control.RelayTarget) -> WorkerAddress:
        # A worker with no name of its own shares the gateway's, and so its certificate.
        certificate_name = target.certificate_name or self._public_host
        return WorkerAddress(Endpoint.parse(target.url), target.key, certificate_name)
