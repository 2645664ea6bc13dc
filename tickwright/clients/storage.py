"""A player's documents: `client.storage`."""

import json
from typing import Any

from tickwright.clients.gateway_link import GatewayLink
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import (
    Document,
    DocumentPage,
    check_key,
    check_prefix,
    check_version,
    encode_value,
)


class Storage:
    """JSON documents by key, as `client.storage`. The server says which keys a player may use.

    Each call raises TickwrightError: NOT_ALLOWED for another key, RATE_LIMITED, or
    INVALID_ARGUMENT, with the field that is at fault.
    """

    def __init__(self, link: GatewayLink) -> None:
        self._link = link

    async def get(self, key: str, *, owner: str = "") -> Document | None:
        """Your document, or that of `owner`, a user's id or `GLOBAL`. None if there is none."""
        check_key(key)
        reply = await self._link.request(wire.GetDocument(key=key, owner=owner))
        return Document.from_wire(reply.documents[0]) if reply.documents else None

    async def put(self, key: str, value: Any, *, version: int | None = None) -> Document:
        """Store a value. With `version` the document must be at it, or not exist if that is 0.

        Raises CONFLICT if it is not, TOO_LARGE, QUOTA_EXCEEDED, or REFUSED with the game's words.
        """
        check_key(key)
        await self._link.ready()
        if not self._link.max_document_bytes:
            raise TickwrightError(wire.OUT_OF_TURN, "log in first, to a server that has storage")
        # A frame that is far too large would close the connection.
        text = encode_value(value, self._link.max_document_bytes)
        request = wire.PutDocument(key=key, value=text, **_condition(version))
        (stored,) = (await self._link.request(request)).documents
        return Document(
            key=key,
            value=json.loads(text),
            version=stored.version,
            updated_at_ms=stored.updated_at_ms,
        )

    async def delete(self, key: str, *, version: int | None = None) -> None:
        """Delete your document, if there is one. `version` and the errors are as for `put`."""
        check_key(key)
        await self._link.request(wire.DeleteDocument(key=key, **_condition(version)))

    async def list(
        self, prefix: str = "", *, owner: str = "", after: str = "", limit: int = 0
    ) -> DocumentPage:
        """A page of the documents that you may read. `after` is an earlier page's `next`."""
        check_prefix(prefix)
        request = wire.ListDocuments(prefix=prefix, owner=owner, after=after, limit=limit)
        return DocumentPage.from_wire(await self._link.request(request))


def _condition(version: int | None) -> dict[str, Any]:
    check_version(version)
    return {"version": version or 0, "create_only": version == 0}
