"""The futures on which callers of `Match.command` wait."""

import asyncio
import math
from collections.abc import Iterator
from enum import Enum
from itertools import takewhile

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.commands import CommandRefused, error_of
from tickwright.sim import Game
from tickwright.sync.command_outbox import CommandOutbox
from tickwright.transport.layer import lost


class PendingCommands:
    """Ends each wait with a tick or an error, at the latest when the match closes."""

    def __init__(self, outbox: CommandOutbox, game: Game | None) -> None:
        self._outbox = outbox
        self._game = game
        self._futures: dict[int, asyncio.Future[int]] = {}
        """Each command's future, by sequence. A cancelled future stays until its reply comes."""

    def expect(self, sequence: int) -> asyncio.Future[int]:
        """A future for the reply to the command with this sequence number."""
        future = self._futures[sequence] = asyncio.get_running_loop().create_future()
        return future

    def settle(self) -> list[TickwrightError]:
        """Wake the callers whose replies are released. Returns the refusals that nobody awaits."""
        unheard = []
        for reply in self._outbox.take_replies():
            future = self._futures.pop(reply.sequence, None)
            if future is None or future.done():
                if reply.code:
                    unheard.append(self._error_of(reply))
            elif reply.code:
                future.set_exception(self._error_of(reply))
            else:
                future.set_result(reply.tick)
        return unheard

    def close(self, *, has_result: bool, has_all_replies: bool) -> None:
        """End every wait, since the match has closed.

        `has_all_replies` says that the worker sent the result, which comes after every reply.
        """
        self._outbox.release_through(math.inf)
        self.settle()
        for sequence, future in self._futures.items():
            if future.done():
                continue
            if self._outbox.was_sent(sequence) and not has_all_replies:
                error = lost("the match closed with no reply, so the command may have applied")
            else:
                error = too_late(has_result=has_result)
            future.set_exception(error)
        self._futures.clear()

    def _error_of(self, reply: wire.CommandReply) -> TickwrightError:
        error = error_of(reply)
        if self._game and isinstance(error, CommandRefused):
            error.reason = _find_reason(self._game, reply.reason_enum, reply.reason)
        return error


def too_late(*, has_result: bool) -> TickwrightError:
    """The error for a command that did not apply, because its match is closed."""
    if has_result:
        return TickwrightError(wire.MATCH_ENDED, "the match ended before the command")
    return lost("the match closed before the command was sent")


def _find_reason(game: Game, enum_name: str, name: str) -> Enum | str:
    """The member of that name, or only the name if no such enum has been imported.

    Rules may refuse with any enum, so a game lists none. Among namesakes, the game's own is the
    one whose module is nearest to that of a handler.
    """
    modules = [getattr(each, "__module__", "") for each in game.handlers]

    def nearness(enum: type[Enum]) -> int:
        return max(_parts_in_common(enum.__module__, each) for each in modules)

    namesakes = [each for each in _subclasses(Enum) if each.__qualname__ == enum_name]
    fitting = [each for each in reversed(namesakes) if name in each.__members__]
    return max(fitting, key=nearness)[name] if fitting else name


def _parts_in_common(module: str, other: str) -> int:
    pairs = zip(module.split("."), other.split("."), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _subclasses(base: type[Enum]) -> Iterator[type[Enum]]:
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)
