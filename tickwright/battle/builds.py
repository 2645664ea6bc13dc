"""The builds of each game that a worker can run.

A game's predictors are compiled as it loads, so forked workers inherit the bytecode. Those of a
build that is reloaded, or rebuilt for a journal, are compiled on a thread.
"""

from collections.abc import Mapping

import structlog

from tickwright.battle.view_files import DiskFile, ViewFiles
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.sim import Game
from tickwright.sync.messages import manifest

log = structlog.get_logger()

MAX_BUILDS_A_GAME = 8


class Builds:
    """A worker's builds, oldest first. Past `MAX_BUILDS_A_GAME`, a game's oldest is forgotten."""

    def __init__(self, option_limits: Mapping[str, int]) -> None:
        self._option_limits = option_limits
        self._by_hash: dict[str, tuple[Game, control.Build]] = {}
        self._views: dict[str, ViewFiles] = {}
        """By game name, the view files of the game's newest build."""
        self.edit_errors: dict[str, str] = {}
        """By game, why `--reload` has not taken the last edit."""

    def games(self) -> list[Game]:
        """Return every build, oldest first."""
        return [game for game, _ in self._by_hash.values()]

    def messages(self) -> list[control.Build]:
        """Describe every build for the lobby."""
        return [build for _, build in self._by_hash.values()]

    def add(self, game: Game, view: ViewFiles | None, wall_ms: int) -> None:
        """Make this the newest build of its game."""
        for place, fault in compiled_predictors(game).problems:
            log.warning("a predictor is not portable", game=game.name, place=place, fault=fault)
        build = control.Build(
            manifest=manifest(game),
            offered_at_ms=max([wall_ms] + [each.offered_at_ms + 1 for each in self.messages()]),
            takes_content=True,
            upgrades_from=game.upgrades_from,
            earlier=map(manifest, game.builds[1:]),
            code_digest=game.code_digest,
        )
        self.edit_errors.pop(game.name, None)
        if view:
            build.MergeFrom(view.to_message())
        self._views[game.name] = view or ViewFiles()
        for declared, option in zip(game.all_options, build.manifest.options, strict=True):
            usual = option.high if declared.room_high is None else declared.room_high
            most = self._option_limits.get(f"{game.name}.{option.name}", usual)
            option.high = min(option.high, most)
        self._by_hash.pop(game.rules_hash, None)
        earlier = [key for key, (other, _) in self._by_hash.items() if other.name == game.name]
        for key in earlier:  # Only the newest view is served.
            for field in ("view", "listed_files", "view_digest"):
                self._by_hash[key][1].ClearField(field)
        for key in earlier[: 1 - MAX_BUILDS_A_GAME]:
            del self._by_hash[key]
        self._by_hash[game.rules_hash] = (game, build)

    def find_view_file(self, digest: str) -> DiskFile | None:
        """The file with this content, in any game's newest view."""
        views = self._views.values()
        return next((each.by_digest[digest] for each in views if digest in each.by_digest), None)

    def candidates(self, start: control.StartMatch, running: Game | None) -> list[Game]:
        """The builds that a match may run with here, the best first.

        A new match has only its own. One that has begun takes the rules that its journal names,
        which may be those of the same match `running` here. Raises TickwrightError if there are
        none.
        """
        games = [game for game in reversed(self.games()) if game.name == start.settings.game]
        builds = list(dict.fromkeys([*games, *(each for game in games for each in game.builds)]))
        if not start.begun:
            builds = [each for each in builds if each.rules_hash == start.rules_hash]
        elif running and running not in builds:
            builds.append(running)
        if not builds:
            raise TickwrightError(wire.RULES_MISMATCH, "this worker does not have those rules")
        return builds
