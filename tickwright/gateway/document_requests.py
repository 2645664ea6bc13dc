"""Players' requests for documents, held to the key rules, the rate limit and the write hooks."""

import asyncio
import json

from tickwright.gateway.hooks import WriteAttempt
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import Document, check_key, parse_value
from tickwright.store.documents import (
    PAGE_DOCUMENTS,
    CheckedWrite,
    Write,
    readable,
    require_version,
)


async def get_document(
    services: Services, user_id: str, request: wire.GetDocument
) -> wire.DocumentList:
    """Answer `GetDocument` with a list that has the document, or is empty."""
    _charge(services, user_id)
    check_key(request.key)
    owner = request.owner or user_id
    # The rule alone decides, so a refusal says nothing of what is stored.
    if not services.key_rules.rule_for(request.key).lets_read(is_owner=owner == user_id):
        raise TickwrightError(wire.NOT_ALLOWED, f"key: you may not read {request.key}")
    stored = await services.documents.get(owner, request.key)
    return wire.DocumentList(documents=[stored] if stored else [])


async def list_documents(
    services: Services, user_id: str, request: wire.ListDocuments
) -> wire.DocumentList:
    """Answer `ListDocuments` with a page of the documents that the user may read."""
    _charge(services, user_id)
    owner = request.owner or user_id
    visible = readable(services.key_rules, is_owner=owner == user_id)
    limit = request.limit or PAGE_DOCUMENTS
    return await services.documents.page(owner, request.prefix, request.after, limit, visible)


async def put_document(
    services: Services, user_id: str, request: wire.PutDocument
) -> wire.DocumentList:
    """Answer `PutDocument` with the stored document, less its value."""
    _admit_write(services, user_id, request.key)
    value = parse_value(request.value, services.documents.limits.max_document_bytes)
    write = Write(request.key, value, version=_condition(request))
    (stored,) = await _write(services, user_id, write)
    stored.ClearField("value")
    return wire.DocumentList(documents=[stored])


async def delete_document(
    services: Services, user_id: str, request: wire.DeleteDocument
) -> wire.Done:
    """Answer `DeleteDocument`."""
    _admit_write(services, user_id, request.key)
    await _write(services, user_id, Write(request.key, version=_condition(request), delete=True))
    return wire.Done()


def _charge(services: Services, user_id: str) -> None:
    if not services.storage_allowances[user_id].take(asyncio.get_running_loop().time()):
        limit = services.documents.limits.requests_per_second
        why = f"storage: you may make {limit} requests a second"
        raise TickwrightError(wire.RATE_LIMITED, why, retry_after_s=1 / limit)


def _admit_write(services: Services, user_id: str, key: str) -> None:
    _charge(services, user_id)
    check_key(key)
    if services.key_rules.rule_for(key).write != "owner":
        raise TickwrightError(wire.NOT_ALLOWED, f"key: you may not write {key}")


def _condition(request: wire.PutDocument | wire.DeleteDocument) -> int | None:
    return request.version if request.version or request.create_only else None


async def _write(services: Services, user_id: str, write: Write) -> list[wire.Document]:
    checked = await _vetted(services, user_id, services.documents.check(write))
    return await services.documents.write(user_id, [checked], by_player=True)


async def _vetted(services: Services, user_id: str, write: CheckedWrite) -> CheckedWrite:
    """Ask the key's write hooks about a write.

    The write is then made only if the document is still the one that the hooks were shown.
    """
    kinds = services.hooks.write_kinds(write.key)
    if not kinds:
        return write
    current = await services.documents.get(user_id, write.key)
    version = current.version if current else 0
    require_version(write, version)
    for kind in kinds:
        attempt = WriteAttempt(
            user_id=user_id,
            key=write.key,
            value=None if write.text is None else json.loads(write.text),
            is_delete=write.text is None,
            current=Document.from_wire(current) if current else None,
        )
        await services.hooks.consult(kind, attempt)
    return write._replace(version=version)
