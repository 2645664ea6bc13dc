"""A gateway: takes players' connections and logs them in. One gateway also holds the lobby."""

import asyncio
import time
from dataclasses import replace
from itertools import count

from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.cluster.directory import LEASE_S
from tickwright.cluster.health import health_metrics
from tickwright.gateway.auth import Authenticator
from tickwright.gateway.channel.service import ChannelService
from tickwright.gateway.election import LobbyElection
from tickwright.gateway.lobby import Lobby
from tickwright.gateway.login_turns import LoginTurns
from tickwright.gateway.services import Services
from tickwright.gateway.session import GatewaySession
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.pb import control_pb2 as control
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.security import PLAIN, Security
from tickwright.transport.web import Web

_MAX_RETURN_S = 600
_ACCEPTS_A_TURN = 512
"""How many connections each port accepts in a turn of the loop.

This is more than a turn can log in, so a crowd waits in the login queue, where players of live
matches go first. In the kernel's queue they could not be told apart.
"""


class Gateway:
    """Owns one gateway's listeners, its sessions, and its part in the election of the lobby."""

    def __init__(
        self, bus: Bus, limits: Limits, services: Services, security: Security = PLAIN
    ) -> None:
        self.bus = bus
        self.services = services
        self.stores = [services.database.health, bus.directory.health, services.archive.health]
        self.tasks = Background()
        self.is_closing = False
        self.authenticator = Authenticator(services, limits, self.tasks)
        self.login_turns = LoginTurns(bus, services.database, limits)
        self.channel = ChannelService(bus, limits, services)
        self.sessions: dict[int, GatewaySession] = {}
        """The sessions of those who have logged in, by number."""
        self.urls: list[str] = []
        self._election = LobbyElection(bus, services)
        arrivals_per_second = limits.arrivals_per_second(encrypted=bool(security.certificate))
        self._crowd_return_s = min(limits.max_connections / arrivals_per_second, _MAX_RETURN_S)
        numbers = count(1)
        self._listeners = Listeners(
            replace(limits, accepts_a_turn=_ACCEPTS_A_TURN),
            lambda connection, registry: GatewaySession(connection, registry, self, next(numbers)),
            security,
        )
        bus.handlers[control.Delivery] = self._deliver

    @property
    def lobby(self) -> Lobby | None:
        """The lobby, while this gateway holds it."""
        return self._election.lobby

    async def start(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> None:
        """Contend for the lobby, enrol with it, and listen. The bus must be open.

        On return there is a lobby, unless a store is down or slow.
        """
        self.bus.keep_enrolled(self._hello, self._report, lambda _: self.login_turns.on_enrolled())
        self.tasks.spawn(self.login_turns.run())
        await self._election.contend()
        self.tasks.spawn(self._election.run())
        await self.bus.wait_until_enrolled(LEASE_S)
        self.urls = await self._listeners.listen(host, port, advertise, web)

    def metrics(self) -> Metrics:
        """Return the gateway's metrics, with the lobby's if this gateway holds it."""
        metrics = self._listeners.metrics() | self.channel.metrics()
        metrics["cpu_seconds_total"] = time.process_time()
        metrics |= health_metrics(self.stores) | self.services.database.metrics()
        metrics["logins_waiting"] = self.login_turns.waiting
        metrics["holds_lobby"] = self.lobby is not None
        for kind, failures in self.services.hooks.failures.items():
            metrics[labelled("hook_failures_total", kind)] = failures
        return metrics | (self.lobby.metrics() if self.lobby else {})

    async def close(self) -> None:
        """Give up the lobby, and close every connection."""
        self.is_closing = True
        await self.tasks.close()
        self.login_turns.close()
        await self._election.step_down()
        self._listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the server is shutting down"))
        await asyncio.sleep(0)  # Yield once, so that the closed sessions can tell the lobby.
        self.authenticator.close()

    def _hello(self) -> control.GatewayHello:
        return control.GatewayHello(
            visitors=[each.visitor for each in self.sessions.values()],
            crowd_return_ms=int(self._crowd_return_s * 1000),
        )

    def _report(self) -> control.GatewayReport:
        return control.GatewayReport(
            metrics=self.metrics(), has_users_returning=self.login_turns.has_users_returning
        )

    def _deliver(self, delivery: control.Delivery, _: str) -> None:
        for number in delivery.sessions:
            if session := self.sessions.get(number):
                if delivery.HasField("close"):
                    del self.sessions[number]
                    session.connection.close(TickwrightError.from_wire(delivery.close))
                elif delivery.name:
                    session.on_renamed(delivery.name)
                else:
                    session.connection.send(delivery.frames)
