"""What a request's handlers are given, and the checks that several kinds of request share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tickwright.gateway.hooks import JoinAttempt, PickAttempt
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.ongoing_matches import OngoingMatches
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.presence import Presence
from tickwright.gateway.restorer import Needs
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.services import Services
from tickwright.gateway.worlds import Worlds
from tickwright.protocol import TickwrightError, wire
from tickwright.room.text import MAX_NAME_CHARS, clean_text
from tickwright.store.ratings import NEWCOMER


@dataclass(frozen=True)
class LobbyParts:
    """The parts of the lobby that requests read and change."""

    services: Services
    presence: Presence
    fleet: Fleet
    rooms: Rooms
    matchmaker: Matchmaker
    worlds: Worlds
    ongoing: OngoingMatches


@dataclass
class Call:
    """One user's request, and what preparing it has found out."""

    lobby: LobbyParts
    user_id: str
    name: str
    request: Any
    rating: int = NEWCOMER
    ongoing: Sequence[wire.OngoingMatch] = ()
    woken_world: HostedRoom | None = None


Prepare = Callable[[Call], Awaitable[None]]


class Handler(NamedTuple):
    """The two steps of one kind of request."""

    act: Callable[[Call], Any]
    """Makes the checks and the change, and returns the reply, or None for a plain Done.

    It is a coroutine function only if the change has to be made in the database.
    """
    prepare: Prepare | None = None
    """Does all the waiting, and changes nothing that the player asked for."""
    needs: Needs = Needs.OWN_RECORDS
    """How much of the saved lobby must be restored first, just after a change of lobby.

    A request that looks up a code, or makes a room or a party, needs `ALL_READ`.
    """


Handlers = dict[Any, Handler]
"""Handlers by the type of their request."""


async def consult_join_hook(call: Call, how: str, spec: RoomSpec, room_id: str = "") -> None:
    """Ask the studio whether the user may enter. Raises REFUSED or UNAVAILABLE."""
    attempt = JoinAttempt(
        user_id=call.user_id,
        name=call.name,
        how=how,
        game=spec.game.name,
        mode=spec.settings.mode,
        seats=spec.settings.seats,
        options=dict(spec.settings.options),
        region=spec.region,
        room_id=room_id,
    )
    await call.lobby.services.hooks.consult("join", attempt)


async def consult_pick_hook(call: Call, manifest: wire.Manifest) -> None:
    """Check the request's pick, and ask the studio about it. Raises TickwrightError."""
    pick = call.request.pick
    picks = manifest.picks
    if pick < len(picks):
        attempt = PickAttempt(
            user_id=call.user_id, name=call.name, game=manifest.name, pick=picks[pick]
        )
        await call.lobby.services.hooks.consult("pick", attempt)
    elif pick:
        why = f"no pick {pick}; the game has {len(picks)}"
        raise TickwrightError(wire.INVALID_ARGUMENT, why)


def region_of(request: wire.FindMatch | wire.Play) -> str:
    """Return a request's region, cleaned and in lower case. Raises RoomError."""
    return clean_text(request.region, "region", MAX_NAME_CHARS, optional=True).casefold()
