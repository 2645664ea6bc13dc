"""Checks an outside identity provider's tokens, by a shared secret or by its published keys.

A refused token is logged with the `check` that failed: format, kid, alg, signature, aud, iss, exp,
clock or claims.
"""

import asyncio
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jwt
import structlog
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets

log = structlog.get_logger()

_SHARED = ("HS256", "HS384", "HS512")
_PUBLIC = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_LEEWAY_S = 30
_FETCH_TIMEOUT_S = 30
_FETCH_WAIT_S = 3
"""How long logins wait for a fetch of the keys. A slower fetch goes on, for later logins."""
_FETCH_GAP_S = 10
_KEYS_LIFE_S = 3600
_MAX_KEYS_BYTES = 1 << 20
_MAX_SUBJECT_CHARS = 255
_MAX_QUOTED_CHARS = 120
_LOG_LINES_A_CHECK = (1, 20)
"""How often each failed check is logged, as a rate a second and a burst.

Anyone can send tokens, and must not be able to fill the log.
"""


@dataclass(frozen=True, kw_only=True)
class Provider:
    """An identity provider's settings. It has either a `secret` or a `jwks_url`."""

    audiences: tuple[str, ...]
    """The audiences of which a token must name one. If there are none, it must name none."""
    issuers: tuple[str, ...] = ()
    """The issuers of which a token must name one. If there are none, the issuer is not checked."""
    user_claim: str = "sub"
    secret: str = field(default="", repr=False)
    jwks_url: str = field(default="", repr=False)


class _Key(NamedTuple):
    """A key that checks signatures, and the algorithms that it may be used with."""

    material: Any
    algorithms: tuple[str, ...]


class _TokenFault(Exception):
    """Which check a token failed, and why, in words for the operator."""

    def __init__(self, check: str, reason: str) -> None:
        self.check = check
        self.reason = reason


class ProviderTokens:
    """Reads one provider's tokens, and caches its published keys."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._keys: dict[str | None, _Key] = {}
        self._fetched_at = -math.inf
        self._tried_at = -math.inf
        self._fetching: asyncio.Task[None] | None = None
        self._log_allowances = KeyedBuckets(*_LOG_LINES_A_CHECK)

    async def read(self, token: str) -> tuple[str, dict[str, Any]]:
        """Check a token, and return the provider's id for its user, and its claims.

        Raises BAD_TOKEN, with the reason in the log, or UNAVAILABLE while there are no keys.
        """
        try:
            header, claims = _parse(token)
            self._verify(token, await self._key_for(header), header, claims)
            return self._subject_in(claims), claims
        except _TokenFault as fault:
            if self._log_allowances[fault.check].take(asyncio.get_running_loop().time()):
                log.warning(
                    "a provider's token was refused", check=fault.check, reason=fault.reason
                )
            why = "that is not the provider's token for this server"
            if fault.check == "exp":
                why = "the provider's token has expired"
            raise TickwrightError(wire.BAD_TOKEN, why) from None

    def close(self) -> None:
        """Cancel any fetch of the keys."""
        if self._fetching:
            self._fetching.cancel()

    def _verify(
        self, token: str, key: _Key, header: dict[str, Any], claims: dict[str, Any]
    ) -> None:
        """Check a token's signature and claims, or raise `_TokenFault`.

        `header` and `claims` are the token's, unverified. They serve only to explain a fault.
        """
        provider = self._provider
        try:
            # The key decides the algorithm. The token's own word is only checked against that.
            jwt.decode(
                token,
                key.material,
                algorithms=key.algorithms,
                audience=provider.audiences or None,
                issuer=provider.issuers or None,
                leeway=_LEEWAY_S,
                options={"require": ["exp"]},
            )
        except jwt.InvalidAlgorithmError:
            raise _mismatch("alg", header, "its key is for", key.algorithms) from None
        except jwt.InvalidSignatureError:
            setting = "jwt_secret" if provider.secret else "the key of that id at jwks_url"
            raise _TokenFault("signature", f"it was not signed with {setting}") from None
        except jwt.InvalidAudienceError:
            raise _mismatch("aud", claims, "jwt_audience is", provider.audiences) from None
        except jwt.InvalidIssuerError:
            raise _mismatch("iss", claims, "jwt_issuer is", provider.issuers) from None
        except jwt.ExpiredSignatureError:
            late_s = int(time.time()) - int(claims["exp"])
            raise _TokenFault("exp", f"it expired {late_s} s ago by this machine's clock") from None
        except jwt.ImmatureSignatureError:
            times = ", ".join(f"{n} {_quoted(claims[n])}" for n in ("iat", "nbf") if n in claims)
            reason = f"it is not valid yet ({times}); this machine's clock says {int(time.time())}"
            raise _TokenFault("clock", reason) from None
        except jwt.MissingRequiredClaimError as missing:
            raise _TokenFault("claims", f"it has no {missing.claim} claim") from None
        except (jwt.PyJWTError, TypeError, OverflowError) as error:
            raise _TokenFault("claims", str(error)[:_MAX_QUOTED_CHARS]) from None

    def _subject_in(self, claims: dict[str, Any]) -> str:
        name = self._provider.user_claim
        if name not in claims:
            known = _quoted(sorted(claims))
            raise _TokenFault("claims", f"it has no {name} claim; set jwt_user_claim from {known}")
        subject = claims[name]
        is_text = isinstance(subject, str) and subject.isprintable()
        if not (is_text and 0 < len(subject) <= _MAX_SUBJECT_CHARS):
            wanted = f"1 to {_MAX_SUBJECT_CHARS} printable characters"
            raise _TokenFault("claims", f"its {name} is not a string of {wanted}")
        return str(subject)

    async def _key_for(self, header: dict[str, Any]) -> _Key:
        if self._provider.secret:
            return _Key(self._provider.secret, _SHARED)
        key_id = header.get("kid")
        now = asyncio.get_running_loop().time()
        if key_id not in self._keys or now - self._fetched_at > _KEYS_LIFE_S:
            await self._wait_for_keys(now)
        if not self._keys or (key_id not in self._keys and self._is_fetching()):
            raise TickwrightError(wire.UNAVAILABLE, "the identity provider cannot be reached")
        if key_id not in self._keys:
            raise _mismatch("kid", header, "jwks_url has", tuple(self._keys))
        return self._keys[key_id]

    def _is_fetching(self) -> bool:
        return self._fetching is not None and not self._fetching.done()

    async def _wait_for_keys(self, now: float) -> None:
        """Begin a fetch if one is due, and give any that is under way a moment to finish."""
        # Fetches are spaced out, or tokens with made-up key ids would flood the provider.
        is_due = now - self._tried_at > _FETCH_GAP_S
        if is_due and not self._is_fetching():
            self._tried_at = now
            self._fetching = asyncio.create_task(self._refresh_keys(now))
        wait_s = self._tried_at + _FETCH_WAIT_S - now
        if self._fetching and self._is_fetching() and wait_s > 0:
            await asyncio.wait([self._fetching], timeout=wait_s)

    async def _refresh_keys(self, now: float) -> None:
        """Fetch the keys again. If that fails, the old ones stay."""
        import aiohttp

        try:
            keys = _parse_keys(await _download(self._provider.jwks_url))
            fault = "" if keys else "it holds neither a JWK Set nor certificates by key id"
        except aiohttp.ClientResponseError as error:
            fault = f"it answered with status {error.status}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The error's text may quote the URL, which can hold a secret.
            fault = type(error).__name__
        if fault:
            log.error("the provider's keys could not be fetched from jwks_url", error=fault)
            return
        self._keys = keys
        self._fetched_at = now


def _parse(token: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A token's header and claims, unverified."""
    try:
        parts = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise _TokenFault("format", "it is not a JSON Web Token") from None
    return parts["header"], parts["payload"]


