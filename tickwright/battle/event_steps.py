"""Decides at which ticks an event-driven world steps, and with what frames. It has no clock."""

from tickwright.battle.seat import Seat
from tickwright.battle.seats import Seats
from tickwright.sim import Frame, World
from tickwright.sim.drop_in import LAST_TICK


class EventSteps:
    """Finds the ticks at which an event-driven world steps.

    A tick is a step if its frame has anything in it, or the world is due to step.
    """

    def __init__(self, world: World, seats: Seats) -> None:
        self._world = world
        self._seats = seats
        self._grace_ticks = world.game.drop_grace_s * world.game.tick_hz
        self._bots_think_at: int | None = None
        self._connected: list[Seat] = []
        """The seats whose players were connected when the last frame was closed."""
        self._has_just_stepped = False
        if world.tick:
            self._ask_bots_after(world.tick)

    def expect_players_until(self, tick: int) -> None:
        """After a move, treat the players who were connected as connected while they come back."""
        for seat in self._seats.all():
            if seat.connected_in_world:
                seat.note_connected(tick)

    def due_tick(self) -> int | None:
        """Return the first tick that needs a frame even if nothing arrives. It may be overdue."""
        ticks = [self._world.due_tick, self._bots_think_at]
        for seat in self._seats.all():
            if seat.connected_in_world and seat not in self._connected and not _is_connected(seat):
                ticks.append(seat.connected_at + self._grace_ticks + 1)
        due = min((each for each in ticks if each is not None), default=None)
        return None if due is None or due > LAST_TICK else max(due, self._world.tick + 1)

    def next_tick(self, present: int) -> int | None:
        """The first tick after `present` that may be a step, unless something arrives sooner."""
        if self._has_just_stepped:  # One frame cannot always take all that was waiting.
            return present + 1
        ticks = [self.due_tick(), *(seat.queue.first_tick() for seat in self._seats.all())]
        first = min((each for each in ticks if each is not None), default=None)
        return None if first is None else max(first, present + 1)

    def frame(self, tick: int) -> Frame | None:
        """Close a tick's frame, or return None if the world need not step.

        The tick must not be past `due_tick`.
        """
        for seat in self._connected:
            seat.note_connected(tick - 1)
        self._connected = [seat for seat in self._seats.all() if _is_connected(seat)]
        with_bots = self._bots_think_at is not None and tick >= self._bots_think_at
        if with_bots:
            self._bots_think_at = None
        frame = self._seats.frame(tick, with_bots)
        is_empty = not (frame.inputs or frame.changes or frame.events or frame.commands)
        self._has_just_stepped = not is_empty or tick == self._world.due_tick
        if not self._has_just_stepped:
            return None
        self._ask_bots_after(tick)
        return frame

    def _ask_bots_after(self, tick: int) -> None:
        """Set when the bots next think, unless that is set already.

        If each step put their turn off, a stream of commands would stop a bot for good.
        """
        has_bots = any(seat.player and seat.player.bot for seat in self._seats.all())
        if has_bots and self._bots_think_at is None:
            self._bots_think_at = tick + self._world.game.bot_interval


def _is_connected(seat: Seat) -> bool:
    return seat.player is not None and bool(seat.player.subscriber or seat.player.bot)
