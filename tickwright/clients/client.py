"""A player's session with a gateway."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypedDict, Unpack

from tickwright.clients.economy import Leaderboards, Wallet
from tickwright.clients.gateway_link import GatewayLink
from tickwright.clients.match import Match
from tickwright.clients.room import Room
from tickwright.clients.room_changes import changed_room
from tickwright.clients.session import ClientSession
from tickwright.clients.storage import Storage
from tickwright.clients.waiting import Waiting, with_backoff
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.modes import mode_number
from tickwright.sim import Game
from tickwright.sync.match_client import Netcode
from tickwright.transport.conditions import Conditions
from tickwright.transport.endpoint import Endpoint, is_local

_PLAY_TRIES = 3
_PLAY_AGAIN_S = 2.0
_SEAT_IS_GONE = (wire.NOT_IN_ROOM, wire.MATCH_NOT_FOUND)


class RoomOptions(TypedDict, total=False):
    """The settings of a room, as keywords. `Client.create_room` describes them."""

    mode: str
    title: str
    seats: int
    options: Mapping[str, int | str]
    unlisted: bool
    auto_start: bool
    late_join: bool
    spectators: bool
    spectator_delay_s: int
    pace_control: bool


class Credentials(TypedDict, total=False):
    """The ways to prove an account, as keywords: a device, a password or a provider's token."""

    device_id: str
    username: str
    password: str
    provider_token: str


@asynccontextmanager
async def connect(
    url: str,
    game: Game | None = None,
    *,
    netcode: Netcode | None = None,
    conditions: Conditions | None = None,
    trust: ssl.SSLContext | None = None,
    trusted_network: bool = False,
    wait_if_busy: bool = False,
    on_waiting: Callable[[Waiting | None], None] | None = None,
) -> AsyncIterator["Client"]:
    """Connect to a gateway, as `async with connect(url) as client`. Leaving the block closes it.

    - `url`: `scheme://host:port`. The scheme is tls, kcps or wss, or plain tcp, kcp or ws.
    - `game`: The game's rules, with which the client can take the frame feed and find tables by
      class. Without them it takes the state feed.
    - `netcode`: How the client follows its matches.
    - `conditions`: Makes the network worse on purpose, for tests.
    - `trust`: Checks certificates, in place of the system's authorities.
    - `trusted_network`: Lets passwords and other credentials travel unencrypted beyond loopback.
    - `wait_if_busy`: Has connecting and the first login wait, rather than raise, for as long as the
      server answers "later".
    - `on_waiting`: Is called with each change to `Client.waiting`.

    Raises TickwrightError if `url` is malformed, or if the gateway cannot be reached (DISCONNECTED)
    or refuses the connection.
    """
    endpoint = Endpoint.parse(url)
    client = Client(endpoint, game, netcode or Netcode(), conditions, trust)
    client._may_send_password = endpoint.secure or trusted_network or is_local(endpoint.host)
    client._link.waits_if_busy = wait_if_busy
    client._link.on_waiting = on_waiting
    await client._link.open()
    try:
        yield client
    finally:
        try:
            await client._link.finish_undoing()
        finally:
            client._close()


