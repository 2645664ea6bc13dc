"""From a JSON command to the fields of a game's input, and what a caller may send."""

import json
import math
from collections.abc import Sequence

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import FIXED_ONE, Json, invalid, loads, number
from tickwright.sim import Command, Game
from tickwright.sim.commands import COMMAND_FIELDS_START
from tickwright.sim.schema import Column


def input_fields(
    command: wire.PlayerCommand, fields: Sequence[Column], max_bytes: int
) -> dict[str, int]:
    """Check an `input` command, and return its cells by field. Raises TickwrightError."""
    if (size := len(command.data_json)) > max_bytes:
        excess = f"data_json has {size} bytes, over the limit of {max_bytes}"
        raise TickwrightError(wire.TOO_LARGE, excess)
    if command.msg_type != "input" or command.action not in ("set", "release"):
        asked = f"{command.msg_type[:50]}/{command.action[:50]}"
        raise invalid(
            f"unknown command {asked!r}; there are input/set, input/release and command/NAME"
        )
    known = {each.name: each for each in fields}
    values = dict.fromkeys(known, 0) if command.action == "release" else {}
    for name, value in loads(command.data_json, "data_json").items():
        if name not in known:
            raise invalid(f"unknown field {name[:50]!r}; the input has {', '.join(known)}")
        values[name] = _cell(known[name], value)
    return values


def describe_input(game: Game) -> Json:
    """Answer `describe_input` with a game's input fields and typed commands."""
    fields = [
        {
            "name": each.name,
            "kind": "once" if each.once else "held",
            "low": number(each.low, each.fixed),
            "high": number(each.high, each.fixed),
        }
        | ({"choices": list(_choices(each))} if each.enum else {})
        for each in game.input_fields
    ]
    commands = [_describe_command(kind) for kind in game.commands]
    return {"game": game.name, "fields": fields} | ({"commands": commands} if commands else {})


def _describe_command(kind: type[Command]) -> Json:
    columns = kind.__table__.named_columns
    fields = [_describe_field(each) for place, each in columns if place >= COMMAND_FIELDS_START]
    return {"name": kind.__table__.name, "fields": fields}


def _describe_field(field: Column) -> Json:
    if field.text_bytes:
        return {"name": field.name, "kind": "text", "max_bytes": field.text_bytes}
    if field.enum:
        return {"name": field.name, "kind": "enum", "choices": list(_choices(field))}
    if field.boolean:
        return {"name": field.name, "kind": "boolean"}
    described: Json = {"name": field.name, "kind": "decimal" if field.fixed else "integer"}
    if field.has_range:
        described["low"] = number(field.low, field.fixed)
        described["high"] = number(field.high, field.fixed)
    return described


def _choices(field: Column) -> dict[str, int]:
    """The members of a field's enum that are in its range, by name."""
    members = field.members.items()
    return {each.name: value for value, each in members if field.low <= value <= field.high}


def _cell(field: Column, value: object) -> int:
    shown = json.dumps(value)[:50] if not isinstance(value, list | dict) else "a collection"
    if field.enum and isinstance(value, str):
        if value not in (choices := _choices(field)):
            why = f"input {field.name} must be one of {', '.join(choices)}, not {shown}"
            raise TickwrightError(wire.INPUT_REFUSED, why)
        return choices[value]
    if not (isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))):
        raise invalid(f"input {field.name} must be a number, not {shown}")
    low, high = number(field.low, field.fixed), number(field.high, field.fixed)
    if not low <= value <= high:
        why = f"input {field.name} must be from {low} to {high}, not {shown}"
        raise TickwrightError(wire.INPUT_REFUSED, why)
    if not field.fixed and value != int(value):
        raise invalid(f"input {field.name} must be a whole number, not {shown}")
    return round(value * FIXED_ONE) if field.fixed else int(value)
