"""Has each login wait for its turn in the `LoginQueue`, and asks the lobby who should go first."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import islice

from tickwright.cluster.bus import Bus
from tickwright.gateway.login_queue import LoginKind, LoginQueue, QueuedLogin
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.database import Database
from tickwright.transport.layer import lost
from tickwright.transport.limits import Limits

LOBBY_WAIT_S = 15.0
"""How long logins wait for a lobby that is changing gateway, before they are refused."""
_FIRST_NOTICE_S = 1.0
_NOTICE_EVERY_S = 5.0
_USERS_A_QUESTION = 500


class LoginTurns:
    """Does the waiting for a `LoginQueue`, and holds logins back while there is no lobby."""

    def __init__(self, bus: Bus, database: Database, limits: Limits) -> None:
        self._bus = bus
        self._database = database
        self._loop = asyncio.get_running_loop()
        # Two lines hold anonymous connections. Half of those places stay free for showing tokens.
        self._queue = LoginQueue(max_unproven=max(limits.max_anonymous // 4, 1))
        self._turns: dict[QueuedLogin, asyncio.Future[None]] = {}
        """For each login that is waiting, a future that is resolved when the login may begin."""
        self._unasked: dict[QueuedLogin, None] = {}
        """The waiting logins by token that the lobby has yet to be asked about."""
        self._has_question = asyncio.Event()
        self._lobby_deadline: asyncio.TimerHandle | None = None
        self._has_given_up_on_lobby = False

    @property
    def waiting(self) -> int:
        """How many logins are waiting."""
        return len(self._queue)

    @property
    def has_users_returning(self) -> bool:
        """Whether any login by token is waiting."""
        return any(self._queue.waiting_of(LoginKind.TOKEN)) or any(
            self._queue.waiting_of(LoginKind.PLAYING)
        )

    @asynccontextmanager
    async def turn(
        self,
        kind: LoginKind,
        user_id: str,
        *,
        closed: asyncio.Future[None],
        notify: Callable[[wire.Queued], None],
    ) -> AsyncIterator[None]:
        """Wait for a login's turn, which lasts as long as the block.

        `notify` is told how the wait is going. Raises SERVER_FULL if the line is full, and
        DISCONNECTED as soon as `closed` is done, so that nothing is begun for a client that left.
        """
        place = self._queue.enter(kind, user_id, self._loop.time())
        turn = self._turns[place] = self._loop.create_future()
        try:
            self._start_logins()
            if not turn.done() and kind is LoginKind.TOKEN:
                self._unasked[place] = None
                self._has_question.set()
            notice_s = _FIRST_NOTICE_S
            while not (turn.done() or closed.done()):
                done, _ = await asyncio.wait(
                    [turn, closed], timeout=notice_s, return_when=asyncio.FIRST_COMPLETED
                )
                if not done:
                    notify(self._queue.outlook(place))
                    notice_s = _NOTICE_EVERY_S
            if closed.done():
                raise lost("the client has gone")
            yield
        finally:
            self._turns.pop(place, None)
            self._unasked.pop(place, None)
            self._queue.leave(place, self._loop.time())
            self._start_logins()

    def on_enrolled(self) -> None:
        """Start the logins that waited for a lobby, and ask it which of the rest are playing."""
        self._cancel_lobby_deadline()
        self._has_given_up_on_lobby = False
        self._start_logins()
        self._unasked = dict.fromkeys(self._queue.waiting_of(LoginKind.TOKEN))
        self._has_question.set()

    async def run(self) -> None:
        """Keep moving the players of live matches to the front, until cancelled.

        Only the lobby knows who they are, so nothing that a client says gives it priority.
        """
        while True:
            await self._has_question.wait()
            self._has_question.clear()
            while self._unasked and self._bus.enrolled:
                places = list(islice(self._unasked, _USERS_A_QUESTION))
                for place in places:
                    del self._unasked[place]
                # With no answer they keep their places, and any new lobby is asked again.
                with suppress(TickwrightError):
                    await self._promote_players(places)

    def close(self) -> None:
        """Cancel the timer of the wait for a lobby."""
        self._cancel_lobby_deadline()

    def _cancel_lobby_deadline(self) -> None:
        if self._lobby_deadline:
            self._lobby_deadline.cancel()
            self._lobby_deadline = None

    async def _promote_players(self, places: list[QueuedLogin]) -> None:
        question = control.LoginsWaiting(user_ids=[each.user_id for each in places])
        playing = set((await self._bus.call(self._bus.lobby, question)).user_ids)
        for place in places:
            if place.user_id in playing:
                self._queue.promote(place, self._loop.time())
        self._start_logins()

    def _start_logins(self) -> None:
        if not self._is_lobby_expected():
            for place in self._queue.take_startable(self._loop.time()):
                self._unasked.pop(place, None)
                self._turns.pop(place).set_result(None)
        elif self._lobby_deadline is None and self._turns:
            self._lobby_deadline = self._loop.call_later(LOBBY_WAIT_S, self._give_up_on_lobby)

    def _is_lobby_expected(self) -> bool:
        """Whether there is no lobby now, but nothing to keep one from opening in a moment."""
        stores_are_up = self._bus.up and not self._database.failure
        return not self._bus.enrolled and stores_are_up and not self._has_given_up_on_lobby

    def _give_up_on_lobby(self) -> None:
        """Let the logins start, and so be refused with the reason and a time to try again."""
        self._lobby_deadline = None
        self._has_given_up_on_lobby = True
        self._start_logins()