def _mismatch(
    name: str, given: dict[str, Any], source: str, accepted: tuple[str | None, ...]
) -> _TokenFault:
    expected = list(accepted) or "not set"
    return _TokenFault(name, f"its {name} is {_quoted(given.get(name))}, but {source} {expected}")


def _quoted(value: object) -> str:
    """Make an untrusted value short and printable, for the log."""
    return ascii(value)[:_MAX_QUOTED_CHARS]


async def _download(url: str) -> bytes:
    import aiohttp

    async with (
        asyncio.timeout(_FETCH_TIMEOUT_S),
        aiohttp.ClientSession(raise_for_status=True) as http,
        http.get(url) as response,
    ):
        body = b""
        while len(body) < _MAX_KEYS_BYTES and (more := await response.content.readany()):
            body += more
    return body


def _parse_keys(body: bytes) -> dict[str | None, _Key]:
    """The signing keys, by id, in a JWK Set or in Firebase's object of PEM certificates.

    A key that cannot be used is left out, so that a new kind of key does not hide the others.
    """
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(document, dict):
        return {}
    if isinstance(document.get("keys"), list):
        return _keys_in_jwk_set(document["keys"])
    return _keys_in_certificates(document)


def _keys_in_jwk_set(entries: list[Any]) -> dict[str | None, _Key]:
    keys = {}
    for entry in entries:
        with suppress(jwt.PyJWTError, AttributeError, LookupError, TypeError, ValueError):
            key = jwt.PyJWK(entry)
            if key.public_key_use in (None, "sig") and key.algorithm_name in _PUBLIC:
                keys[key.key_id] = _Key(key.key, (key.algorithm_name,))
    return keys


def _keys_in_certificates(certificates: dict[str, Any]) -> dict[str | None, _Key]:
    keys: dict[str | None, _Key] = {}
    for key_id, pem in certificates.items():
        with suppress(ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            key = x509.load_pem_x509_certificate(str(pem).encode()).public_key()
            if isinstance(key, RSAPublicKey):
                keys[key_id] = _Key(key, ("RS256",))
    return keys
