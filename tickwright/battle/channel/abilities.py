"""Describes skills from a game's content, which every player is sent anyway."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import Json, invalid
from tickwright.sim import Game

_USED_SECTIONS = ("buffs", "projectiles", "areas")
_PROSE = ("title", "description", "icon")


def list_abilities(games: Sequence[Game]) -> Json:
    """Answer `list_abilities` with a summary of each skill in these games."""
    return {"abilities": [summary for _, summary in _abilities(games)]}


def ability_detail(games: Sequence[Game], wanted: str) -> Json:
    """Describe the skill with this name or id. Raises NOT_FOUND or INVALID_ARGUMENT."""
    if not wanted:
        raise invalid("give the name or id of an ability")
    known = list(_abilities(games))
    found = [(game, each) for game, each in known if wanted in (each["name"], str(each["id"]))]
    if not found:
        near = get_close_matches(wanted[:50], [each["name"] for _, each in known], 1)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise TickwrightError(wire.NOT_FOUND, f"there is no ability {wanted[:50]!r}{hint}")
    if len(found) > 1:
        among = " and ".join(game.name for game, _ in found)
        raise invalid(f"{wanted!r} is an ability in {among}; give the game")
    game, summary = found[0]
    definition = _section(game, "skills")[summary["name"]]
    return summary | {"definition": definition, "uses": _used_by(game, definition)}


def _section(game: Game, name: str) -> dict[str, Mapping[str, Any]]:
    """Return the definitions in one section of a game's content.

    A game without the toolkit may keep anything under these names.
    """
    section = game.content.get(name)
    entries = section.items() if isinstance(section, Mapping) else ()
    return {key: each for key, each in entries if isinstance(each, Mapping)}


def _abilities(games: Sequence[Game]) -> Iterator[tuple[Game, Json]]:
    for game in games:
        for name, skill in _section(game, "skills").items():
            words = {key: skill.get(key, "") for key in ("title", "description")}
            yield game, {"name": name, "id": skill.get("id", 0), "game": game.name, **words}


def _used_by(game: Game, definition: Mapping[str, Any]) -> Json:
    """Return the buffs, projectiles and areas that a definition names, directly or indirectly."""
    sections = {name: _section(game, name) for name in _USED_SECTIONS}
    used: Json = {}
    unread: list[Any] = [definition]
    while unread:
        value = unread.pop()
        if isinstance(value, Mapping):
            unread += [each for key, each in value.items() if key not in _PROSE]
        elif isinstance(value, list):
            unread += value
        elif isinstance(value, str):
            for name, section in sections.items():
                if value in section and value not in used.setdefault(name, {}):
                    used[name][value] = section[value]
                    unread.append(section[value])
    return used
