"""The kinds of value that settings have, each with its check."""

import binascii
import json
import re
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from tickwright.store.board_rules import Leaderboard, add_board, parse_board
from tickwright.store.key_rules import KeyRule
from tickwright.transport.endpoint import SCHEMES, is_host, split_url
from tickwright.transport.public_url import PublicUrl
from tickwright.transport.web import Origin

_MIN_SECRET_CHARS = 32


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def listed(value: object) -> object:
    """Turn a string, or a list of strings, into a list by splitting at commas."""
    items = [value] if isinstance(value, str) else value
    if not (isinstance(items, list) and all(isinstance(each, str) for each in items)):
        return value
    return [part.strip() for each in items for part in each.split(",") if part.strip()]


def _json_list(value: object) -> object:
    """Read text that is a JSON array, which is how a variable holds values with commas in them."""
    if not (isinstance(value, str) and value.startswith("[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise ValueError('a list should be JSON, such as ["one", "two"]') from None


def _texts(value: object) -> object:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, str) for each in items):
        raise ValueError("it should be a string, or a list of strings")
    return value


def each_of(value: str | list[str]) -> tuple[str, ...]:
    """The values of a `OneOrMore` setting. An empty string is no value."""
    return tuple(filter(None, [value] if isinstance(value, str) else value))


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def as_path(value: object) -> object:
    """Turn a string into a path, with `~` expanded. An empty string is refused."""
    if value == "":
        raise ValueError("it should not be empty")
    return Path(value).expanduser() if isinstance(value, str | Path) else value


def origin(value: str) -> str:
    """Check that a value is one web origin, or `*` alone."""
    if value != "*":
        if "*" in value:
            raise ValueError("it should have no wildcard; list each origin, or give * alone")
        if "://" in value:
            split_url(value)
        Origin.parse(value)
    return value


def url(*schemes: str) -> AfterValidator:
    """A validator for a URL with one of these schemes. An empty value passes."""

    def check(value: str) -> str:
        value = value.strip()
        if not value:
            return value
        if value.partition(":")[0].lower() not in schemes:
            raise ValueError(f"it should be a URL that starts with {':// or '.join(schemes)}://")
        with suppress(ValueError):
            parts = urlsplit(value)
            if parts.scheme.startswith("postgres"):  # It may list hosts. The database checks each.
                parts = parts._replace(netloc=parts.netloc.rpartition("@")[2].partition(",")[0])
            if (parts.hostname or parts.path) and parts.port != 0:
                return value
        why = "it should be a URL with a host, and any port should be a number from 1 to 65535"
        if "@" in value:
            why += "; in a password, write / ? # [ ] as %2F %3F %23 %5B %5D"
        raise ValueError(why)

    return AfterValidator(check)


def web_url(value: str) -> str:
    """An address that the server makes HTTP requests to."""
    value = value.strip()
    if not value:
        return value
    if not value.lower().startswith(("https://", "http://")):
        raise ValueError("it should be a URL that starts with https:// or http://")
    split_url(value.replace(" ", "%20"))  # The HTTP client does the same to a path.
    return value


def host_name(value: str) -> str:
    """A host alone. The brackets that an IPv6 address has in a URL are dropped."""
    host = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    if value and not is_host(host):
        raise ValueError("it should be a host name or an IP address, with no scheme, port or path")
    return host


def broker(value: str) -> str:
    """Check that an MQTT broker's URL has no wildcard in its topic prefix."""
    if not value:
        return value
    prefix = unquote(split_url(value.replace(" ", "%20")).path)  # A topic may have spaces.
    if "#" in value or set(prefix) & set("+#\0"):
        raise ValueError(
            "it should have no + or # in its topic prefix; in a password, write # as %23"
        )
    return value


def page_url(value: str) -> str:
    """Check that a value is empty, or can be the server's public URL."""
    value = value.strip()
    if value:
        PublicUrl.parse(value)
    return value


def endpoint_url(value: str) -> str:
    """Check that a URL has one of the transports' schemes, a host and a port."""
    parts = split_url(value) if "://" in value else urlsplit("")
    if not (parts.scheme in SCHEMES and parts.port):
        raise ValueError(f"it should be one of {'://, '.join(SCHEMES)}://, with a host and a port")
    return value


def _network(value: str) -> str:
    try:
        return str(ip_network(value, strict=False))
    except ValueError:
        raise ValueError("it should be an address or a network, such as 10.0.0.0/8") from None


def _key_rule(value: str) -> str:
    KeyRule.parse(value)
    return value


def _distinct_key_rules(texts: list[str]) -> list[str]:
    """Refuse two rules for one pattern, which could open a key to players by accident."""
    by_pattern: dict[str, KeyRule] = {}
    for rule in map(KeyRule.parse, texts):
        if by_pattern.setdefault(rule.pattern, rule) != rule:
            raise ValueError(f"it should have only one rule for {rule.pattern}")
    return texts


def option_limit(value: str) -> str:
    """Check that a value is `game.option=number`, and remove its spaces."""
    if not re.fullmatch(r"[^=\s]+\.\w+\s*=\s*-?[0-9]{1,18}", value):
        raise ValueError("it should be game.option=number, such as swarm.npcs=2000")
    return "".join(value.split())


def _distinct_boards(boards: list[Leaderboard]) -> list[Leaderboard]:
    by_name: dict[str, Leaderboard] = {}
    for each in boards:
        add_board(by_name, each)
    return list(by_name.values())


def _secret(value: str) -> str:
    value = value.strip()
    is_plain_text = value.isascii() and value.isprintable()
    if 0 < len(value) < _MIN_SECRET_CHARS or not is_plain_text:
        raise ValueError(f"it should be at least {_MIN_SECRET_CHARS} printable ASCII characters")
    try:
        if value.startswith("whsec_"):
            b64decode(value.removeprefix("whsec_"), validate=True)
    except binascii.Error:
        raise ValueError("what follows whsec_ should be base64") from None
    return value


def not_a_key(value: object) -> object:
    """Refuse a PEM key as a shared secret: anyone could sign tokens with a public key."""
    if isinstance(value, str) and "-----BEGIN" in value:
        raise ValueError("it should be a shared secret; for a provider's public key, set jwks_url")
    return value


Private = Field(repr=False)
"""Marks a setting that may hold a secret, so that no message quotes it."""
Secret = Annotated[str, AfterValidator(_secret), Private]
Amount = Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_not_boolean)]
LoginMethod = Literal["guest", "device", "password", "provider"]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, le=86_400), BeforeValidator(_not_boolean)]
Port = Annotated[int, Field(ge=0, le=65_535), BeforeValidator(_not_boolean)]
Networks = Annotated[list[Annotated[str, AfterValidator(_network)]], BeforeValidator(listed)]
Word = BeforeValidator(_word)
Words = Annotated[list[str], BeforeValidator(listed)]
OneOrMore = Annotated[str | list[str], BeforeValidator(_texts), BeforeValidator(_json_list)]
"""Exact text, or a list of it. Unlike `Words`, it is never split, trimmed or made a list."""
File = Annotated[Path | None, BeforeValidator(as_path)]
StorageKeys = Annotated[
    list[Annotated[str, AfterValidator(_key_rule)]],
    BeforeValidator(listed),
    AfterValidator(_distinct_key_rules),
]
Boards = Annotated[
    list[Annotated[Leaderboard, BeforeValidator(parse_board)]],
    BeforeValidator(listed),
    AfterValidator(_distinct_boards),
]
