"""What an operator can see and do in the lobby. Any gateway passes a checked request here."""

import asyncio
import json
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import isawaitable
from itertools import chain, islice
from typing import Any

import structlog

from tickwright.cluster.bus import CALL_TIMEOUT_S, Bus, unavailable
from tickwright.gateway.admin_lists import Json, listing
from tickwright.gateway.auth import ban_error
from tickwright.gateway.backend.deliveries import Deliveries
from tickwright.gateway.logins import Logins
from tickwright.gateway.ongoing_matches import OngoingMatches
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.placement.sleepers import Sleepers
from tickwright.gateway.placement.state import Placement, State
from tickwright.gateway.presence import Presence
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.modes import mode_name
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import SPECTATOR
from tickwright.store.accounts import FOR_EVER_MS

log = structlog.get_logger()

_CHARTED = (
    "connections",
    "sent_bytes_total",
    "desyncs_total",
    *(
        labelled(n, part)
        for n in ("tick_seconds", "tick_lateness_seconds")
        for part in ("sum", "count")
    ),
)
_NEED_EVERY_ROOM = ("rooms", "players", "kick", "ban")
_RESTORE_WAIT_S = CALL_TIMEOUT_S - 2
"""How long an order waits for the lobby to be restored.

This is less than the caller waits, so that an order is never obeyed after it was said to have
failed.
"""


