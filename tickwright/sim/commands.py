"""Commands: typed requests from a player, each of which the rules accept or refuse."""

from enum import Enum, auto
from typing import Any, ClassVar

from tickwright.sim.errors import RulesError
from tickwright.sim.events import table_of
from tickwright.sim.rows import Row
from tickwright.sim.schema import Audience
from tickwright.sim.table import Table

_RESERVED_NAMES = ("seat", "refuse")


class Unhandled(Enum):
    """Why a command was refused without being shown to its handlers."""

    MATCH_OVER = auto()


class Command(Row, audience=Audience.NOBODY):
    """Subclass this to declare a move that a player can send, and list it in `commands`.

    Its handlers take a `Batch` of it. The sender is told the tick on which they ran, or why they
    refused it.
    """

    _is_event: ClassVar[bool] = True

    seat: int = 0
    """The sender's seat. The server sets it from the ticket."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        for name in _RESERVED_NAMES:
            if name in cls.__annotations__:
                raise RulesError(f"{cls.__name__}.{name}: every command has `{name}` already")
        super().__init_subclass__(**keywords)

    def refuse(self, reason: Enum) -> None:
        """Tell the sender that this move is not allowed, and keep it from later handlers.

        Nothing is undone, so a handler checks before it changes the world. If it refuses twice,
        the first reason stands. Raises TypeError unless `reason` is a member of an enum, and
        RulesError if the command is not the one being handled.
        """
        if not isinstance(reason, Enum):
            raise TypeError(f"a refusal's reason must be a member of an enum, not {reason!r:.60}")
        table = table_of(self)
        if not (isinstance(table, CommandTable) and self.id in table):
            raise RulesError(f"a {type(self).__name__} can be refused only while it is handled")
        if table.refusal is None:
            table.refusal = reason


class CommandTable(Table[Command]):
    """Holds the one command that is being handled. It is empty between ticks, so it is no state."""

    refusal: Enum | None = None


COMMAND_FIELDS_START = Command.__table__.width
"""The place of the first column that a sender fills in, after the id and the seat."""
