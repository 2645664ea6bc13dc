"""One client's connection to a battle worker."""

from typing import Protocol

from tickwright.battle.desyncs import Desyncs
from tickwright.battle.match import Match
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import TokenBucket
from tickwright.protocol.tickets import TOKEN_LIFE_S, Admission, Signer
from tickwright.sync.desync import upload_limit
from tickwright.sync.inbox import Inbox
from tickwright.sync.subscriber import Subscriber
from tickwright.transport.batch import SocketBatch
from tickwright.transport.connection import Connection
from tickwright.transport.session import Handlers, Session, SessionRegistry

_RESYNCS_A_SECOND, _RESYNC_BURST = 2, 10


class Host(Protocol):
    signer: Signer | None
    matches: dict[str, Match]
    reader: SocketBatch
    desyncs: Desyncs


class BattleSession(Session):
    _match: Match
    _subscriber: Subscriber

    def __init__(self, connection: Connection, registry: SessionRegistry, host: Host) -> None:
        super().__init__(
            connection, registry, {wire.JoinMatch: self._join, wire.GetContent: self._content}
        )
        self._host = host
        self._inbox: Inbox | None = None
        self._resyncs = TokenBucket(_RESYNCS_A_SECOND, _RESYNC_BURST)

    def on_frame(self, tag: int, payload: bytes) -> None:
        # Nearly every frame is an input. Those have a budget of their own, in the inbox.
        inbox = self._inbox
        if tag == wire.TAG_INPUT_AGAIN and inbox:
            refusal = inbox.accept_again(self.connection.heard_at, self._match.schedule)
        elif tag == wire.TAG_INPUT and inbox:
            refusal = inbox.accept(payload, self.connection.heard_at, self._match.schedule)
        else:
            super().on_frame(tag, payload)
            return
        if refusal is not None:
            self.refuse(refusal)

    def on_close(self, error: TickwrightError | None) -> None:
        super().on_close(error)
        if not self.anonymous:
            self._match.disconnect(self._subscriber)

    def _content(self, request: wire.GetContent) -> None:
        self.expect({wire.JoinMatch: self._join})
        game = self._admit(request.ticket)[0].game
        self.send(wire.Content(content_json=game.content_json, revisions=game.revision_numbers))

    def _admit(self, ticket: str) -> tuple[Match, Admission, str]:
        """Also gives a ticket that lasts, for resuming."""
        signer = self._host.signer
        if signer is None:
            raise TickwrightError(wire.UNAVAILABLE, "this worker is still starting")
        admission = signer.read_ticket(ticket)
        match = self._host.matches.get(admission.match_id)
        if match is None:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "that match is not running here")
        if admission.epoch != match.epoch:
            message = f"the ticket is for epoch {admission.epoch}, not {match.epoch}"
            raise TickwrightError(wire.BAD_TICKET, message)
        return match, admission, signer.ticket(admission, TOKEN_LIFE_S)

    def _join(self, join: wire.JoinMatch) -> None:
        (match, admission, ticket), connection = self._admit(join.ticket), self.connection
        subscriber, replaced = match.connect(
            admission, join, connection, ticket, connection.heard_at
        )
        self._match, self._subscriber = match, subscriber
        self.identified()
        if replaced:
            replaced.outlet.close(TickwrightError(wire.REPLACED, "you joined from somewhere else"))

        handlers: Handlers = {wire.SetPace: self._set_pace}
        if subscriber.inbox:
            self._inbox = subscriber.inbox
            connection.start_ticking(self._host.reader)
        if join.feed == wire.FEED_FRAME:
            frames, spare = match.broadcast_for(subscriber).frames, self.limits.max_frame_bytes
            connection.set_frame_limit(
                wire.TAG_DESYNC, lambda: upload_limit(frames.largest_state) + spare
            )
            handlers[wire.Desync] = self._desync
        else:
            handlers[wire.NeedFullState] = lambda _: self._resync()
            states = match.broadcast_for(subscriber).states
            handlers[wire.Viewport] = lambda port: states.set_viewport(subscriber, port)
        self.expect(handlers)

    def _set_pace(self, request: wire.SetPace) -> None:
        try:
            self._match.set_pace(self._subscriber, request, self.connection.heard_at)
        except TickwrightError as error:
            self.refuse(error.to_wire())

    def _desync(self, claim: wire.Desync) -> None:
        self._resync()
        self._host.desyncs.report(self._match, self._subscriber, claim)

    def _resync(self) -> None:
        if not self._resyncs.take(self.connection.heard_at):
            raise TickwrightError(wire.RATE_LIMITED, "you ask for the whole state too often")
        self._subscriber.tick = -1
        # Now rather than after the next tick, whose events a checkpoint would skip.
        self._match.broadcast_for(self._subscriber).publish()
