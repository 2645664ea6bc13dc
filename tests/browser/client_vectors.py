"""Makes proto/golden_client.json, the cases that tell a right port of the client from a wrong one.

`python -m tests.browser.client_vectors` adds the cases whose names the file lacks, and leaves the
others as they are. What a case expects is taken from the Python SDK. The browser's SDK and
`reference_port.py` share no code with it, and are held to the same file.
"""

import json
import math

from tests.browser.vectors import GOLDEN, as_json, messages_in, wandering_feed
from tickwright.protocol import FrameDecoder, TickwrightError, decode, encode, wire
from tickwright.protocol.frames import MAX_STATE_BYTES, MESSAGE_TYPES
from tickwright.sync.follower import Certainty
from tickwright.sync.match_client import MatchClient, Netcode
from tickwright.sync.view_snapshot import AS_OF, ID, VALUES

GOLDEN_CLIENT = GOLDEN.with_name("golden_client.json")
REMOVED, HELD, COLUMNS, ADDED = 1, 2, 4, 8


# What the Python SDK makes of each kind of case.


def read_stream(name, stream):
    """The messages in some bytes, up to the error that ends them if there is one."""
    case = {"name": name, "stream": stream, "messages": []}
    try:
        for tag, payload in FrameDecoder(MAX_STATE_BYTES).feed(bytes.fromhex(stream)):
            if tag in MESSAGE_TYPES:
                message = decode(tag, payload)
                case["messages"].append(
                    {"type": type(message).__name__, "message": as_json(message)}
                )
    except TickwrightError as error:
        case["error"] = wire.ErrorCode.Name(error.code)
    return case


def _client(joined_frame, **netcode):
    (joined,) = messages_in(bytes.fromhex(joined_frame))
    client = MatchClient(joined, None, Netcode(feed="state", **netcode))
    client.on_joined(joined)
    return joined, client


def _tables(schema, follower):
    tables = {}
    for place, table in enumerate(schema.tables):
        cells = follower.snapshot.table(place).tolist()
        tables[table.name] = [
            {
                "id": row[ID],
                "as_of": row[AS_OF],
                "values": row[VALUES::2],
                "motions": row[VALUES + 1 :: 2],
                "real": [int(getattr(shown, column.name)) for column in table.columns],
            }
            for row, shown in zip(cells, follower.view.tables[place], strict=True)
        ]
    return tables


def _take_events(schema, follower, state):
    heard = [event for certainty, event in follower.notices if certainty is Certainty.CONFIRMED]
    follower.notices.clear()
    columns = {each.name: each.columns for each in schema.events}
    return [
        {
            "name": event.__table__.name,
            "tick": sent.tick,
            "values": [int(getattr(event, each.name)) for each in columns[event.__table__.name]],
        }
        for event, sent in zip(heard, state.events, strict=True)
    ]


def follow_feed(joined_frame, frames):
    """Each State frame, with all that the client knows after it."""
    joined, client = _client(joined_frame)
    steps = []
    for frame in frames:
        (state,) = messages_in(bytes.fromhex(frame))
        try:
            client.receive(state, 0, 0)
        except TickwrightError as error:
            return [*steps, {"frame": frame, "error": wire.ErrorCode.Name(error.code)}]
        resume = wire.JoinMatch()
        client.resume_point(resume)
        steps.append(
            {
                "frame": frame,
                "sends": [type(each).__name__ for each in client.take_outgoing()],
                "events": _take_events(joined.schema, client.follower, state),
                "last_event": resume.last_event,
                "tick": resume.last_tick,
                "tables": _tables(joined.schema, client.follower),
            }
        )
    return steps


