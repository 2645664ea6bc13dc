"""The admin API's routes for wallets and leaderboards. Any gateway answers them, with no lobby."""

import secrets
from typing import Annotated, Any

import structlog
from aiohttp import web
from google.protobuf.message import Message
from pydantic import Field, StrictInt, StringConstraints

from tickwright.gateway.admin_lists import PAGE, Json, listing
from tickwright.gateway.services import Services
from tickwright.server.api_arguments import Arguments

log = structlog.get_logger()


class _LedgerQuery(Arguments):
    """The query for one page of a wallet's ledger."""

    after: str = ""
    limit: int = 0


class _BoardQuery(_LedgerQuery):
    """The query for one page of a leaderboard."""

    around: str = ""
    periods_ago: int = 0


class _BoardListQuery(Arguments):
    """The query for one page of the list of leaderboards."""

    search: Annotated[str, Field(max_length=100)] = ""
    offset: Annotated[int, Field(ge=0, le=PAGE)] = 0


class _Adjustment(Arguments):
    """The body of an order to change an account's balances."""

    amounts: dict[str, StrictInt]
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    key: str = Field(default_factory=lambda: secrets.token_hex(8))


class _Removal(Arguments):
    """The body of an order to take an account off one leaderboard, or off all."""

    leaderboard: Annotated[str, Field(min_length=1)] | None = None
    periods_ago: StrictInt | None = None


class EconomyApi:
    """The admin routes for wallets and leaderboards."""

    def __init__(self, services: Services) -> None:
        self._wallets = services.wallets
        self._leaderboards = services.leaderboards

    def routes(self) -> list[web.RouteDef]:
        """The routes, relative to /api/admin/. Each handler returns its JSON."""
        handlers: list[tuple[str, str, Any]] = [
            ("GET", "accounts/{id}/wallet", self._wallet),
            ("POST", "accounts/{id}/adjust", self._adjust),
            ("POST", "accounts/{id}/unrank", self._unrank),
            ("GET", "leaderboards", self._boards),
            ("GET", "leaderboards/{name}", self._board),
        ]
        return [web.route(*each) for each in handlers]

    async def _wallet(self, request: web.Request) -> Json:
        user_id = request.match_info["id"]
        query = _LedgerQuery.model_validate(dict(request.query))
        page = await self._wallets.ledger(user_id, query.after, query.limit)
        return {
            "balances": await self._wallets.balances(user_id),
            "ledger": [_as_json(each) for each in page.entries],
            "next": page.next,
        }

    async def _adjust(self, request: web.Request) -> Json:
        user_id = request.match_info["id"]
        given = _Adjustment.model_validate_json(await request.read() or b"{}").model_dump()
        entry = await self._wallets.change(user_id, source="operator", **given)
        log.info("an operator's order", order="adjust", target=user_id, **given)
        return {"ok": True, **_as_json(entry)}

    async def _unrank(self, request: web.Request) -> Json:
        user_id = request.match_info["id"]
        given = _Removal.model_validate_json(await request.read() or b"{}")
        removed = await self._leaderboards.remove(
            user_id, given.leaderboard or "", given.periods_ago
        )
        log.info("an operator's order", order="unrank", target=user_id, **given.model_dump())
        return {"ok": True, "removed": removed}

    async def _boards(self, request: web.Request) -> Json:
        query = _BoardListQuery.model_validate(dict(request.query))
        boards = map(_as_json, self._leaderboards.declared())
        return listing("leaderboards", boards, query.search, query.offset)

    async def _board(self, request: web.Request) -> Json:
        query = _BoardQuery.model_validate(dict(request.query))
        page = await self._leaderboards.page(request.match_info["name"], **query.model_dump())
        return {
            "entries": [_as_json(each) for each in page.entries],
            "next": page.next,
            "total": page.total,
            "starts_at_ms": page.starts_at_ms,
            "ends_at_ms": page.ends_at_ms,
        }


def _as_json(message: Message) -> Json:
    """Turn a message of plain fields and maps into JSON.

    Protobuf's own JSON would write its integers as text.
    """
    values = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        values[field.name] = dict(sorted(value.items())) if field.message_type else value
    return values
