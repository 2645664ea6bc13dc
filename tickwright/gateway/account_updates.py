"""Brings the lobby and its sessions up to date with renamed, deleted and banned accounts.

A change stands once the database has it. A lobby that could not be reached hears of it once it is
back or within a minute, and a gateway that was cut off once it is back.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import islice

from tickwright.cluster.background import wait_for_event
from tickwright.cluster.errors import StoreError
from tickwright.gateway.auth import ban_error, deletion_error
from tickwright.gateway.logins import Logins
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.topics import ACCOUNT_DELETED
from tickwright.store.account_changes import AccountChanges

_CHANGES_A_PASS = 100
_USERS_A_CHECK = 500
_LOOK_EVERY_S = 60
"""How often to look for a change whose gateway died before it could tell the lobby."""


class AccountUpdates:
    """Applies each stored change to an account to the lobby's rooms, parties and sessions.

    The database says what has changed. A gateway's message only says when to look.
    """

    def __init__(
        self,
        services: Services,
        term: int,
        logins: Logins,
        restorer: Restorer,
        expel: Callable[[str, TickwrightError], None],
        forfeit_all: Callable[[str], Awaitable[None]],
    ) -> None:
        """`expel` disconnects a user from their gateway, and from any match that they watch."""
        self._changes = AccountChanges(services.database)
        self._accounts = services.accounts
        self._outbox = services.outbox
        self._term = term
        self._logins = logins
        self._restorer = restorer
        self._expel = expel
        self._forfeit_all = forfeit_all
        self._unchecked: dict[str, None] = {}
        """The users whom a gateway's hello has named, until their accounts have been read."""
        self._woken = asyncio.Event()
        self._next_pass_done = asyncio.Event()

    async def on_changed(self, _message: control.AccountsChanged, _gateway: str) -> None:
        """Answer a gateway's notice of a change, once a pass that began after it has finished."""
        self._woken.set()
        await self._next_pass_done.wait()

    def on_hello(self, user_ids: Iterable[str]) -> None:
        """Look for changes that a gateway made or missed, since it may have been cut off.

        Its users' accounts are read, since an earlier lobby may have dealt with a change and gone.
        """
        self._unchecked.update(dict.fromkeys(user_ids))
        self._woken.set()

    async def run(self) -> None:
        """Make one pass at a time, so that an earlier name is never applied after a later one."""
        done = self._next_pass_done
        try:
            while True:
                done = self._next_pass_done
                self._next_pass_done = asyncio.Event()
                with suppress(StoreError):
                    # The database logs its own outage, and the next pass tries again.
                    while await self._apply_some() == _CHANGES_A_PASS:
                        pass
                    await self._check_some()
                done.set()
                await wait_for_event(self._woken, _LOOK_EVERY_S)
        finally:
            done.set()
            self._next_pass_done.set()

    async def _apply_some(self) -> int:
        changes = await self._changes.pending(_CHANGES_A_PASS)
        for user_id, _, name in changes:
            await self._apply(user_id, name)
        if changes:
            await self._changes.forget(self._term, changes)
        return len(changes)

    async def _check_some(self) -> None:
        """Compare some unchecked users with their accounts. The rest wait for the next pass."""
        user_ids = list(islice(self._unchecked, _USERS_A_CHECK))
        if not user_ids:
            return
        for user_id, name in (await self._changes.names_now(user_ids)).items():
            if self._logins.is_online_under_other_name(user_id, name):
                await self._apply(user_id, name)
        for account in await self._accounts.banned_among(user_ids):
            # `Logins` is not told of the ban, since an operator may lift it during this wait.
            await self._restorer.wait_for(account.id)
            self._expel(account.id, ban_error(account.banned_until_ms, account.ban_reason))
        for user_id in user_ids:
            del self._unchecked[user_id]
        if self._unchecked:
            self._woken.set()

    async def _apply(self, user_id: str, name: str | None) -> None:
        await self._restorer.wait_for(user_id)
        self._logins.note_change(user_id, name)
        if name is None:
            self._expel(user_id, deletion_error())
            self._outbox.wake(ACCOUNT_DELETED)
            await self._forfeit_all(user_id)
