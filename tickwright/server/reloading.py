"""`--reload`: a worker takes on each edit to a game's content, view or Python code."""

import asyncio
import importlib
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.util import cache_from_source
from pathlib import Path

import structlog
import xxhash

from tickwright.battle.view_files import ViewFiles
from tickwright.battle.worker import Worker
from tickwright.portable.programs import compiled_predictors
from tickwright.server.view_folder import read_views
from tickwright.sim import Game, RulesError, Setup, SetupError, World, find_game, load_kernels
from tickwright.sim.discovery import package_of
from tickwright.sim.errors import error_in_words

log = structlog.get_logger()


class Reloader:
    """Makes one game again from its files. Builds that it made before go on working."""

    def __init__(self, reference: str, game: Game) -> None:
        self._reference = reference
        self._package = package_of(reference)
        module = sys.modules[self._package]
        folders = [Path(each) for each in getattr(module, "__path__", ())]
        self._code_paths = folders or [Path(module.__file__ or "")]
        self.game = replace(game, code_digest=self._digest())
        """The latest build that loaded."""

    async def follow_changes(self, worker: Worker) -> None:
        """Offer the worker a build after each edit. The lobby then upgrades running matches."""
        from watchfiles import awatch

        game = self.game
        others = [each for each in (game.source and game.source.folder, game.view) if each]
        code_paths = [each.resolve() for each in self._code_paths]
        watched = [each.resolve() for each in others]

        def matters(_: object, name: str) -> bool:
            path = Path(name)
            if any(path.is_relative_to(each) for each in watched):
                return not {"__pycache__", "node_modules"} & set(path.parts)
            return path.suffix == ".py" and any(path.is_relative_to(it) for it in code_paths)

        # An editor may replace a file, so a game that is one module is watched through its folder.
        folders = {*watched, *(each if each.is_dir() else each.parent for each in code_paths)}
        async for _ in awatch(*folders, watch_filter=matters):
            try:
                fresh, view = await asyncio.to_thread(self._load)
                worker.offer(fresh, view)
            except (Exception, SystemExit) as error:
                why = _in_words(error)
                log.error("the change was not taken", game=game.name, error=why)
                worker.note_broken_edit(game.name, why)
            else:
                self.game = fresh
                log.info("reloaded", game=game.name, rules_hash=fresh.rules_hash)

    def _load(self) -> tuple[Game, ViewFiles | None]:
        game = self.game
        digest = self._digest()
        if digest != game.code_digest:
            game = self._import_afresh()
        elif game.source:
            game = game.source.reload()
        if game.name != self.game.name:
            raise ValueError(f"the game's name cannot change from {self.game.name} while it runs")
        game = replace(game, code_digest=digest)
        load_kernels()
        World(game, Setup.filled(game, game.min_players))
        compiled_predictors(game)
        return game, read_views([game]).get(game.name)

    def _import_afresh(self) -> Game:
        """Import the game's package again. Older modules live on in the functions that use them."""
        for name in list(sys.modules):
            if name == self._package or name.startswith(f"{self._package}."):
                del sys.modules[name]
        for path in self._source_files():
            # Bytecode is checked only by its source's size and the second when that was written.
            with suppress(OSError):
                Path(cache_from_source(str(path))).unlink()
        importlib.invalidate_caches()
        return find_game(self._reference)

    def _source_files(self) -> list[Path]:
        paths = self._code_paths
        found = (it for each in paths for it in (each.rglob("*.py") if each.is_dir() else [each]))
        return sorted(each for each in found if each.is_file())

    def _digest(self) -> str:
        digest = xxhash.xxh3_64()
        for path in self._source_files():
            digest.update(b"%s\0%s\0" % (bytes(path), path.read_bytes()))
        return digest.hexdigest()


def _in_words(error: BaseException) -> str:
    """`find_game` wraps an error in the game's code, whose place is what its author needs."""
    cause = error.__cause__ if isinstance(error, SetupError) else None
    if isinstance(error, RulesError | SetupError) and cause is None:
        return str(error)
    return error_in_words(cause or error)
