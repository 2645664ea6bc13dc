"""One client's connection to a battle worker."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from tickwright.battle.attendance import Recency
from tickwright.battle.desyncs import Desyncs
from tickwright.battle.joining import join_feed
from tickwright.battle.match import Match
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.commands import failed_reply
from tickwright.protocol.frames import parse
from tickwright.protocol.rate import TokenBucket
from tickwright.protocol.tickets import SPECTATOR, TOKEN_LIFE_S, Admission, Signer
from tickwright.sync.desync import upload_limit
from tickwright.sync.inbox import InputRoute
from tickwright.sync.input_limits import COMMAND_BURST, COMMANDS_A_SECOND
from tickwright.sync.subscriber import Subscriber
from tickwright.transport.batch import SocketBatch
from tickwright.transport.connection import Connection
from tickwright.transport.session import Handlers, Session, SessionRegistry

_INPUT_TAGS = (wire.TAG_INPUT, wire.TAG_INPUT_AGAIN)
_RESYNCS_A_SECOND = 2
_RESYNC_BURST = 10
# A command past the player's allowance is refused. This far past it, the connection is closed.
_FLOOD_A_SECOND = 4 * COMMANDS_A_SECOND
_FLOOD_BURST = 8 * COMMAND_BURST


class SessionWorker(Protocol):
    """What a session needs of its worker."""

    signer: Signer | None
    sockets: SocketBatch
    desyncs: Desyncs

    @property
    def matches(self) -> Mapping[str, Match]:
        """The worker's matches, by id."""


class _Ticket(NamedTuple):
    """A ticket that has been checked, with its match."""

    match: Match
    admission: Admission
    signer: Signer


class BattleSession(Session):
    """Takes a ticket, and then passes a client's inputs and requests to its match."""

    def __init__(
        self, connection: Connection, registry: SessionRegistry, worker: SessionWorker
    ) -> None:
        first: Handlers = {wire.JoinMatch: self._join, wire.GetContent: self._send_content}
        super().__init__(connection, registry, first)
        self._worker = worker
        self._joined: _Joined | None = None

    def on_frame(self, tag: int, payload: bytes) -> None:
        """Pass inputs and commands to the match, and any other frame to its handler."""
        if tag in _INPUT_TAGS and self._joined and self._joined.is_player:
            self._joined.take_input(tag, payload)
        elif tag != wire.TAG_SEND_COMMAND or self._joined is None:
            super().on_frame(tag, payload)
        elif reply := self._joined.take_command(parse(wire.SendCommand, payload)):
            if not reply.tick:
                self._registry.count_refusal(reply.code)
            self.send(reply)

    def on_close(self, error: TickwrightError | None) -> None:
        """Take the client off its feed."""
        super().on_close(error)
        if self._joined:
            self._joined.leave()

    def _send_content(self, request: wire.GetContent) -> None:
        self.expect({wire.JoinMatch: self._join})
        game = self._read_ticket(request.ticket).match.game
        content = wire.Content(
            content_json=game.content_json,
            revisions=game.revision_numbers,
            rules_hash=game.rules_hash,
        )
        self.send(content)

    def _read_ticket(self, ticket: str) -> _Ticket:
        signer = self._worker.signer
        if signer is None:
            raise TickwrightError(wire.UNAVAILABLE, "this worker is still starting")
        admission = signer.read_ticket(ticket)
        match = self._worker.matches.get(admission.match_id)
        if match is None:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "that match is not running here")
        if admission.epoch != match.epoch:
            message = f"the ticket is for epoch {admission.epoch}, not {match.epoch}"
            raise TickwrightError(wire.BAD_TICKET, message)
        return _Ticket(match, admission, signer)

    def _join(self, join: wire.JoinMatch) -> None:
        match, admission, signer = self._read_ticket(join.ticket)
        connection = self.connection
        first_opened_at = admission.first_opened_at or self.opened_at
        lasting = admission._replace(first_opened_at=first_opened_at)
        subscriber = join_feed(
            match,
            admission,
            join,
            connection,
            recency=Recency(first_opened_at, self.opened_at),
            resume_ticket=signer.ticket(lasting, TOKEN_LIFE_S),
            now=connection.loop.time(),
        )
        self._joined = _Joined(self, match, subscriber, self._worker.desyncs)
        self.identified()
        if subscriber.inbox and not match.game.event_driven:
            # Nearly every frame is an input. The inbox limits those, in place of the session.
            connection.route(InputRoute(subscriber.inbox, match.schedule, self.refuse))
            connection.start_ticking(self._worker.sockets)
        if join.feed == wire.FEED_FRAME:
            connection.set_frame_limit(wire.TAG_DESYNC, self._joined.desync_limit)
        self.expect(self._joined.handlers(join.feed))


