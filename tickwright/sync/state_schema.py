"""A world's description in its journal, from which its state can be read with no game code."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import JournalHeader, StateSchema
from tickwright.sim import Event, Game, OldWorld, Row, RulesError, Seat, SnapshotError, World
from tickwright.sim.old_world import StateLayout
from tickwright.sim.rows import row_class
from tickwright.sim.schema import INT64_MAX, INT64_MIN
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import options_from, setup_message
from tickwright.sync.schema import column_from, full_schema


def described(world: World, header: JournalHeader) -> JournalHeader:
    """A header with all that the world knows of itself, and with the rest from `header`."""
    game = world.game
    kinds: tuple[Any, ...] = tuple(table.kind for table in world.tables)
    whole = JournalHeader(
        game=game.name,
        game_version=game.version,
        rules_hash=game.rules_hash,
        content_json=game.content_json,
        revisions=game.revision_numbers,
        tick_hz=game.tick_hz,
        event_driven=game.event_driven,
        setup=setup_message(world, with_seed=True),
        schema=_encoded_schema(game, kinds),
        code_digest=game.code_digest,
    )
    whole.MergeFrom(header)
    return whole


def recorded_schema(header: JournalHeader) -> StateSchema:
    """The schema in a journal's header. Raises JournalError if it has none, or a bad one."""
    if not header.schema:
        raise JournalError("it was recorded by a release that stored no schema")
    try:
        return parse(StateSchema, header.schema)
    except TickwrightError as error:
        raise JournalError(f"its schema is bad: {error.message}") from None


def recorded_world(header: JournalHeader, state: bytes) -> OldWorld:
    """A checkpoint's state as tables. Raises JournalError."""
    schema = recorded_schema(header)
    try:
        kinds = [_kind_of(each.SerializeToString()) for each in schema.tables[:-1]]
        return OldWorld(
            StateLayout(kinds, schema.input, list(schema.events), list(schema.streams)),
            state,
            version=header.game_version,
            options=options_from(header.setup),
            content=json.loads(header.content_json),
        )
    except (RulesError, SnapshotError, ValueError, RecursionError) as error:
        raise JournalError(f"a state does not fit its schema: {error}") from None


def as_old_world(world: World) -> OldWorld:
    """A world as `recorded_world` would read it, so that an upgrade meets one kind of old world."""
    return recorded_world(described(world, JournalHeader()), world.snapshot().to_bytes())


@lru_cache(maxsize=64)
def _encoded_schema(game: Game, kinds: tuple[type[Row], ...]) -> bytes:
    return StateSchema(
        tables=map(_stored_table, kinds),
        input=game.input.__table__.name,
        events=[kind.__table__.name for kind in kinds if issubclass(kind, Event)],
        streams=game.streams,
        external_events=map(_stored_table, game.external_events),
        commands=map(_stored_table, game.commands),
        picks=game.picks,
        teams=game.teams,
        drop_in=game.drop_in is not None,
    ).SerializeToString()


def _stored_table(kind: type[Row]) -> wire.TableSchema:
    """A table's schema with only what gives its cells their meaning."""
    table = full_schema(kind)
    table.owner = kind.__table__.owner or ""
    for column in table.columns:
        for unneeded in ("low", "high", "default", "audience", "drop_bits", "smooth", "predicted"):
            column.ClearField(unneeded)
    return table


@lru_cache(maxsize=1024)  # Every match of a build has the same ones.
def _kind_of(encoded: bytes) -> type[Row]:
    table = wire.TableSchema.FromString(encoded)
    if table.name == Seat.__table__.name:
        return Seat
    columns = [replace(column_from(each), low=INT64_MIN, high=INT64_MAX) for each in table.columns]
    kind: type[Row] = row_class(
        Row, table.name, columns, limit=table.limit, owner=table.owner or None
    )
    return kind
