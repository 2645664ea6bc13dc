"""Who sits where in a match, and what that adds to each tick's frame."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from tickwright.protocol import wire
from tickwright.protocol.pb.journal_pb2 import Custody
from tickwright.sim import Frame, Outcome, Presence, SeatChange
from tickwright.sim.engine_tables import max_lag_ticks
from tickwright.sim.row_access import cells_of
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sync.bot_seat import BotSeat
from tickwright.sync.inbox import INPUT_LIMITS, Inbox, InputLimits
from tickwright.sync.inputs import InputQueue
from tickwright.sync.scene import Scene
from tickwright.sync.standings import outcome_so_far, seat_results
from tickwright.sync.subscriber import Subscriber

_OCCUPANTS_KEPT = 256


@dataclass(eq=False)
class Player:
    member: wire.Member
    inbox: Inbox
    subscriber: Subscriber | None = None
    bot: BotSeat | None = None


@dataclass
class _Seat:
    queue: InputQueue
    player: Player | None = None
    # What the world has been told. A tick reports the difference, so flapping costs nothing.
    told_player: Player | None = None
    told_connected: bool = False
    connected_at: int = 0
    """The last tick at which its player was connected."""


def joining(member: wire.Member) -> SeatChange:
    return SeatChange(member.seat, Presence.JOINED, member.team, member.pick)


class Seats:
    def __init__(
        self, scene: Scene, members: Sequence[wire.Member], limits: InputLimits = INPUT_LIMITS
    ) -> None:
        world = scene.world
        self._limits = limits
        self.last_members: dict[int, wire.Member] = {}
        """Each seat's latest occupant in the world, even one who has left."""
        self.news: Custody | None = None
        """What the journal has yet to be told, until the caller clears it."""
        self.occupants: deque[wire.Occupant] = deque(maxlen=_OCCUPANTS_KEPT)
        """Who took each seat and when, oldest first."""
        self._newcomers: list[wire.Occupant] = []
        self._parting_scores: dict[int, int] = {}
        self._scene = scene
        self._game = game = world.game
        self._grace_ticks = game.drop_grace_s * game.tick_hz
        max_lag = max_lag_ticks(game.tick_hz) if any(s.rewind for s in world.specs) else 0
        self._seats = [
            _Seat(InputQueue(game.input_fields, max_lag)) for _ in range(world.setup.seats)
        ]
        for member in members:
            seat = self._seats[member.seat]
            seat.told_player, seat.told_connected = self.add(member), True
            self.last_members[member.seat] = member
            self.occupants.append(wire.Occupant(member=member))

    def restore(self, custody: Custody) -> None:
        """Seat whoever is in a restored world, holding what they held there."""
        world = self._scene.world
        self.last_members = dict(custody.members)
        self._parting_scores = dict(custody.parting_scores)
        for since_tick, index in sorted((custody.joined_at.get(n, 0), n) for n in custody.members):
            member = custody.members[index]
            self.occupants.append(wire.Occupant(since_tick=since_tick, member=member))
        for index, seat in enumerate(self._seats):
            seat.connected_at = world.tick
            presence = world.seats[index].presence
            seat.queue.held = tuple(
                cells_of(world[self._game.input][index])[INPUT_FIELDS_START - 1 :]
            )
            if presence not in (Presence.EMPTY, Presence.LEFT):
                player = seat.told_player = self.add(custody.members[index])
                seat.told_connected = presence != Presence.DROPPED
                player.inbox.received = seat.queue.applied = custody.commands.get(index, 0)

    def expected(self) -> list[Player]:
        """The people whom the world takes to be connected."""
        told = [seat.player for seat in self._seats if seat.told_connected]
        return [player for player in told if player and not player.bot]

    def follow(self, members: Sequence[wire.Member]) -> list[Player]:
        """Make the seats match a roster. Returns those who have lost theirs."""
        wanted = {member.seat: member for member in members}
        gone = []
        for index, seat in enumerate(self._seats):
            member, player = wanted.get(index), seat.player
            if player and (member is None or member.user_id != player.member.user_id):
                gone.append(player)
                seat.player, seat.queue.applied = None, 0
                seat.queue.waiting.clear()
            if member and seat.player is None:
                self.add(member)
        return gone

    def results(self, outcome: Outcome | None) -> list[wire.SeatResult]:
        """A result's rows. With no outcome, they say only who played."""
        members, teams = self._finishers(), self._game.teams
        if outcome is None:
            rows = seat_results(Outcome(), members, teams=teams)
            for row in rows:
                row.standing = wire.STANDING_UNKNOWN
            return rows
        left = [
            index
            for index, seat in enumerate(self._seats)
            if seat.player is None or seat.player is not seat.told_player
        ]
        scores = {index: self._parting_scores.get(index, 0) for index in left}
        scored = Outcome(outcome.winners, {**scores, **outcome.scores}, outcome.draw)
        return seat_results(scored, members, teams=teams, left=left)

    def take_newcomers(self) -> list[wire.Occupant]:
        """Those who have entered the world since the last call."""
        newcomers, self._newcomers = self._newcomers, []
        return newcomers

    def _finishers(self) -> list[wire.Member]:
        """Each seat's last occupant. One who left and came back counts in one seat only."""
        by_user: dict[object, wire.Member] = {}
        for index, member in sorted(self.last_members.items()):
            key = index if member.bot else member.user_id
            if key not in by_user or self._seats[index].told_player:
                by_user[key] = member
        return sorted(by_user.values(), key=lambda member: member.seat)

    def in_world(self, player: Player) -> bool:
        return self._seats[player.member.seat].told_player is player

    def humans(self) -> list[Player]:
        return [seat.player for seat in self._seats if seat.player and not seat.player.bot]

    def find(self, user_id: str) -> Player | None:
        return next((each for each in self.humans() if each.member.user_id == user_id), None)

    def add(self, member: wire.Member) -> Player:
        seat, game = self._seats[member.seat], self._game
        inbox = Inbox(game.input_fields, seat.queue, game.tick_hz, self._limits)
        player = seat.player = Player(member, inbox)
        if member.bot:
            player.bot = BotSeat(self._scene, member.seat, seat.queue)
        return player

    def frame(self, tick: int) -> Frame:
        """Close the frame for a tick with whatever has arrived."""
        inputs, changes = [], []
        for index, seat in enumerate(self._seats):
            player, queue = seat.player, seat.queue
            connected = player is not None and (player.subscriber or player.bot) is not None
            if connected:
                seat.connected_at = tick
            overdue = connected or tick - seat.connected_at > self._grace_ticks
            if player is not seat.told_player or (overdue and connected != seat.told_connected):
                changes += self._tell(tick, index, seat, connected)
            if player and player.bot:
                player.bot.think()
            entry = None
            if queue.waiting:
                entry = queue.take(tick)
                if entry and entry != queue.held and queue.applied:  # A player's one-off command.
                    self._news().commands[index] = queue.applied
            elif not connected:
                entry = queue.release()
            if entry:
                inputs.append((index, *entry))
        return Frame(tuple(inputs), tuple(changes))

    def _tell(self, tick: int, index: int, seat: _Seat, connected: bool) -> list[SeatChange]:
        changes = []
        if seat.told_player and seat.told_player is not seat.player:
            changes.append(SeatChange(index, Presence.LEFT))
            seat.told_player = None
            # The rules may forget a seat as it leaves, so they are asked first.
            outcome = outcome_so_far(self._scene.world)
            self._note_parting_score(index, outcome.scores.get(index, 0) if outcome else 0)
        if seat.told_player:
            changes.append(SeatChange(index, Presence.RETURNED if connected else Presence.DROPPED))
        elif seat.player and connected:  # A late joiner enters the world only once connected.
            changes.append(joining(seat.player.member))
            seat.told_player, self.last_members[index] = seat.player, seat.player.member
            self._news().members[index].CopyFrom(seat.player.member)
            self._news().commands[index] = 0
            self._news().joined_at[index] = tick
            self._note_parting_score(index, 0)
            occupant = wire.Occupant(since_tick=tick, member=seat.player.member)
            self.occupants.append(occupant)
            self._newcomers.append(occupant)
        seat.told_connected = connected
        return changes

    def _note_parting_score(self, index: int, score: int) -> None:
        self._parting_scores[index] = self._news().parting_scores[index] = score

    def _news(self) -> Custody:
        if self.news is None:
            self.news = Custody()
        return self.news
