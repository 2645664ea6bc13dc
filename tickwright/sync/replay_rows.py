"""Lists what a replay holds: its states, its inputs, and its commands and external events."""

from collections.abc import Iterator, Sequence
from enum import Enum

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import Json
from tickwright.protocol.pb.journal_pb2 import StateSchema
from tickwright.protocol.rows import json_from
from tickwright.sim import Game
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import frame_from
from tickwright.sync.replay import Replay
from tickwright.sync.schema import full_schema
from tickwright.sync.stages import Stage
from tickwright.sync.state_schema import recorded_schema, recorded_world

_Schemas = Sequence[wire.TableSchema]


def replay_rows(replay: Replay, game: Game) -> Iterator[Json]:
    """Each row in the order handled. Refusals are not stored, so this plays the match again.

    Raises JournalError if the rules do not give the recorded hashes.
    """
    build = None
    for world in replay.play(game):
        if world.game is not build:
            build = world.game
            events = [full_schema(kind) for kind in build.external_events]
            commands = [full_schema(kind) for kind in build.commands]
        if frame := replay.frames.get(world.tick):
            answers = [answer_name(each) for each in world.refusals]
            yield from _rows_of(frame, events, commands, answers)
    # A match that ended in an error also has the frame that caused it.
    if failed := replay.frames.get(replay.tick_after(replay.ticks)):
        if len(replay.stages) > 1:
            world = replay.seek(game, replay.ticks)
            events = [full_schema(kind) for kind in world.game.external_events]
            commands = [full_schema(kind) for kind in world.game.commands]
        frame_from(failed, world)  # It raises unless the rows fit the game.
        yield from _rows_of(failed, events, commands, ["error"] * len(failed.commands))


def recorded_rows(replay: Replay) -> Iterator[Json]:
    """As `replay_rows`, with no game code, and so with each answer unknown."""
    for frame, schema in _frames_with_schemas(replay):
        unknown = ["unknown"] * len(frame.commands)
        try:
            yield from _rows_of(frame, schema.external_events, schema.commands, unknown)
        except (IndexError, TickwrightError):
            raise _schema_mismatch(replay, frame) from None


def recorded_inputs(replay: Replay) -> Iterator[Json]:
    """Each change of a seat's input, with no game code. Raises JournalError."""
    for frame, schema in _frames_with_schemas(replay):
        table = next((each for each in schema.tables if each.name == schema.input), None)
        width = len(table.columns) if table else 0
        if table is None or not width or len(frame.inputs) % width:
            raise _schema_mismatch(replay, frame)
        for start in range(0, len(frame.inputs), width):
            yield {"tick": frame.tick, **json_from(table, frame.inputs[start : start + width])}


def recorded_tables(replay: Replay, tick: int) -> tuple[int, dict[str, list[Json]]]:
    """The last checkpoint at or before a tick: its own tick, and each table's rows by name.

    It needs no game code. Raises JournalError.
    """
    stage = replay.stage_at(tick)
    found = max((each for each in stage.checkpoints if each <= tick), default=None)
    if found is None:
        raise JournalError(f"{replay.name} begins at tick {stage.first_tick}")
    schema = _schema_of(replay, stage)
    try:
        world = recorded_world(stage.rules, replay.state_at(stage, found))
        return found, {
            described.name: [
                {"id": row[0], **json_from(described, row[1:])} for row in table.matrix().tolist()
            ]
            for described, table in zip(schema.tables, world.tables, strict=True)
        }
    except (JournalError, TickwrightError, ValueError) as error:
        raise JournalError(f"{replay.name}: the checkpoint of tick {found}: {error}") from None


def answer_name(refusal: Enum | None) -> str:
    return "accepted" if refusal is None else refusal.name


def _rows_of(
    frame: wire.Frame, events: _Schemas, commands: _Schemas, answers: Sequence[str]
) -> Iterator[Json]:
    for row in frame.events:
        schema = events[row.type]
        yield {"tick": frame.tick, "event": schema.name, "fields": json_from(schema, row.values)}
    for row, answer in zip(frame.commands, answers, strict=True):
        schema = commands[row.type]
        fields = json_from(schema, row.values)
        yield {"tick": frame.tick, "command": schema.name, "fields": fields, "answer": answer}


def _frames_with_schemas(replay: Replay) -> Iterator[tuple[wire.Frame, StateSchema]]:
    schemas = {stage: _schema_of(replay, stage) for stage in replay.stages}
    for tick in replay.frames:
        yield replay.frames[tick], schemas[replay.stage_at(tick - 1)]


def _schema_of(replay: Replay, stage: Stage) -> StateSchema:
    try:
        return recorded_schema(stage.rules)
    except JournalError as error:
        raise JournalError(f"{replay.name}: {error}") from None


def _schema_mismatch(replay: Replay, frame: wire.Frame) -> JournalError:
    return JournalError(f"{replay.name}: the frame of tick {frame.tick} does not fit its schema")
