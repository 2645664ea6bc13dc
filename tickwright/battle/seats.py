"""Who sits where in a match, and what that adds to each tick's frame.

This module is compiled, and seats.pxd declares its classes' attributes.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tickwright.battle.command_queue import CommandQueue
from tickwright.battle.external_events import ExternalEvents
from tickwright.battle.seat import Player, Seat, close_frame
from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import Loadout
from tickwright.protocol.pb.journal_pb2 import CommandLog, HandoverState
from tickwright.sim import Frame, Outcome, Presence, SeatChange
from tickwright.sim.engine_tables import max_lag_ticks
from tickwright.sim.row_access import cells_of
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sync.bot_seat import BotSeat, run_bots
from tickwright.sync.inbox import Inbox
from tickwright.sync.input_limits import INPUT_LIMITS, InputLimits
from tickwright.sync.inputs import InputQueue
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.standings import outcome_so_far, seat_results

_OCCUPANTS_KEPT = 256
_ABSENT_AFTER_S = 10


def joining(member: wire.Member) -> SeatChange:
    """Make the change that tells a world of a new member."""
    return SeatChange(member.seat, Presence.JOINED, member.team, member.pick)


def first_seating(members: Sequence[wire.Member]) -> HandoverState:
    """Return the starting state of `Seats`, for a new world that was set up with these members."""
    return HandoverState(members={member.seat: member for member in members})


def _is_same_stay(one: wire.Member, other: wire.Member) -> bool:
    return one.user_id == other.user_id and one.stay == other.stay


def _detached(member: wire.Member) -> wire.Member:
    """Copy a member, since a reference into a roster would keep the whole message in memory."""
    return wire.Member.FromString(member.SerializeToString())


class Seats:
    """A match's seats. It follows the room's roster, and tells the world through frames."""

    def __init__(
        self,
        replicated: ReplicatedWorld,
        handover: HandoverState,
        limits: InputLimits = INPUT_LIMITS,
    ) -> None:
        """Seat whoever is in the world, new or restored, holding what they hold there."""
        world = replicated.world
        game = world.game
        self.last_members: dict[int, wire.Member] = dict(sorted(handover.members.items()))
        """Each seat's latest occupant in the world, even one who has left."""
        self.occupants: deque[wire.Occupant] = deque(maxlen=_OCCUPANTS_KEPT)
        """Who took each seat and when, oldest first."""
        for since, index in sorted((handover.joined_at.get(n, 0), n) for n in handover.members):
            self.occupants.append(wire.Occupant(since_tick=since, member=handover.members[index]))
        # Rules that have lost their last command or external event still owe answers for them.
        self.external = None
        if game.external_events or handover.HasField("injected"):
            self.external = ExternalEvents(game, handover, world.tick)
        schemas = replicated.schema.commands
        self.commands = (
            CommandQueue(schemas, world.tick) if schemas or handover.command_logs else None
        )
        self._replicated = replicated
        self._game = game
        self._limits = limits
        self._grace_ticks = game.drop_grace_s * game.tick_hz
        self._parting_scores = dict(handover.parting_scores)
        self._joined_at = dict(handover.joined_at)
        self._people: dict[str, Player] = {}
        """By user id, the players who are not bots."""
        self._newcomers: list[wire.Occupant] = []
        self._handover_change: HandoverState | None = None
        self._bots: list[BotSeat] = []
        max_lag = max_lag_ticks(game.tick_hz) if any(s.rewind for s in world.specs) else 0
        self._seats = [
            Seat(index, InputQueue(game.input_fields, max_lag), world.tick)
            for index in range(world.setup.seats)
        ]
        for seat in self._seats:
            presence = world.seats[seat.index].presence
            held = cells_of(world[game.input][seat.index])[INPUT_FIELDS_START - 1 :]
            if presence in (Presence.EMPTY, Presence.LEFT):
                seat.queue.restart(held)
                continue
            seat.queue.restart(held, applied=handover.commands.get(seat.index, 0))
            player = self._sit(handover.members[seat.index], handover.command_logs.get(seat.index))
            seat.tell_world(player, presence != Presence.DROPPED)
        self._list_bots()

    def follow(self, members: Sequence[wire.Member]) -> list[Player]:
        """Make the seats match a roster, and return the players who have lost theirs."""
        wanted = {member.seat: member for member in members}
        gone = []
        for seat in self._seats:
            member = wanted.get(seat.index)
            if seat.player and (member is None or not _is_same_stay(member, seat.player.member)):
                gone.append(seat.player)
                if self._people.get(seat.player.member.user_id) is seat.player:
                    del self._people[seat.player.member.user_id]
                if self.commands:
                    self.commands.remove_player(seat.player)
                seat.vacate()
            if member and seat.player is None:
                self._sit(_detached(member))
            elif member and self._game.drop_in and seat.player is seat.player_in_world:
                self._follow_name(member)
        self._list_bots()
        return gone

    def add_loadouts(self, loadouts: Mapping[int, Loadout]) -> None:
        """Keep these loadouts, by seat, for the players who have not yet had their first tick."""
        if self.external is None:
            return
        has_ticked = self._replicated.world.tick > 0
        for index, loadout in loadouts.items():
            player = self._seats[index].player
            if player and not (has_ticked and self.in_world(player)):
                self.external.add_on_join(player.member, loadout.events, loadout.schemas)

    def frame(self, tick: int, with_bots: bool = True) -> Frame:
        """Close the frame for a tick with whatever has arrived. Bots think first."""
        if self._bots and with_bots:
            run_bots(self._bots)
        grace_ticks = self._grace_ticks
        frame = close_frame(self._seats, tick, grace_ticks, self._report_change, self._note_once)
        if self.external is not None:
            frame = frame.with_rows(self.external.take(self._joiners(frame, tick)))
        if self.commands is not None:
            commands = self.commands.take(self.in_world)
            for bot in self._bots:
                commands += bot.take_commands()
            frame = frame.with_rows(frame.events, commands)
        return frame

    def pending_change(self) -> HandoverState:
        """Return the change that is journalled with the frame being closed. Callers add to it."""
        if self._handover_change is None:
            self._handover_change = HandoverState()
        return self._handover_change

    def take_handover_change(self) -> HandoverState | None:
        """Return and clear the handover state that has changed since the last call."""
        change = self._handover_change
        self._handover_change = None
        return change

    def take_newcomers(self) -> list[wire.Occupant]:
        """Return the players who have entered the world since the last call."""
        newcomers = self._newcomers
        self._newcomers = []
        return newcomers

    def all(self) -> Sequence[Seat]:
        """Return every seat, taken or not, in order."""
        return self._seats

    def humans(self) -> list[Player]:
        """Return the players who are not bots, connected or not."""
        return [seat.player for seat in self._seats if seat.player and not seat.player.bot]

    def expected(self) -> list[Player]:
        """Return the people whom the world believes to be connected."""
        connected = [seat.player for seat in self._seats if seat.connected_in_world]
        return [player for player in connected if player and not player.bot]

    def find(self, user_id: str) -> Player | None:
        """Return the player who has this user id, if one is seated."""
        return self._people.get(user_id)

    def player_at(self, index: int) -> Player | None:
        """Return the player in a seat, if it is taken."""
        return self._seats[index].player

    def known_occupants(self) -> list[wire.Occupant]:
        """Return the latest `occupants`, preceded by the last occupant of each seat they omit."""
        recent = {each.member.seat for each in self.occupants}
        earlier = [
            wire.Occupant(since_tick=self._joined_at.get(index, 0), member=member)
            for index, member in self.last_members.items()
            if index not in recent
        ]
        return [*sorted(earlier, key=lambda each: each.since_tick), *self.occupants]

    def in_world(self, player: Player) -> bool:
        """Whether the world has a player yet. A late joiner has a seat before that."""
        return self._seats[player.member.seat].player_in_world is player

    def has_anyone_in_world(self) -> bool:
        """Whether the world takes any seat to be occupied."""
        return any(seat.player_in_world for seat in self._seats)

    def results(self, outcome: Outcome | None) -> list[wire.SeatResult]:
        """Make the result's row for each seat. With no outcome, the rows say only who played."""
        members = self._finishers()
        teams = self._game.teams
        if outcome is None:
            rows = seat_results(Outcome(), members, teams=teams)
            for row in rows:
                row.standing = wire.STANDING_UNKNOWN
            return rows
        left = [
            seat.index
            for seat in self._seats
            if seat.player is None or seat.player is not seat.player_in_world
        ]
        scores = {index: self._parting_scores.get(index, 0) for index in left}
        scored = replace(outcome, scores={**scores, **outcome.scores})
        return seat_results(scored, members, teams=teams, left=left)

    def absent(self, tick: int) -> list[int]:
        """The seats that are still held by someone who has not been connected for a while."""
        since = tick - _ABSENT_AFTER_S * self._game.tick_hz
        return [seat.index for seat in self._seats if seat.player and seat.connected_at < since]

    def _finishers(self) -> list[wire.Member]:
        """Each seat's last occupant. One who left and came back counts in one seat only."""
        by_user: dict[object, wire.Member] = {}
        for index, member in sorted(self.last_members.items()):
            key = index if member.bot else member.user_id
            if key not in by_user or self._seats[index].player_in_world:
                by_user[key] = member
        return sorted(by_user.values(), key=lambda member: member.seat)

    def _sit(self, member: wire.Member, log: CommandLog | None = None) -> Player:
        seat = self._seats[member.seat]
        game = self._game
        inbox = Inbox(game.input_fields, seat.queue, game.tick_hz, self._limits)
        bot = BotSeat(self._replicated, member.seat, seat.queue) if member.bot else None
        player = Player(member, inbox, bot)
        seat.sit(player)
        if bot is None:
            self._people[member.user_id] = player
        if self.commands:
            self.commands.add_player(player, log)
        return player

    def _list_bots(self) -> None:
        self._bots = [seat.player.bot for seat in self._seats if seat.player and seat.player.bot]

    def _joiners(self, frame: Frame, tick: int) -> list[wire.Member]:
        """Return the players whose first frame this is.

        On tick 1, that is everyone in the world.
        """
        if tick == 1:
            return [seat.player_in_world.member for seat in self._seats if seat.player_in_world]
        joined = [change.seat for change in frame.changes if change.presence == Presence.JOINED]
        return [self.last_members[index] for index in joined]

    def _report_change(self, seat: Seat, connected: bool, tick: int) -> list[SeatChange]:
        """What the world must be told on this tick to be up to date about a seat."""
        changes = []
        in_world = seat.player_in_world
        if in_world and in_world is not seat.player:
            changes.append(SeatChange(seat.index, Presence.LEFT))
            in_world = None
            # The rules may forget a seat as it leaves, so they are asked first.
            outcome = outcome_so_far(self._replicated.world)
            self._note_parting_score(seat, outcome.scores.get(seat.index, 0) if outcome else 0)
        if in_world:
            presence = Presence.RETURNED if connected else Presence.DROPPED
            changes.append(SeatChange(seat.index, presence))
        elif seat.player and connected:  # A late joiner enters the world only once connected.
            in_world = seat.player
            changes.append(joining(in_world.member))
            self._note_newcomer(seat, in_world.member, tick)
            if self.commands:
                self.commands.note_newcomer(in_world)
        seat.tell_world(in_world, connected)
        return changes

    def _note_newcomer(self, seat: Seat, member: wire.Member, tick: int) -> None:
        self.pending_change().commands[seat.index] = 0
        self._note_parting_score(seat, 0)
        self._note_occupant(member, tick)

    def _follow_name(self, member: wire.Member) -> None:
        if member.name != self.last_members[member.seat].name:
            self._note_occupant(_detached(member), self._replicated.world.tick + 1)

    def _note_occupant(self, member: wire.Member, tick: int) -> None:
        self.last_members[member.seat] = member
        self._joined_at[member.seat] = tick
        change = self.pending_change()
        change.members[member.seat].CopyFrom(member)
        change.joined_at[member.seat] = tick
        occupant = wire.Occupant(since_tick=tick, member=member)
        self.occupants.append(occupant)
        self._newcomers.append(occupant)

    def _note_once(self, seat: Seat) -> None:
        self.pending_change().commands[seat.index] = seat.queue.applied

    def _note_parting_score(self, seat: Seat, score: int) -> None:
        self._parting_scores[seat.index] = score
        self.pending_change().parting_scores[seat.index] = score
