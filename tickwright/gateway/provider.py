"""Tokens from an outside identity provider, checked by a shared secret or by its published keys."""

import asyncio
import json
import math
from dataclasses import dataclass, field
from typing import Any

import jwt
import structlog

from tickwright.protocol import TickwrightError, wire

log = structlog.get_logger()

_SHARED = ("HS256", "HS384", "HS512")
_PUBLIC = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_LEEWAY_S = 30
_FETCH_TIMEOUT_S = 3
_FETCH_GAP_S = 10
_KEYS_LIFE_S = 3600
_MAX_KEYS_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Provider:
    audience: str
    issuer: str = ""
    secret: str = field(default="", repr=False)
    jwks_url: str = ""


class ProviderTokens:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def read(self, token: str) -> dict[str, Any]:
        provider = self._provider
        try:
            # The key decides the algorithm. The token's own word is only checked against that.
            key: Any = provider.secret
            algorithms = list(_SHARED)
            if not key:
                key = await self._key(jwt.get_unverified_header(token).get("kid"))
                algorithms = [each for each in _PUBLIC if each == key.algorithm_name]
            claims = jwt.decode(
                token,
                key,
                algorithms=algorithms,
                audience=provider.audience,
                issuer=provider.issuer or None,
                leeway=_LEEWAY_S,
                options={"require": ["exp", "sub"]},
            )
        except jwt.ExpiredSignatureError:
            raise TickwrightError(wire.BAD_TOKEN, "the provider's token has expired") from None
        except jwt.PyJWTError:
            raise _foreign() from None
        if not (0 < len(claims["sub"]) <= 255 and claims["sub"].isprintable()):
            raise _foreign()
        return claims

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        now = asyncio.get_running_loop().time()
        if key_id not in self._keys or now - self._fetched_at > _KEYS_LIFE_S:
            async with self._fetching:
                if now - self._tried_at > _FETCH_GAP_S:  # Or made-up ids would flood the provider.
                    self._tried_at = now
                    await self._fetch(now)
        if not self._keys:
            raise TickwrightError(wire.UNAVAILABLE, "the identity provider cannot be reached")
        if key_id not in self._keys:
            raise _foreign()
        return self._keys[key_id]

    async def _fetch(self, now: float) -> None:
        import aiohttp

        try:
            async with (
                asyncio.timeout(_FETCH_TIMEOUT_S),
                aiohttp.ClientSession(raise_for_status=True) as http,
                http.get(self._provider.jwks_url) as response,
            ):
                body = b""
                while len(body) < _MAX_KEYS_BYTES and (more := await response.content.readany()):
                    body += more
            keys = jwt.PyJWKSet.from_dict(json.loads(body)).keys
        except (aiohttp.ClientError, OSError, ValueError, AttributeError, jwt.PyJWTError) as error:
            log.error("the provider's keys could not be fetched", error=type(error).__name__)
            return
        self._keys = {key.key_id: key for key in keys if key.public_key_use in (None, "sig")}
        self._fetched_at = now


def _foreign() -> TickwrightError:
    return TickwrightError(wire.BAD_TOKEN, "that is not the provider's token for this server")
