"""Starting a node's gateway. Importing this loads the HTTP server and the database's libraries."""

import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import NamedTuple

from aiohttp.web import AbstractRouteDef

from tickwright.cluster.bus import Bus
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.server.api import Api
from tickwright.server.assembly.gateway import GatewayStores, running_gateway
from tickwright.server.bridges.extras import start_bridges
from tickwright.server.settings import Settings
from tickwright.store.archive import Archive
from tickwright.store.database import Database
from tickwright.store.file_archive import FileArchive
from tickwright.store.folder import DataFolder
from tickwright.store.journal_store import JournalStore
from tickwright.store.reservation import reserved
from tickwright.store.sql_archive import SqlArchive

_THREAD_TURN_S = 0.0002


class StartedGateway(NamedTuple):
    """A node's gateway, with its HTTP API and its bridges."""

    gateway: Gateway
    api: Api
    bridges: dict[str, str]
    """Each bridge's address, by name."""


async def start_gateway(
    settings: Settings,
    stack: AsyncExitStack,
    bus: Bus,
    *,
    shared: JournalStore | None,
    secret: str,
    hooks: Hooks,
    routes: Sequence[AbstractRouteDef],
) -> StartedGateway:
    """Open the database and the bus, and listen. `secret` is the prepared data folder's."""
    folder = DataFolder(settings.data_dir)
    # Otherwise each step of a login would wait 5 ms for a matchmaking pass or a hook to yield.
    stack.callback(sys.setswitchinterval, sys.getswitchinterval())
    sys.setswitchinterval(_THREAD_TURN_S)
    database = await Database.open(settings.database or folder.database)
    stack.push_async_callback(database.close)
    await stack.enter_async_context(reserved(database, None if shared else folder))
    admin_token = settings.admin_token or folder.keep_secret(folder.admin_token)
    archive: Archive = FileArchive(folder, database)
    if shared:
        archive = SqlArchive(database, shared)
        secret = settings.secret or await database.share("secret", secret)
        if not settings.admin_token:
            admin_token = await database.share("admin_token", admin_token)
            folder.keep_secret(folder.admin_token, admin_token)
    stack.callback(hooks.close)
    stores = GatewayStores(database, archive, secret, admin_token)
    gateway, security, api = await stack.enter_async_context(
        running_gateway(settings, bus, stores, hooks, routes=routes)
    )
    assert api
    bridges = await start_bridges(settings, gateway, security, stack)
    return StartedGateway(gateway, api, bridges)