class ClockScript:
    """Takes a clock case's steps in the Python SDK, and notes what each leads to."""

    def __init__(self, name, tick_hz, round_trip_ms, margin_ms=10):
        self.case = {
            "name": name,
            "tick_hz": tick_hz,
            "round_trip_ms": round_trip_ms,
            "margin_ms": margin_ms,
            "steps": [],
        }
        _, self._client = _client(_joined(wire.Schema(), tick_hz), margin_ms=margin_ms)
        self._client.receive(wire.State(delta=b"\0"), 0, 0)
        self._now_ms = 1000
        self.sequence = 0

    def take(self, at, receive=None):
        client = self._client
        step = {"at": at}
        if receive:
            step["receive"] = receive
            (message,) = messages_in(bytes.fromhex(receive))
            client.receive(message, at / 1000, self.case["round_trip_ms"] / 1000)
        elif client.advance(at / 1000):
            step["tick"] = client.local_tick - client.clock.speed + 1
            self.sequence += 1
        else:
            step["tick"] = None
        next_at = client.clock.next_at
        step["next_at"] = None if math.isinf(next_at) else round(next_at * 1000, 3)
        self.case["steps"].append(step)

    def pace(self, next_tick, next_in_ms, **fields):
        pace = wire.Pace(next_tick=next_tick, next_in_us=next_in_ms * 1000, **{"speed": 1} | fields)
        self.take(self._now_ms, encode(pace).hex())

    def report(self, margin_ms, margin_from=None):
        """An InputAck. Unless told otherwise, its margin is that of the newest input."""
        ack = wire.InputAck(
            sequence=self.sequence, margin_ms=margin_ms, margin_from=margin_from or self.sequence
        )
        self.take(self._now_ms, encode(ack).hex())

    def poll(self, after_ms):
        self._now_ms += after_ms
        self.take(self._now_ms)

    def send(self, count=1):
        """Poll just after each of the next ticks is due."""
        for _ in range(count):
            due_ms = math.ceil(self._client.clock.next_at * 1000)
            self.poll(max(due_ms + 2 - self._now_ms, 0))


# A delta's parts, as docs/protocol.md names them.


def number(*values):
    made = bytearray()
    for value in values:
        rest = value
        while rest > 127:
            made.append(rest & 127 | 128)
            rest >>= 7
        made.append(rest)
    return bytes(made)


def signed(*values):
    return number(*((value << 1) ^ (value >> 63) for value in values))


def listed(*items):
    gaps = [item - before - 1 for before, item in zip((-1, *items), items, strict=False)]
    return number(len(items), *gaps)


def changed(column, residuals, *, linear=False):
    """One column's entry. `residuals` is by position among the refreshed rows."""
    return number(1 + 2 * column + linear) + listed(*residuals) + signed(*residuals.values())


def section(*, removed=(), held=b"", columns=(), added=b""):
    flags = REMOVED * bool(removed) | HELD * bool(held) | COLUMNS * bool(columns)
    parts = [number(flags | ADDED * bool(added)), listed(*removed) if removed else b"", held]
    return b"".join([*parts, *columns, number(0) if columns else b"", added])


def new_rows(ids, *runs):
    return listed(*ids) + b"".join(signed(*run) for run in runs)


def state(tick, back, rows, *sections, **fields):
    delta = number(rows) + b"".join(sections)
    return encode(wire.State(tick=tick, back=back, delta=delta, **fields)).hex()


def _joined(schema, tick_hz=30):
    return encode(wire.MatchJoined(tick_hz=tick_hz, schema=schema, content_json="{}")).hex()


def _table(name, *columns, limit=12):
    columns = [{"name": each} if isinstance(each, str) else each for each in columns]
    return wire.TableSchema(name=name, columns=columns, limit=limit)


def _event(tick, kind, *values):
    return wire.WorldEvent(tick=tick, type=kind, values=values)


# Neither the tables nor the columns are in alphabetical order.
_COARSE = {"name": "coarse", "drop_bits": 4}
_SCHEMA = wire.Schema(
    tables=[_table("unit", "x", "hp", _COARSE), _table("flag"), _table("door", "open")],
    events=[_table("hit", "target", _COARSE), _table("bell")],
)
SAME = section()
_THREE_UNITS = section(
    added=new_rows(
        (2, 5, 300),
        (0, 3, 1),
        *[(10, -20, 30), (1, -2, 3)],
        *[(100, 90, 80), (0, -5, 0)],
        *[(7, -7, 0), (0, 1, 0)],
    )
)
_DOOR = section(added=new_rows((9,), (0,), (1,), (0,)))
_FIRST = state(10, 0, 5, _THREE_UNITS, section(added=new_rows((4,), (2,))), _DOOR)


def _units(tick, back, rows=5, event_fields=None, **parts):
    """A delta that changes only the first table."""
    return state(tick, back, rows, section(**parts), SAME, SAME, **event_fields or {})


def _motions():
    steady = changed(0, {}, linear=True)
    return [
        _FIRST,
        _units(11, 1, columns=[steady]),
        _units(12, 1, columns=[changed(0, {1: 4}, linear=True), changed(2, {0: -1, 2: 200})]),
        _units(13, 1, columns=[changed(0, {2: 1}), changed(2, {}, linear=True)]),
        _units(14, 1),
        _units(15, 1, columns=[steady]),
    ]


