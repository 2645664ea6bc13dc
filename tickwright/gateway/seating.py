"""Takes a room's members past the seat hook, and into its match."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tickwright.gateway.hooks import SeatAttempt
from tickwright.gateway.loadouts import LateLoadouts, ask_for_loadout, ask_for_loadouts
from tickwright.gateway.messages import member_message
from tickwright.gateway.placement.state import Placement
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.room import Member, Phase
from tickwright.room.world_room import WorldRoom

if TYPE_CHECKING:
    from tickwright.gateway.hosted_room import HostedRoom, RoomRegistry


class Seating:
    """Launches one room's matches, and keeps each one's roster.

    Whatever waits for a hook is a task of its own, and looks at the room afresh afterwards.
    """

    def __init__(self, registry: "RoomRegistry", hosted: "HostedRoom") -> None:
        self._registry = registry
        self._hosted = hosted
        self._room = hosted.room
        self._hooks = registry.services.hooks
        self._starting: asyncio.Task[None] | None = None
        """The task that asks the seat hook, while the room is starting and has no match yet."""
        self._late = LateLoadouts()
        self._unconfirmed: set[str] = set()
        """Late joiners whose seat the match's worker has yet to confirm."""
        self._refusal_codes: dict[str, wire.ErrorCode] = {}
        """By user id, the error code for each refused member, until the member is told."""

    def is_confirmed(self, user_id: str) -> bool:
        """Whether a user may have a ticket.

        A late joiner may not until the worker has their seat.
        """
        return user_id not in self._unconfirmed

    def start(self) -> None:
        """Launch a match for a room that is starting, unless that is under way."""
        if self._starting:
            return
        match_id = secrets.token_hex(8)
        if isinstance(self._room, WorldRoom):  # A world starts empty, and everyone joins it late.
            self._hosted.launch(match_id, {})
            self.admit(*self._room.members.values())
        elif self._hosted.reservation or self._hooks.has("seat"):
            self._starting = self._registry.tasks.spawn(self._seat_starters(match_id))
        else:
            self._hosted.launch(match_id, {})

    def cancel_start(self) -> None:
        """Stop asking the hook, because the room is no longer starting."""
        if self._starting:
            self._starting.cancel()
            self._starting = None

    def admit(self, *members: Member) -> None:
        """Give those who joined during a battle their seats in it."""
        if members and (placement := self._hosted.placement):
            for member in members:
                self._unconfirmed.add(member.user_id)
                if self._hooks.has("seat"):
                    self._late.expect(member.user_id)
                self._registry.tasks.spawn(self._seat_late(placement, member))
            self.tell_roster()

    def take_new_bots(self) -> list[Member]:
        """The bots that a world has added since the last call."""
        return self._room.take_new_bots() if isinstance(self._room, WorldRoom) else []

    def on_match_failed(self) -> None:
        """Have a world's members leave with an error, since a world has no lobby to go back to."""
        if isinstance(self._room, WorldRoom):
            self._refusal_codes = dict.fromkeys(self._room.members, wire.UNAVAILABLE)

    def release(self, user_id: str) -> wire.ErrorCode | None:
        """Forget a member who has gone. Returns an error code if the seat hook refused them."""
        self._unconfirmed.discard(user_id)
        self._late.forget(user_id)
        return self._refusal_codes.pop(user_id, None)

    def tell_roster(self) -> None:
        """Send the match its present roster, if the room has a match."""
        if placement := self._hosted.placement:
            members = self._late.on_roster(
                [*self._room.members.values(), *self._room.away.values()]
            )
            self._registry.placements.set_roster(
                placement, list(map(member_message, members)), self._late.by_seat(members)
            )

    def on_match_ended(self) -> None:
        """Forget the late joiners of the match that has ended."""
        self._unconfirmed.clear()
        self._late = LateLoadouts()

    def save_to(self, record: control.SavedRoom) -> None:
        """Add the late joiners' loadouts to the room's record."""
        record.awaiting_loadout.extend(sorted(self._late.awaited))
        for user_id, loadout in self._late.loadouts.items():
            record.loadouts[user_id].CopyFrom(loadout)

    def restore(self, record: control.SavedRoom) -> None:
        """Set a live match's roster, and ask again about those whose answers were not saved."""
        self._late = LateLoadouts(record.loadouts, record.awaiting_loadout)
        self.tell_roster()
        self.admit(*(self._room.members[user_id] for user_id in record.awaiting_loadout))

    async def _seat_starters(self, match_id: str) -> None:
        """Ask the hook about every member, and then start with those whom it allows."""
        hosted = self._hosted
        room = self._room
        members = list(room.members.values())
        attempts = [self._attempt(each, match_id, late=False) for each in members]
        answers = await ask_for_loadouts(self._hooks, hosted.manifest, attempts)
        self._starting = None
        if self._registry.closed:
            return
        loadouts: dict[int, control.Loadout] = {}
        reasons: dict[str, str] = {}
        for member, answer in zip(members, answers, strict=True):
            if isinstance(answer, TickwrightError):
                reasons[member.user_id] = answer.message
                self._refusal_codes[member.user_id] = answer.code
            else:
                loadouts[member.seat] = answer
        if reasons:
            room.refuse_starters(reasons)
        if room.phase is Phase.STARTING:
            hosted.launch(match_id, loadouts, is_short=bool(reasons))
        hosted.settle()
        self._refusal_codes.clear()
        if room.matchmade and room.phase is Phase.CLOSED:
            self._requeue([each for each in members if not each.bot], list(reasons))

    def _requeue(self, players: Sequence[Member], refused: Sequence[str]) -> None:
        """Send the other players back to their queue, if a player was refused.

        A refused bot does not count, or a hook that refuses bots would make a loop.
        """
        rest = [each for each in players if each.user_id not in refused]
        if len(rest) < len(players):
            self._registry.called_off(self._hosted, rest)

    async def _seat_late(self, placement: Placement, member: Member) -> None:
        if member.user_id in self._late.awaited and self._is_seated(placement, member):
            await self._load_late_seat(placement, member)
        elif self._room.game.drop_in and not member.bot and self._is_seated(placement, member):
            # The room is saved first, or the next lobby would take the seat back.
            await self._registry.save(self._hosted)
        if self._is_seated(placement, member) and not member.bot:
            await self._registry.placements.confirm_roster(placement)
        if self._is_seated(placement, member):
            self._unconfirmed.discard(member.user_id)
            self._hosted.push_ticket(member.user_id)

    async def _load_late_seat(self, placement: Placement, member: Member) -> None:
        """Ask the hook about a late joiner, and put them on the roster or out of the room."""
        placements = self._registry.placements
        if placements.fleet.awaits_upgrade(placement):
            # The hook's answer is for the new rules, which the room has once the match runs.
            await placements.confirm_roster(placement)
            if not self._is_seated(placement, member):
                return
        attempt = self._attempt(member, placement.id, late=True)
        answer = await ask_for_loadout(self._hooks, self._hosted.manifest, attempt)
        if not self._is_seated(placement, member):
            return
        if isinstance(answer, TickwrightError):
            self._refusal_codes[member.user_id] = answer.code
            now = asyncio.get_running_loop().time()
            # The user counts as kicked, so that quick play does not lead them straight back.
            self._room.leave(member.user_id, now, answer.message, kicked=True)
            self._hosted.settle()
            return
        self._late.on_answer(member.user_id, answer)
        await self._registry.save(self._hosted)
        if self._is_seated(placement, member):
            self._late.on_saved(member.user_id)
            self.tell_roster()

    def _is_seated(self, placement: Placement, member: Member) -> bool:
        """Whether the room still has this match and this member."""
        is_member = self._room.members.get(member.user_id) is member
        return is_member and self._hosted.placement is placement and not self._registry.closed

    def _attempt(self, member: Member, match_id: str, *, late: bool) -> SeatAttempt:
        hosted = self._hosted
        settings = self._room.settings
        picks = hosted.manifest.picks
        return SeatAttempt(
            user_id=member.user_id,
            name=member.name,
            index=member.seat,
            team=member.team,
            pick=picks[member.pick] if picks else "",
            bot=member.bot,
            late=late,
            game=hosted.manifest.name,
            mode=settings.mode,
            options=dict(settings.options),
            room_id=hosted.id,
            match_id=match_id,
            label=hosted.label,
        )
