"""Answers the commands, queries and reads of events that gateways pass on."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

from tickwright.battle.channel.access import Access, moved, next_publish
from tickwright.battle.channel.commands import input_fields
from tickwright.battle.channel.events import events_from, present
from tickwright.battle.channel.queries import Queries
from tickwright.battle.channel.typed_commands import answer_command
from tickwright.battle.joining import rules_id_of
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.cluster.bus import Bus, unavailable
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import TYPED_COMMAND, answer
from tickwright.protocol.pb import control_pb2 as control
from tickwright.sim import Game
from tickwright.sync.inputs import InputQueue, TimedInput

_WAIT_FOR_NEWS_S = 1.0
_WAIT_FOR_TICK_S = 3.0


class ChannelWorker(Protocol):
    """What the channel needs of its worker."""

    bus: Bus

    @property
    def matches(self) -> Mapping[str, Match]:
        """The worker's matches, by id."""

    @property
    def draining(self) -> bool:
        """Whether the worker is giving up its matches."""

    def games(self) -> list[Game]:
        """Every build, the newest last."""


class ChannelCalls:
    """A worker's handler of `ChannelCall` messages."""

    def __init__(self, worker: ChannelWorker, idle_timeout_s: float) -> None:
        self.access = Access(worker.matches, idle_timeout_s)
        self._worker = worker
        self._queries = Queries(self.access, worker.games, worker.bus)
        self._loop = asyncio.get_running_loop()

    async def on_call(
        self, call: control.ChannelCall, _: str
    ) -> wire.GameStateResponse | control.EventBatch | wire.CommandReply | None:
        """Answer a read of events, a query or a command. Raises TickwrightError."""
        if call.HasField("read"):
            return await self._read(call.viewer, call.read)
        if call.HasField("query"):
            return answer(await self._queries.answer(call.viewer, call.query))
        return await self._command(call.viewer, call.command)

    async def _command(
        self, viewer: control.Viewer, command: wire.PlayerCommand
    ) -> wire.CommandReply | None:
        admitted = self.access.admit(viewer)
        match = admitted.match
        player = admitted.player
        if player is None:
            raise TickwrightError(wire.NOT_ALLOWED, "only a player's ticket can send commands")
        if command.msg_type == TYPED_COMMAND:
            self.access.attend(admitted)
            return await answer_command(match, player, command)
        if match.result:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "the match is over")
        if match.phase is Phase.SUSPENDED:
            raise moved()
        fields = input_fields(command, match.game.input_fields, player.inbox.max_bytes)
        queued = player.inbox.accept_fields(fields, self._loop.time(), match.schedule)
        match.request_pass()
        self.access.attend(admitted)
        if self._worker.draining:
            await self._until_durable(match, player.inbox.queue, queued)
        return None

    async def _until_durable(self, match: Match, queue: InputQueue, command: TimedInput) -> None:
        """Wait until a durable tick has taken an input, or raise so that the gateway repeats it.

        An input that is still waiting does not move with its match.
        """
        give_up_at = self._loop.time() + _WAIT_FOR_TICK_S
        while (left_s := give_up_at - self._loop.time()) > 0:
            await next_publish(match, left_s)
            is_taken = not queue.is_waiting(command)
            if is_taken and match.is_published:
                return
            if match.journal.writer.fenced or (match.phase is Phase.CLOSED and not is_taken):
                raise moved()
        if match.journal.writer.pending:
            raise unavailable("the journal's store has not answered")

    async def _read(self, viewer: control.Viewer, read: control.ReadEvents) -> control.EventBatch:
        """The view's events from a place. If there are none yet, this waits a while for some."""
        give_up_at = self._loop.time() + (0 if read.first else _WAIT_FOR_NEWS_S)
        admitted = await self.access.admit_to_look(viewer)
        place = read.start if read.HasField("start") else present(admitted.match)
        while True:
            match = admitted.match
            caller = self.access.attend(admitted)
            batch = control.EventBatch(start=place, next=place)
            if admitted.has_view:
                batch = events_from(match, caller.subscriber, place)
                batch.gap &= read.HasField("start")
            left_s = give_up_at - self._loop.time()
            # A match may have stopped for an upgrade, after which earlier ticks would be a gap.
            has_stopped = match.schedule.paused and batch.next.tick > place.tick
            has_news = batch.events or batch.gap or match.live.result
            if has_news or has_stopped or left_s <= 0:
                break
            place = batch.next
            await caller.wait_for_news(left_s)
            admitted = await self.access.admit_to_look(viewer)
        if match.live.result:
            batch.result.CopyFrom(match.live.result)
        if read.first or read.start.epoch != match.epoch:
            batch.game = match.game.name
            batch.game_version = match.game.version
            batch.rules_id = rules_id_of(match)
            batch.schema.extend(match.live.replicated.schema.to_message().events)
        return batch
