"""External events on their way from a studio's code to a match: as data, and then as cells."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import index
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import invalid
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rows import cells_from, cells_from_json, find_schema, name_and_values

MAX_EVENTS = 256
"""The most events in one seat's loadout, and in a room's events for the start."""
MAX_PACKED_BYTES = 16 << 10
"""The most bytes in such a list, or in one injected event. A cell takes from 1 to 10 bytes."""
_MAX_JSON_BYTES = 256 << 10

PlainEvent = dict[str, Any]
"""A `type`, and either `fields` as JSON has them or `values` as an Event's attributes hold them."""


def plain_event(event: object) -> PlainEvent:
    """An Event, or a mapping of `type` and `fields`, as data. Raises INVALID_ARGUMENT."""
    if isinstance(event, Mapping):
        name = event.get("type")
        fields = event.get("fields", {})
        is_shaped = isinstance(name, str) and isinstance(fields, Mapping)
        if not is_shaped or not event.keys() <= {"type", "fields"}:
            raise invalid('an event as data is {"type": its name, "fields": its values by name}')
        return {"type": name, "fields": dict(fields)}
    try:
        name, values = name_and_values(event)
    except TypeError:
        raise invalid(f"expected an Event or a mapping, not a {type(event).__name__}") from None
    return {"type": name, "values": values}


def plain_events(events: object) -> list[PlainEvent]:
    """Turn one event, several or None into data. Raises TOO_LARGE past `MAX_EVENTS`."""
    if events is None:
        return []
    if isinstance(events, Mapping | str | bytes) or not isinstance(events, Iterable):
        return [plain_event(events)]
    listed = list(islice(events, MAX_EVENTS + 1))
    if len(listed) > MAX_EVENTS:
        raise _too_many()
    return [plain_event(each) for each in listed]


def as_json(plain: PlainEvent | Sequence[PlainEvent]) -> str:
    """Write plain events as JSON, for another process to check. Equal data gives equal text."""
    try:
        text = json.dumps(plain, sort_keys=True, separators=(",", ":"), default=index)
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"an event's fields must be numbers and text: {error}") from None
    if len(text) > _MAX_JSON_BYTES:
        why = f"the events take {len(text)} bytes as JSON; the limit is {_MAX_JSON_BYTES}"
        raise TickwrightError(wire.TOO_LARGE, why)
    return text


def schema_of(manifest: wire.Manifest, event: PlainEvent) -> wire.TableSchema:
    """Find an event's schema. Raises INVALID_ARGUMENT unless the game declares it external."""
    return find_schema(manifest.external_events, event["type"], "external event")[1]


def pack(schema: wire.TableSchema, event: PlainEvent) -> control.ExternalEvent:
    """Check an event's fields, and make them cells. Raises TickwrightError, naming the field."""
    if "values" in event:
        cells = cells_from(schema, event["values"])
    else:
        cells = cells_from_json(schema, event["fields"])
    packed = control.ExternalEvent(type=schema.name, cells=cells)
    _check_size(packed.ByteSize())
    return packed


def pack_all(manifest: wire.Manifest, events: Sequence[PlainEvent]) -> control.Loadout:
    """Check events that are to enter a match together. Raises TickwrightError."""
    if len(events) > MAX_EVENTS:
        raise _too_many()
    loadout = control.Loadout()
    size = 0
    for event in events:
        schema = schema_of(manifest, event)
        loadout.events.append(pack(schema, event))
        if all(each.name != schema.name for each in loadout.schemas):
            loadout.schemas.append(schema)
        size += loadout.events[-1].ByteSize()
        _check_size(size)
    return loadout


def _check_size(size: int) -> None:
    if size > MAX_PACKED_BYTES:
        raise TickwrightError(wire.TOO_LARGE, f"the events take over {MAX_PACKED_BYTES} bytes")


def _too_many() -> TickwrightError:
    return TickwrightError(wire.TOO_LARGE, f"there are more than {MAX_EVENTS} events")
