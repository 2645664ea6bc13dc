"""Documents as a studio's own code uses them: `server.storage`."""

from collections.abc import Sequence
from typing import Any

from tickwright.gateway.hooks import Hooks
from tickwright.protocol.documents import Document, DocumentPage
from tickwright.store.documents import PAGE_DOCUMENTS, Write
from tickwright.store.key_rules import KeyRule, Reader, Writer


class Storage:
    """JSON documents by owner and key, as `server.storage`.

    An owner is an account's id, or `GLOBAL`.

    Server code may use any key. Each call raises TickwrightError: INVALID_ARGUMENT or TOO_LARGE
    for a bad argument, and UNAVAILABLE if the database fails. A write may then have been made.
    """

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks

    def declare(self, key: str, *, read: Reader = "server", write: Writer = "server") -> None:
        """Say which players may use a key or, with `*` at its end, all keys that begin so.

        Raises ValueError for a bad rule, and RuntimeError once the server is running.
        """
        rule = KeyRule(key, read, write)
        if self._hooks.binding.is_bound:
            raise RuntimeError("declare keys before the server starts")
        self._hooks.key_rules.append(rule)

    async def get(self, owner: str, key: str) -> Document | None:
        """Return a document, or None if there is no such document or account."""
        with self._hooks.binding.gateway() as gateway:
            stored = await gateway.services.documents.get(owner, key)
        return Document.from_wire(stored) if stored else None

    async def put(
        self, owner: str, key: str, value: Any, *, version: int | None = None
    ) -> Document:
        """Store a JSON value, and return the document with its new version.

        With `version`, the document must be at that version, or must not exist if `version` is 0.
        Raises `TickwrightError`: `CONFLICT` if that is not so, `QUOTA_EXCEEDED` if the owner would
        have too much stored, or `NOT_FOUND` if there is no such account.
        """
        (stored,) = await self.write(owner, [Write(key, value, version=version)])
        return stored

    async def delete(self, owner: str, key: str, *, version: int | None = None) -> None:
        """Delete a document, if there is one. `version` and the errors are as for `put`."""
        await self.write(owner, [Write(key, version=version, delete=True)])

    async def write(self, owner: str, writes: Sequence[Write]) -> Sequence[Document]:
        """Make all of these writes or none, and return the documents that were put.

        It raises as `put` does.
        """
        with self._hooks.binding.gateway() as gateway:
            documents = gateway.services.documents
            stored = await documents.write(owner, documents.check_all(writes))
        return [Document.from_wire(each) for each in stored]

    async def list(
        self, owner: str, prefix: str = "", *, after: str = "", limit: int = PAGE_DOCUMENTS
    ) -> DocumentPage:
        """Return a page of the documents whose keys begin with `prefix`.

        `after` is a page's `next`.
        """
        with self._hooks.binding.gateway() as gateway:
            page = await gateway.services.documents.page(owner, prefix, after, limit)
        return DocumentPage.from_wire(page)
