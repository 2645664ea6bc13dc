"""Lists the external events and commands of a replay, with what the rules made of each."""

from collections.abc import Iterator, Sequence
from enum import Enum

from tickwright.protocol import wire
from tickwright.protocol.channel import Json
from tickwright.protocol.rows import json_from
from tickwright.sim import Game
from tickwright.sync.messages import frame_from
from tickwright.sync.replay import Replay
from tickwright.sync.schema import full_schema


def replay_rows(replay: Replay, game: Game) -> Iterator[Json]:
    """Each row in the order handled. Refusals are not stored, so this plays the match again.

    Raises JournalError if the rules do not give the recorded hashes.
    """
    events = [full_schema(kind) for kind in game.external_events]
    commands = [full_schema(kind) for kind in game.commands]

    def describe(frame: wire.Frame, answers: Sequence[str]) -> Iterator[Json]:
        for row in frame.events:
            schema = events[row.type]
            fields = json_from(schema, row.values)
            yield {"tick": frame.tick, "event": schema.name, "fields": fields}
        for row, answer in zip(frame.commands, answers, strict=True):
            schema = commands[row.type]
            fields = json_from(schema, row.values)
            yield {"tick": frame.tick, "command": schema.name, "fields": fields, "answer": answer}

    for world in replay.play(game):
        if frame := replay.frames.get(world.tick):
            yield from describe(frame, [answer_name(each) for each in world.refusals])
    # A match that ended in an error also has the frame that caused it.
    if failed := replay.frames.get(replay.tick_after(replay.ticks)):
        frame_from(failed, world)  # It raises unless the rows fit the game.
        yield from describe(failed, ["error"] * len(failed.commands))


def answer_name(refusal: Enum | None) -> str:
    return "accepted" if refusal is None else refusal.name
