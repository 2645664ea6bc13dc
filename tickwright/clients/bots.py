"""Bots that play real matches through the SDK, and a summary of how it went."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from tickwright.clients.client import Client, RoomOptions, connect
from tickwright.clients.match import Match
from tickwright.clients.room import Room
from tickwright.clients.waiting import with_backoff
from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Game, Rng, View
from tickwright.sim.game import Moves
from tickwright.sim.kernels import kernels_called_by
from tickwright.sync.match_client import Netcode
from tickwright.transport.conditions import Conditions

_WANDER_S = 0.5
_LOGINS_AT_ONCE = 64
_MAX_ERRORS = 50


def default_players(game: Game) -> int:
    """Two, or the nearest number that the game takes."""
    return min(max(game.min_players, 2), game.max_players)


@dataclass(frozen=True, kw_only=True)
class BotPlan:
    """How many rooms of bots to run, against which server, and with what settings."""

    url: str
    game: Game
    mode: str = ""
    rooms: int = 1
    players: int = 2
    options: Mapping[str, int | str] = field(default_factory=dict)
    light: bool = False
    """Only the first bot decodes; the rest send inputs and count what arrives."""
    matchmake: bool = False
    """Each bot queues alone, rather than meeting the others in a room made for them."""
    conditions: Conditions | None = None


@dataclass
class _BotMatch:
    """One bot's match, with its counters as they were at the first tick."""

    match: Match
    began_at: float = 0
    began_tick: int = 0
    began_inputs: int = 0
    began_bytes: int = 0
    seconds: float = 0


