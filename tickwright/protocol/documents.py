"""What a stored document and its key may be. The server and the Python SDK check them alike."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

GLOBAL = "global"
"""The owner of the documents that belong to no account."""
MAX_KEY_CHARS = 128
MAX_DEPTH = 32
MAX_NUMBER = (1 << 53) - 1
"""The largest that JavaScript reads exactly. It bounds versions too."""

_KEY = re.compile(r"[\w-][\w.:@-]*(/[\w-][\w.:@-]*)*", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SHOWN_PATH_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class DocumentLimits:
    """What one owner may store, and how often a player may ask."""

    max_document_bytes: int = 32 << 10
    max_documents: int = 1000
    max_storage_bytes: int = 4 << 20
    requests_per_second: int = 10


@dataclass(frozen=True, kw_only=True)
class Document:
    """A JSON `value` as it was stored under a `key`."""

    key: str
    value: Any
    version: int
    """Identifies this write. A later write that gives it is made only if none came between."""
    updated_at_ms: int
    """When it was last written, in milliseconds since the Unix epoch."""

    @classmethod
    def from_wire(cls, stored: wire.Document) -> "Document":
        """Read a document from its wire message."""
        return cls(
            key=stored.key,
            value=json.loads(stored.value),
            version=stored.version,
            updated_at_ms=stored.updated_at_ms,
        )


@dataclass(frozen=True)
class DocumentPage:
    """One page of an owner's `documents`, in order of key."""

    documents: list[Document]
    next: str
    """The `after` that asks for the next page, or "" if this is the last."""

    @classmethod
    def from_wire(cls, page: wire.DocumentList) -> "DocumentPage":
        """Read a page from its wire message."""
        return cls([Document.from_wire(each) for each in page.documents], page.next)


def check_key(key: object, field: str = "key") -> None:
    """Raise INVALID_ARGUMENT, naming the field, unless this can be a document's key."""
    if not isinstance(key, str):
        raise _invalid(f"{field}: it should be text, not {type(key).__name__}")
    if len(key) > MAX_KEY_CHARS:
        raise _invalid(f"{field}: it has {len(key)} characters; the limit is {MAX_KEY_CHARS}")
    if not _KEY.fullmatch(key):
        raise _invalid(
            f"{field}: it should be ASCII letters, digits and _ - . : @, in parts joined by / "
            "that each begin with a letter, a digit, _ or -"
        )


def check_prefix(prefix: object, field: str = "prefix") -> None:
    """Raise INVALID_ARGUMENT unless some key begins with this text, which may be empty."""
    is_unfinished = isinstance(prefix, str) and prefix[-1:] in ("", "/")
    check_key(f"{prefix}a" if is_unfinished else prefix, field)


def check_version(version: object) -> None:
    """Raise INVALID_ARGUMENT unless this can be the condition of a write. None is no condition."""
    if version is not None and not (type(version) is int and 0 <= version <= MAX_NUMBER):
        raise _invalid(f"version: it should be a whole number from 0 to {MAX_NUMBER}")


def encode_value(value: object, max_bytes: int) -> str:
    """A value as the compact JSON that is stored, which every client reads back as it was.

    Raises TOO_LARGE or INVALID_ARGUMENT, naming the part of the value that is at fault.
    """
    _ValueCheck(max_bytes).visit(value)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    _check_size(text, max_bytes)
    return text


def parse_value(text: str, max_bytes: int) -> Any:
    """The value in a client's JSON, which has yet to pass `encode_value`. Raises as that does."""
    _check_size(text, max_bytes)
    try:
        return json.loads(text, parse_int=_parse_integer)
    except RecursionError:
        raise _invalid(f"value: it is nested more than {MAX_DEPTH} deep") from None
    except json.JSONDecodeError as error:
        raise _invalid(f"value: it is not JSON ({error.msg}, at character {error.pos})") from None


class _ValueCheck:
    """One walk through a value. It stops early in one that is endless or far too large."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._least_bytes = 0
        """What the parts that have been visited need, at the least."""
        self._path: list[str | int] = []

    def visit(self, value: object) -> None:
        self._least_bytes += len(value) + 2 if isinstance(value, str) else 1
        if self._least_bytes > self._max_bytes:
            raise _too_large(self._max_bytes)
        if isinstance(value, int | float):
            if not abs(value) <= MAX_NUMBER:  # This is how NaN compares, too.
                raise self._fault(f"a number should be finite, and within ±{MAX_NUMBER}")
        elif isinstance(value, str):
            if _SURROGATE.search(value):
                raise self._fault("text should be valid Unicode, with no lone surrogate")
        elif isinstance(value, dict | list | tuple):
            self._visit_members(value)
        elif value is not None:
            raise self._fault(f"JSON cannot hold a {type(value).__name__}")

    def _visit_members(self, container: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> None:
        if len(self._path) == MAX_DEPTH:
            raise self._fault(f"it is nested more than {MAX_DEPTH} deep")
        is_object = isinstance(container, dict)
        members = container.items() if isinstance(container, dict) else enumerate(container)
        for name, member in members:
            if is_object:
                if not isinstance(name, str):
                    raise self._fault(f"a name should be text, not {type(name).__name__}")
                self.visit(name)
            self._path.append(name)
            self.visit(member)
            self._path.pop()

    def _fault(self, why: str) -> TickwrightError:
        path = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in self._path)
        return _invalid(f"value{path[:_SHOWN_PATH_CHARS]}: {why}")


def _parse_integer(digits: str) -> float:
    """An integer of thousands of digits is slow to read, and would be refused anyway."""
    return int(digits) if len(digits) < 20 else math.inf


def _check_size(text: str, max_bytes: int) -> None:
    if len(text) > max_bytes or len(text.encode()) > max_bytes:
        raise _too_large(max_bytes)


def _too_large(max_bytes: int) -> TickwrightError:
    return TickwrightError(wire.TOO_LARGE, f"value: as JSON it is over {max_bytes} bytes")


def _invalid(why: str) -> TickwrightError:
    return TickwrightError(wire.INVALID_ARGUMENT, why)
