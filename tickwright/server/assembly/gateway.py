"""Builds and starts a gateway."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from random import Random
from typing import NamedTuple

from aiohttp.web import AbstractRouteDef

from tickwright.cluster.bus import Bus
from tickwright.gateway.backend.webhook import Webhook
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.provider import Provider
from tickwright.gateway.relay_targets import RelayTargets
from tickwright.gateway.services import GatewayOptions, Services
from tickwright.protocol.documents import DocumentLimits
from tickwright.room.matchmaking import SearchLimits
from tickwright.room.room import Timeouts
from tickwright.server.api import Api, answering_refusals
from tickwright.server.assembly.probe_port import public_probes, serving_probes
from tickwright.server.encryption import gateway_security
from tickwright.server.setting_kinds import each_of
from tickwright.server.settings import Settings
from tickwright.server.site import Site
from tickwright.store.archive import Archive
from tickwright.store.database import Database
from tickwright.store.key_rules import KeyRule
from tickwright.transport.security import Security
from tickwright.transport.web import Web


class GatewayStores(NamedTuple):
    """A gateway's open stores, and the secrets kept in them, which the settings can override."""

    database: Database
    archive: Archive
    secret: str
    admin_token: str = ""


class RunningGateway(NamedTuple):
    """A gateway that has started, with its encryption and its HTTP API."""

    gateway: Gateway
    security: Security
    api: Api | None
    """The HTTP API, or None if the gateway has no HTTP port."""


@asynccontextmanager
async def running_gateway(
    settings: Settings,
    bus: Bus,
    stores: GatewayStores,
    hooks: Hooks,
    *,
    routes: Sequence[AbstractRouteDef] | None = None,
    clock: Callable[[], float] = time.time,
    seeds: Random | None = None,
) -> AsyncIterator[RunningGateway]:
    """Open the bus and listen; on the way out, close the gateway and then the bus.

    The gateway has an HTTP port only if it has a public URL or is given `routes`, which are served
    besides its own. `seeds` makes matches' seeds repeatable.
    """
    secret = settings.secret or stores.secret
    options = _gateway_options(settings, settings.admin_token or stores.admin_token)
    hooks.timeout_s = settings.hook_timeout_s
    services = Services(options, stores.database, stores.archive, hooks, secret, clock)
    if seeds:
        services.seeds = seeds
    security = await asyncio.to_thread(gateway_security, settings, secret)
    gateway = Gateway(bus, settings.connection_limits, services, security)
    targets = RelayTargets(bus, options.public_url) if options.public_url else None
    api = None
    web = None
    if routes is not None or targets:
        site = await asyncio.to_thread(Site)
        api = Api(gateway, site, options.admin_token, settings.view_cache_megabytes << 20)
        studio_routes = answering_refusals(routes or ())
        routes = [*public_probes(settings, api.probes()), *api.routes(), *studio_routes]
        web = Web(
            port=settings.gateway_http_port,
            allowed_origins=settings.allowed_origins,
            find_document=site.find,
            routes=routes,
        )
        if targets and (public := options.public_url):
            web = replace(
                web,
                allowed_origins=[*settings.allowed_origins, public.origin],
                path_prefix=public.path,
                find_worker=targets.find,
            )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(stores.archive.close)
        stack.push_async_callback(bus.close)
        await bus.open()
        stack.enter_context(hooks.binding.bound_to(gateway))
        stack.push_async_callback(gateway.close)
        if targets:
            gateway.tasks.spawn(targets.follow())
        await gateway.start(settings.host, settings.port, settings.advertise_host, web)
        if api and settings.probe_port:
            await stack.enter_async_context(
                serving_probes(settings.host, settings.probe_port, api.probes())
            )
        yield RunningGateway(gateway, security, api)


def _gateway_options(settings: Settings, admin_token: str) -> GatewayOptions:
    provider = Provider(
        audiences=each_of(settings.jwt_audience),
        issuers=each_of(settings.jwt_issuer),
        user_claim=settings.jwt_user_claim,
        secret=settings.jwt_secret,
        jwks_url=settings.jwks_url,
    )
    events = frozenset(settings.webhook_events)
    webhook = Webhook(settings.webhook_url, settings.webhook_secret, events)
    return GatewayOptions(
        max_rooms=settings.max_rooms,
        sleep_after_s=settings.sleep_after_s,
        sleep_days=settings.sleep_days,
        max_sleeping_matches=settings.max_sleeping_matches,
        max_matches_per_player=settings.max_matches_per_player,
        rooms_per_minute=settings.rooms_per_minute,
        max_name_chars=settings.max_name_chars,
        max_chat_chars=settings.max_chat_chars,
        chats_per_second=settings.chats_per_second,
        signups_per_minute=settings.signups_per_minute,
        max_subscriptions=settings.max_subscriptions,
        document_limits=DocumentLimits(
            max_document_bytes=settings.max_document_bytes,
            max_documents=settings.max_documents,
            max_storage_bytes=settings.max_storage_bytes,
            requests_per_second=settings.storage_requests_per_second,
        ),
        key_rules=tuple(map(KeyRule.parse, settings.storage_keys)),
        open_queries=settings.open_queries,
        admin_token=admin_token,
        spare_secret=settings.spare_secret,
        timeouts=Timeouts(
            loading_s=settings.loading_timeout_s,
            seat_hold_s=settings.seat_hold_s,
            owner_hold_s=settings.owner_hold_s,
        ),
        search_limits=SearchLimits(
            window=settings.rating_window,
            window_per_s=settings.rating_window_per_s,
            bots_after_s=settings.bots_after_s,
        ),
        rated_queues=frozenset(each.casefold() for each in settings.rated_queues),
        grants_from=settings.grants_from,
        leaderboards=tuple(settings.leaderboards),
        capacity_wait_s=settings.capacity_wait_s,
        recovery_wait_s=settings.recovery_wait_s,
        replay_days=settings.replay_days,
        replay_megabytes=settings.replay_megabytes,
        login_methods=tuple(settings.login_methods),
        provider=provider if provider.secret or provider.jwks_url else None,
        webhook=webhook if webhook.url else None,
        public_url=settings.public,
    )
