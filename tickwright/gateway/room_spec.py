"""The kind of room that a request asks for, checked against its game before any room exists."""

from dataclasses import dataclass, field
from functools import lru_cache

from tickwright.gateway.messages import game_limits, settings_from, settings_message
from tickwright.gateway.placement.fleet import Fleet
from tickwright.protocol import wire
from tickwright.room.party import Search
from tickwright.room.settings import GameLimits, Settings


@dataclass(frozen=True)
class GameBuild:
    """One build of a game. All of the build's rooms share this object, so none may change it."""

    serialized: bytes = field(repr=False)
    manifest: wire.Manifest = field(compare=False)
    limits: GameLimits = field(compare=False)

    @classmethod
    def of(cls, manifest: wire.Manifest) -> "GameBuild":
        """Return the shared build for a manifest."""
        return _shared_build(manifest.SerializeToString(deterministic=True))


@lru_cache(maxsize=256)
def _shared_build(serialized: bytes) -> GameBuild:
    manifest = wire.Manifest.FromString(serialized)
    return GameBuild(serialized, manifest, game_limits(manifest))


def search_for(settings: wire.RoomSettings, region: str) -> Search:
    """Make the key of the queue for these settings and this region."""
    return Search(settings.SerializeToString(deterministic=True), region)


@dataclass(frozen=True)
class RoomSpec:
    """A build of a game, with settings that have been checked against it."""

    build: GameBuild
    settings: Settings
    """The settings, with the game's defaults filled in."""
    region: str = ""
    """The region of a queue, of a room that a queue has made, or of a world."""

    @classmethod
    def check(cls, fleet: Fleet, asked: wire.RoomSettings, region: str = "") -> "RoomSpec":
        """Check settings against the newest build of their game.

        Raises TickwrightError if no worker has the game, and RoomError for a bad setting.
        """
        build = GameBuild.of(fleet.build(asked.game).manifest)
        return cls(build, settings_from(asked).checked(build.limits), region)

    @property
    def manifest(self) -> wire.Manifest:
        """The build's manifest."""
        return self.build.manifest

    @property
    def game(self) -> GameLimits:
        """What a room needs to know of the build."""
        return self.build.limits

    def settings_message(self) -> wire.RoomSettings:
        """Write the settings as a message."""
        return settings_message(self.game.name, self.settings)
