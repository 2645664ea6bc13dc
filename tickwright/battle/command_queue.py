"""A match's typed commands, from when they arrive until their replies are sent.

```text
accept --> waiting --> take (into a frame) --> answer (into the journal) --> publish
```

A waiting command is not journalled. If the match moves, its sender sends it again.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import xxhash

from tickwright.battle.command_history import CommandHistory
from tickwright.battle.seat import Player
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.commands import failed_reply
from tickwright.protocol.pb.journal_pb2 import CommandLog, HandoverState, KeyedReply
from tickwright.protocol.rows import check_cells
from tickwright.sim.commands import Unhandled
from tickwright.sim.seats import FrameRow
from tickwright.sync.input_limits import COMMANDS_A_SECOND, MAX_UNANSWERED_COMMANDS
from tickwright.sync.subscriber import Subscriber

MAX_COMMANDS_A_TICK = 256
"""How many of people's commands one frame takes. The rest wait for the next tick."""


class _Waiting(NamedTuple):
    """A command that has been accepted, and that no tick has had."""

    player: Player
    row: FrameRow
    sequence: int | None
    """The command's sequence, if it came on a feed."""
    key: int | None
    """The hash of the command's key, if it came through the channel."""


class CommandQueue:
    """Holds a match's commands until a frame takes them, and then keeps their replies.

    Commands enter frames in the order in which they arrived, whichever seats they are from.
    """

    def __init__(self, schemas: Sequence[wire.TableSchema], tick: int) -> None:
        self.schemas = schemas
        self._histories: dict[Player, CommandHistory] = {}
        self._waiting: list[_Waiting] = []
        self._taken: list[_Waiting] = []
        """The commands in the frame that is being run."""
        self._unjournalled: dict[Player, None] = {}
        """The players whose logs the journal lacks."""
        self._unsent: list[tuple[Player, wire.CommandReply]] = []
        self._durable_tick = tick
        self._upgraded_at = 0

    def note_upgrade(self, tick: int) -> None:
        """Record the tick at which the match took new rules.

        Commands up to this tick had other schemas, so a repeat is known by its key alone.
        """
        self._upgraded_at = tick

    def add_player(self, player: Player, log: CommandLog | None = None) -> None:
        """Take commands from a player. One whom an earlier owner had comes with a `log`."""
        history = CommandHistory(log or CommandLog(), self._durable_tick)
        self._histories[player] = history
        if log and history.to_log() != log:
            self._unjournalled[player] = None

    def remove_player(self, player: Player) -> None:
        """Forget a player who has lost their seat, and their waiting commands."""
        del self._histories[player]
        self._unjournalled.pop(player, None)
        self._waiting = [each for each in self._waiting if each.player is not player]

    def note_newcomer(self, player: Player) -> None:
        """Journal the log of a player who enters the world now, in place of the last occupant's."""
        self._unjournalled[player] = None

    def last_sequence(self, player: Player) -> int:
        """Return the highest sequence that has arrived from a player."""
        return self._histories[player].received

    def missed_replies(self, player: Player, oldest_unanswered: int) -> list[wire.CommandReply]:
        """Return the replies that are ready for a player who has just connected again."""
        history = self._histories[player]
        history.listen(player.subscriber, oldest_unanswered)
        return [each for each in history.replies() if each.tick <= self._durable_tick]

    def accept(
        self, player: Player, command: wire.SendCommand, now: float
    ) -> wire.CommandReply | None:
        """Queue a command from a player's feed. Returns its reply, unless that must wait."""
        history = self._histories[player]
        history.listen(player.subscriber, min(command.oldest_unanswered, command.sequence))
        try:
            is_new = history.receive(command.sequence)
            row = self._checked_row(player, command.type, command.values)
            if is_new:
                self._queue(_Waiting(player, row, command.sequence, None), now)
                return None
            if reply := history.reply_to(command.sequence):
                return reply if reply.tick <= self._durable_tick else None
            if any(each.sequence == command.sequence for each in self._waiting_of(player)):
                return None
            # Only a full allowance refuses a valid command without a tick having run it.
            raise _too_many()
        except TickwrightError as error:
            return failed_reply(command.sequence, error)

    def accept_keyed(
        self, player: Player, key: str, place: int, cells: Sequence[int], now: float
    ) -> None:
        """Queue a command from the channel, unless one with this key is known already.

        Raises KEY_REUSED if that one is different, and RATE_LIMITED if there is no room.
        """
        row = self._checked_row(player, place, cells)
        hashed = _hashed(key)
        if known := self._histories[player].keyed_reply(hashed):
            if known.reply.tick <= self._upgraded_at:
                return
            fingerprint = known.fingerprint
        elif waiting := self._waiting_with(player, key):
            fingerprint = _fingerprint(waiting.row)
        else:
            self._queue(_Waiting(player, row, None, hashed), now)
            return
        if fingerprint != _fingerprint(row):
            raise TickwrightError(wire.KEY_REUSED, "that key was given to a different command")

    def keyed_reply(self, player: Player, key: str) -> wire.CommandReply | None:
        """The reply to a command from the channel, once its tick is durable."""
        history = self._histories.get(player)
        known = history.keyed_reply(_hashed(key)) if history else None
        return known.reply if known and known.reply.tick <= self._durable_tick else None

    def withdraw(self, player: Player, key: str) -> bool:
        """Take back a command from the channel, and return whether it was still waiting."""
        waiting = self._waiting_with(player, key)
        if waiting:
            self._waiting.remove(waiting)
        return waiting is not None

    def take(self, is_in_world: Callable[[Player], bool]) -> tuple[FrameRow, ...]:
        """Take the commands for the next frame.

        A late joiner's commands wait until the player has entered the world.
        """
        self._taken = []
        if not self._waiting:
            return ()
        later = []
        for each in self._waiting:
            if is_in_world(each.player) and len(self._taken) < MAX_COMMANDS_A_TICK:
                self._taken.append(each)
            else:
                later.append(each)
        self._waiting = later
        return tuple(each.row for each in self._taken)

    def answer(self, tick: int, refusals: Sequence[Enum | None]) -> HandoverState | None:
        """Make the replies to the commands last taken, which come first among `refusals`.

        Returns what the journal must have before it has that frame.
        """
        for (player, row, sequence, key), refusal in zip(self._taken, refusals, strict=False):
            history = self._histories[player]
            reply = _reply(sequence or 0, tick, self.schemas[row[0]].name, refusal)
            if key is None:
                history.add_reply(reply)
                self._unsent.append((player, reply))
            else:
                keyed = KeyedReply(key=key, fingerprint=_fingerprint(row), reply=reply)
                history.add_keyed_reply(keyed)
            self._unjournalled[player] = None
        if not self._unjournalled:
            return None
        logs = {each.member.seat: self._histories[each].to_log() for each in self._unjournalled}
        self._unjournalled.clear()
        return HandoverState(command_logs=logs)

    def publish(self, durable_tick: int) -> None:
        """Send the replies to the commands that have run, now that their ticks are durable."""
        self._durable_tick = durable_tick
        unsent = self._unsent
        self._unsent = []
        for player, reply in unsent:
            if listener := self._listener(player):
                listener.outlet.send(encode(reply))

    def _listener(self, player: Player) -> Subscriber | None:
        history = self._histories.get(player)
        return history.listener if history and history.listener is player.subscriber else None

    def _checked_row(self, player: Player, place: int, cells: Sequence[int]) -> FrameRow:
        if place >= len(self.schemas):
            why = f"there is no command of type {place}; the game has {len(self.schemas)}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        check_cells(self.schemas[place], cells)
        return (place, player.member.seat, *cells)

    def _queue(self, command: _Waiting, now: float) -> None:
        waiting = len(self._waiting_of(command.player))
        if not self._histories[command.player].has_room(waiting, now):
            raise _too_many()
        self._waiting.append(command)

    def _waiting_of(self, player: Player) -> list[_Waiting]:
        return [each for each in self._waiting if each.player is player]

    def _waiting_with(self, player: Player, key: str) -> _Waiting | None:
        hashed = _hashed(key)
        return next((each for each in self._waiting_of(player) if each.key == hashed), None)


def _reply(sequence: int, tick: int, name: str, refusal: Enum | None) -> wire.CommandReply:
    reply = wire.CommandReply(sequence=sequence, tick=tick)
    if refusal is Unhandled.MATCH_OVER:
        reply.code = wire.MATCH_ENDED
        reply.message = f"the match ended before {name} was handled"
    elif refusal is not None:
        reply.code = wire.COMMAND_REFUSED
        reply.reason = str(refusal.name)
        reply.reason_enum = type(refusal).__qualname__
        reply.message = f"{name} was refused: {reply.reason}"
    return reply


def _too_many() -> TickwrightError:
    return TickwrightError(
        wire.RATE_LIMITED,
        f"a player may send {COMMANDS_A_SECOND} commands a second, "
        f"and have {MAX_UNANSWERED_COMMANDS} without a reply",
    )


def _hashed(key: str) -> int:
    """Hash a key for the journal, so that a long key takes no more room than a short one."""
    return xxhash.xxh3_64_intdigest(key.encode())


def _fingerprint(row: FrameRow) -> int:
    return xxhash.xxh32_intdigest(" ".join(map(str, row)).encode())