def _held_rows():
    ids = range(20, 31)
    ones = [1] * len(ids)
    zeros = [0] * len(ids)
    eleven = new_rows(ids, zeros, ids, ones, zeros, zeros, zeros, zeros)
    steady = changed(0, {}, linear=True)
    return [
        state(1, 0, 11, section(added=eleven), SAME, SAME),
        _units(2, 1, 11, held=b"\x06\x05", columns=[changed(0, {0: 5, 3: 7}, linear=True)]),
        _units(3, 1, 11, held=b"\x00\x00"),
        # Eight rows remain of eleven, so their bits take one byte.
        _units(4, 1, 8, removed=(0, 3, 4), held=b"\x83", columns=[steady, changed(1, {2: -9})]),
        _units(5, 1, 8, columns=[steady]),
    ]


def _comings_and_goings():
    three = new_rows((1, 3, 70_000), (11, 12, 13), (21, 22, 23), (-1, -2, -3))
    again = new_rows((3,), (40,), (50,), (60,))
    return [
        _FIRST,
        _units(11, 1, 7, removed=(0,), columns=[changed(1, {1: -8})], added=three),
        _units(12, 1, 6, removed=(1, 2), added=again),
        state(13, 1, 0, section(removed=range(4)), section(removed=[0]), section(removed=[0])),
    ]


def _skipped_ticks():
    steady = [changed(0, {}, linear=True)]
    door_only = (SAME, SAME, _DOOR)
    return [
        _FIRST,
        _units(13, 3, columns=steady),
        _units(213, 200, columns=steady),
        _units(215, 1, columns=steady),
        _units(216, 1, columns=steady),
        state(217, 0, 1, *door_only),
        state(218, 2, 1, SAME, SAME, SAME),
        # A match that has moved may go back to an earlier tick.
        _FIRST,
        _units(12, 2, columns=steady),
    ]


def _events():
    def with_events(tick, back, first_event, *events, **fields):
        return _units(tick, back, 5, {"first_event": first_event, "events": events, **fields})

    return [
        _FIRST,
        with_events(11, 1, 1, _event(11, 0, 5, -33), _event(11, 1)),
        _units(12, 1),
        with_events(15, 3, 3, _event(13, 1), _event(14, 0, 2, 17), _event(15, 0, 300, 0)),
        with_events(17, 1, 6, _event(17, 0, 2, 1)),
        state(18, 0, 1, SAME, SAME, _DOOR, first_event=7),
        state(900, 0, 0, SAME, SAME, SAME, first_event=2**40, events=[_event(899, 1)], event_gap=1),
        # A match's new worker numbers its events afresh.
        state(901, 0, 0, SAME, SAME, SAME, first_event=1),
    ]


def _many_columns():
    schema = wire.Schema(tables=[_table("wide", *(f"c{place}" for place in range(66)))])
    row = new_rows((1,), (0,), *((place, 1) for place in range(66)))
    columns = [changed(63, {0: 5}), changed(65, {0: 6}, linear=True)]
    frames = [state(1, 0, 1, section(added=row)), state(2, 1, 1, section(columns=columns))]
    return _joined(schema), frames


def _example():
    """The delta that docs/protocol.md takes apart."""
    rows = new_rows((2, 5, 6), (0, 0, 0), (10, 20, 30), (1, 2, 3), (100, 90, 80), (0, 0, 0))
    columns = [changed(0, {0: 1}, linear=True), changed(1, {0: -5})]
    delta = section(removed=[0], held=b"\x02", columns=columns, added=new_rows([9], [7], [100]))
    frames = [state(10, 0, 3, section(added=rows)), state(11, 1, 3, delta)]
    return _joined(wire.Schema(tables=[_table("unit", "x", "hp")])), frames


def _wrapping():
    most = 2**63 - 1
    unit = new_rows((2**53 + 1,), (0,), (most - 1, 3), (-most - 1, most), (2**58 + 1, 0))
    columns = [changed(0, {}, linear=True), changed(1, {0: 2}, linear=True), changed(2, {0: 2**58})]
    return [state(1, 0, 1, section(added=unit), SAME, SAME), _units(2, 1, 1, columns=columns)]


def feeds():
    recorded = wandering_feed(20)
    ours = _joined(_SCHEMA)
    cases = {
        "motions": (ours, _motions()),
        "held rows": (ours, _held_rows()),
        "rows that come and go": (ours, _comings_and_goings()),
        "skipped ticks and missed states": (ours, _skipped_ticks()),
        "events": (ours, _events()),
        "a column code of two bytes": _many_columns(),
        "from a server": (recorded["joined"], [each["frame"] for each in recorded["states"]]),
        "wrapping at 64 bits": (ours, _wrapping()),
        "the protocol page's example": _example(),
    }
    return [
        {
            "name": name,
            "needs_int64": "64 bits" in name,
            "joined": joined,
            "steps": follow_feed(joined, frames),
        }
        for name, (joined, frames) in cases.items()
    ]


