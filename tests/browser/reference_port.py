"""A client's frames, state feed and clock, as docs/protocol.md describes them, with no SDK code.

Each part takes the name of a mistake to make, or None. The tests show that the golden cases pass
this port, and catch it in every one of those mistakes.
"""

import math

from google.protobuf.message import DecodeError

from tests.browser.vectors import as_json
from tickwright.protocol.frames import MESSAGE_TYPES

MAX_FRAME_BYTES = 64 << 20


class RefusalError(Exception):
    """Its argument is the name of an error code."""


def require(condition, code="MALFORMED"):
    if not condition:
        raise RefusalError(code)


def wrapped(value, bits=64):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


class Reader:
    def __init__(self, data, mistake):
        self.rest = data
        self._mistake = mistake

    def take(self, count):
        require(count <= len(self.rest))
        taken = self.rest[:count]
        self.rest = self.rest[count:]
        return taken

    def byte(self):
        return self.take(1)[0]

    def number(self):
        value = 0
        for place in range(99 if self._mistake == "numbers of any length" else 10):
            byte = self.byte()
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value % 2**64
        raise RefusalError("MALFORMED")

    def count(self):
        return self.number() % (2**32 if self._mistake == "counts cut to 32 bits" else 2**64)

    def signed(self):
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def list(self, end):
        items = []
        item = -1
        for _ in range(self.count()):
            is_first = not items
            item += self.count() + (is_first or self._mistake != "gaps without the 1")
            if item < end:
                items.append(item)
            else:
                require(self._mistake == "positions past the end ignored")
        return items


def decompress(payload, mistake):
    block = Reader(payload, mistake)
    size = int.from_bytes(block.take(4), "big" if mistake == "big-endian LZ4 size" else "little")
    require(size <= MAX_FRAME_BYTES or mistake == "no limit once decompressed", "TOO_LARGE")

    def length(nibble):
        total = nibble
        has_more = nibble == 15
        while has_more:
            byte = block.byte()
            total += byte
            has_more = byte == 255 and mistake != "one further byte of LZ4 length"
        return total

    plain = bytearray()
    while True:
        token = block.byte()
        plain += block.take(length(token >> 4))
        if not block.rest:
            break
        back = int.from_bytes(block.take(2), "little")
        count = length(token & 15) + 4
        require(0 < back <= len(plain))
        if mistake == "LZ4 match copied as a block":
            plain += plain[-back:][:count].ljust(count, b"\0")
        else:
            plain += (plain[-back:] * count)[:count]
    require(len(plain) == size or mistake == "LZ4 size not checked")
    return bytes(plain)


def messages_in(stream, mistake=None):
    rest = bytes.fromhex(stream)
    while len(rest) >= 5:
        tag = rest[0]
        size = int.from_bytes(rest[1:5], "big", signed=mistake == "signed frame length")
        require(size <= MAX_FRAME_BYTES or mistake == "no limit on frames", "TOO_LARGE")
        if not 0 <= size <= len(rest) - 5:
            return
        payload = rest[5 : 5 + size]
        rest = rest[5 + size :]
        kind = MESSAGE_TYPES.get(tag & 127)
        require(kind or mistake != "unknown tags refused")
        if kind and (payload or mistake != "empty frames dropped"):
            try:
                yield kind.FromString(decompress(payload, mistake) if tag & 128 else payload)
            except DecodeError:
                require(mistake == "bad payloads skipped")


def read_stream(case, mistake):
    """The case as this port would have written it."""
    found = {"name": case["name"], "stream": case["stream"], "messages": []}
    try:
        for message in messages_in(case["stream"], mistake):
            found["messages"].append({"type": type(message).__name__, "message": as_json(message)})
    except RefusalError as error:
        found["error"] = str(error)
    return found


