"""`serve --reload`: a worker takes on changed content for its new matches."""

import asyncio
from collections.abc import Callable

import structlog

from tickwright.battle.view_files import ViewFiles
from tickwright.portable.programs import compiled_predictors
from tickwright.server.view_folder import read_views
from tickwright.sim import Game, Setup, World

log = structlog.get_logger()


async def follow_changes(game: Game, offer: Callable[[Game, ViewFiles | None], None]) -> None:
    from watchfiles import awatch

    def load() -> tuple[Game, ViewFiles | None]:
        fresh = game.source.reload() if game.source else game
        World(fresh, Setup.filled(fresh, fresh.min_players))
        compiled_predictors(fresh)
        return fresh, read_views([fresh]).get(fresh.name)

    folders = [each for each in (game.source and game.source.folder, game.view) if each]
    if not folders:
        return
    async for _ in awatch(*folders):
        try:
            fresh, view = await asyncio.to_thread(load)
            offer(fresh, view)
        except Exception as error:
            log.error("the change was not taken", game=game.name, error=str(error) or repr(error))
        else:
            log.info("reloaded", game=game.name, rules_hash=fresh.rules_hash)
