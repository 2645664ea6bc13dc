"""A numbered stream of a view's events, fetched from the worker only as it is read.

A slow reader therefore has no queue anywhere. It falls behind what the worker keeps, and is told of
a gap.
"""

import re
from collections.abc import AsyncIterator, Callable

from tickwright.gateway.channel.routes import Routes
from tickwright.protocol import wire
from tickwright.protocol.channel import Json, dumps, invalid
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rows import json_from
from tickwright.store.results import describe

_CURSOR = re.compile(r"(\w{1,32})\.(\d{1,18})\.(\d{1,9})\.(\d{1,9})\.(\d{1,18})", re.ASCII)
_READ_TIMEOUT_S = 3.0
_RETRY_FOR_S = 60.0


class Subscription:
    """One reader's stream of events. Call `open`, and then iterate over it."""

    _first: control.EventBatch
    _described: control.EventBatch
    """The latest batch that came with the schema."""
    _viewer: control.Viewer

    def __init__(self, routes: Routes, on_gap: Callable[[], None]) -> None:
        self._routes = routes
        self._on_gap = on_gap
        self._asked = control.Locate()
        self._sequence = 0

    async def open(self, caller: control.Viewer, request: wire.SubscribeRequest) -> None:
        """Find the match and read the first batch, from any cursor. Raises TickwrightError."""
        read = control.ReadEvents(first=True)
        match_id = request.match_id
        if request.cursor:
            if not (parts := _CURSOR.fullmatch(request.cursor)):
                raise invalid("the cursor is not one that an event carried")
            if match_id not in ("", parts[1]):
                raise invalid("the cursor is from another match")
            match_id = parts[1]
            place = read.start
            place.epoch, place.tick, place.skip, self._sequence = map(int, parts.groups()[1:])
        asked = control.Locate(caller=caller, player_name=request.player_name, match_id=match_id)
        self._viewer, self._first = await self._routes.call(asked, control.ChannelCall(read=read))
        self._described = self._first
        self._asked.CopyFrom(asked)
        # Name the match from now on, so that the stream never switches to the player's next one.
        self._asked.match_id = self._viewer.match_id
        self._routes.remember(self._asked, like=asked)

    async def __aiter__(self) -> AsyncIterator[list[wire.GameEvent]]:
        """Each batch of events, until the match ends."""
        batch = self._first
        viewer = self._viewer
        events = []
        if not self._sequence:
            about = {"match": viewer.match_id, "game": batch.game, "seat": viewer.seat}
            events.append(self._number("stream", "open", about, batch.start))
        while True:
            if events := events + self._translate(batch):
                yield events
            if batch.HasField("result"):
                return
            call = control.ChannelCall(read=control.ReadEvents(start=batch.next))
            events = []
            _, batch = await self._routes.call(
                self._asked, call, timeout_s=_READ_TIMEOUT_S, retry_for_s=_RETRY_FOR_S
            )

    def _translate(self, batch: control.EventBatch) -> list[wire.GameEvent]:
        events = []
        place = batch.start
        if batch.gap:
            self._on_gap()
            events.append(self._number("stream", "gap", {}, place))
        if batch.rules_id and batch.rules_id != self._described.rules_id:
            self._described = batch
            events.append(
                self._number("stream", "upgraded", {"version": batch.game_version}, place)
            )
        for each in batch.events:
            place.skip = place.skip + 1 if each.tick == place.tick else 1
            place.tick = each.tick
            schema = self._described.schema[each.type]
            fields = json_from(schema, each.values)
            events.append(self._number("event", schema.name, fields, place))
        if batch.HasField("result"):
            result = describe(wire.PastMatch(game=self._first.game, result=batch.result))
            for known_only_to_the_lobby in ("ended_at_ms", "origin", "rated"):
                del result[known_only_to_the_lobby]
            events.append(self._number("match", "ended", result, batch.next))
            events[-1].tick = batch.result.ticks
        return events

    def _number(
        self, msg_type: str, action: str, data: Json, after: control.EventPlace
    ) -> wire.GameEvent:
        self._sequence += 1
        cursor = (self._viewer.match_id, after.epoch, after.tick, after.skip, self._sequence)
        return wire.GameEvent(
            sequence=self._sequence,
            event=wire.JsonEvent(msg_type=msg_type, action=action, json=dumps(data)),
            tick=after.tick,
            cursor=".".join(map(str, cursor)),
        )
