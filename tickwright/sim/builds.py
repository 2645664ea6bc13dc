"""Makes a game again with other content or earlier revisions, and finds a build by its hash.

A *build* is one `Game` object: some code, with one body of content and one set of revisions. A
replay or a running match names the build that it needs, which may not be the one that is served.
"""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tickwright.sim.errors import RulesError
from tickwright.sim.parts import Revision

if TYPE_CHECKING:
    from tickwright.sim.game import Game

_KEPT_BY_A_REBUILD = ("earlier", "upgrades_from", "upgrade", "code_digest")
"""Fields that may have been set on a game after its source made it."""


class ContentSource(Hashable, Protocol):
    """Where a game's content comes from, and how to make the game from it."""

    @property
    def folder(self) -> Path | None:
        """The folder that the content is read from, if it is in files."""

    def reload(self) -> "Game":
        """Make the game again from its content, as that is now."""

    def rebuild(self, content: Mapping[str, Any]) -> "Game":
        """Make the game again from the content of a replay or a running match."""


@dataclass(frozen=True, eq=False)
class BuiltFromContent:
    """The `ContentSource` of a game that `Game.from_content` made."""

    content: Mapping[str, Any]
    build: "Callable[[Mapping[str, Any]], Game]"
    folder: None = None

    def reload(self) -> "Game":
        """Make the game again from the same content."""
        return self.rebuild(self.content)

    def rebuild(self, content: Mapping[str, Any]) -> "Game":
        """Make the game from this content. Raises RulesError if `build` gives it any other."""
        game = self.build(content)
        if not game.content:
            game = replace(game, content=content)
        if game.content != content:
            raise RulesError(f"game {game.name} must have only the content that build was given")
        return replace(game, source=replace(self, content=content))


def find_build(
    game: "Game",
    rules_hash: str,
    content_json: str,
    revisions: Mapping[str, int],
    version: int | None,
) -> "Game | None":
    """The build with this hash: one of `game.builds`, given this content and revisions if need be.

    Only builds of `version` are made again, unless that is None. Raises RulesError if one cannot
    take the content, and no other has the hash.
    """
    for build in game.builds:
        if build.rules_hash == rules_hash:
            return build
    failure = None
    for build in game.builds:
        if version not in (None, build.version):
            continue
        try:
            remade = build.with_content(content_json).with_revisions(revisions)
        except RulesError as error:
            failure = error
            continue
        if remade.rules_hash == rules_hash:
            return remade
    if failure:
        raise failure
    return None


@lru_cache(maxsize=8)
def without_revisions(game: "Game", dropped: tuple[Revision, ...]) -> "Game":
    """A build that lacks these revisions, and the tables that came with them."""
    revisions = [each for each in game.revisions if each not in dropped]
    tables = [kind for kind in game.tables if not any(kind in each.tables for each in dropped)]
    return replace(game, revisions=revisions, tables=tables)


@lru_cache(maxsize=8)
def with_other_content(game: "Game", content_json: str) -> "Game":
    """A build of the same code with this content. Raises RulesError if the code cannot take it."""
    try:
        content = json.loads(content_json)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise RulesError("the content is not a JSON object")
    if game.source is None:
        return replace(game, content=content)
    try:
        remade = game.source.rebuild(content)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        why = f"game {game.name} cannot be built from that content: {error!r}"
        raise RulesError(why) from error
    return replace(remade, **{name: getattr(game, name) for name in _KEPT_BY_A_REBUILD})
