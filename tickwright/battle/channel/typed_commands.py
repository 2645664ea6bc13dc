"""Queues a typed command that came through the channel, and waits for its reply."""

import asyncio

from tickwright.battle.channel.access import moved, next_publish
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.battle.seat import Player
from tickwright.cluster.bus import unavailable
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import loads
from tickwright.protocol.commands import failed_reply
from tickwright.protocol.rows import cells_from_json, find_schema

_WAIT_FOR_TICK_S = 3.0
"""How long to wait for a command's tick. This is less than a gateway waits for the answer."""


async def answer_command(
    match: Match, player: Player, command: wire.PlayerCommand
) -> wire.CommandReply:
    """Queue a command and return its reply, or the earlier reply if its key is known.

    A refusal that is returned is final. MATCH_MOVED and UNAVAILABLE are raised instead, and the
    gateway then repeats the command under the same key.
    """
    queue = match.seats.commands
    loop = asyncio.get_running_loop()
    try:
        place, schema = find_schema(queue.schemas if queue else (), command.action, "command")
        cells = cells_from_json(schema, loads(command.data_json, "data_json"))
        assert queue
        queue.accept_keyed(player, command.key, place, cells, loop.time())
    except TickwrightError as error:
        return failed_reply(0, error)

    give_up_at = loop.time() + _WAIT_FOR_TICK_S
    while (reply := queue.keyed_reply(player, command.key)) is None:
        if match.live.result:
            queue.withdraw(player, command.key)
            return _not_applied(wire.MATCH_ENDED, "the match is over")
        if match.phase in (Phase.SUSPENDED, Phase.CLOSED):
            raise moved()
        if loop.time() >= give_up_at:
            if match.schedule.paused and queue.withdraw(player, command.key):
                return _not_applied(wire.WRONG_PHASE, "the match is paused, or awaits its players")
            raise unavailable("the command's tick has not been stored")
        await next_publish(match, give_up_at - loop.time())
    return reply


def _not_applied(code: wire.ErrorCode, why: str) -> wire.CommandReply:
    return wire.CommandReply(code=code, message=f"{why}, so the command did not apply")
