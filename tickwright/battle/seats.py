"""Who sits where in a match, and what that adds to each tick's frame."""

from collections.abc import Sequence
from dataclasses import dataclass

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Frame, Presence, SeatChange
from tickwright.sim.history import max_lag_ticks
from tickwright.sync.bot_seat import BotSeat
from tickwright.sync.inputs import Inbox, InputQueue
from tickwright.sync.scene import Scene
from tickwright.sync.subscriber import Subscriber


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


def joining(member: wire.Member) -> SeatChange:
    return SeatChange(member.seat, Presence.JOINED, member.team, member.pick)


class Seats:
    def __init__(self, scene: Scene, members: Sequence[wire.Member]) -> None:
        world = scene.world
        self.last_members: dict[int, wire.Member] = {}
        """Each seat's latest occupant in the world, even one who has left."""
        self._scene = scene
        self._game = game = world.game
        max_lag = max_lag_ticks(game.tick_hz) if any(s.rewind for s in world.specs) else 0
        self._seats = [
            _Seat(InputQueue(game.input_fields, max_lag)) for _ in range(world.setup.seats)
        ]
        for member in members:
            seat = self._seats[member.seat]
            seat.told_player, seat.told_connected = self.add(member), True
            self.last_members[member.seat] = member

    def in_world(self, player: Player) -> bool:
        return self._seats[player.member.seat].told_player is player

    def humans(self) -> list[Player]:
        return [seat.player for seat in self._seats if seat.player and not seat.player.bot]

    def find(self, user_id: str) -> Player | None:
        return next((each for each in self.humans() if each.member.user_id == user_id), None)

    def add(self, member: wire.Member) -> Player:
        if member.seat >= len(self._seats) or self._seats[member.seat].player:
            raise TickwrightError(wire.ROOM_FULL, f"seat {member.seat} is not free")
        seat, game = self._seats[member.seat], self._game
        player = seat.player = Player(member, Inbox(game.input_fields, seat.queue, game.tick_hz))
        if member.bot:
            player.bot = BotSeat(self._scene, member.seat, seat.queue)
        return player

    def remove(self, player: Player) -> None:
        seat = self._seats[player.member.seat]
        seat.player, seat.queue.applied = None, 0
        seat.queue.waiting.clear()

    def frame(self, tick: int) -> Frame:
        """Close the frame for a tick with whatever has arrived."""
        inputs, changes = [], []
        for index, seat in enumerate(self._seats):
            player, queue = seat.player, seat.queue
            connected = player is not None and (player.subscriber or player.bot) is not None
            if player is not seat.told_player or connected != seat.told_connected:
                changes += self._tell(index, seat, connected)
            if player and player.bot:
                player.bot.think()
            entry = None
            if queue.waiting:
                entry = queue.take(tick)
            elif not connected:
                entry = queue.release()
            if entry:
                inputs.append((index, *entry))
        return Frame(tuple(inputs), tuple(changes))

    def _tell(self, index: int, seat: _Seat, connected: bool) -> list[SeatChange]:
        changes = []
        if seat.told_player and seat.told_player is not seat.player:
            changes.append(SeatChange(index, Presence.LEFT))
            seat.told_player = None
        if seat.told_player:
            changes.append(SeatChange(index, Presence.RETURNED if connected else Presence.DROPPED))
        elif seat.player and connected:  # A late joiner enters the world only once connected.
            changes.append(joining(seat.player.member))
            seat.told_player, self.last_members[index] = seat.player, seat.player.member
        seat.told_connected = connected
        return changes