class Feed:
    def __init__(self, joined_frame, mistake):
        (joined,) = messages_in(joined_frame)
        self._schema = joined.schema
        self._mistake = mistake
        self._tick = None
        self._tables = {}
        self._last_event = 0
        self._has_asked = False

    def take(self, frame):
        """The step as this port would have written it."""
        (state,) = messages_in(frame)
        try:
            applies = self._applies(state)
            skips_events = not applies and self._mistake == "a skipped delta's events dropped"
            events = [] if skips_events else self._take_events(state)
            if applies:
                self._apply(state)
        except RefusalError as error:
            return {"frame": frame, "error": str(error)}
        asks = not applies and not (self._has_asked and self._mistake != "asks for every delta")
        self._has_asked = not applies or (self._has_asked and self._mistake == "asks only once")
        return {
            "frame": frame,
            "sends": ["NeedFullState"] * asks,
            "events": events,
            "last_event": self._last_event,
            "tick": self._tick,
            "tables": {table.name: self._shown(table) for table in self._schema.tables},
        }

    def _applies(self, state):
        if self._mistake == "back ignored":
            return True
        if not state.back:
            return self._mistake != "older states dropped" or state.tick > (self._tick or 0)
        return state.tick - (1 if self._mistake == "back taken for 1" else state.back) == self._tick

    def _take_events(self, state):
        mistake = self._mistake
        last = state.first_event + len(state.events) - 1
        if mistake == "events counted":
            self._last_event += len(state.events)
        elif mistake == "last event only rises":
            self._last_event = max(self._last_event, last)
        elif state.first_event or mistake == "first_event 0 believed":
            self._last_event = last
        events = []
        for event in state.events:
            require(event.type < len(self._schema.events))
            kind = self._schema.events[event.type]
            require(len(event.values) == len(kind.columns) or mistake == "events not checked")
            values = list(event.values)
            if mistake == "events shifted":
                values = self._real(kind, values)
            tick = state.tick if mistake == "events take the state's tick" else event.tick
            events.append({"name": kind.name, "tick": tick, "values": values})
        return events

    def _apply(self, state):
        mistake = self._mistake
        delta = Reader(state.delta, mistake)
        claimed = delta.count()
        old = self._tables if state.back or mistake == "a full state is merged" else {}
        tables = list(self._schema.tables)
        if mistake == "tables in order of name":
            tables.sort(key=lambda table: table.name)
        new = {it.name: self._read_table(delta, it, old.get(it.name, []), state) for it in tables}
        require(not delta.rest or mistake == "left-over bytes ignored")
        require(sum(map(len, new.values())) == claimed or mistake == "row count ignored")
        self._tables = new
        self._tick = state.tick

    def _read_table(self, delta, table, old, state):
        mistake = self._mistake
        flags = delta.number()
        if not flags and mistake == "flags 0 changes nothing":
            return old
        rows = [{**row, "values": list(row["values"])} for row in old]
        removed = delta.list(len(rows)) if flags & 1 else []
        for position in removed if mistake == "positions shift as rows go" else reversed(removed):
            del rows[position : position + 1]
        refreshed = rows
        if flags & 2:
            refreshed = self._read_held(delta, rows, len(old))
        before = {row["id"]: row["motions"] for row in rows}
        for row in rows if mistake == "held rows lose their motion" else refreshed:
            if mistake != "unlisted columns keep their motion":
                row["motions"] = [0] * len(table.columns)
        for row in rows if mistake == "held rows take the tick" else refreshed:
            row["as_of"] = state.tick
        if flags & 4:
            targets = rows if mistake == "residuals count held rows" else refreshed
            self._read_columns(delta, table, targets, before, state)
        if flags & 8:
            rows += self._read_added(delta, table, state)
            require(len(rows) <= table.limit or mistake == "no limit on rows")
            require(len({it["id"] for it in rows}) == len(rows) or mistake == "ids may repeat")
        return rows if mistake == "added rows go last" else sorted(rows, key=lambda it: it["id"])

    def _read_held(self, delta, rows, old_count):
        mistake = self._mistake
        count = old_count if mistake == "held counts removed rows" else len(rows)
        bits = delta.take((count + 7) // 8)
        flip = 7 if mistake == "held from the highest bit" else 0
        wanted = 0 if mistake == "held inverted" else 1
        return [
            row for at, row in enumerate(rows) if bits[at // 8] >> (at % 8 ^ flip) & 1 == wanted
        ]

    def _read_columns(self, delta, table, rows, before, state):
        mistake = self._mistake
        bits = {"32-bit cells": 32, "cells never wrap": 999}.get(mistake, 64)
        previous = -1
        while code := delta.byte() if mistake == "a code is one byte" else delta.count():
            column, is_linear = divmod(code - 1, 2)
            require(column < len(table.columns))
            require(column > previous or mistake == "columns in any order")
            previous = column
            residuals = {position: delta.signed() for position in delta.list(len(rows))}
            for position, row in enumerate(rows):
                if mistake == "only listed rows move" and position not in residuals:
                    continue
                motion = before[row["id"]][column] * (is_linear ^ (mistake == "linear inverted"))
                if mistake == "motion multiplied by back":
                    motion *= state.back
                motion = wrapped(motion + residuals.get(position, 0), bits)
                row["motions"] = [*row["motions"][:column], motion, *row["motions"][column + 1 :]]
                row["values"][column] = wrapped(row["values"][column] + motion, bits)

    def _read_added(self, delta, table, state):
        mistake = self._mistake
        is_full = not state.back
        rows = [
            {"id": each, "as_of": state.tick, "values": [], "motions": []}
            for each in delta.list(2**63 - 1)
        ]
        for row in rows if is_full else ():
            age = delta.signed()
            row["as_of"] -= 0 if mistake == "ages ignored" else age
        for group in [[row] for row in rows] if mistake == "added row by row" else [rows]:
            for _ in table.columns:
                for row in group:
                    row["values"].append(delta.signed())
                for row in group:
                    motion = delta.signed() if is_full else 0
                    row["motions"].append(0 if mistake == "first motions ignored" else motion)
        return rows

    def _shown(self, table):
        rows = self._tables[table.name]
        return [{**row, "real": self._real(table, row["values"])} for row in rows]

    def _real(self, table, values):
        columns = list(table.columns)
        if self._mistake == "columns in order of name":
            columns.sort(key=lambda column: column.name)
        if self._mistake == "drop_bits ignored":
            return values
        return [wrapped(value << it.drop_bits) for value, it in zip(values, columns, strict=True)]


class Clock:
    """All of its times are in milliseconds."""

    def __init__(self, case, mistake):
        self._mistake = mistake
        self._period = 1000 / case["tick_hz"]
        self._round_trip = case["round_trip_ms"]
        self._target = 10 if mistake == "the margin is always 10" else case["margin_ms"]
        self._next_at = math.inf
        self._next_tick = 1
        self._speed = 1
        self._sequence = 0
        self._corrected_at = 0
        self._is_guess = True
        self._spares = []

    def take(self, step):
        """Returns the tick to send an input for, if any, and when the next is due."""
        if "receive" not in step:
            return self._take_due(step["at"]), self._next_at
        (message,) = messages_in(step["receive"])
        if type(message).__name__ == "Pace":
            self._set(message, step["at"])
        elif message.HasField("margin_ms") or self._mistake == "no margin taken for 0":
            self._correct(message)
        return None, self._next_at

    def _set(self, pace, now):
        mistake = self._mistake
        self._speed = 1 if mistake == "speed ignored" else pace.speed
        self._is_guess = mistake != "a Pace is trusted"
        if mistake != "a Pace keeps old reports":
            self._spares = []
        if mistake != "margins from before a Pace count":
            self._corrected_at = self._sequence
        if pace.paused and mistake != "pauses ignored":
            self._next_at = math.inf
            return
        ahead = self._round_trip / (2 if mistake == "half a round trip ahead" else 1)
        wait = pace.next_in_us / 1000 - ahead - self._target
        missed = math.ceil(max(-wait, 0) / self._period)
        tick = pace.next_tick + missed * self._speed
        self._next_tick = max(tick, self._next_tick) if mistake == "never goes back" else tick
        self._next_at = now + wait + missed * self._period

    def _take_due(self, now):
        if now + 1 < self._next_at:
            return None
        missed = math.floor((now + 1 - self._next_at) / self._period)
        if self._mistake == "missed ticks are all sent":
            missed = 0
        tick = self._next_tick + missed * self._speed
        self._next_tick = tick + self._speed
        self._next_at += (missed + 1) * self._period
        self._sequence += 1
        return tick

    def _correct(self, ack):
        mistake = self._mistake
        if ack.margin_from <= self._corrected_at and mistake != "margin_from ignored":
            return
        if ack.margin_ms == 0 and mistake == "a margin of 0 taken for none":
            return
        spare = ack.margin_ms - self._target
        far_too_early = 2 * self._period if self._is_guess else 1000
        self._is_guess = self._is_guess and mistake == "always a guess"
        if spare >= far_too_early:
            lead = math.floor(spare / self._period) * self._speed
            self._next_tick = max(self._next_tick - lead, -999 if mistake == "ticks below 1" else 1)
            self._spares = []
            self._corrected_at = self._sequence
            return
        self._spares = [*self._spares, spare][-999 if mistake == "all reports kept" else -20 :]
        if spare >= 0:
            shift = min(
                spare / 10, math.inf if mistake == "no limit on easing" else self._period / 4
            )
        else:
            cushion = math.inf if mistake == "no limit on the cushion" else 150
            leap = math.inf if mistake == "no limit on a leap" else 250
            shift = max(spare, -leap, min(max(self._spares) - cushion, 0))
            self._corrected_at = self._sequence
        self._next_at += -shift if mistake == "corrected the wrong way" else shift
        if mistake != "old reports not adjusted":
            self._spares = [each - shift for each in self._spares]
