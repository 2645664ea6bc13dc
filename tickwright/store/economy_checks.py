"""Checks on the arguments of wallets and leaderboards. Each raises INVALID_ARGUMENT."""

import re

from tickwright.protocol import TickwrightError, wire

MAX_AMOUNT = 2**53 - 1
"""The largest amount, balance or score. It is the largest integer that is exact in JavaScript."""
MAX_KEY_CHARS = 128
MAX_REASON_CHARS = 200
USUAL_PAGE = 20
MAX_PAGE = 100
NAME = re.compile(r"[a-z][a-z0-9_]{0,31}")
"""What the name of a currency, a stat or a leaderboard must match."""
NAME_RULE = "up to 32 of a-z, 0-9 and _, beginning with a letter"

_MAX_ID_CHARS = 64


def invalid(field: str, wanted: str, given: object) -> TickwrightError:
    """The error for a field that has an unusable value."""
    return TickwrightError(
        wire.INVALID_ARGUMENT, f"{field}: it should be {wanted}, not {given!r:.60}"
    )


def check_integer(
    value: object, field: str, low: int = -MAX_AMOUNT, high: int = MAX_AMOUNT
) -> None:
    """Require an integer in a range. A bool is not one."""
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise invalid(field, f"an integer from {low} to {high}", value)


def check_text(value: object, field: str, shortest: int, longest: int) -> None:
    """Require printable text whose length is in a range."""
    if not (isinstance(value, str) and shortest <= len(value) <= longest and value.isprintable()):
        raise invalid(field, f"{shortest} to {longest} printable characters", value)


def check_user_id(value: object, field: str = "user_id") -> None:
    """Require text that could be a user id."""
    check_text(value, field, 1, _MAX_ID_CHARS)


def page_size(limit: int) -> int:
    """How many rows a page has, given the limit that was asked for."""
    check_integer(limit, "limit", 0, MAX_PAGE)
    return limit or USUAL_PAGE
