"""Gives a frame's external events and commands to their handlers, in the frame's order."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING

from tickwright.sim.commands import Command, CommandTable, Unhandled
from tickwright.sim.row_access import loose_row
from tickwright.sim.seats import FrameRow
from tickwright.sim.systems import bind, handled_event
from tickwright.sim.table import Batch

if TYPE_CHECKING:
    from tickwright.sim.world import World


class _CommandHandlers:
    """One type of command, with its handlers bound to a batch that holds one command at a time."""

    def __init__(self, kind: type[Command], world: "World") -> None:
        self._kind = kind
        self._table = CommandTable(kind)
        batch = Batch(self._table)
        batch.count = 1
        handlers = [each for each in world.game.handlers if handled_event(each) is kind]
        self._handlers = [bind(handler, world, batch) for handler in handlers]

    def handle(self, number: int, cells: Sequence[int]) -> Enum | None:
        """Run the handlers until one refuses, and return its reason. `number` is the row's id."""
        table = self._table
        table.refusal = None
        table.append(loose_row(self._kind, cells), number)
        try:
            for handler in self._handlers:
                handler()
                if table.refusal is not None:
                    break
        finally:
            table.reset(0)
        return table.refusal


class RowDelivery:
    """Delivers a frame's rows one by one, and handles all that each raises before the next.

    So a command meets the same world whether or not it shares a tick with the one before it.
    """

    def __init__(self, world: "World", dispatch_events: Callable[[], None]) -> None:
        self._world = world
        self._dispatch_events = dispatch_events
        self._commands = [_CommandHandlers(kind, world) for kind in world.game.commands]

    def deliver(self, events: Sequence[FrameRow], commands: Sequence[FrameRow]) -> None:
        """Handle rows that are known to fit the game, and set the world's `refusals`."""
        self._deliver_events(events)
        self._world.refusals = [
            self._deliver_command(number, row) for number, row in enumerate(commands, 1)
        ]

    def _deliver_events(self, events: Sequence[FrameRow]) -> None:
        """Neighbours of one type make one batch, as far as their table's limit allows."""
        world = self._world
        earlier = None
        for place, *cells in events:
            kind = world.game.external_events[place]
            if kind is not earlier or len(world[kind]) >= kind.__table__.limit:
                self._dispatch_events()
            world.emit(loose_row(kind, cells))
            earlier = kind
        self._dispatch_events()

    def _deliver_command(self, number: int, row: FrameRow) -> Enum | None:
        if self._world.over:
            return Unhandled.MATCH_OVER
        refusal = self._commands[row[0]].handle(number, row[1:])
        self._dispatch_events()
        return refusal
