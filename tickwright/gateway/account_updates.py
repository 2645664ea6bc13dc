"""Brings the lobby up to date with accounts that have been renamed or deleted, at any gateway."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tickwright.cluster.background import wait_for_event
from tickwright.cluster.errors import StoreError
from tickwright.gateway.auth import deletion_error
from tickwright.gateway.logins import Logins
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.topics import ACCOUNT_DELETED
from tickwright.store.account_changes import AccountChanges

_CHANGES_A_PASS = 100
_LOOK_EVERY_S = 60
"""For a change whose gateway died before it could say so."""


class AccountUpdates:
    """The database says what has changed. A gateway's message only says when to look."""

    def __init__(
        self,
        services: Services,
        term: int,
        logins: Logins,
        restorer: Restorer,
        expel: Callable[[str, TickwrightError], None],
    ) -> None:
        """`expel` disconnects a user from their gateway, and from any match that they watch."""
        self._changes = AccountChanges(services.database)
        self._outbox = services.outbox
        self._term = term
        self._logins = logins
        self._restorer = restorer
        self._expel = expel
        self._woken = asyncio.Event()
        self._next_pass_done = asyncio.Event()

    async def on_changed(self, _message: control.AccountsChanged, _gateway: str) -> None:
        """Answer after a pass that began once the sender's change was stored."""
        self.wake()
        await self._next_pass_done.wait()

    def wake(self) -> None:
        """Look for changes now, since a gateway may have been unable to tell of one."""
        self._woken.set()

    async def run(self) -> None:
        """Make one pass at a time, so that an earlier name is never applied after a later one."""
        done = self._next_pass_done
        try:
            while True:
                done = self._next_pass_done
                self._next_pass_done = asyncio.Event()
                with suppress(StoreError):  # The database reports it, and the next pass goes on.
                    while await self._apply_some() == _CHANGES_A_PASS:
                        pass
                done.set()
                await wait_for_event(self._woken, _LOOK_EVERY_S)
        finally:
            done.set()
            self._next_pass_done.set()

    async def _apply_some(self) -> int:
        changes = await self._changes.pending(_CHANGES_A_PASS)
        for user_id, _, name in changes:
            await self._restorer.wait_for(user_id)
            self._logins.note_change(user_id, name)
            if name is None:
                self._expel(user_id, deletion_error())
                self._outbox.wake(ACCOUNT_DELETED)
        if changes:
            await self._changes.forget(self._term, changes)
        return len(changes)
