"""Serves a replay as a match that its spectator may pause, speed up and seek in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from aiohttp import web

from tickwright.battle.view_files import PieceReader, ViewFiles
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.recorded_rules import rules_id
from tickwright.server.site import Site
from tickwright.server.view_folder import read_views
from tickwright.server.view_route import RULES_VIEW_PATH, VIEW_PATH, Listing, ViewRoute, listing_of
from tickwright.sim import Game, World
from tickwright.sync.audience import NONE
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import setup_message, team_names
from tickwright.sync.replay import Replay
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.schedule import MAX_SPEED, Schedule, requested_pause
from tickwright.sync.schema import schema_of
from tickwright.sync.stages import Stage, build_for
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber
from tickwright.transport.connection import Connection
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Session, SessionRegistry
from tickwright.transport.web import Web

_LIMITS = Limits(max_connections=16, messages_per_second=120)
_LONGEST_WAIT_S = 1


class _Viewing(Session):
    """One viewer's own copy of the world. It works in a thread, since a seek can take seconds."""

    _feed: StateFeed
    _world: World

    def __init__(
        self, connection: Connection, registry: SessionRegistry, replay: Replay, game: Game
    ) -> None:
        super().__init__(connection, registry, {wire.JoinMatch: self._join})
        self._replay = replay
        self._game = game
        self._schedule = Schedule(game.tick_hz, connection.loop.time())
        self._subscriber = Subscriber(connection, "viewer", NONE, None)
        self._wanted_tick: int | None = None
        self._viewport: wire.Viewport | None = None
        self._task: asyncio.Task[None] | None = None
        self._told_stage: Stage | None = None
        """The stage whose rules the viewer was last sent."""
        self._stage = replay.stages[0]

    def on_close(self, error: TickwrightError | None) -> None:
        super().on_close(error)
        if self._task:
            self._task.cancel()

    def _join(self, join: wire.JoinMatch) -> None:
        self.identified()
        self._schedule.set_pace(1, paused=False)
        self._task = asyncio.create_task(self._play(join.last_tick))
        self.expect(
            {
                wire.SetPace: self._set_pace,
                wire.Seek: lambda seek: setattr(self, "_wanted_tick", seek.tick),
                wire.Viewport: lambda port: setattr(self, "_viewport", port),
                wire.NeedFullState: lambda _: self._subscriber.need_full_state(),
            }
        )

    def _set_pace(self, request: wire.SetPace) -> None:
        speed = min(request.speed or self._schedule.speed, MAX_SPEED)
        pause = requested_pause(request)
        self._schedule.set_pace(speed, self._schedule.paused if pause is None else pause)

    async def _play(self, first_tick: int) -> None:
        loop = self.connection.loop
        schedule = self._schedule
        replay = self._replay
        try:
            await self._seek(first_tick)
            self._tell_rules()
            while True:
                if (tick := self._wanted_tick) is not None:
                    self._wanted_tick = None
                    await self._seek(tick)
                if due := schedule.take_due(loop.time()):
                    await asyncio.to_thread(self._step, due)
                if self._world.tick >= replay.ticks and self._wanted_tick is None:
                    schedule.set_pace(schedule.speed, paused=True)
                self._tell_rules()
                if schedule.take_change():
                    self.send(schedule.message(loop.time()))
                if port := self._viewport:
                    self._feed.set_viewport(self._subscriber, port)
                self._feed.publish()
                await asyncio.sleep(schedule.next_at - loop.time())
        except Exception as error:
            why = str(error) if isinstance(error, JournalError) else f"the rules failed: {error!r}"
            self.connection.close(TickwrightError(wire.INTERNAL, why))

    async def _seek(self, tick: int) -> None:
        replay = self._replay
        tick = min(max(tick, replay.checkpoint_ticks[0]), replay.ticks)
        tick = next((last for first, last in replay.gaps if first <= tick < last), tick)
        self._show(await asyncio.to_thread(replay.seek, self._game, tick), replay.stage_at(tick))
        self._schedule.seek(self._world.tick + 1)

    def _show(self, world: World, stage: Stage) -> None:
        self._world = world
        self._stage = stage
        self._feed = StateFeed(ReplicatedWorld(world, exact=True), spectators_see_all=True)
        self._feed.subscribe(self._subscriber, None)

    def _tell_rules(self) -> None:
        if self._told_stage is not self._stage:
            self._told_stage = self._stage
            self.send(self._joined())

    def _step(self, ticks: int) -> None:
        for _ in range(ticks):
            if self._world.tick >= self._replay.ticks:
                return
            following = self._replay.tick_after(self._world.tick)
            if following > self._world.tick + 1:
                self._pass_idle_tick(following)
            else:
                world = self._replay.step_strictly(self._world)
                if world is not self._world:
                    self._show(world, self._replay.stage_of(world))
                self._feed.record()
                self._schedule.count_tick()

    def _pass_idle_tick(self, next_step: int) -> None:
        """An event-driven match may have waited for days, so a long wait is cut short."""
        tick = max(self._world.tick + 1, next_step - _LONGEST_WAIT_S * self._game.tick_hz)
        self._world.skip_to(tick)
        if tick == self._schedule.next_tick:
            self._schedule.count_tick()
        else:
            self._schedule.seek(tick + 1)

    def _joined(self) -> wire.MatchJoined:
        header = self._replay.header
        occupants = self._replay.occupants
        game = self._world.game
        return wire.MatchJoined(
            match_id=header.match_id,
            seat=NONE,
            tick_hz=self._game.tick_hz,
            setup=setup_message(self._world, with_seed=False),
            schema=schema_of(game, exact=True).to_message(),
            content_json=game.content_json,
            game=self._game.name,
            members={each.member.seat: each.member for each in occupants}.values(),
            occupants=occupants,
            team_names=team_names(game),
            rules_id=_rules_id_of(self._stage),
            rules_hash=game.rules_hash,
            game_version=game.version,
            mode=header.mode,
            replay_ticks=self._replay.ticks,
            replay_first_tick=self._replay.checkpoint_ticks[0],
        )