class Client:
    """One player's connection to a gateway, for logging in and finding a room.

    Get one from `connect`. After a drop it logs in again by itself, and keeps its room. A call that
    enters a room, a party or a queue is undone if it is cancelled, as by a timeout.

    Each request raises TickwrightError if the server refuses it, or with the code DISCONNECTED if a
    drop cuts it off. The methods name the codes that are worth handling.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        game: Game | None,
        netcode: Netcode,
        conditions: Conditions | None,
        trust: ssl.SSLContext | None,
    ) -> None:
        self.user_id = ""
        """Your account's id, or "" before you log in."""
        self.name = ""
        """The name that other players see, or "" before you log in."""
        self.room: Room | None = None
        """The room that the server has you in, if any."""
        self.on_loading: Callable[[Room], Awaitable[None]] | None = None
        """An async function that loads your assets. The match does not start until it returns."""
        self.party = wire.PartyState()
        """Your party and its search. It has no members while you have neither."""
        self.on_party: Callable[[wire.PartyState], None] | None = None
        """A function to call with each change to `party`."""
        self._may_send_password = False
        self._link = GatewayLink(endpoint, conditions, trust, self._on_push, self._is_playing)
        self.wallet = Wallet(self._link)
        """Your balances and their history."""
        self.leaderboards = Leaderboards(self._link, lambda: self.user_id)
        """The server's leaderboards."""
        self.storage = Storage(self._link)
        """Your stored documents, and others that you may read."""
        self.session = ClientSession(self._link, game, netcode)
        """What the client shares with its room. It is not part of the public API."""
        self._cancelled_login: wire.Login | None = None
        self._seat_refusal: TickwrightError | None = None
        """Why the seat hook refused the last room's seat, which it may do at once."""
        self._has_missed_change = False
        self._fetching_room: asyncio.Task[None] | None = None

    @property
    def token(self) -> str:
        """Your login token. Keep it, and pass it to `login` to be this user again.

        It lasts 24 hours, or a week for a guest.
        """
        return self._link.token

    @property
    def waiting(self) -> Waiting | None:
        """Why the client is reconnecting or waiting for a busy gateway, or None if it is not."""
        return self._link.waiting

    async def login(self, name: str = "", *, token: str = "", **given: Unpack[Credentials]) -> None:
        """Log in: as a new guest with only a `name`, or else with a `token` or a credential.

        A credential is a `device_id`, a `username` and `password`, or a `provider_token`. A
        device's or a provider's first login makes an account. Raises BAD_TOKEN, WRONG_CREDENTIALS,
        OUT_OF_TURN if you are logged in already, or NOT_ALLOWED if a secret would travel in the
        clear.
        """
        await self._login(
            wire.Login(name=name, token=token, credentials=self._checked_credentials(given))
        )

    async def register(self, username: str, password: str, name: str = "") -> None:
        """Make an account with a password, and log in to it.

        Raises ALREADY_TAKEN for a used username.
        """
        credentials = self._checked_credentials({"username": username, "password": password})
        await self._login(wire.Login(name=name, credentials=credentials, register=True))

    async def link(self, **given: Unpack[Credentials]) -> None:
        """Add a credential, as `login` takes them, to your account.

        A guest keeps their id, ratings and history. Raises ALREADY_TAKEN if another account has it.
        """
        await self._link.request(wire.LinkAccount(credentials=self._checked_credentials(given)))

    async def change_password(self, old: str, new: str) -> None:
        """Change the password, and void this account's earlier tokens. `token` is then new.

        Raises WRONG_CREDENTIALS unless `old` is the present password.
        """
        await self._link.request(
            wire.ChangePassword(
                old_password=self._checked_secret(old), new_password=self._checked_secret(new)
            )
        )

    async def renew_token(self) -> None:
        """Get a new `token`. This also happens by itself, every six hours."""
        await self._link.request(wire.RenewToken())

    async def logout(self) -> None:
        """Void all of this account's tokens, give up your seat, and disconnect."""
        await self._link.request(wire.Logout())
        self._close()

    async def rename(self, name: str) -> None:
        """Take another name. Raises INVALID_ARGUMENT, RATE_LIMITED, or REFUSED by the game."""
        await self._link.request(wire.Rename(name=name))

    async def export_account(self) -> AsyncIterator[str]:
        """What you may see of your account, in pieces of text that join into one JSON object."""
        request = wire.ExportAccount()
        while True:
            part = await self._link.request(request)
            yield part.text
            if not part.next:
                return
            request = wire.ExportAccount(after=part.next)

    async def delete_account(self, password: str = "") -> None:
        """Delete your account and its data for good, and disconnect.

        If the account has a password, anything else raises WRONG_CREDENTIALS.
        """
        try:
            await self._link.request(wire.DeleteAccount(password=self._checked_secret(password)))
        except TickwrightError as error:
            if error.code != wire.ACCOUNT_DELETED:  # That can overtake the reply.
                raise
        self._close()

    async def profile(self, *, offset: int = 0, after: str = "") -> wire.Profile:
        """Your ways to log in, your ratings, and 20 of your matches, newest first.

        For the next 20, give the last one's `result.match_id` as `after`.
        """
        profile: wire.Profile = await self._link.request(
            wire.GetProfile(offset=offset, after=after)
        )
        return profile

    async def create_party(self) -> str:
        """Make a party, and return the code that others join it by."""
        await self._enter_party(wire.CreateParty())
        return self.party.code

    async def join_party(self, code: str) -> None:
        """Join the party that has this code, which ends any search that it has begun."""
        await self._enter_party(wire.JoinParty(code=code))

    async def leave_party(self) -> None:
        """Leave your party, which ends any search that it has begun."""
        await self._link.request(wire.LeaveParty())

    async def find_match(
        self, game: str, *, region: str = "", pick: int = 0, **settings: Unpack[RoomOptions]
    ) -> Room:
        """Wait in a queue, until there is a room that is already loading.

        Each member of a party calls it. Cancelling it, as by a timeout, cancels the search, and
        gives up a room that was found too late.

        `settings` are those of `create_room`. Raises NOT_READY if the search is ended, as by
        `cancel_search`, and the server's own refusal if it denies you the seat.
        """
        link = self._link
        earlier = self.room
        self._seat_refusal = None

        def stop_searching() -> wire.CancelSearch | None:
            return wire.CancelSearch() if self._searching else None

        leave_room = partial(self._leaving_new_room, earlier, matchmade=True)
        request = wire.FindMatch(settings=_settings(game, settings), region=region, pick=pick)
        await link.request_undoable(request, stop_searching, leave_room)
        try:
            await link.changes.until(lambda: self.room or not self._searching)
        except asyncio.CancelledError:
            link.undo(stop_searching, leave_room)
            raise
        if self.room is None and self._seat_refusal:
            raise self._seat_refusal
        if self.room is None or not self.room.state.matchmade:
            raise TickwrightError(wire.NOT_READY, self.party.notice or "the search was not kept")
        return self.room

    async def cancel_search(self) -> None:
        """End the whole party's search. Each member's `find_match` raises."""
        await self._link.request(wire.CancelSearch())

    async def games(self) -> list[wire.Manifest]:
        """The manifest of each game that the server offers, with its options and schema."""
        return list((await self._link.request(wire.ListGames())).games)

    async def rooms(
        self, game: str = "", *, mode: str = "", joinable: bool = False, offset: int = 0
    ) -> list[wire.RoomListing]:
        """List up to 50 rooms, oldest first and starting at `offset`. Unlisted ones are left out.

        `game`, `mode` and `joinable` narrow the list.
        """
        query = wire.ListRooms(
            game=game, mode=mode_number(mode), joinable_only=joinable, offset=offset
        )
        return list((await self._link.request(query)).rooms)

    async def create_room(
        self, game: str, *, password: str = "", **settings: Unpack[RoomOptions]
    ) -> Room:
        """Make a room that you own, and enter it. Others need any `password` to join it.

        The settings are `mode` ("framesync" or "statesync"), `title`, `seats`, the game's `options`
        by name, `unlisted`, `auto_start`, `late_join`, `spectators`, `spectator_delay_s` and
        `pace_control`. Raises ALREADY_IN_ROOM, or INVALID_ARGUMENT for a setting that the game does
        not allow.
        """
        request = wire.CreateRoom(
            settings=_settings(game, settings), password=self._checked_secret(password)
        )
        return await self._enter(request)

    async def join_or_create(self, game: str, **settings: Unpack[RoomOptions]) -> Room:
        """Join an open room with these settings, or make one. It starts when full and ready."""
        settings.setdefault("auto_start", True)
        request = wire.CreateRoom(settings=_settings(game, settings), join_existing=True)
        return await self._enter(request)

    async def play(
        self, game: str, *, region: str = "", pick: int = 0, **settings: Unpack[RoomOptions]
    ) -> Match:
        """Join the fullest drop-in world that has room for you and your party, or start one.

        If you have a seat in a world of this game, it goes back there. Of the settings, only
        `mode`, `seats`, `options` and `spectators` count. Cancelling it gives up a new seat.
        """
        leave_room = partial(self._leaving_new_room, self.room, matchmade=False)
        tries_left = _PLAY_TRIES
        while True:
            request = wire.Play(settings=_settings(game, settings), region=region, pick=pick)
            try:
                return await (await self._enter(request)).open_or_next_match()
            except asyncio.CancelledError:
                self._link.undo(leave_room)
                raise
            except TickwrightError as error:
                tries_left -= 1
                if error.code not in _SEAT_IS_GONE or not tries_left:
                    raise
            # The world has just ended or freed the seat, and the lobby is about to hear.
            with suppress(TimeoutError):
                async with asyncio.timeout(_PLAY_AGAIN_S):
                    await self._link.changes.until(lambda: self.room is None)

    async def join_room(self, id_or_code: str, *, password: str = "") -> Room:
        """Join a room by its id or its code: in mid-match too, if it allows `late_join`.

        Raises ROOM_NOT_FOUND, ROOM_FULL, WRONG_PASSWORD, ALREADY_IN_ROOM, or WRONG_PHASE if its
        match has begun.
        """
        return await self._enter(
            wire.JoinRoom(room=id_or_code, password=self._checked_secret(password))
        )

    async def next_room(self) -> Room:
        """Wait until you are in a room, other than a reserved one whose match is over.

        The server puts you in a room that has a seat reserved for you, and in a new one if it has
        sent you back to a queue.
        """
        await self._link.changes.until(
            lambda: self.room and not _is_finished_reservation(self.room.state)
        )
        assert self.room
        return self.room

    async def ongoing_matches(self) -> list[wire.OngoingMatch]:
        """The event-driven matches in which you have a seat, asleep or awake. Oldest first."""
        return list((await self._link.request(wire.ListOngoingMatches())).matches)

    async def return_to_match(self, match_id: str) -> Room:
        """Enter the room of one of your ongoing matches, and wake it if it is asleep.

        Raises NOT_FOUND if you have no seat in it, as when it has ended, and ALREADY_IN_ROOM.
        """
        earlier = self.room

        def step_out() -> wire.StepOut | None:
            is_new = self.room and self.room is not earlier
            return wire.StepOut() if is_new else None

        await self._link.request_undoable(wire.ReturnToMatch(match_id=match_id), step_out)
        if self.room is None:
            raise TickwrightError(wire.NOT_IN_ROOM, "the room closed as you entered it")
        return self.room

    async def resign(self, match_id: str) -> None:
        """Give up your seat in one of your ongoing matches. Raises NOT_FOUND if you have none."""
        await self._link.request(wire.Resign(match_id=match_id))

    async def spectate(self, id_or_code: str, *, password: str = "") -> Match:
        """Watch a room's match, with no seat in it.

        Raises ROOM_NOT_FOUND, WRONG_PASSWORD, or NOT_ALLOWED if the room takes no spectators.
        """
        request = partial(wire.Spectate, room=id_or_code, password=self._checked_secret(password))
        ticket = await self._link.request(request())
        if await self.session.load_kernels(ticket.mode):  # That may have outlasted the ticket.
            ticket = await self._link.request(request())
        return await self.session.open_match(ticket, request)

    @property
    def _searching(self) -> bool:
        return any(m.searching and m.user_id == self.user_id for m in self.party.members)

    def _is_playing(self) -> bool:
        return bool(self.room and self.room.state.match_id)

    def _checked_credentials(self, given: Credentials) -> wire.Credentials:
        for name in ("password", "device_id", "provider_token"):
            self._checked_secret(str(given.get(name, "")))
        return wire.Credentials(**given)

    def _checked_secret(self, password: str) -> str:
        if password and not self._may_send_password:
            why = "that secret would travel in the clear; encrypt, or pass trusted_network=True"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        return password

    async def _login(self, request: wire.Login) -> None:
        """A login cannot be taken back. If a cancelled one went through, repeating it succeeds."""
        request.takes_room_changes = True
        await self._link.ready()
        cancelled = self._cancelled_login
        self._cancelled_login = None
        if self.token:
            if request == cancelled:
                return
            self._cancelled_login = cancelled
            why = f"you are already logged in as {self.name}; connect again to be someone else"
            raise TickwrightError(wire.OUT_OF_TURN, why)
        try:
            await self._link.log_in(request)
        except asyncio.CancelledError:
            self._cancelled_login = request
            raise

    async def _enter_party(self, request: wire.CreateParty | wire.JoinParty) -> None:
        await self._link.ready()  # An earlier call may still be leaving this very party.
        earlier = self.party.code

        def leave_party() -> wire.LeaveParty | None:
            return None if self.party.code in ("", earlier) else wire.LeaveParty()

        await self._link.request_undoable(request, leave_party)

    def _leaving_new_room(self, earlier: Room | None, *, matchmade: bool) -> wire.LeaveRoom | None:
        """The request to leave a room of this kind that has been entered since `earlier`."""
        room = self.room
        is_new = room and room is not earlier and room.state.matchmade == matchmade
        return wire.LeaveRoom() if is_new else None

    async def _enter(self, request: wire.CreateRoom | wire.JoinRoom | wire.Play) -> Room:
        leave_room = partial(self._leaving_new_room, self.room, matchmade=False)
        await self._link.request_undoable(request, leave_room)
        if self.room is None:
            closed = TickwrightError(wire.NOT_IN_ROOM, "the room closed as you entered it")
            raise self._seat_refusal or closed
        return self.room

    def _on_room_change(self, change: wire.RoomChange) -> None:
        if self.room and (state := changed_room(self.room.state, change)):
            self._on_push(state)
            return
        self._has_missed_change = True
        if self._fetching_room is None or self._fetching_room.done():
            self._fetching_room = asyncio.create_task(self._fetch_room())

    async def _fetch_room(self) -> None:
        """Have the whole room pushed again. If that fails, the next change leads back here."""

        async def attempt(_: int) -> None:
            await self._link.ready()  # Logging in again brings the room too.
            if self._has_missed_change:
                await self._link.request(wire.GetRoom())

        with suppress(TickwrightError):
            while self._has_missed_change:
                await with_backoff(attempt)

    def _on_push(self, message: Any) -> None:
        if isinstance(message, wire.RoomChange):
            self._on_room_change(message)
            return
        if isinstance(message, wire.RoomState | wire.RoomLeft):
            self._has_missed_change = False
        if isinstance(message, wire.Renamed):
            self.name = message.name
        if isinstance(message, wire.LoggedIn):
            self.user_id = message.user_id
            self.name = message.name
            left = wire.RoomLeft(reason="your seat was not kept while you were away")
            self._on_push(message.room if message.HasField("room") else left)
            message = message.party
        if isinstance(message, wire.PartyState):
            self.party = message
            if self.on_party:
                asyncio.get_running_loop().call_soon(self.on_party, message)
        elif isinstance(message, wire.Ticket):
            self.session.on_ticket(message)
        elif isinstance(message, wire.RoomState):
            if self.room and self.room.state.id != message.id:
                self._on_push(wire.RoomLeft(reason="you are in another room"))
            self.room = self.room or Room(self, message)
            self.session.on_room_result(message.last_result)
        if self.room:
            self.room.receive(message)
            if isinstance(message, wire.RoomLeft):
                self.room = None
                refusal = TickwrightError(message.code, message.reason)
                self._seat_refusal = refusal if message.code else None
        self._link.changes.notify()

    def _close(self) -> None:
        self.session.close_matches()
        if self._fetching_room:
            self._fetching_room.cancel()
        self._link.close()


def _is_finished_reservation(room: wire.RoomState) -> bool:
    return room.HasField("reservation") and room.HasField("last_result")


def _settings(game: str, given: RoomOptions) -> wire.RoomSettings:
    fields: dict[str, Any] = {**given, "mode": mode_number(given.get("mode", ""))}
    fields["options"] = {name: str(value) for name, value in given.get("options", {}).items()}
    return wire.RoomSettings(game=game, **fields)
