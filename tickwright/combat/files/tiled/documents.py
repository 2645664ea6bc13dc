"""Tiled's files as plain data, always laid out as its JSON format is."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from tickwright.combat.files.file import File
from tickwright.combat.files.limits import Unreadable

Item = Mapping[str, Any]
"""A map, layer, object, tileset or tile."""

_XML_SUFFIXES = (".tmx", ".tsx", ".tx", ".xml")
_LARGEST = 10**9


def read_document(file: File) -> Any:
    text = file.read_text()
    if not text.strip():
        raise Unreadable("this file is empty, as after a failed save")
    if file.suffix in _XML_SUFFIXES:
        from tickwright.combat.files.tiled.tmx import parse_xml  # JSON needs no XML parser.

        return parse_xml(text)
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=Decimal)
    except json.JSONDecodeError as error:
        raise Unreadable(f"this is not valid JSON: {error.msg}", f"line {error.lineno}") from None
    except (RecursionError, ValueError, ArithmeticError):
        raise Unreadable("this is nested too deep, or has a number that is too long") from None


@contextmanager
def as_tiled_writes(where: str = "") -> Iterator[None]:
    """Turn what goes wrong with data of the wrong layout into `Unreadable`, placed in `where`."""
    try:
        yield
    except Unreadable as error:
        raise Unreadable(str(error), ", ".join(filter(None, (where, error.where)))) from None
    except KeyError as error:
        raise Unreadable(f"{error} is missing; was this file saved by Tiled?", where) from None
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise Unreadable(f"this is not laid out as Tiled saves it ({error})", where) from None


def number_of(item: Item, key: str) -> Decimal:
    """One of an item's numbers. Tiled leaves out those that are 0."""
    value = item.get(key, 0)
    if type(value) not in (int, Decimal) or value != value or not -_LARGEST < value < _LARGEST:
        shown = f"the text {value!r:.40}" if isinstance(value, str) else f"{value!s:.40}"
        raise Unreadable(f"its {key} must be a number of ordinary size, not {shown}")
    return Decimal(value)


def name_of(item: Item) -> str:
    name: str = (item.get("name") or "").strip()
    return name


def kind_of(item: Item) -> str:
    """An object's or tile's class, which only Tiled 1.9 saves as `class`."""
    return str(item.get("class") or item.get("type") or "").strip()
