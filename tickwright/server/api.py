"""A gateway's HTTP routes: probes, games' views, players' replays, and the admin API."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from hmac import compare_digest
from typing import Annotated, Any

from aiohttp import hdrs, web
from pydantic import BaseModel, Field, ValidationError

from tickwright.cluster.bus import as_refusal
from tickwright.cluster.errors import StoreError
from tickwright.cluster.health import describe_outages
from tickwright.gateway.facade import Facade
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Refusal
from tickwright.gateway.stored_lists import StoredLists
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.errors import retry_after_header, with_retry_time
from tickwright.protocol.pb import control_pb2 as control
from tickwright.server.account_api import AccountApi
from tickwright.server.api_arguments import Arguments
from tickwright.server.downloads import OPERATOR, Downloads
from tickwright.server.economy_api import EconomyApi
from tickwright.server.probes import Process, probe_routes
from tickwright.server.site import Site
from tickwright.server.trusted_api import TrustedApi
from tickwright.server.view_cache import ViewCache
from tickwright.server.view_route import RULES_VIEW_PATH, VIEW_PATH, ViewRoute
from tickwright.store.folder import replay_name

Route = Callable[[web.Request], Awaitable[Any]]

_ADMIN = "/api/admin/"
_RETRY_AFTER_S = 1.0
_STATUSES = {
    wire.INVALID_ARGUMENT: 400,
    wire.BAD_TOKEN: 401,
    wire.BANNED: 403,
    wire.NOT_ALLOWED: 403,
    wire.REFUSED: 403,
    wire.NOT_FOUND: 404,
    wire.CONFLICT: 409,
    wire.QUOTA_EXCEEDED: 409,
    wire.UNKNOWN_GAME: 404,
    wire.KEY_REUSED: 409,
    wire.MATCH_ENDED: 410,
    wire.TOO_LARGE: 413,
    wire.RATE_LIMITED: 429,
    wire.INSUFFICIENT_FUNDS: 409,
    wire.WALLET_FULL: 409,
    wire.INTERNAL: 500,
}


class _ListQuery(Arguments):
    """The query for one page of a list, by offset."""

    search: Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$")] = ""
    offset: Annotated[int, Field(ge=0, lt=1 << 31)] = 0


class _StoredListQuery(_ListQuery):
    """The query for one page of a list in the database, which a cursor can continue."""

    after: Annotated[str, Field(max_length=400)] = ""


class _Reason(Arguments):
    """The body of an order that may give a reason."""

    reason: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] = ""


class _Ban(_Reason):
    """The body of an order to ban a player. With no `hours`, the ban has no end."""

    hours: Annotated[float, Field(gt=0, le=876_000)] | None = None


class _Speed(Arguments):
    """The body of an order to change a match's speed."""

    speed: Annotated[int, Field(ge=1, le=16)]


class _Drop(Arguments):
    """The body of an order to drop a delivery."""

    later_events: bool = False


_COMMANDS: dict[str, dict[str, type[BaseModel]]] = {
    "players": {"kick": _Reason, "ban": _Ban, "unban": Arguments},
    "matches": {
        "end": _Reason,
        "pause": Arguments,
        "resume": Arguments,
        "speed": _Speed,
        "upgrade": Arguments,
        "spectate": Arguments,
    },
    "workers": {"drain": Arguments},
    "deliveries": {"retry": Arguments, "drop": _Drop},
}


