"""Where a player's typed commands wait on the client, until they have their replies."""

from collections.abc import Mapping, Sequence

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.commands import failed_reply
from tickwright.protocol.rows import cells_from, find_schema, translated
from tickwright.sync.input_limits import MAX_UNANSWERED_COMMANDS

_NO_TYPE = (1 << 32) - 1


class CommandOutbox:
    """Numbers a player's typed commands, sends them again after a drop, and keeps their replies.

    A reply is held until the client shows its tick, so that its reader sees what the command did.
    """

    def __init__(self, schemas: Sequence[wire.TableSchema]) -> None:
        self.schemas = schemas
        self._sequence = 0
        self._unanswered: dict[int, wire.SendCommand] = {}
        """The commands that have no reply, by sequence and oldest first."""
        self._sent_through = 0
        """The highest sequence that has been sent on the present connection."""
        self._ever_sent_through = 0
        self._held: dict[int, wire.CommandReply] = {}
        self._ready: list[wire.CommandReply] = []
        self._unfit: dict[int, TickwrightError] = {}
        """For each command that no longer fits the upgraded rules, by sequence, the reason."""

    @property
    def oldest_unanswered(self) -> int:
        """The lowest sequence that has no reply, or 0 if all have one."""
        return next(iter(self._unanswered), 0)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a command may have reached the server, and has no reply."""
        return 0 < self.oldest_unanswered <= self._ever_sent_through

    def is_pending(self, sequence: int) -> bool:
        """Whether a command's reply has yet to be released."""
        return sequence in self._unanswered or sequence in self._held

    def add(self, name: str, values: Mapping[str, object]) -> int:
        """Number a command, and return its sequence.

        Raises INVALID_ARGUMENT or TOO_LARGE if it does not fit the game, and RATE_LIMITED if too
        many have no reply.
        """
        place, schema = find_schema(self.schemas, name, "command")
        cells = cells_from(schema, values)
        if len(self._unanswered) >= MAX_UNANSWERED_COMMANDS:
            why = f"{MAX_UNANSWERED_COMMANDS} commands are already waiting for their replies"
            raise TickwrightError(wire.RATE_LIMITED, why)
        self._sequence += 1
        command = wire.SendCommand(sequence=self._sequence, type=place, values=cells)
        self._unanswered[self._sequence] = command
        return self._sequence

    def follow_upgrade(self, schemas: Sequence[wire.TableSchema]) -> None:
        """Match the commands that have no reply to new rules, by name.

        One that no longer fits may have applied before the upgrade. So it is still sent, with a
        type that no game has, and the server gives its earlier reply or refuses it.
        """
        for command in self._unanswered.values():
            if command.type == _NO_TYPE:
                continue
            try:
                schema = self.schemas[command.type]
                command.type, cells = translated(schema, command.values, schemas, "command")
            except TickwrightError as error:
                self._unfit[command.sequence] = error
                command.type = _NO_TYPE
                cells = []
            command.values[:] = cells
        self.schemas = schemas

    def reconnect(self, last_command: int) -> None:
        """Note a new connection, on which every command that has no reply must go again."""
        self._sequence = max(self._sequence, last_command)
        self._sent_through = 0

    def take_unsent(self) -> list[wire.SendCommand]:
        """The commands to send on the present connection, in order."""
        unsent = [each for each in self._unanswered.values() if each.sequence > self._sent_through]
        for each in unsent:
            each.oldest_unanswered = self.oldest_unanswered
            self._sent_through = each.sequence
        self._ever_sent_through = max(self._ever_sent_through, self._sent_through)
        return unsent

    def receive(self, reply: wire.CommandReply) -> bool:
        """Take a reply, and return True, unless it is a repeat or for an earlier client."""
        if self._unanswered.pop(reply.sequence, None) is None:
            return False
        if (error := self._unfit.pop(reply.sequence, None)) and not reply.tick:
            reply = failed_reply(reply.sequence, error)
        self._held[reply.sequence] = reply
        self.release_through(0)
        return True

    def release_through(self, tick: float) -> None:
        """Let the replies up to this tick be taken, since the client now shows it."""
        for sequence in [each.sequence for each in self._held.values() if each.tick <= tick]:
            self._ready.append(self._held.pop(sequence))

    def take_replies(self) -> list[wire.CommandReply]:
        """The replies that have been released since the last call."""
        ready = self._ready
        self._ready = []
        return ready

    def was_sent(self, sequence: int) -> bool:
        """Whether a command has gone out on any connection, and so may have applied."""
        return sequence <= self._ever_sent_through
