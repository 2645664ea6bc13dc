"""The golden vectors of column types. `python -m tests.browser.column_vectors` writes them."""

import json

from tests.browser.vectors import GOLDEN, Recording, messages_in
from tests.support.signs import Painted, signs
from tickwright.protocol import encode, rows, wire
from tickwright.sim import Setup, World
from tickwright.sim.text import is_packed_text, unpack_text
from tickwright.sync.schema import WireSchema, full_schema

GOLDEN_COLUMNS = GOLDEN.with_name("golden_columns.json")


def events_in(joined_frame, frame):
    joined, state = messages_in(bytes.fromhex(joined_frame + frame))
    events = map(WireSchema.from_message(joined.schema).event_from, state.events)
    return [{"type": each.__table__.name, "fields": each._asdict()} for each in events]


def text_case(size, cells):
    text, valid = unpack_text(cells, size), is_packed_text(cells, size)
    return {"size": size, "cells": cells, "text": text, "valid": valid}


def row_case(schema, values):
    try:
        return {"values": values, "cells": rows.cells_from(schema, values)}
    except rows.FieldError as error:
        return {"values": values, "code": error.code_name, "field": error.field}


def _feed():
    world, recording = World(signs, Setup.filled(signs, 2)), Recording()
    for _ in range(13):
        world.step()
        recording(world)
    feed = recording.vectors()
    for state in feed["states"]:
        state["events"] = events_in(feed["joined"], state["frame"])
    return feed


def _text():
    good = [b"", b"a", b"sixsix", b"eight ch", "abcd🎮".encode()]
    good += ["\ufeffa".encode(), "\ufffd".encode()]
    bad = [b"nine char", b"a\0b", b"\xff", b"a\xc0\x80", b"\xed\xa0\x80", "abcde🎮".encode()]
    packed = [[int.from_bytes(each[at : at + 6], "little") for at in (0, 6)] for each in good + bad]
    return [text_case(8, cells) for cells in [*packed, [-1, 0], [(1 << 48) + 65, 0]]]


def _rows():
    schema = full_schema(Painted)
    cases = [{}, {"seat": 0}, {"seat": 4}, {"seat": 1.5}, {"seat": "1"}, {"seat": None}]
    others = {
        "words": ["", "abcd🎮", "abcde🎮", "a\0", "\ud83c", 7],
        "wood": [3, "OAK", 0, "oak"],
        "lit": [True, 1, 2],
        "size": [-98304, 0.5],
        "words.1": [0],
    }
    cases += [{"seat": 3, name: value} for name, values in others.items() for value in values]
    joined = encode(wire.MatchJoined(schema=wire.Schema(events=[schema])))
    return {"joined": joined.hex(), "cases": [row_case(schema, each) for each in cases]}


if __name__ == "__main__":
    made = json.dumps({"feed": _feed(), "text": _text(), "rows": _rows()}, separators=(",", ":"))
    for start in ('{"frame"', '{"size"', '{"values"'):
        made = made.replace(start, "\n" + start)
    GOLDEN_COLUMNS.write_text(made + "\n")
