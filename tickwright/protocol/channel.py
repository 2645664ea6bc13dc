"""What every part of the command and query channel agrees on. See docs/channel.md."""

import json
from enum import Enum, auto
from typing import Any

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

Json = dict[str, Any]


class Needs(Enum):
    """What it takes to answer a query."""

    LOBBY = auto()
    CONTENT = auto()
    """A worker that has the game, but no match."""
    MATCH = auto()


QUERIES = {
    "list_players": Needs.LOBBY,
    "list_matches": Needs.LOBBY,
    "list_abilities": Needs.CONTENT,
    "get_ability_detail": Needs.CONTENT,
    "inspect_player_view": Needs.MATCH,
    "inspect_entity": Needs.MATCH,
    "describe_input": Needs.MATCH,
    "explain_damage": Needs.MATCH,
}

TYPED_COMMAND = "command"
"""The `msg_type` of a PlayerCommand that holds one of the game's typed commands."""
PAGE_ROWS = 200
EXPLAIN_TIMEOUT_S = 20.0
ROUTE_KEPT_S = 1.0
"""How long a gateway goes on using a match's worker before it asks the lobby again."""
FIXED_ONE = 1 << 16


def dumps(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def loads(data: bytes, name: str) -> Json:
    """A JSON object from a caller. Nothing at all counts as an empty one."""
    try:
        value = json.loads(data or b"{}")
    except RecursionError:
        raise invalid(f"{name} is nested too deeply") from None
    except ValueError as error:
        raise invalid(f"{name} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise invalid(f"{name} should be a JSON object")
    return value


def number(value: int, fixed: bool) -> int | float:
    """A column's value as JSON has it: fixed point is given in whole units."""
    return value / FIXED_ONE if fixed else value


def invalid(why: str) -> TickwrightError:
    return TickwrightError(wire.INVALID_ARGUMENT, why)


def answer(found: Json) -> wire.GameStateResponse:
    return wire.GameStateResponse(success=True, data_json=dumps(found))


def failed_query(error: TickwrightError) -> wire.GameStateResponse:
    sent = error.to_wire()
    return wire.GameStateResponse(
        error=sent.message, code=sent.code, retry_after_ms=sent.retry_after_ms
    )


def failed_command(error: TickwrightError) -> wire.CommandAck:
    sent = error.to_wire()
    return wire.CommandAck(message=sent.message, code=sent.code, retry_after_ms=sent.retry_after_ms)


def event_json(event: wire.GameEvent) -> Json:
    """An event as the Python SDK and MQTT give it."""
    return {
        "sequence": event.sequence,
        "tick": event.tick,
        "msg_type": event.event.msg_type,
        "action": event.event.action,
        "data": json.loads(event.event.json),
        "cursor": event.cursor,
    }
