"""Converts between the reply to a typed command and the error that its sender raises."""

from enum import Enum

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire
from tickwright.protocol.rows import FieldError


class CommandRefused(TickwrightError):
    """The game's rules refused a command. Its code is COMMAND_REFUSED."""

    def __init__(self, message: str, reason: Enum | str, tick: int) -> None:
        super().__init__(wire.COMMAND_REFUSED, message)
        self.reason = reason
        """The enum member that the rules gave, or its name for a client with no game code."""
        self.tick = tick
        """The tick on which the rules refused the command."""

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.reason, self.tick)


def failed_reply(sequence: int, error: TickwrightError) -> wire.CommandReply:
    """The reply to a command that was refused before any tick had it."""
    field = error.field if isinstance(error, FieldError) else ""
    message = error.to_wire().message
    return wire.CommandReply(sequence=sequence, code=error.code, message=message, field=field)


def error_of(reply: wire.CommandReply | wire.CommandAck) -> TickwrightError:
    """What to raise for a reply that has a code."""
    if reply.code == wire.COMMAND_REFUSED:
        return CommandRefused(reply.message, reply.reason, reply.tick)
    # The message begins with the command's name and the field, as FieldError writes them.
    name, found, why = reply.message.partition(f".{reply.field} ")
    if reply.field and found:
        return FieldError(name, reply.field, why, reply.code)
    retry_after_ms = reply.retry_after_ms if isinstance(reply, wire.CommandAck) else 0
    return TickwrightError(reply.code, reply.message, retry_after_ms / 1000)
