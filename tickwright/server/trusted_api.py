"""The admin API's routes that inject events and open reserved rooms."""

from dataclasses import asdict
from typing import Annotated, Any

import structlog
from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from tickwright.gateway.binding import Binding
from tickwright.gateway.match_handles import INJECT_TIMEOUT_S, MatchHandle, RoomHandle, open_room

log = structlog.get_logger()

_MAX_TIMEOUT_S = 50
"""The longest wait that a request may ask for. An idle HTTP connection closes after a minute."""


class _Injection(BaseModel):
    """The body of a request to inject an event into a match."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    key: str
    event: dict[str, JsonValue]
    timeout_s: Annotated[float, Field(gt=0, le=_MAX_TIMEOUT_S)] = INJECT_TIMEOUT_S


class _Cancellation(BaseModel):
    """The body of a request to cancel a reserved room."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    reason: str = ""


_OBJECT = TypeAdapter(dict[str, Any])


class TrustedApi:
    """The admin routes for injections and reserved rooms, which call what server code would."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def routes(self) -> list[web.RouteDef]:
        """The routes, relative to /api/admin/."""
        return [
            web.post("matches/{match_id}/inject", self._inject),
            web.post("rooms", self._open_room),
            web.get("rooms/{key:[^/]+}", self._room_status),
            web.post("rooms/{key:[^/]+}/cancel", self._cancel_room),
        ]

    async def _inject(self, request: web.Request) -> Any:
        given = _Injection.model_validate_json(await request.read())
        match = MatchHandle(self._binding, request.match_info["match_id"])
        tick = await match.inject(given.event, key=given.key, timeout_s=given.timeout_s)
        log.info("an operator's order", order="inject", target=match.id, key=given.key)
        return {"ok": True, "tick": tick}

    async def _open_room(self, request: web.Request) -> Any:
        return asdict(await open_room(self._binding, _OBJECT.validate_json(await request.read())))

    async def _room_status(self, request: web.Request) -> Any:
        return asdict(await RoomHandle(self._binding, request.match_info["key"]).status())

    async def _cancel_room(self, request: web.Request) -> Any:
        given = _Cancellation.model_validate_json(await request.read() or b"{}")
        room = RoomHandle(self._binding, request.match_info["key"])
        opened = await room.cancel(given.reason)
        log.info("an operator's order", order="cancel", target=opened.id, reason=given.reason)
        return asdict(opened)
