"""Answers the commands, queries and reads of events that gateways pass on."""

import asyncio
import math
from typing import Protocol

from tickwright.battle.channel.abilities import ability_detail, list_abilities
from tickwright.battle.channel.attendance import attend
from tickwright.battle.channel.commands import describe_input, input_fields
from tickwright.battle.channel.damage import Explainer
from tickwright.battle.channel.events import events_from, present
from tickwright.battle.channel.views import Sight
from tickwright.battle.match import Match
from tickwright.battle.seats import Player
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import CONTENT_QUERIES, ROUTE_KEPT_S, Json, answer, invalid
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rate import KeyedBuckets, TokenBucket
from tickwright.protocol.tickets import SPECTATOR, Admission
from tickwright.sim import Game
from tickwright.store.bus import unavailable
from tickwright.store.journals import Journals
from tickwright.sync.inputs import InputQueue

_WAIT_FOR_NEWS_S = 1.0
_WAIT_FOR_JOURNAL_S = 0.002
_WAIT_FOR_TICK_S = 3.0
_ONLOOKERS_KEPT_S = 60
_VIEWS_A_SECOND, _VIEW_BURST = 5, 20
_ALL_VIEWS_A_SECOND, _ALL_VIEWS_BURST = 40, 40


class Host(Protocol):
    matches: dict[str, Match]

    @property
    def draining(self) -> bool: ...

    def games(self) -> list[Game]:
        """Every build, the newest last."""