def bad_states():
    def raw(delta, back=1):
        return encode(wire.State(tick=11, back=back, delta=delta)).hex()

    def with_event(event):
        return _units(11, 1, 5, {"first_event": 1, "events": [event]})

    ten = range(400, 410)
    cases = {
        "an empty delta": raw(b""),
        "an empty full state": raw(b"", back=0),
        "a table is missing": state(11, 1, 5, SAME, SAME),
        "a byte is left over": state(11, 1, 5, SAME, SAME, SAME, b"\0"),
        "the row count is too low": _units(11, 1, 4),
        "the row count is too high": _units(11, 1, 6),
        "the row count is 2^32 too high": _units(11, 1, 2**32 + 5),
        "a number is cut short": raw(number(5) + SAME + SAME + b"\x80"),
        "a number has eleven bytes": raw(b"\x85" + b"\x80" * 9 + b"\0" + SAME * 3),
        "a removed row is past the end": _units(11, 1, 4, removed=[3]),
        "a removed row is past the end, and not counted": _units(11, 1, 5, removed=[3]),
        "a removed row is at 2^32": _units(11, 1, 4, removed=[2**32]),
        "a gap wraps round": state(11, 1, 3, number(REMOVED, 2, 1, 2**64 - 2), SAME, SAME),
        "a full state removes a row": state(11, 0, 0, section(removed=[0]), SAME, SAME),
        "a list claims 2^31 - 1 items": state(11, 1, 5, number(ADDED, 2**31 - 1), SAME, SAME),
        "a list claims 2^64 - 1 items": state(11, 1, 5, number(REMOVED, 2**64 - 1), SAME, SAME),
        "the held bits are missing": state(11, 1, 5, SAME, SAME, number(HELD)),
        "a column is past the end": _units(11, 1, columns=[changed(3, {})]),
        "a column is at 2^32": _units(11, 1, columns=[changed(2**32, {})]),
        "columns are out of order": _units(11, 1, columns=[changed(1, {}), changed(0, {})]),
        "a column comes twice": _units(11, 1, columns=[changed(1, {}), changed(1, {})]),
        "the columns do not end": state(11, 1, 5, SAME, SAME, number(COLUMNS), changed(0, {})),
        "a residual is past the end": _units(11, 1, columns=[changed(0, {3: 1})]),
        "a residual is for a held row": _units(11, 1, held=b"\x01", columns=[changed(0, {1: 1})]),
        "an added row is already there": _units(11, 1, 6, added=new_rows([5], [1, 2, 3])),
        "an added row has no values": state(11, 1, 6, SAME, SAME, section(added=listed(50))),
        "a table is over its limit": _units(11, 1, 15, added=new_rows(ten, ten, ten, ten)),
        "an event's type is unknown": with_event(_event(11, 2)),
        "an event has too few values": with_event(_event(11, 0, 1)),
        "an event has too many values": with_event(_event(11, 1, 1)),
    }
    joined = _joined(_SCHEMA)
    return [
        {"name": name, "joined": joined, "first": _FIRST, **follow_feed(joined, [_FIRST, frame])[1]}
        for name, frame in cases.items()
    ]


