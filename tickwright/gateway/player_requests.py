"""Players' requests that need only the database. Any gateway answers them, without the lobby."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from tickwright.gateway import document_requests
from tickwright.gateway.economy_requests import ECONOMY_REQUESTS
from tickwright.gateway.services import Services
from tickwright.protocol import wire
from tickwright.store.documents import readable

PlayerRequest = Callable[[Services, str, Any], Awaitable[Any]]
"""Answers a request, given the user's id and the request. Raises TickwrightError."""

PROFILE_MATCHES = 20
_EXPORT_PAUSE_S = 0.1
"""The pause before each part of an export.

It keeps a client that asks for each next part at once within `messages_per_second`.
"""


async def _get_profile(services: Services, user_id: str, request: wire.GetProfile) -> wire.Profile:
    return await services.results.profile(user_id, request.after, request.offset, PROFILE_MATCHES)


async def _export_account(
    services: Services, user_id: str, request: wire.ExportAccount
) -> wire.ExportPart:
    await asyncio.sleep(_EXPORT_PAUSE_S)
    visible = readable(services.key_rules, is_owner=True)
    return await services.account_export.part(user_id, request.after, visible)


PLAYER_REQUESTS: dict[Any, PlayerRequest] = {
    wire.GetProfile: _get_profile,
    **ECONOMY_REQUESTS,
    wire.ExportAccount: _export_account,
    wire.GetDocument: document_requests.get_document,
    wire.ListDocuments: document_requests.list_documents,
    wire.PutDocument: document_requests.put_document,
    wire.DeleteDocument: document_requests.delete_document,
}
