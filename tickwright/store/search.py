"""What an operator's search asks for."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa


class Search(NamedTuple):
    """Which rows of a list are wanted, and how far one request looks for them."""

    condition: Callable[[Any], sa.ColumnElement[bool]]
    """Given the columns of the list's table, whether a row is wanted."""
    likely_ids: Callable[[sa.Connection], list[str]] = lambda _: []
    """Finds a few likely rows by an index. Any of them that are wanted go on the first page."""
    fills_page: bool = False
    """Whether to read on until the page is full, rather than stop after one stretch of rows."""


def search_words(search: str) -> list[str]:
    """The words of a search, without the punctuation that a list puts between values."""
    return re.findall(r"[^\s,()]*[^\s,():]", search) or search.split()
