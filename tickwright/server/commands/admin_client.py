"""How `tickwright admin` calls the admin API, and shows its rows."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import typer

from tickwright.server.commands.fetching import TryLaterError
from tickwright.server.settings import Settings, SettingsError
from tickwright.store.folder import DataFolder, read_secret
from tickwright.transport.endpoint import DEFAULT_PORT, split_url

_TIMEOUT_S = 60
"""How long to wait for the API.

A gateway gives up on its database sooner, so that its own error is the one shown.
"""
_ONLY_IN_JSON = {
    "urls",
    "connections",
    "worker",
    "mode",
    "epoch",
    "connected",
    "matchmade",
    "match",
    "key",
    "has_replay",
    "origin",
    "rated",
    "destination",
    "fields",
    "is_waiting",
    "takes_events",
}
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT + 1}"


class RefusedError(SettingsError):
    """The server has refused a request, and so has changed nothing."""


def _checked_url(typed: str) -> str:
    """A gateway's HTTP address, ready to have a path added."""
    if not typed.strip().lower().startswith(("http://", "https://")):
        raise SettingsError(f"--url: it should be the gateway's http:// address, as {DEFAULT_URL}")
    try:
        parts = split_url(typed)
    except ValueError as error:
        raise SettingsError(f"--url: {error}") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise SettingsError("--url: it should have no user, ? or #; give the token as --token")
    return parts._replace(path=quote(parts.path.rstrip("/"), safe="/%", errors="replace")).geturl()


def fetch_json(
    context: typer.Context,
    path: str,
    body: dict[str, Any] | None = None,
    *,
    expect: str = "",
    method: str | None = None,
) -> dict[str, Any]:
    """Call the admin API, and return its JSON object, which must have any key `expect`."""
    try:
        with open_request(context, path, {}, body, method) as response:
            answer = json_object(response.read())
    except (OSError, HTTPException) as error:
        raise SettingsError(f"the answer was cut off: {error}") from None
    if answer is None or (expect and expect not in answer):
        raise SettingsError("--url: what answered is not a gateway's admin API; check the address")
    return answer


def json_object(body: bytes) -> dict[str, Any] | None:
    """Parse a body as a JSON object, or return None if it is anything else."""
    try:
        found = json.loads(body)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def open_request(
    context: typer.Context,
    path: str,
    headers: Mapping[str, str],
    body: dict[str, Any] | None = None,
    method: str | None = None,
) -> HTTPResponse:
    """Make a request of the admin API: by default a GET, or a POST if it has a `body`.

    The answer has yet to be read. Failures are SettingsErrors.
    """
    given = context.obj
    url = _checked_url(given["url"] or DEFAULT_URL)
    token = (given["token"] or "").strip()
    if not token:
        file = DataFolder(given["data_dir"] or Settings().data_dir).admin_token
        try:
            token = read_secret(file)
        except OSError as error:
            raise SettingsError(f"{file}: {error.strerror}; give --data-dir or --token") from None
    if not (token.isascii() and token.isprintable()):
        raise SettingsError("the admin token has characters that a token cannot have")
    data = None if body is None else json.dumps(body).encode()
    request = Request(
        f"{url}/api/admin/{path}",
        data,
        {"Content-Type": "application/json", **headers},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        # No proxy is used, since it would be handed the token.
        response: HTTPResponse = build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT_S)
        return response
    except HTTPError as error:
        why = None
        with error, suppress(OSError, HTTPException):
            why = (json_object(error.read()) or {}).get("error")
        if why and (wait_s := error.headers.get("Retry-After", "")).isdecimal():
            raise TryLaterError(why, max(int(wait_s), 1)) from None
        if why and error.code < 500:
            raise RefusedError(why) from None
        hint = "; --url should be the page's address, without /admin" if error.code == 404 else ""
        raise SettingsError(why or f"{url} answered {error.code}{hint}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise SettingsError(f"cannot reach {url}: {getattr(error, 'reason', error)}") from None


def quoted(argument: str) -> str:
    """Quote an argument for a URL. A terminal may pass bytes that are not UTF-8."""
    return quote(argument, safe="", errors="replace")


def readable(row: dict[str, Any]) -> dict[str, Any]:
    """A row of the API as a table shows it."""
    from tickwright.store.results import seats_in_words

    shown = {}
    for key, value in row.items():
        if key.endswith("_ms"):
            moment = value and f"{datetime.fromtimestamp(value / 1000):%F %T}"
            key = key.removesuffix("_ms")
            value = moment or "for good"
        elif key == "seats" and isinstance(value, list):
            value = seats_in_words(row)
        if key not in _ONLY_IN_JSON:
            shown[key.removesuffix("_percent")] = value
    return shown
