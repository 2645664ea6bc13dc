"""From what a client shows to the account that it is."""

import asyncio
import unicodedata
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from tickwright.gateway.hooks import LoginAttempt
from tickwright.gateway.passwords import Passwords
from tickwright.gateway.provider import ProviderTokens
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets
from tickwright.protocol.tickets import User
from tickwright.room.errors import RoomError
from tickwright.room.text import MAX_NAME_CHARS, clean_text
from tickwright.store.accounts import FOR_EVER_MS, Account, Way
from tickwright.transport.limits import Limits

MIN_DEVICE_ID_CHARS = 16
_UNNAMED = "Player"


def ban_error(account: Account) -> TickwrightError:
    until = ""
    if account.banned_until_ms < FOR_EVER_MS:
        until = f" until {datetime.fromtimestamp(account.banned_until_ms / 1000, UTC):%F %R} UTC"
    reason = f": {account.ban_reason}" if account.ban_reason else ""
    return TickwrightError(wire.BANNED, f"you are banned{until}{reason}")


class Authenticator:
    def __init__(self, services: Services, limits: Limits) -> None:
        signups = services.options.signups_per_minute
        self._signups = KeyedBuckets(signups / 60, signups)
        self._counted_as = limits.counted_as
        self._services = services
        self._accounts = services.accounts
        self._passwords = Passwords()
        provider = services.options.provider
        self._provider = ProviderTokens(provider) if provider else None

    async def login(self, request: wire.Login, address: str) -> User:
        given = request.credentials
        claims: dict[str, Any] = {}
        method = "token" if request.token else self._method(given)
        if request.rename and not request.token:
            raise TickwrightError(wire.INVALID_ARGUMENT, "renaming needs the account's token")
        if request.token:
            user = await self.renew(self._services.tokens.read_token(request.token))
            if request.rename:
                user = await self._renamed(user, request.name)
        elif method == "guest":
            user = self._admit(await self._create(request.name, address))
        elif method == "password" and request.register:
            way = await self._password_way(given, address)
            account = await self._create(request.name or given.username, address, way)
            if account is None:
                raise _taken("username")
            user = self._admit(account)
        elif method == "password":
            user = await self._by_password(given, address)
        else:
            way, claims = await self._proven_way(given)
            user = await self._find_or_create(way, request.name or self._name_in(claims), address)
        attempt = LoginAttempt(
            user_id=user.id, name=user.name, method=method, address=address, claims=claims
        )
        try:
            await self._services.hooks.consult("login", attempt)
        except TickwrightError:
            if method == "guest" or (method == "password" and request.register):
                await self._accounts.discard(user.id)  # Or the username would stay taken.
            raise
        if request.rename:  # Only now that the hook has seen the name.
            await self._accounts.rename(user.id, user.name)
        return user

    async def renew(self, user: User) -> User:
        account = await self._accounts.visit(user.id)
        if account is None or account.generation != user.generation:
            raise TickwrightError(
                wire.BAD_TOKEN, "the token was ended by logging out, or by a new password"
            )
        return self._admit(account)

    async def link(self, user: User, given: wire.Credentials, address: str) -> None:
        if given == wire.Credentials():
            raise TickwrightError(wire.INVALID_ARGUMENT, "there are no credentials to link")
        method = self._method(given)
        if method in await self._accounts.ways(user.id) and method != "device":
            raise TickwrightError(wire.NOT_ALLOWED, f"this account already has a {method}")
        if method == "password":
            way = await self._password_way(given, address)
        else:
            way, _ = await self._proven_way(given)
        if not await self._accounts.link(user.id, way):
            raise _taken("username" if method == "password" else f"{method} login")

    async def change_password(self, user: User, request: wire.ChangePassword, address: str) -> User:
        way, counted = await self._accounts.password_of(user.id), self._counted_as(address)
        if way is None:
            raise TickwrightError(wire.NOT_ALLOWED, "this account has no password; link one")
        account = None
        if await self._passwords.matches(way.key, request.old_password, way.password_hash, counted):
            new_hash = await self._passwords.hash(request.new_password, counted)
            account = await self._accounts.change_password(way, new_hash)
        if account is None:
            raise TickwrightError(wire.WRONG_CREDENTIALS, "the old password is wrong")
        return self._admit(account)

    def close(self) -> None:
        self._passwords.close()

    async def _renamed(self, user: User, typed: str) -> User:
        """A guest could take any name by starting afresh. Others' may be the studio's to give."""
        if await self._accounts.ways(user.id):
            raise TickwrightError(wire.NOT_ALLOWED, "only a guest can change their name")
        return User(user.id, self._name(typed), user.generation)

    def _method(self, given: wire.Credentials) -> str:
        shown = {
            "device": given.device_id,
            "password": given.username or given.password,
            "provider": given.provider_token,
        }
        method, *others = [name for name, value in shown.items() if value] or ["guest"]
        if others:
            raise TickwrightError(wire.INVALID_ARGUMENT, "give one kind of credentials at a time")
        offered = method in self._services.options.login_methods
        if not offered or (method == "provider" and not self._provider):
            raise TickwrightError(wire.NOT_ALLOWED, f"this server has no {method} login")
        return method

    async def _by_password(self, given: wire.Credentials, address: str) -> User:
        key = _username_key(given.username)
        user_id, stored = await self._accounts.find(Way("password", key)) or ("", None)
        if not await self._passwords.matches(
            key, given.password, stored, self._counted_as(address)
        ):
            raise TickwrightError(wire.WRONG_CREDENTIALS, "the username or password is wrong")
        return self._admit(await self._accounts.visit(user_id))

    async def _password_way(self, given: wire.Credentials, address: str) -> Way:
        key = _username_key(given.username)
        return Way(
            "password", key, await self._passwords.hash(given.password, self._counted_as(address))
        )

    async def _proven_way(self, given: wire.Credentials) -> tuple[Way, dict[str, Any]]:
        if self._provider and given.provider_token:
            claims = await self._provider.read(given.provider_token)
            return Way("provider", claims["sub"]), claims
        if len(given.device_id) < MIN_DEVICE_ID_CHARS:
            short = f"a device id has at least {MIN_DEVICE_ID_CHARS} characters"
            raise TickwrightError(wire.INVALID_ARGUMENT, short)
        return Way("device", sha256(given.device_id.encode()).hexdigest()), {}

    async def _find_or_create(self, way: Way, name: str, address: str) -> User:
        while not (found := await self._accounts.find(way)):
            if account := await self._create(name, address, way):
                return self._admit(account)
        return self._admit(await self._accounts.visit(found[0]))

    async def _create(self, name: str, address: str, way: Way | None = None) -> Account | None:
        name, counted = self._name(name), self._counted_as(address)
        if counted and not self._signups[counted].take(asyncio.get_running_loop().time()):
            raise TickwrightError(wire.RATE_LIMITED, "too many new accounts from this address")
        return await self._accounts.create(name, way)

    def _name(self, typed: str) -> str:
        return clean_text(typed, "name", self._services.options.max_name_chars)

    def _name_in(self, claims: dict[str, Any]) -> str:
        claimed = str(claims.get("name") or claims.get("nickname") or "")
        try:
            return self._name(claimed[: self._services.options.max_name_chars])
        except RoomError:
            return _UNNAMED

    def _admit(self, account: Account | None) -> User:
        assert account, "an account with a way to log in is never deleted"
        if account.banned_until_ms > self._services.database.now_ms():
            raise ban_error(account)
        return User(account.id, account.name, account.generation)


def _username_key(typed: str) -> str:
    return unicodedata.normalize("NFKC", clean_text(typed, "username", MAX_NAME_CHARS)).casefold()


def _taken(what: str) -> TickwrightError:
    return TickwrightError(wire.ALREADY_TAKEN, f"that {what} belongs to another account")
