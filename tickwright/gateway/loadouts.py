"""Asks the studio's seat hook what enters a match with each seat."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from tickwright.gateway.external_events import pack_all, plain_events
from tickwright.gateway.hooks import Hooks, SeatAttempt
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.room import Member

Answer = control.Loadout | TickwrightError
"""The seat hook's answer for one seat: a loadout, or the refusal that its player is told."""

_MAX_REASON_CHARS = 500


async def ask_for_loadout(hooks: Hooks, manifest: wire.Manifest, attempt: SeatAttempt) -> Answer:
    """Run the seat hooks for one seat, and check their events. A bad one is the hook's failure."""
    try:
        answers = await hooks.consult("seat", attempt)
    except TickwrightError as error:
        return TickwrightError(error.code, error.message[:_MAX_REASON_CHARS])
    try:
        return pack_all(manifest, [event for each in answers for event in plain_events(each)])
    except Exception as error:  # A hook may return a generator, which can raise anything.
        hooks.note_failure("seat", error)
        return TickwrightError(wire.UNAVAILABLE, "the seat's loadout was not valid")


async def ask_for_loadouts(
    hooks: Hooks, manifest: wire.Manifest, attempts: Sequence[SeatAttempt]
) -> list[Answer]:
    """Run the seat hooks for many seats at once."""
    return await asyncio.gather(*(ask_for_loadout(hooks, manifest, each) for each in attempts))


class LateLoadouts:
    """The loadouts of those who join one match after its start.

    A joiner stays off the match's roster until their loadout is saved with the room. So no lobby
    asks the hook again for a seat that a worker has heard of, and every owner gets the same events.
    """

    def __init__(
        self, loadouts: Mapping[str, control.Loadout] | None = None, awaited: Iterable[str] = ()
    ) -> None:
        self.loadouts = dict(loadouts or {})
        """The loadouts by user id.

        Each is kept while its player has the seat, since a worker may lose ticks and need it again.
        """
        self.awaited = set(awaited)
        """The users for whom the hook has yet to answer."""
        self._unsaved: set[str] = set()

    def expect(self, user_id: str) -> None:
        """Keep a joiner off the roster, because the hook is being asked."""
        self.awaited.add(user_id)

    def on_answer(self, user_id: str, loadout: control.Loadout) -> None:
        """Keep a joiner's loadout. They stay off the roster until it is saved."""
        self.awaited.discard(user_id)
        self.loadouts[user_id] = loadout
        self._unsaved.add(user_id)

    def on_saved(self, user_id: str) -> None:
        """Let a joiner onto the roster, now that their loadout is saved."""
        self._unsaved.discard(user_id)

    def forget(self, user_id: str) -> None:
        """Forget a user who has left."""
        self.awaited.discard(user_id)
        self._unsaved.discard(user_id)
        self.loadouts.pop(user_id, None)

    def on_roster(self, members: Iterable[Member]) -> list[Member]:
        """Return the members of a room whom the match may seat."""
        held_back = self.awaited | self._unsaved
        return [each for each in members if each.user_id not in held_back]

    def by_seat(self, members: Iterable[Member]) -> dict[int, control.Loadout]:
        """Return the loadouts of these members, by seat."""
        loadouts = self.loadouts
        return {each.seat: loadouts[each.user_id] for each in members if each.user_id in loadouts}