def streams():
    def frame(tag, payload):
        return f"{tag:02x}{len(bytes.fromhex(payload)):08x}{payload.replace(' ', '')}"

    def compressed(size, block, tag=wire.TAG_RENAMED):
        return frame(tag | 0x80, size.to_bytes(4, "little").hex() + block)

    def done(payload):
        return frame(wire.TAG_DONE, payload)

    good = done("0807")
    # A Renamed with 20 letters: three bytes as they are, 14 copied from one back, and five more.
    overlapping = "3a 0a1461 0100 50 6263646566"
    long_lengths = "ff 05 0ac002" + b"abcdefghijklmnopq".hex() + "1100 ff18 50 7677 78797a"
    cases = {
        "an unknown tag is skipped": frame(0x7E, "ff") + good,
        "unknown fields are skipped": done("7801 710102030405060708 6a0100 6501020304 0807"),
        "a payload is empty": frame(wire.TAG_NEED_FULL_STATE, "") + good,
        "a field comes twice": done("0801 0807"),
        "a repeated field is not packed": frame(wire.TAG_INPUT, "1801 1a020304 1806"),
        "an optional field is 0": frame(wire.TAG_INPUT_ACK, "1000") + frame(wire.TAG_INPUT_ACK, ""),
        "the last frame is incomplete": good + good[:-2],
        "an LZ4 match overlaps itself": compressed(22, overlapping),
        "LZ4 lengths take further bytes": compressed(323, long_lengths),
        "a frame claims 64 MiB and a byte": good + "3204000001",
        "a frame claims 2^32 - 1 bytes": "32ffffffff",
        "a frame would decompress to 64 MiB and a byte": compressed(2**26 + 1, "00"),
        "a frame would decompress to 2^32 - 1 bytes": compressed(2**32 - 1, "00"),
        "a compressed frame has no size": frame(wire.TAG_DONE | 0x80, "0200"),
        "LZ4 gives too few bytes": compressed(4, "20 0807", wire.TAG_DONE),
        "LZ4 gives too many bytes": compressed(2, "40 08070807", wire.TAG_DONE),
        "LZ4 literals are cut short": compressed(4, "40 0807", wire.TAG_DONE),
        "an LZ4 match is from before the start": compressed(22, overlapping.replace("01", "04")),
        "an LZ4 match runs past the end": compressed(12, overlapping),
        "a varint is cut short": good + done("0880") + good,
        "a varint has eleven bytes": done("08" + "ff" * 10 + "01"),
        "a string runs past the end": frame(wire.TAG_RENAMED, "0a05 61"),
        "a string claims 2^32 + 1 bytes": frame(wire.TAG_RENAMED, "0a8180808010 61"),
        "a nested message runs past its own end": frame(wire.TAG_OCCUPANT, "1202 0a02 0801"),
        "a fixed64 is cut short": frame(wire.TAG_PONG, "09 0102"),
        "a wire type does not exist": done("7f00"),
    }
    return [read_stream(name, stream) for name, stream in cases.items()]


def _setting_the_clock():
    script = ClockScript("a Pace sets the clock", 50, 84)
    script.poll(0)
    script.pace(1, 300)
    script.poll(100)
    script.send(3)
    script.poll(5)
    script.poll(70)
    script.pace(500, 7)
    script.send(2)
    script.pace(504, 0, paused=True)
    script.poll(400)
    script.pace(490, 13, speed=4)
    script.send(2)
    script.poll(50)
    return script


def _early_inputs():
    script = ClockScript("early inputs", 30, 40)
    script.pace(100, 5)
    for margin_ms in (30, 10, None, 200, 990, 1130, 12):
        script.send()
        script.report(margin_ms)
    script.send()
    return script


def _late_inputs():
    script = ClockScript("late inputs", 30, 40, margin_ms=25)
    script.pace(100, 5)
    script.send(2)
    script.report(-15)
    script.send(2)
    script.report(-15, margin_from=2)
    script.report(0)
    for margin_ms in (-600, -600, -600, 27):
        script.send()
        script.report(margin_ms)
    script.send()
    return script


def _bad_guess():
    script = ClockScript("a round trip that was measured too long", 50, 407)
    script.pace(30, 5, speed=2)
    script.send(2)
    script.report(357)
    script.report(357)
    script.send(2)
    script.report(357)
    script.send()
    script.pace(2, 5)
    script.report(-100)
    script.send()
    script.report(900)
    script.send(2)
    return script


def _lossy_link():
    script = ClockScript("retransmissions buy only a small cushion", 30, 60)
    script.pace(100, 5)
    # The one good report limits the leaps until twenty later ones have pushed it out.
    for margin_ms in (12, *[-200] * 22):
        script.send()
        script.report(margin_ms)
    script.pace(400, 5)
    script.send()
    script.report(12)
    script.pace(500, 5)
    script.send()
    script.report(-420)
    script.send()
    return script


def clocks():
    makers = [_setting_the_clock, _early_inputs, _late_inputs, _bad_guess, _lossy_link]
    return [make().case for make in makers]


if __name__ == "__main__":
    golden = json.loads(GOLDEN_CLIENT.read_text()) if GOLDEN_CLIENT.exists() else {}
    for make in (streams, feeds, bad_states, clocks):
        published = golden.setdefault(make.__name__, [])
        names = {each["name"] for each in published}
        published += [each for each in make() if each["name"] not in names]
    text = json.dumps(golden, separators=(",", ":"))
    for start in ('{"frame"', '{"at"'):
        text = text.replace(start, "\n" + start)
    for case in (each for cases in golden.values() for each in cases):
        start = f'{{"name":{json.dumps(case["name"])},'
        text = text.replace(start, "\n" + start)
    GOLDEN_CLIENT.write_text(text + "\n")
