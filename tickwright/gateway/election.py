"""Which gateway holds the lobby: the one that has the directory's lease."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import structlog

from tickwright.cluster.bus import BEAT_S, Bus
from tickwright.cluster.directory import EVERYONE, LEASE_S
from tickwright.cluster.errors import StoreError
from tickwright.gateway.lobby import Lobby
from tickwright.gateway.saved_lobby import SavedLobby
from tickwright.gateway.services import Services
from tickwright.protocol.pb import control_pb2 as control

log = structlog.get_logger()

_CONTEND_EVERY_S = 0.25


class LobbyElection:
    """One gateway's part in the election: takes the lease when free, and opens a lobby under it."""

    def __init__(self, bus: Bus, services: Services) -> None:
        self.lobby: Lobby | None = None
        """The lobby, while this gateway holds it."""
        self._bus = bus
        self._services = services
        self._loop = asyncio.get_running_loop()
        self._renewed_at = 0.0
        """When this gateway last asked for the lease. The lease runs from no earlier than this."""
        self._partly_read: SavedLobby | None = None
        """What a failed attempt to open the lobby had read, for the next attempt to continue."""

    async def run(self) -> None:
        """Contend for the lease, or renew it, until cancelled."""
        while True:
            await asyncio.sleep(self._until_renewal_s() if self.lobby else _CONTEND_EVERY_S)
            await self.contend()

    async def contend(self) -> None:
        """Take or renew the lease once, and open or close the lobby to match."""
        can_lead = self.lobby is not None or not self._services.database.failure
        has_lease = can_lead and await self._hold_lease()
        if self.lobby is None:
            if has_lease:
                await self._open()
            elif self._bus.lobby:
                self._partly_read = None
        elif self.lobby.is_deposed or not has_lease:
            log.warning("giving up the lobby", term=self._bus.term)
            await self.step_down()
        if self.lobby:
            self._bus.notify(EVERYONE, control.Leading())

    async def step_down(self) -> None:
        """Close the lobby, if this gateway holds it, and free the lease for another."""
        if lobby := self.lobby:
            self.lobby = None
            # The next lobby shuts out this one's writes, so it must wait until they are done.
            await self._renewing(lobby.close(), needs_lease=False)
            await self._bus.directory.release()

    def _until_renewal_s(self) -> float:
        """Return the time until a beat has passed since the last request for the lease.

        The answer's time would not do, since an answer comes late when the loop is busy.
        """
        return max(self._renewed_at + BEAT_S - self._loop.time(), 0)

    async def _hold_lease(self) -> bool:
        self._renewed_at = self._loop.time()
        return self._bus.up and await self._bus.directory.hold(LEASE_S)

    async def _open(self) -> None:
        services = self._services
        saved = self._partly_read or SavedLobby(services.database, services.results)
        self._partly_read = saved
        try:
            await self._renewing(saved.read_live(), needs_lease=True)
            self._partly_read = None
            self.lobby = await self._restore(saved)
        except StoreError as error:
            log.error("the lobby cannot be opened", error=str(error))
            await self._bus.directory.release()
        else:
            log.info("holding the lobby", term=saved.term)

    async def _restore(self, saved: SavedLobby) -> Lobby:
        lobby = Lobby(self._bus, self._services, saved)
        try:
            await self._renewing(lobby.restore_live(), needs_lease=True)
            if not await self._hold_lease():
                raise StoreError("its lease could not be renewed")
        except BaseException:
            await lobby.close()
            raise
        lobby.serve()
        return lobby

    async def _renewing(self, work: Coroutine[Any, Any, None], *, needs_lease: bool) -> None:
        """Do some work, and renew the lease on every beat meanwhile.

        A distant database, or many matches, can take longer than the lease lasts. Another gateway
        would then begin a later term, and lose its own lease in the same way, without end.
        If the work `needs_lease`, losing that cancels it and raises StoreError.
        """
        working = asyncio.create_task(work)
        try:
            while True:
                await asyncio.wait([working], timeout=self._until_renewal_s())
                if working.done():
                    return working.result()
                if not await self._hold_lease() and needs_lease:
                    raise StoreError("its lease could not be renewed")
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)
