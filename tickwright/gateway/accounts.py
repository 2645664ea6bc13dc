"""Accounts as a studio's own code and the admin API use them: `server.accounts`."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from tickwright.cluster.bus import Bus
from tickwright.gateway.binding import Binding
from tickwright.gateway.messages import coded
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.errors import RoomError
from tickwright.room.text import clean_text


class Accounts:
    """Reads, renames, exports and deletes accounts. No hook is asked.

    Each call raises TickwrightError: NOT_FOUND if there is no such account, and UNAVAILABLE if the
    database fails. A change may then have been made, and is safe to ask for again.
    """

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    async def get(self, user_id: str) -> dict[str, Any]:
        """Return a summary of an account.

        Its keys are `id`, `name`, `guest`, `seen_at_ms`, `ban`, `logins` and `ratings`.
        """
        with self._binding.gateway() as gateway:
            return await gateway.services.account_export.summary(user_id)

    async def rename(self, user_id: str, name: str) -> str:
        """Change an account's name, and return it as it was stored.

        Raises INVALID_ARGUMENT for a name that a player could not have.
        """
        if not isinstance(name, str):
            why = f"name: it should be text, not {type(name).__name__}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        with self._binding.gateway() as gateway:
            try:
                name = clean_text(name, "name", gateway.services.options.max_name_chars)
            except RoomError as error:
                raise coded(error) from None
            await gateway.services.accounts.rename(user_id, name)
            await tell_lobby_of_change(gateway.bus)
        return name

    async def export(self, user_id: str) -> AsyncIterator[str]:
        """Yield all that is stored on an account, as pieces of the text of one JSON object."""
        after = ""
        while True:
            with self._binding.gateway() as gateway:
                part = await gateway.services.account_export.part(user_id, after)
            yield part.text
            after = part.next
            if not after:
                return

    async def delete(self, user_id: str) -> None:
        """Delete an account and its data, and disconnect its player. A repeat is no error."""
        with self._binding.gateway() as gateway:
            await gateway.services.account_deletion.delete(user_id)
            await tell_lobby_of_change(gateway.bus)


async def tell_lobby_of_change(bus: Bus) -> None:
    """Wait for the lobby to act on a rename or a deletion that has been stored.

    It is no failure if the lobby cannot now, since it finds the change in the database later.
    """
    with suppress(TickwrightError):
        await bus.call(bus.lobby, control.AccountsChanged())
