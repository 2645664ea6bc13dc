"""The lobby: everything that must be decided in one place. One gateway holds it at a time."""

import asyncio
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from typing import Any, assert_never

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.bus import BEAT_S, Bus, Handler
from tickwright.cluster.directory import LEASE_S
from tickwright.cluster.errors import StoreError
from tickwright.gateway.account_updates import AccountUpdates
from tickwright.gateway.admin import Admin
from tickwright.gateway.backend.deliveries import Deliveries
from tickwright.gateway.board_warnings import BoardWarnings
from tickwright.gateway.catch_up import CatchUp
from tickwright.gateway.channel.lookup import ChannelLookup
from tickwright.gateway.events import (
    Event,
    MatchCalledOff,
    MatchEnded,
    PresenceChanged,
    ResultStored,
    RoomChanged,
    TermEnded,
)
from tickwright.gateway.injections import LobbyInjections
from tickwright.gateway.lobby_requests import LobbyRequests
from tickwright.gateway.logins import Logins
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.ongoing_matches import OngoingMatches
from tickwright.gateway.pacing import Pacer
from tickwright.gateway.placement.orders import MatchFailed, MatchNotice, MatchRunning
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.placement.sleepers import Sleepers
from tickwright.gateway.presence import Presence
from tickwright.gateway.relay_targets import behind_relay, list_targets
from tickwright.gateway.requests.call import LobbyParts
from tickwright.gateway.reserved_rooms import ReservedRooms
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.saved_lobby import SavedLobby
from tickwright.gateway.saver import Saver
from tickwright.gateway.services import Services
from tickwright.gateway.view_lookup import describe_view
from tickwright.gateway.worlds import Worlds
from tickwright.protocol import wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import GUEST_LIFE_S
from tickwright.store.account_deletion import ANONYMOUS
from tickwright.store.folder import report_name
from tickwright.store.injections import Injections
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.results import describe, leavers

log = structlog.get_logger()

_SWEEP_S = 0.25
_MAINTAIN_EVERY_S = 60