class _Joined:
    """Answers what a client may ask once it is on a feed."""

    def __init__(
        self, session: Session, match: Match, subscriber: Subscriber, desyncs: Desyncs
    ) -> None:
        self._session = session
        self._match = match
        self._subscriber = subscriber
        self._broadcast = match.attendance.broadcast_for(subscriber)
        self._desyncs = desyncs
        self._resyncs = TokenBucket(_RESYNCS_A_SECOND, _RESYNC_BURST)
        self._flood = TokenBucket(_FLOOD_A_SECOND, _FLOOD_BURST)

    @property
    def is_player(self) -> bool:
        return self._subscriber.inbox is not None

    def handlers(self, feed: wire.Feed) -> Handlers:
        if feed == wire.FEED_FRAME:
            return {wire.SetPace: self._set_pace, wire.Desync: self._on_desync}
        return {
            wire.SetPace: self._set_pace,
            wire.NeedFullState: lambda _: self._resync(),
            wire.Viewport: lambda port: self._broadcast.states.set_viewport(self._subscriber, port),
        }

    def desync_limit(self) -> int:
        """Return the size limit of a Desync frame, which is larger because it has a whole state."""
        largest = self._broadcast.frames.largest_state
        return upload_limit(largest) + self._session.limits.max_frame_bytes

    def take_input(self, tag: int, payload: bytes) -> None:
        """Queue an input for an event-driven match, whose sockets are read as bytes arrive."""
        match = self._match
        inbox = self._subscriber.inbox
        connection = self._session.connection
        assert inbox
        match.pass_time(connection.heard_at)
        if tag == wire.TAG_INPUT:
            refusal = inbox.accept(payload, connection.heard_at, match.schedule)
        else:
            refusal = inbox.accept_again(connection.heard_at, match.schedule)
        if refusal is not None:
            self._session.refuse(refusal)
        elif inbox.queue.first_tick() is not None:
            match.request_pass()
        elif match.is_published and self._subscriber.tick == match.world.tick:
            # The input changed nothing, so no state will follow to carry its acknowledgement.
            acknowledgement = inbox.take_acknowledgement()
            if acknowledgement:
                connection.send(acknowledgement)

    def take_command(self, command: wire.SendCommand) -> wire.CommandReply | None:
        """Queue a typed command, and return its reply unless that must wait for a tick.

        Commands have a budget of their own, as inputs do. Raises RATE_LIMITED for a flood.
        """
        now = self._session.connection.heard_at
        if not self._flood.take(now):
            why = f"more than {_FLOOD_A_SECOND} commands a second"
            raise TickwrightError(wire.RATE_LIMITED, why)
        seats = self._match.seats
        player = seats.find(self._subscriber.user_id)
        if player is None or player.subscriber is not self._subscriber:
            error = TickwrightError(wire.NOT_ALLOWED, "only a player can send commands")
        elif seats.commands is None:
            error = TickwrightError(wire.INVALID_ARGUMENT, "the game has no commands")
        else:
            self._match.request_pass()
            return seats.commands.accept(player, command, now)
        return failed_reply(command.sequence, error)

    def leave(self) -> None:
        self._match.attendance.leave(self._subscriber)

    def _set_pace(self, request: wire.SetPace) -> None:
        try:
            if not self._match.settings.pace_control or self._subscriber.seat == SPECTATOR:
                why = "you may not pause this match or set its speed"
                raise TickwrightError(wire.NOT_ALLOWED, why)
            self._match.steer(request, self._session.connection.heard_at)
        except TickwrightError as error:
            self._session.refuse(error.to_wire())

    def _on_desync(self, claim: wire.Desync) -> None:
        self._resync()
        self._desyncs.report(self._match, self._subscriber, claim)

    def _resync(self) -> None:
        if not self._resyncs.take(self._session.connection.heard_at):
            raise TickwrightError(wire.RATE_LIMITED, "you ask for the whole state too often")
        self._subscriber.need_full_state()
        # Now rather than after the next tick, whose events a checkpoint would skip.
        self._broadcast.catch_up()
