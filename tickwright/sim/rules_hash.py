"""What enters a game's rules hash.

Replays and suspended matches name their rules by this hash, so its input for an existing game must
never change. Anything new is added only for a game that uses it. The names of tables, columns and
enum members are hashed. Functions, docstrings and the names of modules are not.
"""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import xxhash

from tickwright.sim.schema import NOT_HASHED, Column, TableSpec

if TYPE_CHECKING:
    from tickwright.sim.game import Game

SIMULATION_VERSION = 1
"""Part of every rules hash, so raising it orphans every replay. Add a `Revision` instead."""


def hash_rules(game: "Game") -> str:
    """Work out `Game.rules_hash`."""
    schema = [_declared(kind.__table__) for kind in (game.input, *game.tables, *game.events)]
    if game.commands:
        schema.append({"commands": [_declared(kind.__table__) for kind in game.commands]})
    declared = [game.name, game.version, SIMULATION_VERSION, game.tick_hz, list(game.streams)]
    declared.extend(game.revision_numbers.items())
    if game.event_driven:
        declared.append("event_driven")
    return xxhash.xxh3_64_hexdigest(json.dumps([declared, schema, game.content_json]).encode())


def _declared(spec: TableSpec | Column) -> dict[str, Any]:
    """The fields that differ from their defaults, so that a new field keeps old hashes."""
    hashed = [f for f in fields(spec) if f.metadata != NOT_HASHED]
    given = {f.name: value for f in hashed if (value := getattr(spec, f.name)) != f.default}
    if isinstance(spec, TableSpec):
        given["columns"] = [_declared(each) for each in spec.columns]
    elif spec.enum:
        given["enum"] = sorted((value, each.name) for value, each in spec.members.items())
    return dict(sorted(given.items()))
