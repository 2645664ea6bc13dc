"""Logins: checks what a client presents, and finds or makes the account that it belongs to."""

import asyncio
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from tickwright.cluster.background import Background
from tickwright.cluster.errors import StoreError
from tickwright.gateway.account_reader import AccountReader
from tickwright.gateway.codes import as_issued
from tickwright.gateway.guesses import GuessLimiter, Peer
from tickwright.gateway.hooks import LoginAttempt
from tickwright.gateway.passwords import Passwords
from tickwright.gateway.provider import ProviderTokens
from tickwright.gateway.services import Services
from tickwright.gateway.starting_data import ask_for_starting_data
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets
from tickwright.protocol.tickets import User
from tickwright.room.errors import RoomError
from tickwright.room.text import MAX_NAME_CHARS, clean_text, normalize_line
from tickwright.store.accounts import FOR_EVER_MS, Account, Credential, new_user_id
from tickwright.transport.limits import Limits

MIN_DEVICE_ID_CHARS = 16
RENAMES_A_MINUTE = 5
_UNNAMED = "Player"
_NAME_CLAIMS = ("name", "nickname", "usn")
_MAX_ROOM_ID_CHARS = 32


def ban_error(until_ms: int, reason: str = "") -> TickwrightError:
    """The refusal that tells a banned player for how long, and why."""
    until = ""
    if until_ms < FOR_EVER_MS:
        until = f" until {datetime.fromtimestamp(until_ms / 1000, UTC):%F %R} UTC"
    why = f": {reason}" if reason else ""
    return TickwrightError(wire.BANNED, f"you are banned{until}{why}")


def deletion_error() -> TickwrightError:
    """Make the refusal that tells a player that their account has been deleted."""
    return TickwrightError(wire.ACCOUNT_DELETED, "this account has been deleted")