class Lobby:
    """One term of the lobby. It takes messages from when it begins to `serve` until it is closed.

    Only live matches and their rooms are restored before that. The `Restorer` does the rest.
    """

    def __init__(self, bus: Bus, services: Services, saved: SavedLobby) -> None:
        self._bus = bus
        self._services = services
        self._saved = saved
        self._term_ended = False
        self._link_losses = bus.link_losses
        self._endings: Counter[str] = Counter()
        self._board_warnings = BoardWarnings()
        self._tasks = tasks = Background()
        self._saver = saver = Saver(LobbyRecords(services.database, services.outbox), saved.term)
        self.presence = Presence(bus, self._route)
        self.placements = PlacementRunner(bus, services, saver, tasks, self._route)
        self.fleet = self.placements.fleet
        self.rooms = Rooms(
            services, self.presence, self.placements, saved, saver, tasks, self._route
        )
        self.matchmaker = Matchmaker(services, self.presence, self.fleet, self.rooms, saved, saver)
        self.restorer = Restorer(saved, self.rooms, self.matchmaker)
        self._worlds = Worlds(self.rooms, self.matchmaker)
        self.sleepers = Sleepers(self.rooms, self.restorer, saver, tasks, self._route)
        self._ongoing = OngoingMatches(self.rooms, self.sleepers)
        self._catch_up = CatchUp(self.presence, self.rooms, self.matchmaker, self.restorer, tasks)
        self._logins = Logins(services, self.presence, self.rooms, self.matchmaker, self._catch_up)
        self._deliveries = Deliveries(services, self.placements.live)
        self._admin = Admin(
            bus,
            services,
            self.presence,
            self.placements,
            self.rooms,
            self.restorer,
            self._logins,
            self._deliveries,
            self.metrics,
            self.sleepers,
            self._ongoing,
        )
        self._account_updates = AccountUpdates(
            services,
            saved.term,
            self._logins,
            self.restorer,
            self._admin.expel,
            self._ongoing.forfeit_all,
        )
        self._injections = LobbyInjections(
            bus, services, self.placements, self.rooms, self.sleepers
        )
        self._reserved = ReservedRooms(
            services, self.presence, self.rooms, self.matchmaker, self.restorer, saver, tasks
        )

    async def restore_live(self) -> None:
        """Restore each live match with its room, which has its roster."""
        saved = self._saved
        pacer = Pacer()
        for live in saved.live:
            self.placements.restore([live], saved.results)
            room_id = saved.room_of_match.get(live.record.match_id, "")
            await pacer.spend(self.rooms.restore(room_id))
        saved.live.clear()

    def serve(self) -> None:
        """Begin to take messages."""
        self._link_losses = self._bus.link_losses
        self._bus.lead(self._saved.term, self._handlers())
        self._start_loops()

    @property
    def is_deposed(self) -> bool:
        """Whether the lobby must close: its term has ended, or it may have missed messages."""
        return self._term_ended or self._bus.link_losses != self._link_losses

    async def close(self) -> None:
        """Take no more messages, and save what has changed if the database allows."""
        self._bus.stop_leading()
        self.restorer.close()
        self.rooms.close()
        self.placements.close()
        await self._tasks.close()
        with suppress(StoreError):
            await self._saver.flush()

    def metrics(self) -> Metrics:
        """Return the metrics that only the lobby knows."""
        return {
            "players": len(self.presence.online),
            "rooms": self.rooms.count,
            "queued_players": self.matchmaker.queued_players(),
            "workers": len(self.fleet.workers),
            **self._injections.metrics(),
            **self._reserved.metrics(),
            **self.sleepers.metrics(),
            "matches_without_worker": self.placements.count_without_worker(),
            **{
                labelled("waiting_matches", kind): n
                for kind, n in self.placements.waiting().items()
            },
            **self._deliveries.metrics(),
            **{labelled("results_total", name): n for name, n in self._endings.items()},
            **{labelled("match_moves_total", why): n for why, n in self.placements.moves.items()},
            **{
                labelled("match_upgrades_total", outcome): n
                for outcome, n in self.placements.upgrades.outcomes.items()
            },
        }

    def _handlers(self) -> dict[Any, Handler]:
        """Return the handler of each kind of message from another process."""
        services = self._services
        presence = self.presence
        placements = self.placements
        rooms = self.rooms
        matchmaker = self.matchmaker
        restorer = self.restorer
        logins = self._logins
        admin = self._admin
        parts = LobbyParts(
            services, presence, self.fleet, rooms, matchmaker, self._worlds, self._ongoing
        )
        requests = LobbyRequests(parts, restorer)
        lookup = ChannelLookup(presence, placements, logins.ban_of)
        return {
            control.GatewayHello: self._on_gateway_hello,
            control.AccountsChanged: self._account_updates.on_changed,
            control.GatewayReport: presence.on_report,
            control.LoginsWaiting: logins.on_waiting,
            control.Arrive: restorer.for_visitor(logins.on_arrive),
            control.Depart: restorer.for_visitor(logins.on_depart),
            control.Request: requests.on_request,
            control.WorkerHello: lambda hello, worker_id: placements.on_hello(
                behind_relay(hello, services.options.public_url), worker_id
            ),
            control.ListRelayTargets: lambda *_: list_targets(
                each.hello for each in self.fleet.workers.values()
            ),
            control.WorkerReport: placements.on_report,
            control.WorkerProgress: placements.on_progress,
            control.WorkerFault: placements.on_fault,
            wire.MatchResult: placements.on_result,
            control.ResultWithEvents: lambda last, worker_id: placements.on_result(
                last.result, worker_id, last.log
            ),
            control.StoreEvents: self._deliveries.on_events,
            control.GetBuild: lambda asked, _: describe_view(self.fleet, asked),
            control.DesyncReport: self._save_desync_report,
            control.ReadSegments: lambda asked, _: services.archive.read_segments(asked),
            control.FreedSeats: self._worlds.on_freed,
            control.PutAway: self.sleepers.on_put_away,
            control.TurnChanged: placements.on_turn_changed,
            control.Inject: self._injections.on_inject,
            control.FetchInjections: self._injections.on_fetch,
            control.OpenRoom: self._reserved.on_open,
            control.FindOpening: self._reserved.on_find,
            control.AdminCall: admin.on_call,
            control.Locate: lookup.on_locate,
            control.ChannelCall: lookup.on_list,
        }

    def _on_gateway_hello(self, hello: control.GatewayHello, gateway: str) -> None:
        self._logins.on_hello(hello, gateway)
        self._account_updates.on_hello(each.user_id for each in hello.visitors)

    def _route(self, event: Event) -> None:
        """Pass an event from one part of the lobby to the parts that need it."""
        match event:
            case PresenceChanged(user_id, online, name):
                self._catch_up.on_presence(user_id, online)
                if online:
                    self._reserved.on_login(user_id, name)
            case RoomChanged(room_id, moved):
                self._reserved.on_room_changed(room_id, moved)
            case MatchCalledOff():
                self.matchmaker.on_called_off(event)
            case MatchRunning(match_id):
                self.rooms.on_match_running(match_id)
            case MatchNotice(match_id, text):
                self.rooms.on_match_notice(match_id, text)
            case MatchFailed(match_id, why):
                self.rooms.on_match_failed(match_id, why)
            case MatchEnded(result):
                self.rooms.on_match_ended(self._without_deleted(result))
                self._injections.on_match_ended(result.match_id)
            case ResultStored(match, result):
                self._announce(match, result)
            case TermEnded():
                self._term_ended = True
            case _:
                assert_never(event)

    def _start_loops(self) -> None:
        self._tasks.spawn(self._give_up_on_absentees())
        loops = [
            self._saver.run,
            self._lease_loop,
            self._maintenance_loop,
            self._restore_and_match,
            self._account_retention_loop,
            self._account_updates.run,
            self._injections.run,
            self.sleepers.run,
            self._key_retention_loop,
            self._leaderboard_retention_loop,
            self._services.archive.carry_segments,
            self._worlds.collect_replays,
            *self._deliveries.loops(),
        ]
        for loop in loops:
            # Each runs until this lobby is replaced. If one fails, a new term restarts it.
            self._tasks.spawn(loop()).add_done_callback(lambda _: self._route(TermEnded()))

    async def _restore_and_match(self) -> None:
        """Restore every party and room, and then run matchmaking, which chooses among them all."""
        await self.restorer.run()
        await self._reserved.place_restored()
        await self.matchmaker.run()

    def _announce(self, match: control.SavedMatch, result: wire.MatchResult) -> None:
        """Count a result, and tell the studio's hook of it."""
        game = match.settings.game
        now_ms = self._services.database.now_ms()
        gone = leavers(match.members, result)
        result = self._without_deleted(result)
        news = describe(
            wire.PastMatch(
                game=game, ended_at_ms=now_ms, result=result, origin=match.origin, rated=match.rated
            )
        )
        news["leavers"] = [
            each | ANONYMOUS if self._logins.is_deleted(each["user_id"]) else each for each in gone
        ]
        news |= {"room_id": match.room_id, "label": match.label}
        self._endings[news["ending"]] += 1
        if boards := self._services.leaderboards.rules():
            self._board_warnings.check(boards, game, result, self.fleet.games())
        self._tasks.spawn(self._services.hooks.inform("result", news))

    def _without_deleted(self, result: wire.MatchResult) -> wire.MatchResult:
        """A copy of a result that names no account which this lobby has seen deleted."""
        copy = deepcopy(result)
        for seat in copy.seats:
            if self._logins.is_deleted(seat.user_id):
                seat.user_id = ANONYMOUS["user_id"]
                seat.name = ANONYMOUS["name"]
        return copy

    async def _save_desync_report(self, report: control.DesyncReport, _: str) -> None:
        await self._services.archive.save(report_name(report.match_id, report.number), report.json)

    async def _lease_loop(self) -> None:
        while True:
            await self._listen_for_a_sweep()
            if not self.is_deposed:
                self.placements.sweep(_SWEEP_S)
                self.presence.sweep(_SWEEP_S)

    async def _listen_for_a_sweep(self) -> None:
        """Wait for one sweep's length of time in which the lobby is up to date with its messages.

        Silence is counted in these, so that the lobby's own pause or backlog is left out.
        """
        await asyncio.sleep(_SWEEP_S)
        while self._bus.is_behind:  # noqa: ASYNC110 (a sweep that does not count)
            await asyncio.sleep(_SWEEP_S)

    async def _give_up_on_absentees(self) -> None:
        """Wait for every live gateway and worker to say hello, and give up on the unclaimed.

        Users whom no gateway has are marked offline, and matches that no worker has are recovered.
        """
        for _ in range(int((LEASE_S + BEAT_S) / _SWEEP_S)):
            await self._listen_for_a_sweep()
        self.placements.recover_unconfirmed()
        await self.restorer.wait_until_done()
        await self._catch_up.give_up_on_absentees()

    async def _maintenance_loop(self) -> None:
        """Delete old replays and reports."""
        services = self._services
        options = self._services.options
        while True:
            now_ms = services.database.now_ms()
            try:
                oldest_ms = now_ms - int(options.replay_days * 86_400_000)
                if gone := await services.archive.prune(oldest_ms, options.replay_megabytes << 20):
                    log.info("deleted old replays and reports", count=gone)
            except StoreError as error:
                log.warning("old replays could not be deleted", error=str(error))
            await asyncio.sleep(_MAINTAIN_EVERY_S)

    async def _key_retention_loop(self) -> None:
        """Delete what was kept to answer retries of `inject` and `open_room`, once it is old."""
        database = self._services.database
        while True:
            await asyncio.sleep(_MAINTAIN_EVERY_S)
            with suppress(StoreError):
                # The database logs its own outage, and the next pass tries again.
                await Injections(database).forget_old()
                await LobbyRecords(database).forget_old_openings()

    async def _account_retention_loop(self) -> None:
        """Lift expired bans, delete expired guests, and erase what deleted accounts have left."""
        accounts = self._services.accounts
        database = self._services.database
        deletion = self._services.account_deletion
        while True:
            with suppress(StoreError):
                # The database logs its own outage, and the next pass tries again.
                await accounts.lift_expired_bans()
                if gone := await deletion.forget_guests(database.now_ms() - GUEST_LIFE_S * 1000):
                    log.info("deleted expired guests", count=gone)
                await deletion.finish_erasures()
            await asyncio.sleep(_MAINTAIN_EVERY_S)

    async def _leaderboard_retention_loop(self) -> None:
        """Delete the periods that leaderboards no longer keep."""
        while True:
            await asyncio.sleep(_MAINTAIN_EVERY_S)
            with suppress(StoreError):
                # The database logs its own outage, and the next pass tries again.
                if gone := await self._services.leaderboards.prune():
                    log.info("deleted leaderboards' old entries", count=gone)