class BotRun:
    """Carries out one `BotPlan`."""

    def __init__(self, plan: BotPlan) -> None:
        self.on_playing: Callable[[], None] = lambda: None
        """Called once, when every room is in battle."""
        self._results: dict[str, wire.MatchResult] = {}
        self._plan = plan
        self._seats: list[_BotMatch] = []
        self._errors: list[str] = []
        self._logins = asyncio.Semaphore(_LOGINS_AT_ONCE)

    @property
    def results(self) -> list[wire.MatchResult]:
        """The result of each match that has ended."""
        return list(self._results.values())

    @property
    def matches(self) -> list[Match]:
        """Each bot's own `Match`, once that has started."""
        return [seat.match for seat in self._seats]

    async def play(self, timeout_s: float | None = None) -> dict[str, Any]:
        """Play every room to its end, and return a summary. Failures are listed in its `errors`."""
        for each in kernels_called_by([self._plan.game.bot]):
            await asyncio.to_thread(each.load)
        try:
            async with asyncio.timeout(timeout_s):
                await asyncio.gather(*(self._play_room(room) for room in range(self._plan.rooms)))
        except TimeoutError:
            self._errors.append(f"the matches did not finish within {timeout_s:g} s")
        return self._summary()

    async def _play_room(self, number: int) -> None:
        plan = self._plan
        try:
            async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
                first = number * plan.players
                bots = range(first, first + plan.players)
                logins = [group.create_task(self._login(stack, bot)) for bot in bots]
                clients = [await each for each in logins]
                if not plan.matchmake:
                    await clients[0].create_room(plan.game.name, **self._room_options())
                for bot, client in zip(bots, clients, strict=True):
                    group.create_task(self._play_seat(bot, client, clients[0].room))
        except* TickwrightError as failures:
            self._errors.append(f"room {number + 1}: {failures.exceptions[0]}")

    async def _login(self, stack: AsyncExitStack, bot: int) -> Client:
        plan = self._plan
        # Independent players' inputs arrive all through the tick, not in one burst at its end.
        share = bot / (plan.rooms * plan.players)
        netcode = Netcode(
            decode=bot == 0 or not plan.light,
            margin_ms=Netcode.margin_ms + share * 1000 / plan.game.tick_hz,
        )
        conditions = plan.conditions and replace(plan.conditions, seed=plan.conditions.seed + bot)
        async with self._logins:
            opening = connect(plan.url, plan.game, netcode=netcode, conditions=conditions)
            client = await stack.enter_async_context(opening)
            await client.login(f"bot {bot + 1}")
        return client

    def _room_options(self) -> RoomOptions:
        plan = self._plan
        return RoomOptions(
            mode=plan.mode, seats=plan.players, options=plan.options, auto_start=True, unlisted=True
        )

    async def _play_seat(self, bot: int, client: Client, made: Room | None) -> None:
        plan = self._plan
        loop = asyncio.get_running_loop()
        if made:
            room = client.room or await client.join_room(made.code)
            await room.ready()
        else:
            room = await client.find_match(plan.game.name, **self._room_options())
        match = await room.match()
        rng = Rng.seeded(bot, "bot")
        decodes = bot == 0 or not plan.light
        if decodes and plan.game.bot:
            match.drive(_BotController(plan.game, match.seat, rng))
        else:
            self._wander(match, rng)
        if plan.light and bot == 0 and plan.game.feed_check:
            match.watch(_FeedCheck(plan.game.feed_check, match, self._errors))
        await match.started()
        stats = match.stats
        seat = _BotMatch(
            match, loop.time(), match.confirmed_tick, stats.inputs_sent, stats.bytes_in
        )
        self._seats.append(seat)
        if len(self._seats) == plan.rooms * plan.players:
            self.on_playing()
        try:
            result = await match.result()
        finally:
            seat.seconds = loop.time() - seat.began_at
        await room.until(lambda state: state.last_result.match_id == match.id)
        if match.id not in self._results:
            self._results[match.id] = result
            if result.ending != wire.ENDING_FINISHED:
                self._errors.append(f"match {match.id} did not finish: {result.detail}")
        await with_backoff(lambda _: room.leave() if client.room else asyncio.sleep(0))

    def _wander(self, match: Match, rng: Rng) -> None:
        """Play blind: pick new held inputs twice a second."""
        if not match.closed:
            held = [each for each in self._plan.game.input_fields if not each.once]
            match.send(**{f.name: f.low + rng.word() % (f.high - f.low + 1) for f in held})
            asyncio.get_running_loop().call_later(_WANDER_S, self._wander, match, rng)

    def _summary(self) -> dict[str, Any]:
        seats = self._seats
        stats = [seat.match.stats for seat in seats]
        seconds = sum(seat.seconds for seat in seats) or 1
        ticks = sum(seat.match.confirmed_tick - seat.began_tick for seat in seats)
        inputs = sum(each.inputs_sent for each in stats) - sum(s.began_inputs for s in seats)
        received = sum(each.bytes_in for each in stats) - sum(s.began_bytes for s in seats)
        finished = sum(each.ending == wire.ENDING_FINISHED for each in self.results)
        totals = {
            name: sum(getattr(each, name) for each in stats)
            for name in (
                "hash_checks",
                "desyncs",
                "rollbacks",
                "reconnects",
                "confirmed_ticks_lost",
            )
        }
        if self._plan.game.commands:
            totals["commands_accepted"] = sum(each.commands_accepted for each in stats)
            totals["commands_refused"] = sum(each.commands_refused for each in stats)
        sound = not (self._errors or totals["desyncs"] or totals["confirmed_ticks_lost"])
        return {
            "ok": sound and finished >= self._plan.rooms,
            "matches_finished": finished,
            "tick_hz": round(ticks / seconds, 2),
            "input_hz": round(inputs / seconds, 2),
            **totals,
            "longest_stall_ms": round(max((each.longest_stall_ms for each in stats), default=0)),
            "round_trip_ms": round(
                sum(each.round_trip_ms for each in stats) / (len(stats) or 1), 1
            ),
            "bytes_per_client_tick": round(received / (ticks or 1), 1),
            "errors": self._errors[:_MAX_ERRORS],
        }


class _BotController:
    """Asks a game's bot for moves on its turns. In between, its held inputs stay as they are."""

    def __init__(self, game: Game, seat: int, rng: Rng) -> None:
        self._game = game
        self._seat = seat
        self._rng = rng
        self._last_turn = -1

    def __call__(self, view: View) -> Moves:
        game = self._game
        # On the state feed a view may stand still for a tick, and one turn must not count twice.
        is_repeat = game.bot_interval > 1 and view.tick == self._last_turn
        if game.bot is None or is_repeat or not game.is_bots_turn(view.tick, self._seat):
            return None
        self._last_turn = view.tick
        return game.bot(view, self._seat, self._rng)


class _FeedCheck:
    """Shows a game's `feed_check` each state that a bot decodes, and reports its first fault."""

    def __init__(
        self, make_check: Callable[[], Callable[[View], str]], match: Match, errors: list[str]
    ) -> None:
        self._make_check = make_check
        self._check = make_check()
        self._match = match
        self._epoch = match.epoch
        self._errors = errors
        self._failed = False

    def __call__(self, view: View) -> None:
        if self._epoch != self._match.epoch:  # A move may swallow the ticks that were on their way.
            self._epoch = self._match.epoch
            self._check = self._make_check()
        if not self._failed and (fault := self._check(view)):
            self._failed = True
            self._errors.append(fault)