class _LocalView:
    """A `ViewSource` for the one game whose replay is shown."""

    def __init__(self, site: Site, files: ViewFiles) -> None:
        self._listing = listing_of(files.to_message())
        self._reader = PieceReader(files.by_digest.get)
        self._route = ViewRoute(site, self)

    async def listing(self, game: str) -> Listing:
        return self._listing

    async def piece(self, game: str, digest: str, number: int) -> bytes:
        return await self._reader.read(digest, number)

    async def answer(self, request: web.Request) -> web.StreamResponse:
        try:
            return await self._route.answer(request)
        except TickwrightError as error:
            raise web.HTTPServiceUnavailable(text=error.message) from None


@asynccontextmanager
async def replay_viewer(replay: Replay, game: Game, host: str, port: int) -> AsyncIterator[str]:
    """Serve a page that plays one replay, and yield the page's address."""
    builds = {
        _rules_id_of(stage): _showing_every_tick(build_for(game, stage, replay.name))
        for stage in replay.stages
    }
    first, *later = builds.values()
    game = replace(first, earlier=later)
    site = await asyncio.to_thread(Site, "replay.html")
    views = {}
    for key, build in builds.items():
        files = await asyncio.to_thread(read_views, [build])
        views[key] = _LocalView(site, files.get(build.name, ViewFiles()))

    async def answer(request: web.Request) -> web.StreamResponse:
        view = views.get(request.match_info.get("rules_id", next(iter(views))))
        if view is None:
            raise web.HTTPNotFound
        return await view.answer(request)

    routes = [web.get(VIEW_PATH, answer), web.get(RULES_VIEW_PATH, answer)]
    listeners = Listeners(_LIMITS, partial(_Viewing, replay=replay, game=game))
    url = await listeners.listen_web(host, Web(port=port, find_document=site.find, routes=routes))
    try:
        yield url.replace("ws", "http", 1)
    finally:
        listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the viewer has stopped"))


def _rules_id_of(stage: Stage) -> str:
    return rules_id(stage.rules.rules_hash, stage.rules.code_digest)


def _showing_every_tick(game: Game) -> Game:
    """A copy of a game that sends every row on every tick, so the inspector is never behind."""
    interest = game.interest and replace(game.interest, periods=(1, 1, 1), budget_bytes=0)
    return replace(game, interest=interest, earlier=())