class Api:
    """The handlers of a gateway's own routes. Live state comes from the lobby, over the bus."""

    def __init__(
        self, gateway: Gateway, site: Site, admin_token: str, view_cache_bytes: int = 0
    ) -> None:
        self._gateway = gateway
        self._services = gateway.services
        self._bus = gateway.bus
        self._stored = StoredLists(gateway.services)
        self._downloads = Downloads(gateway.services.archive)
        self._admin_token = admin_token.encode()
        self._views = ViewRoute(site, ViewCache(self._bus, gateway.tasks, view_cache_bytes))

    def probes(self) -> list[web.RouteDef]:
        """The routes for health, readiness and metrics."""
        return probe_routes(self._why_unready, self._processes)

    def routes(self) -> list[web.RouteDef]:
        """The routes of the admin API, of views, and of players' own replays."""
        admin = [
            web.get("status", self._status),
            web.get("{kind:workers|rooms|players|matches}", self._live_list),
            web.get(
                "{kind:accounts|bans|results|replays|desyncs|deliveries|sleeping}",
                self._stored_list,
            ),
            web.get("{kind:replays|desyncs}/{name}", self._download),
            *TrustedApi(self._services.hooks.binding).routes(),
            *AccountApi(Facade(self._services.hooks)).routes(),
            *EconomyApi(self._services).routes(),
            web.post("{kind}/{target:[\\w.-]{1,100}}/{order}", self._run_command),
            web.route("*", "{anything:.*}", self._no_such_route),
        ]
        return [
            web.get("/admin/", _to_console),
            web.get(VIEW_PATH, _as_json(self._views.answer)),
            web.get(RULES_VIEW_PATH, _as_json(self._views.answer)),
            web.get("/api/replays/{name:[0-9a-f]+}", _as_json(self._own_replay)),
            *(
                web.route(r.method, _ADMIN + r.path, _as_json(self._admin_only(r.handler)))
                for r in admin
            ),
        ]

    async def user_of(self, request: web.BaseRequest) -> str:
        """The id of the player whose token a request bears. Raises HTTP 401 or 503."""
        try:
            user = self._services.tokens.read_token(_bearer(request))
            return (await self._gateway.authenticator.renew(user)).id
        except TickwrightError as error:
            raise web.HTTPUnauthorized(text=error.message) from None
        except StoreError as error:
            refusal = _as_http_refusal(error)
            headers = retry_after_header(refusal)
            raise web.HTTPServiceUnavailable(text=refusal.message, headers=headers) from None

    def _admin_only(self, route: Any) -> Route:
        async def guarded(request: web.Request) -> Any:
            if not compare_digest(_bearer(request).encode(errors="replace"), self._admin_token):
                raise TickwrightError(wire.BAD_TOKEN, "the admin token is missing or wrong")
            return await route(request)

        return guarded

    async def _call_admin(self, action: str, **arguments: Any) -> Any:
        call = control.AdminCall(action=action, json=json.dumps(arguments))
        return json.loads((await self._bus.call(self._bus.lobby, call)).json)

    async def _why_unready(self) -> str:
        # An idle gateway would not otherwise notice that the database is down.
        await self._services.database.answers()
        if why := describe_outages(self._gateway.stores):
            return why
        journalling = [
            r.get("journal_store_up", 1) for role, _, r in self._processes() if role == "worker"
        ]
        if journalling and not any(journalling):
            return "no battle worker can write its journals"
        try:
            return (
                "" if (await self._call_admin("ready"))["workers"] else "no battle worker is ready"
            )
        except TickwrightError as error:
            return error.message

    def _processes(self) -> Iterator[Process]:
        yield "gateway", self._bus.id, self._gateway.metrics()
        if lobby := self._gateway.lobby:
            for worker in lobby.fleet.workers.values():
                yield "worker", worker.id, dict(worker.report.metrics)

    async def _own_replay(self, request: web.Request) -> web.StreamResponse:
        user_id = await self.user_of(request)
        match_id = request.match_info["name"]
        if not await self._services.results.played_in(user_id, match_id):
            raise TickwrightError(wire.NOT_FOUND, "you played in no finished match with that id")
        return await self._downloads.send(request, replay_name(match_id), user_id)

    async def _status(self, _: web.Request) -> Any:
        return await self._call_admin("status") | {
            "database_up": await self._services.database.answers()
        }

    async def _live_list(self, request: web.Request) -> Any:
        return await self._call_admin(request.match_info["kind"], **_query(request).model_dump())

    async def _stored_list(self, request: web.Request) -> Any:
        query = _StoredListQuery.model_validate(dict(request.query))
        return await self._stored.page(request.match_info["kind"], **query.model_dump())

    async def _download(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"]
        name = name if "." in name else replay_name(name)
        return await self._downloads.send(request, name, OPERATOR)

    async def _run_command(self, request: web.Request) -> Any:
        kind, target, order = (request.match_info[each] for each in ("kind", "target", "order"))
        if order not in _COMMANDS.get(kind, ()):
            await self._no_such_route(request)
        given = _COMMANDS[kind][order].model_validate_json(await request.read() or b"{}")
        return await self._call_admin(order, target=target, **given.model_dump())

    async def _no_such_route(self, request: web.Request) -> web.Response:
        raise TickwrightError(wire.NOT_FOUND, f"there is no {request.method} {request.path}")


async def _to_console(_: web.Request) -> web.Response:
    """Redirect to the console, by a relative path so that a proxy may add a prefix."""
    raise web.HTTPFound("../admin")


def _bearer(request: web.BaseRequest) -> str:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _query(request: web.Request) -> _ListQuery:
    return _ListQuery.model_validate(dict(request.query))


def _as_http_refusal(failure: Exception) -> TickwrightError:
    return with_retry_time(as_refusal(failure), lambda: _RETRY_AFTER_S)


def _as_json(route: Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    """Wrap a route, so that its value or its refusal is answered as JSON."""

    async def answer(request: web.Request) -> web.StreamResponse:
        headers = {"Cache-Control": "no-store"}
        try:
            reply = await route(request)
            return (
                reply
                if isinstance(reply, web.StreamResponse)
                else web.json_response(reply, headers=headers)
            )
        except ValidationError as invalid:
            faults = (
                f"{'.'.join(map(str, e['loc'])) or 'the body'}: {e['msg']}"
                for e in invalid.errors()
            )
            error = TickwrightError(wire.INVALID_ARGUMENT, "; ".join(faults))
        except (TickwrightError, StoreError) as failure:
            error = _as_http_refusal(failure)
        return _error_response(error)

    return answer


def _error_response(error: TickwrightError) -> web.Response:
    headers = {"Cache-Control": "no-store", **retry_after_header(error)}
    if error.code == wire.BAD_TOKEN:
        headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
    body = {"error": error.message, "code": error.code_name}
    return web.json_response(body, status=_STATUSES.get(error.code, 503), headers=headers)


def answering_refusals(routes: Iterable[web.AbstractRouteDef]) -> Iterator[web.AbstractRouteDef]:
    """Wrap a studio's routes, so that a Refusal or a TickwrightError gets its usual status.

    Otherwise a wallet with too few coins would be status 500, and a traceback in the log.
    """
    for route in routes:
        if isinstance(route, web.RouteDef):
            handler = _answering_refusals(route.handler)
            yield web.route(route.method, route.path, handler, **route.kwargs)
        else:
            yield route


def _answering_refusals(handler: Any) -> Route:
    async def answer(request: web.Request) -> Any:
        try:
            return await handler(request)
        except Refusal as refusal:
            return _error_response(TickwrightError(wire.REFUSED, str(refusal) or "it was refused"))
        except TickwrightError as error:
            return _error_response(_as_http_refusal(error))

    return answer
