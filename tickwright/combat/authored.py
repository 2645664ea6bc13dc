"""A game that is made from a folder of content, and can be made again from other content."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tickwright.combat.engine.combat import Combat
from tickwright.combat.rules import Rules
from tickwright.sim import Game, RulesError


@dataclass(frozen=True, eq=False)
class Authored:
    """The `ContentSource` of a game that `game_from` made."""

    folder: Path
    rules: Rules
    build: Callable[[Rules], Game]
    keywords: Mapping[str, Any]

    def reload(self) -> Game:
        """Make the game again from its folder, as that is now."""
        return replace(self, rules=Rules.load(self.folder, **self.keywords)).game()

    def rebuild(self, content: Mapping[str, Any]) -> Game:
        """Make the game again from the content of a replay or a running match."""
        return replace(self, rules=Rules(content, **self.keywords)).game()

    def game(self) -> Game:
        """Build the game. Raises RulesError unless its content is that of these rules."""
        game = self.build(self.rules)
        if game.content == self.rules.content:
            return replace(game, source=self)
        if not any(each.kind is Combat for each in game.services):
            raise RulesError(
                f"game {game.name} does not use the rules that game_from gave it: "
                "put combat_part(rules) in its systems"
            )
        raise RulesError(
            f"game {game.name} must take all of its content from its rules: give combat_part "
            "the rules that game_from made, and give the game no other content"
        )


def game_from(folder: Path, build: Callable[[Rules], Game], **keywords: Any) -> Game:
    """Load a folder of content as `Rules`, and return the game that `build(rules)` makes.

    Such a game can be reloaded, and plays a replay with the content that it was recorded with.
    `keywords` are those of `Rules`. Raises ContentError for bad content, and RulesError unless the
    game takes all its content from `combat_part(rules)`.
    """
    return Authored(folder, Rules.load(folder, **keywords), build, keywords).game()