class Admin:
    """The lobby's half of the admin API: its lists of what is live, and an operator's orders."""

    def __init__(
        self,
        bus: Bus,
        services: Services,
        presence: Presence,
        placements: PlacementRunner,
        rooms: Rooms,
        restorer: Restorer,
        logins: Logins,
        deliveries: Deliveries,
        metrics: Callable[[], Metrics],
        sleepers: Sleepers,
        ongoing: OngoingMatches,
    ) -> None:
        self._sleepers = sleepers
        self._ongoing = ongoing
        self._metrics = metrics
        self._bus = bus
        self._services = services
        self._presence = presence
        self._placements = placements
        self._fleet = placements.fleet
        self._rooms = rooms
        self._restorer = restorer
        self._logins = logins
        self._views: dict[str, Callable[..., Any]] = {
            "ready": lambda: {"workers": sum(not w["draining"] for w in self._workers())},
            "status": self._status,
            "workers": lambda **query: listing("workers", self._workers(), **query),
            "rooms": rooms.operator_list,
            "players": self._list_players,
            "matches": lambda **query: listing("matches", self._matches(), **query),
        }
        self._orders: dict[str, Callable[..., Any]] = {
            "kick": self._kick,
            "ban": self._ban,
            "unban": self._unban,
            "drain": self._drain,
            "spectate": self._spectate,
            "end": self._end,
            "pause": lambda target: self._steer(target, pace=wire.SetPace(paused=True)),
            "resume": lambda target: self._steer(target, pace=wire.SetPace()),
            "speed": self._set_speed,
            "upgrade": self._upgrade,
            "retry": deliveries.retry,
            "drop": deliveries.drop,
        }

    async def on_call(self, call: control.AdminCall, _: str) -> control.AdminCall:
        """Run the action that a call names, and return its answer as JSON.

        Raises TickwrightError.
        """
        arguments = json.loads(call.json)
        if call.action in _NEED_EVERY_ROOM:
            await self._wait_for_rooms()
        answer = (self._views | self._orders)[call.action](**arguments)
        answer = await answer if isawaitable(answer) else answer
        if call.action in self._orders:
            log.info("an operator's order", order=call.action, **arguments)
        return control.AdminCall(json=json.dumps(answer or {"ok": True}))

    async def _wait_for_rooms(self) -> None:
        try:
            async with asyncio.timeout(_RESTORE_WAIT_S):
                await self._restorer.wait_until_done()
        except TimeoutError:
            raise unavailable("the lobby is still restoring rooms; try again shortly") from None

    def _status(self) -> Json:
        own = self._metrics()
        processes = [each.metrics for each in self._presence.gateways.values()]
        processes += [dict(each.report.metrics) for each in self._fleet.workers.values()]
        return {
            "lobby": self._bus.id,
            "gateways": list(self._presence.gateways),
            **{name: int(own[name]) for name in ("workers", "players", "queued_players", "rooms")},
            "matches": len(self._placements.live),
            "sleeping_matches": int(own["sleeping_matches"]),
            "waiting_matches": sum(self._placements.waiting().values()),
            "games": {name: each.rules_hash for name, each in self._fleet.games().items()},
            "totals": {name: sum(each.get(name, 0) for each in processes) for name in _CHARTED},
        }

    def _workers(self) -> Iterable[Json]:
        for worker in self._fleet.workers.values():
            yield {
                "id": worker.id,
                "pid": worker.hello.pid,
                "matches": len(worker.matches),
                "connections": int(worker.report.metrics.get("connections", 0)),
                "cpu_percent": worker.report.busy_permille / 10,
                "load_percent": round(100 * worker.load.used, 1),
                "why_full": worker.report.why_full,
                "draining": worker.report.draining,
                "builds": [
                    f"{b.manifest.name} {b.manifest.rules_hash}" for b in worker.hello.builds
                ],
                "urls": list(worker.hello.urls),
            }

    def _list_players(self, search: str = "", offset: int = 0) -> Json:
        online = self._presence.online
        user_ids = chain(online, (each for each in self._rooms.of_user if each not in online))
        if search:
            return listing("players", self._players(user_ids), search, offset)
        return listing("players", self._players(islice(user_ids, offset, None)))

    def _players(self, user_ids: Iterable[str]) -> Iterable[Json]:
        online = self._presence.online
        seated = self._rooms.of_user
        for user_id in user_ids:
            visit = online.get(user_id)
            hosted = seated.get(user_id)
            yield {
                "id": user_id,
                "name": visit.name if visit else seated[user_id].room.members[user_id].name,
                "online": visit is not None,
                "gateway": visit.gateway if visit else "",
                "room": hosted.code if hosted else "",
            }

    def _matches(self) -> Iterable[Json]:
        for placement in self._placements.live.values():
            report = placement.report
            hosted = self._rooms.of_match(placement.id)
            yield {
                "id": placement.id,
                "game": placement.settings.game,
                "mode": mode_name(placement.settings.mode),
                "worker": placement.worker.id if placement.worker else "",
                "pid": placement.worker.hello.pid if placement.worker else 0,
                "epoch": placement.epoch,
                "version": placement.record.game_version,
                "rules_hash": placement.record.rules_hash,
                "can_upgrade": self._can_upgrade(placement),
                "upgrade_error": placement.upgrade.error,
                "tick": report.tick,
                "speed": report.speed or 1,
                "paused": report.paused,
                "waiting": placement.state is State.IN_LINE,
                "degraded": report.degraded,
                "protected": not report.unprotected,
                "connected": report.connected,
                "takes_events": bool(hosted and hosted.manifest.external_events),
                "players": [member.name for member in placement.members],
            }

    def _kick(self, target: str, reason: str) -> None:
        if target not in self._presence.online and target not in self._rooms.of_user:
            raise TickwrightError(wire.NOT_FOUND, f"no player {target!r} is online or seated")
        why = f"an operator removed you: {reason}" if reason else "an operator removed you"
        self.expel(target, TickwrightError(wire.KICKED, why))

    async def _ban(self, target: str, reason: str, hours: float | None) -> None:
        now_ms = self._services.database.now_ms()
        until_ms = now_ms + int(hours * 3_600_000) if hours else FOR_EVER_MS
        account = await self._services.accounts.ban(target, until_ms, reason)
        if account is None:
            raise TickwrightError(wire.NOT_FOUND, f"there is no account {target!r}")
        self._logins.note_ban(account)
        self.expel(target, ban_error(account.banned_until_ms, account.ban_reason))
        await self._ongoing.forfeit_all(target)

    def expel(self, user_id: str, error: TickwrightError) -> None:
        """Disconnect a user, take their seat, and close any match that they watch."""
        self._logins.expel(user_id, error)
        for each in self._placements.live.values():
            if each.worker and each.settings.spectators:
                self._bus.notify(
                    each.worker.id, control.SteerMatch(match_id=each.id, evict=user_id)
                )

    async def _unban(self, target: str) -> None:
        if account := await self._services.accounts.ban(target, 0, ""):
            self._logins.note_ban(account)
        elif not await self._services.account_deletion.lift_ban(target):
            raise TickwrightError(wire.NOT_FOUND, f"there is no account {target!r}")

    async def _drain(self, target: str) -> None:
        workers = self._fleet.workers
        named = [each for each in workers.values() if target in (each.id, str(each.hello.pid))]
        if len(named) != 1:
            message = (
                f"{target!r} is not the id or pid of one worker; there are {', '.join(workers)}"
            )
            raise TickwrightError(wire.NOT_FOUND, message)
        await self._bus.call(named[0].id, control.Drain())

    def _match(self, match_id: str) -> Placement:
        if match_id not in self._placements.live:
            raise TickwrightError(wire.NOT_FOUND, f"no match {match_id!r} is running")
        return self._placements.live[match_id]

    def _can_upgrade(self, placement: Placement) -> bool:
        build = self._fleet.newer_build(placement.record)
        is_edited = build and build.code_digest != placement.report.code_digest
        return placement.begun and bool(build and (is_edited or not build.code_digest))

    def _upgrade(self, target: str) -> Json:
        """Order upgrades. Each match moves at its worker's next report."""
        if target == "all":
            chosen = list(filter(self._can_upgrade, self._placements.live.values()))
        else:
            chosen = [self._match(target)]
        for placement in chosen:
            self._placements.upgrades.order(placement)
        return {"ok": True, "ordered": len(chosen)}

    def _spectate(self, target: str) -> Json:
        viewer = f"operator-{secrets.token_hex(4)}"
        ticket = self._placements.ticket(self._match(target), SPECTATOR, viewer)
        return {"ticket": ticket.ticket, "urls": list(ticket.urls), "epoch": ticket.epoch}

    async def _end(self, target: str, reason: str) -> None:
        """End a match. A sleeping one is woken first, so that its result has its scores."""
        await self._sleepers.wake(target, even_without_rules=True)
        if self._match(target).is_waking:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RESTORE_WAIT_S):
                    await self._placements.confirm_roster(self._match(target))
        await self._steer(target, stop=reason or "an operator ended it")

    async def _set_speed(self, target: str, speed: int) -> None:
        await self._steer(target, pace=wire.SetPace(speed=speed))

    async def _steer(self, match_id: str, **order: Any) -> None:
        worker = self._match(match_id).require_worker()
        await self._bus.call(worker.id, control.SteerMatch(match_id=match_id, **order))