class Authenticator:
    """A gateway's checks of credentials. Each refusal is a TickwrightError or a RoomError."""

    def __init__(self, services: Services, limits: Limits, tasks: Background) -> None:
        signups = services.options.signups_per_minute
        provider = services.options.provider
        self._signups = KeyedBuckets(signups / 60, signups)
        self._renames = KeyedBuckets(RENAMES_A_MINUTE / 60, RENAMES_A_MINUTE)
        self._counted_as = limits.counted_as
        self._services = services
        self._accounts = services.accounts
        self._reader = AccountReader(services.accounts, tasks)
        self._guesses = GuessLimiter(limits.counted_as)
        self._passwords = Passwords(self._guesses)
        self._provider = ProviderTokens(provider) if provider else None

    async def login(self, request: wire.Login, peer: Peer, bearer: User | None) -> User:
        """Check a login, and return its user. `bearer` is whom its token names, if it has one.

        The login hook is asked before an account is made or renamed, so a refusal changes nothing.
        """
        if bearer:
            return await self._login_by_token(request, peer, bearer)
        method = self._method_of(request.credentials)
        if request.rename:
            raise TickwrightError(wire.INVALID_ARGUMENT, "renaming needs the account's token")
        if method == "guest":
            guest = await self._sign_up(request.name, None, peer)
            assert guest, "a guest has no credential that could be taken"
            return guest
        if method != "password":
            return await self._login_or_sign_up(request, peer)
        if request.register:
            return await self._register(request, peer)
        return await self._login_by_password(request.credentials, peer)

    async def abandon(self, request: wire.Login, user: User) -> None:
        """Undo a registration whose client was not told of it, so that the username is free."""
        given = request.credentials
        if request.register and given.username and not request.token:
            with suppress(StoreError):  # The database reports its own outages.
                await self._services.account_deletion.discard(user.id)

    async def renew(self, user: User) -> User:
        """Check that a token's account has not since logged out, or been banned."""
        account = await self._reader.visit(user.id)
        if account is None:
            raise TickwrightError(wire.BAD_TOKEN, "the token's account no longer exists")
        if account.generation != user.generation:
            raise TickwrightError(
                wire.BAD_TOKEN, "the token was ended by logging out, or by a new password"
            )
        return self._admit(account)

    async def link(self, user: User, given: wire.Credentials, peer: Peer) -> None:
        """Add a credential to an account, which has at most one password and one provider."""
        if given == wire.Credentials():
            raise TickwrightError(wire.INVALID_ARGUMENT, "there are no credentials to link")
        method = self._method_of(given)
        if method != "device" and method in await self._accounts.login_methods(user.id):
            raise TickwrightError(wire.NOT_ALLOWED, f"this account already has a {method}")
        if method == "password":
            credential = await self._new_password(given, peer)
        else:
            credential, _ = await self._device_or_provider(given)
        await self._require_no_kept_ban(credential)
        if not await self._accounts.link(user.id, credential):
            raise _taken("username" if method == "password" else f"{method} login")

    async def change_password(self, user: User, request: wire.ChangePassword, peer: Peer) -> User:
        """Replace a password, and return the user in the new generation of tokens."""
        old = await self._accounts.password_of(user.id)
        if old is None:
            raise TickwrightError(wire.NOT_ALLOWED, "this account has no password; link one")
        account = None
        if await self._is_own_password(user, request.old_password, old, peer):
            new_hash = await self._passwords.hash(request.new_password, peer)
            account = await self._accounts.change_password(old, new_hash)
        if account is None:
            raise TickwrightError(wire.WRONG_CREDENTIALS, "the old password is wrong")
        return self._admit(account)

    async def rename(self, user: User, typed: str, peer: Peer) -> User:
        """Store a player's new name, if the login hook would let them in under it."""
        user = user._replace(name=self._clean_name(typed))
        if not self._renames[user.id].take(asyncio.get_running_loop().time()):
            why = f"name: you may change it {RENAMES_A_MINUTE} times a minute"
            raise TickwrightError(wire.RATE_LIMITED, why)
        await self._consult_hook(user, "token", peer, is_rename=True)
        await self._accounts.rename(user.id, user.name)
        return user

    async def delete_account(self, user: User, password: str, peer: Peer) -> None:
        """Delete a player's own account. If it has a password, a token alone is not enough."""
        stored = await self._accounts.password_of(user.id)
        if stored and not (password and await self._is_own_password(user, password, stored, peer)):
            fault = "it is wrong" if password else "deleting this account needs it"
            raise TickwrightError(wire.WRONG_CREDENTIALS, f"password: {fault}")
        await self._services.account_deletion.delete(user.id, generation=user.generation)

    @contextmanager
    def limiting_room_guesses(self, request: object, peer: Peer) -> Iterator[None]:
        """Count a wrong room password, if the lobby reports one during the block.

        The count is kept here because only a client's own gateway knows its address.
        """
        if not (isinstance(request, wire.JoinRoom | wire.Spectate) and request.password):
            yield
            return
        guess = self._guesses.charge(peer, f"room {as_issued(request.room)[:_MAX_ROOM_ID_CHARS]}")
        try:
            yield
        except TickwrightError as refusal:
            if refusal.code != wire.WRONG_PASSWORD:
                guess.refund()
            raise
        guess.refund()

    def close(self) -> None:
        """Stop the password threads, and any fetch of a provider's keys."""
        self._passwords.close()
        if self._provider:
            self._provider.close()

    async def _login_by_token(self, request: wire.Login, peer: Peer, bearer: User) -> User:
        user = await self.renew(bearer)
        if request.rename:
            # The first release promised this. Any account can rename itself once it has logged in.
            if await self._accounts.login_methods(user.id):
                raise TickwrightError(wire.NOT_ALLOWED, "only a guest can change their name")
            return await self.rename(user, request.name, peer)
        await self._consult_hook(user, "token", peer)
        return user

    async def _login_by_password(self, given: wire.Credentials, peer: Peer) -> User:
        key = _username_key(given.username)
        user_id, stored = await self._accounts.find(Credential("password", key)) or ("", None)
        if not await self._passwords.matches(given.password, stored, peer, f"username {key}"):
            raise TickwrightError(wire.WRONG_CREDENTIALS, "the username or password is wrong")
        user = self._admit(await self._reader.visit(user_id))
        await self._consult_hook(user, "password", peer)
        return user

    async def _register(self, request: wire.Login, peer: Peer) -> User:
        credential = await self._new_password(request.credentials, peer)
        user = None
        if not await self._accounts.find(credential):
            name = request.name or request.credentials.username
            user = await self._sign_up(name, credential, peer)
        if user is None:
            raise _taken("username")
        return user

    async def _login_or_sign_up(self, request: wire.Login, peer: Peer) -> User:
        """Log in by device or provider. The first such login makes the account."""
        credential, claims = await self._device_or_provider(request.credentials)
        while not (found := await self._accounts.find(credential)):
            name = request.name or self._name_in(claims)
            if user := await self._sign_up(name, credential, peer, claims):
                return user
        user = self._admit(await self._reader.visit(found[0]))
        await self._consult_hook(user, credential.kind, peer, claims)
        return user

    async def _sign_up(
        self,
        name: str,
        credential: Credential | None,
        peer: Peer,
        claims: Mapping[str, Any] | None = None,
    ) -> User | None:
        """Make an account. Returns None if another login has just taken the credential."""
        user = User(new_user_id(), self._clean_name(name), guest=credential is None)
        address = self._counted_as(peer.host)
        if address and not self._signups[address].take(asyncio.get_running_loop().time()):
            raise TickwrightError(wire.RATE_LIMITED, "too many new accounts from this address")
        if credential:
            await self._require_no_kept_ban(credential)
        method = credential.kind if credential else "guest"
        attempt = await self._consult_hook(user, method, peer, claims, is_new=True)
        store_data = await ask_for_starting_data(self._services, attempt)
        account = await self._accounts.create(user.name, credential, user.id, store_data)
        return user if account else None

    async def _is_own_password(
        self, user: User, given: str, stored: Credential, peer: Peer
    ) -> bool:
        """Check the password of a user who is logged in.

        These guesses are counted apart from those at the username, which anyone can make.
        """
        return await self._passwords.matches(
            given, stored.password_hash, peer, f"account {user.id}"
        )

    async def _require_no_kept_ban(self, credential: Credential) -> None:
        """Raise BANNED for the credential of an account that was deleted while it was banned."""
        if until_ms := await self._services.account_deletion.ban_on(credential):
            raise ban_error(until_ms)

    async def _consult_hook(
        self,
        user: User,
        method: str,
        peer: Peer,
        claims: Mapping[str, Any] | None = None,
        *,
        is_rename: bool = False,
        is_new: bool = False,
    ) -> LoginAttempt:
        """Ask the login hooks, and return what they were shown."""
        attempt = LoginAttempt(
            user_id=user.id,
            name=user.name,
            method=method,
            address=peer.host,
            claims=claims or {},
            is_rename=is_rename,
            is_new=is_new,
        )
        await self._services.hooks.consult("login", attempt)
        return attempt

    def _method_of(self, given: wire.Credentials) -> str:
        """Which login method the credentials are for, if this server offers it."""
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

    async def _new_password(self, given: wire.Credentials, peer: Peer) -> Credential:
        key = _username_key(clean_text(given.username, "username", MAX_NAME_CHARS))
        return Credential("password", key, await self._passwords.hash(given.password, peer))

    async def _device_or_provider(
        self, given: wire.Credentials
    ) -> tuple[Credential, dict[str, Any]]:
        """The credential that a device id or a provider's token proves, and the token's claims."""
        if self._provider and given.provider_token:
            subject, claims = await self._provider.read(given.provider_token)
            return Credential("provider", subject), claims
        if len(given.device_id) < MIN_DEVICE_ID_CHARS:
            short = f"a device id has at least {MIN_DEVICE_ID_CHARS} characters"
            raise TickwrightError(wire.INVALID_ARGUMENT, short)
        return Credential("device", sha256(given.device_id.encode()).hexdigest()), {}

    def _clean_name(self, typed: str) -> str:
        return clean_text(typed, "name", self._services.options.max_name_chars)

    def _name_in(self, claims: Mapping[str, Any]) -> str:
        claimed = next((str(claims[each]) for each in _NAME_CLAIMS if claims.get(each)), "")
        try:
            return self._clean_name(claimed[: self._services.options.max_name_chars])
        except RoomError:
            return _UNNAMED

    def _admit(self, account: Account | None) -> User:
        """Return the account's user. Raises TickwrightError if it is banned or has been deleted."""
        if account is None:  # It was deleted while this login was being checked.
            raise TickwrightError(wire.WRONG_CREDENTIALS, "the account no longer exists")
        if account.banned_until_ms > self._services.database.now_ms():
            raise ban_error(account.banned_until_ms, account.ban_reason)
        return User(account.id, account.name, account.generation, account.guest)


def _username_key(typed: str) -> str:
    """A username as it is stored: in one Unicode form, and with its case folded."""
    line = normalize_line(typed, "username", MAX_NAME_CHARS)
    return unicodedata.normalize("NFKC", line).casefold()


def _taken(what: str) -> TickwrightError:
    return TickwrightError(wire.ALREADY_TAKEN, f"that {what} belongs to another account")
