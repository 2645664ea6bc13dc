"""Signed claims: login tokens and match tickets."""

import hmac
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import jwt

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

SPECTATOR = -1

TOKEN_LIFE_S = 24 * 3600
GUEST_LIFE_S = 7 * TOKEN_LIFE_S
"""How long an absent guest is kept. Their token lasts as long, since it is their only way in."""
TICKET_LIFE_S = 60

_ALGORITHM = "HS256"


class User(NamedTuple):
    """An account, as a login token names it."""

    id: str
    name: str
    generation: int = 0
    """Of the account's tokens. Logging out moves the account on to the next."""
    guest: bool = False
    """Whether the account has no credential. A token does not say."""


class Admission(NamedTuple):
    """What a ticket grants: one seat of one match, under one owner."""

    match_id: str
    epoch: int
    seat: int
    user_id: str
    first_opened_at: float = 0
    """In a ticket for resuming: when, on the worker's clock, the client first connected."""


def ticket_key(secret: bytes) -> bytes:
    """What workers are given. It signs tickets, and is no use for forging a login."""
    return hmac.digest(secret, b"tickwright/ticket", "sha256")


class Signer:
    """Signs and checks login tokens and match tickets, as JWTs.

    Each names its purpose, so a token cannot stand in for a ticket.
    """

    def __init__(
        self, secret: bytes, clock: Callable[[], float], spares: Sequence[bytes] = ()
    ) -> None:
        """What the `spares` signed is accepted too, while a secret is being changed."""
        self._secret = secret
        self._spares = spares
        self._clock = clock

    def token(self, user: User) -> str:
        """A login token for a user, which lasts a day, or a week for a guest."""
        life_s = GUEST_LIFE_S if user.guest else TOKEN_LIFE_S
        return self._sign("token", life_s, sub=user.id, name=user.name, gen=user.generation)

    def read_token(self, token: str) -> User:
        """The user that a token names. Raises BAD_TOKEN if it is forged or has expired."""
        claims = self._read(token, "token", wire.BAD_TOKEN)
        return User(claims["sub"], claims["name"], claims.get("gen", 0))

    def ticket(self, admission: Admission, life_s: int = TICKET_LIFE_S) -> str:
        """A ticket that grants an admission for `life_s` seconds."""
        claims = admission._asdict()
        if not admission.first_opened_at:
            del claims["first_opened_at"]
        return self._sign("ticket", life_s, **claims)

    def read_ticket(self, ticket: str) -> Admission:
        """The admission that a ticket grants. Raises BAD_TICKET if it is forged or has expired."""
        claims = self._read(ticket, "ticket", wire.BAD_TICKET)
        return Admission(**{name: claims[name] for name in Admission._fields if name in claims})

    def _sign(self, purpose: str, life_s: int, **claims: object) -> str:
        claims |= {"aud": f"tickwright/{purpose}", "exp": int(self._clock()) + life_s}
        return jwt.encode(claims, self._secret, _ALGORITHM)

    def _read(self, text: str, purpose: str, code: wire.ErrorCode) -> dict[str, Any]:
        for secret in (self._secret, *self._spares):
            # An HTTP header can hold bytes that are not UTF-8, and JSON can nest without end.
            with suppress(jwt.InvalidTokenError, UnicodeError, RecursionError):
                claims = jwt.decode(
                    text,
                    secret,
                    algorithms=[_ALGORITHM],
                    audience=f"tickwright/{purpose}",
                    options={"verify_exp": False, "require": ["exp"]},
                )
                break
        else:
            raise TickwrightError(code, f"that is not a {purpose} issued by this server")
        if claims["exp"] < self._clock():
            raise TickwrightError(code, f"the {purpose} has expired")
        return claims
