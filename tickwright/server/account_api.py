"""The admin API's routes for one account: its summary, name, export, deletion and documents."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import structlog
from aiohttp import hdrs, web
from pydantic import Field

from tickwright.gateway.facade import Facade
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import GLOBAL
from tickwright.server.api_arguments import Arguments
from tickwright.store.documents import PAGE_DOCUMENTS

log = structlog.get_logger()

_ACCOUNT = "accounts/{user_id}"
_DOCUMENT = _ACCOUNT + "/documents/{key:.+}"


class _Rename(Arguments):
    """The body of a request to rename an account."""

    name: str


class _PageQuery(Arguments):
    """The query for one page of an account's documents."""

    prefix: str = ""
    after: str = ""
    limit: int = PAGE_DOCUMENTS


class _DeleteQuery(Arguments):
    """The query of a request to delete a document, perhaps only at one version."""

    version: int | None = None


class _Put(Arguments):
    """The body of a request to write a document, perhaps only over one version."""

    value: Any
    version: Annotated[int, Field(strict=True)] | None = None


class AccountApi:
    """The admin routes for one account. Each makes the call that a studio's own code would."""

    def __init__(self, facade: Facade) -> None:
        self._accounts = facade.accounts
        self._storage = facade.storage

    def routes(self) -> list[web.RouteDef]:
        """The routes, relative to /api/admin/. Each handler returns JSON or raises a refusal."""
        handlers: list[tuple[str, str, Any]] = [
            (hdrs.METH_GET, _ACCOUNT, self._get),
            (hdrs.METH_DELETE, _ACCOUNT, self._delete),
            (hdrs.METH_POST, _ACCOUNT + "/rename", self._rename),
            (hdrs.METH_GET, _ACCOUNT + "/export", self._export),
            (hdrs.METH_GET, _ACCOUNT + "/documents", self._list_documents),
            (hdrs.METH_GET, _DOCUMENT, self._get_document),
            (hdrs.METH_PUT, _DOCUMENT, self._put_document),
            (hdrs.METH_DELETE, _DOCUMENT, self._delete_document),
        ]
        return [web.route(*each) for each in handlers]

    async def _get(self, request: web.Request) -> Any:
        return await self._accounts.get(request.match_info["user_id"])

    async def _delete(self, request: web.Request) -> Any:
        await self._accounts.delete(request.match_info["user_id"])
        _log_order("delete_account", request)
        return {"ok": True}

    async def _rename(self, request: web.Request) -> Any:
        given = _Rename.model_validate_json(await request.read())
        name = await self._accounts.rename(request.match_info["user_id"], given.name)
        _log_order("rename", request)
        return {"ok": True, "name": name}

    async def _export(self, request: web.Request) -> web.StreamResponse:
        user_id = request.match_info["user_id"]
        pieces = self._accounts.export(user_id)
        # Reading the first piece now lets a refusal still be sent as the response.
        first = await anext(pieces)
        _log_order("export", request)
        response = web.StreamResponse(headers={hdrs.CACHE_CONTROL: "no-store"})
        response.content_type = "application/json"
        response.headers[hdrs.CONTENT_DISPOSITION] = f'attachment; filename="{user_id}.json"'
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await response.write(first.encode())
                async for piece in pieces:
                    await response.write(piece.encode())
        except TickwrightError as error:
            log.warning("an export was cut short", target=user_id, error=str(error))
            if request.transport:
                # The response ends with no last chunk, so the client knows that it was cut short.
                request.transport.close()
        return response

    async def _list_documents(self, request: web.Request) -> Any:
        owner = request.match_info["user_id"]
        query = _PageQuery.model_validate(dict(request.query))
        page = await self._storage.list(owner, **query.model_dump())
        if not page.documents and owner != GLOBAL:
            # This makes a mistyped id NOT_FOUND, rather than an empty list.
            await self._accounts.get(owner)
        return asdict(page)

    async def _get_document(self, request: web.Request) -> Any:
        owner = request.match_info["user_id"]
        key = request.match_info["key"]
        document = await self._storage.get(owner, key)
        if document is None:
            raise TickwrightError(wire.NOT_FOUND, f"key: there is no document {key}")
        return asdict(document)

    async def _put_document(self, request: web.Request) -> Any:
        owner = request.match_info["user_id"]
        key = request.match_info["key"]
        given = _Put.model_validate_json(await request.read())
        document = await self._storage.put(owner, key, given.value, version=given.version)
        _log_order("put_document", request, key=key, version=document.version)
        return asdict(document)

    async def _delete_document(self, request: web.Request) -> Any:
        owner = request.match_info["user_id"]
        key = request.match_info["key"]
        query = _DeleteQuery.model_validate(dict(request.query))
        await self._storage.delete(owner, key, version=query.version)
        _log_order("delete_document", request, key=key)
        return {"ok": True}


def _log_order(order: str, request: web.Request, **details: object) -> None:
    """Log an operator's order, without names or values, since a log outlives an account."""
    log.info("an operator's order", order=order, target=request.match_info["user_id"], **details)