class ChannelCalls:
    def __init__(self, host: Host, journals: Journals, idle_timeout_s: float) -> None:
        self._host = host
        self._idle_timeout_s = idle_timeout_s
        self._explainer = Explainer(journals)
        self._loop = asyncio.get_running_loop()
        self._admitted_at = -math.inf
        self._views = KeyedBuckets(_VIEWS_A_SECOND, _VIEW_BURST, 10_000)
        self._all_views = TokenBucket(_ALL_VIEWS_A_SECOND, _ALL_VIEWS_BURST)
        self._onlookers: dict[Match, asyncio.TimerHandle] = {}

    @property
    def expecting_calls(self) -> bool:
        """A gateway may still think that a match is here, and is better told than left waiting."""
        return self._loop.time() - self._admitted_at < 2 * ROUTE_KEPT_S

    async def on_call(
        self, call: control.ChannelCall, _: str
    ) -> wire.GameStateResponse | control.EventBatch | None:
        if call.HasField("read"):
            return await self._read(call.viewer, call.read)
        if call.HasField("query"):
            return answer(await self._query(call.viewer, call.query))
        await self._command(call.viewer, call.command)
        return None

    def _admit(self, viewer: control.Viewer) -> tuple[Match, Player | None]:
        match = self._host.matches.get(viewer.match_id)
        if match is None or match.journal.fenced:
            raise _moved()
        self._admitted_at = self._loop.time()
        if viewer.operator:
            return match, None
        return match, match.admit(Admission(match.id, match.epoch, viewer.seat, viewer.user_id))

    async def _admit_to_look(self, viewer: control.Viewer) -> tuple[Match, bool]:
        """Waits until the last tick is journalled. Also says if the view is this viewer's yet."""
        match, player = self._admit(viewer)
        while match.live.held:
            await asyncio.sleep(_WAIT_FOR_JOURNAL_S)
            match, player = self._admit(viewer)
        if viewer.seat == SPECTATOR and not viewer.operator and match.delays_spectators:
            why = "this room delays its spectators, so they can watch only on a feed"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        # Until the world has a late joiner, the seat's view is still the last occupant's.
        return match, player is None or match.seats.in_world(player)

    def _attend(self, viewer: control.Viewer) -> None:
        if not viewer.operator:
            match, player = self._admit(viewer)
            attend(match, viewer, player, self._idle_timeout_s)

    async def _command(self, viewer: control.Viewer, command: wire.PlayerCommand) -> None:
        match, player = self._admit(viewer)
        if player is None:
            raise TickwrightError(wire.NOT_ALLOWED, "only a player's ticket can send commands")
        if match.result:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "the match is over")
        fields = input_fields(command, match.game.input_fields, player.inbox.max_bytes)
        player.inbox.accept_fields(fields, self._loop.time(), match.schedule)
        self._attend(viewer)
        if self._host.draining:
            await self._until_journalled(match, player.inbox.queue)

    async def _until_journalled(self, match: Match, queue: InputQueue) -> None:
        """A waiting input does not move with its match, so the gateway must know to repeat it."""
        command, journal = queue.waiting[-1], match.journal
        give_up_at = self._loop.time() + _WAIT_FOR_TICK_S
        while self._loop.time() < give_up_at:
            await asyncio.sleep(_WAIT_FOR_JOURNAL_S)
            waiting = any(each is command for each in queue.waiting)
            if journal.fenced or (waiting and self._host.matches.get(match.id) is not match):
                raise _moved()
            if not (waiting or journal.pending):
                return
        if journal.pending:
            raise unavailable("the journal's store has not answered")

    async def _read(self, viewer: control.Viewer, read: control.ReadEvents) -> control.EventBatch:
        give_up_at = self._loop.time() + (0 if read.first else _WAIT_FOR_NEWS_S)
        match, entered = await self._admit_to_look(viewer)
        self._attend(viewer)
        if viewer.seat == SPECTATOR:
            self._keep_onlookers(match)
        place = read.start if read.HasField("start") else present(match)
        while True:
            batch = control.EventBatch(start=place, next=place)
            if entered:
                batch = events_from(match, viewer, place)
                batch.gap &= read.HasField("start")
            if batch.events or batch.gap or match.live.result or self._loop.time() >= give_up_at:
                break
            place = batch.next
            await asyncio.sleep(1 / match.game.tick_hz)
            match, entered = await self._admit_to_look(viewer)
        if match.live.result:
            batch.result.CopyFrom(match.live.result)
        if read.first:
            batch.game = match.game.name
            batch.schema.extend(match.live.scene.schema.to_message().events)
        return batch

    def _keep_onlookers(self, match: Match) -> None:
        def forget() -> None:
            del self._onlookers[match]
            match.live.states.forget_onlookers()

        if timer := self._onlookers.get(match):
            timer.cancel()
        self._onlookers[match] = self._loop.call_later(_ONLOOKERS_KEPT_S, forget)

    async def _query(self, viewer: control.Viewer, query: wire.GameStateRequest) -> Json:
        kind = query.query_type
        if kind in CONTENT_QUERIES:
            games = self._games_for(viewer, query.game)
            listing = kind == "list_abilities"
            return list_abilities(games) if listing else ability_detail(games, query.ability)
        if kind == "describe_input":
            return describe_input(self._admit(viewer)[0].game)
        if kind == "explain_damage":
            if not viewer.operator:
                why = "a trace shows what is hidden, so it needs the admin token"
                raise TickwrightError(wire.NOT_ALLOWED, why)
            return await self._explainer.explain(self._admit(viewer)[0], query.entity, query.tick)
        if kind == "inspect_entity":
            return (await self._sight(viewer)).entity(query.entity)
        if kind == "inspect_player_view":
            return (await self._sight(viewer)).page(query.table, query.offset)
        raise invalid(f"this worker does not know the query {kind!r}")

    def _games_for(self, viewer: control.Viewer, name: str) -> list[Game]:
        if viewer.match_id:
            return [self._admit(viewer)[0].game]
        newest = {each.name: each for each in self._host.games()}
        return [each for each in newest.values() if name in ("", each.name)]

    async def _sight(self, viewer: control.Viewer) -> Sight:
        match, entered = await self._admit_to_look(viewer)
        if not entered:
            why = "you have not entered the match yet; subscribe or send a command first"
            raise TickwrightError(wire.NOT_READY, why)
        now = self._loop.time()
        if not viewer.operator:
            if not self._views[viewer.user_id].take(now):
                why = f"more than {_VIEWS_A_SECOND} views a second"
                raise TickwrightError(wire.RATE_LIMITED, why)
            if not self._all_views.take(now):
                raise TickwrightError(wire.RATE_LIMITED, "the worker is giving too many views")
        if viewer.seat == SPECTATOR:
            self._attend(viewer)  # So that it counts against max_spectators, and can be evicted.
        return Sight(match, viewer)


def _moved() -> TickwrightError:
    return TickwrightError(wire.MATCH_MOVED, "the match is moving to another worker")
