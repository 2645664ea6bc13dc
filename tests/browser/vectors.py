"""What the browser's code is checked against, all made by the server's own code.

`python -m tests.browser.vectors` adds new messages and fields to the published golden frames.
"""

import json
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from random import Random
from types import SimpleNamespace

from google.protobuf.json_format import MessageToDict

from tests.support.games import Bang, Unit, fog
from tests.support.rooms import busy_room
from tickwright.games import arena
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import FrameDecoder, decode, encode, wire
from tickwright.protocol.frames import MAX_STATE_BYTES, MESSAGE_TYPES
from tickwright.server.simulation import simulate
from tickwright.sim import ONE, Frame, Setup, World, fixed
from tickwright.sync.match_client import MatchClient, Netcode
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.schema import schema_of
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber
from tickwright.testing import run_virtual

GOLDEN = Path(__file__).parents[2] / "proto" / "golden_frames.json"


def as_json(message):
    return MessageToDict(message, preserving_proto_field_name=True)


def messages_in(data):
    return [decode(*each) for each in FrameDecoder(MAX_STATE_BYTES).feed(data)]


def rows_of(table, columns):
    return [{"id": row.id, **{name: getattr(row, name) for name in columns}} for row in table]


def sample_frames():
    """Every message with every field set, at the edges of each type."""
    kinds = wire.Hello.DESCRIPTOR.fields[0]
    values = {
        kinds.TYPE_BOOL: cycle([True]),
        kinds.TYPE_STRING: cycle(["arena", "é 世界 🎮", "<b>"]),
        kinds.TYPE_BYTES: cycle([b"\x00\xff\x80", b"tick" * 100 + bytes(range(40))]),
        kinds.TYPE_UINT32: cycle([1, 127, 128, 2**32 - 1]),
        kinds.TYPE_SINT32: cycle([-1, 2**31 - 1, -(2**31)]),
        kinds.TYPE_UINT64: cycle([300, 2**53 - 1, 2**53, 2**64 - 1]),
        kinds.TYPE_SINT64: cycle([-64, 64, 2**63 - 1, -(2**63), 1 - 2**53]),
        kinds.TYPE_FIXED64: cycle([2**64 - 2, 1]),
    }

    def scalar(field):
        return field.enum_type.values[-1].number if field.enum_type else next(values[field.type])

    def filled(message):
        for field in message.DESCRIPTOR.fields:
            inner, place = field.message_type, getattr(message, field.name)
            if inner and inner.GetOptions().map_entry:
                place["key"] = scalar(inner.fields_by_name["value"])
            elif inner:
                filled(place.add() if field.is_repeated else place)
            elif field.is_repeated:
                place.extend([scalar(field), scalar(field)])
            else:
                setattr(message, field.name, scalar(field))
        return message

    samples = [filled(kind()) for kind in MESSAGE_TYPES.values()]
    samples += [wire.InputAck(margin_ms=0), wire.Input(values=[0]), wire.MatchJoined(seat=-1)]
    return [
        {"type": type(each).__name__, "frame": encode(each).hex(), "message": as_json(each)}
        for each in samples
    ]


class Recording:
    """Seat 0's state feed. Call it after each tick."""

    def __init__(self):
        self.sent = []
        self._feed = None

    def __call__(self, world):
        if self._feed is None:
            replicated = ReplicatedWorld(world)
            schema = replicated.schema.to_message()
            self.joined = encode(wire.MatchJoined(tick_hz=30, schema=schema, content_json="{}"))
            self._feed = StateFeed(replicated, spectators_see_all=False)
            self._outlet = SimpleNamespace(backlog=0, send=self.sent.append)
            self._feed.subscribe(Subscriber(self._outlet, "", 0, None), None)
        # A backlog makes the feed skip a tick, and then catch up.
        self._outlet.backlog = (1 << 20) * (world.tick % 10 == 7)
        self._feed.record()
        self._feed.publish()

    def vectors(self):
        frames = [each.hex() for each in self.sent]
        return {"joined": self.joined.hex(), "states": decoded_states(self.joined.hex(), frames)}


def decoded_states(joined_frame, frames):
    """Each frame, with the tables that the Python client has after it."""
    (joined,) = messages_in(bytes.fromhex(joined_frame))
    client, states = MatchClient(joined, None, Netcode(feed="state")), []
    for frame in frames:
        (state,) = messages_in(bytes.fromhex(frame))
        client.receive(state, 0, 0)
        tables = {
            schema.name: rows_of(table, [it.name for it in schema.columns if not it.text_part])
            for schema, table in zip(joined.schema.tables, client.follower.view.tables, strict=True)
        }
        states.append({"frame": frame, "tick": state.tick, "tables": tables})
    return states


def wandering_feed(ticks):
    """Rows that come, go, move steadily, jump, and update at different rates."""
    interest = replace(fog.interest, periods=(1, 2, 3))
    game = replace(fog, vision=None, interest=interest)
    world, random, recording = World(game, Setup.filled(game, 1)), Random(1), Recording()
    world.spawn(Unit(seat=0, gold=-(2**50)))
    for _ in range(ticks):
        world.step(Frame())
        if world.tick % 2:
            world.spawn(Unit(x=random.randint(-50, 50), y=random.randint(-30, 30)))
        for unit in list(world[Unit])[1:]:
            unit.x += 6
            unit.coarse += random.randint(-40, 40)
        world[Unit][0].gold += 2**44
        world.emit(Bang(x=1, y=-1, badge=world.tick))
        recording(world)
    return recording.vectors()


def played_feed(game, ticks):
    recording = Recording()
    simulate(game, Setup.filled(game, 4, options={"ticks": ticks}), on_tick=recording)
    return recording.vectors()


def room_changes(seed, steps):
    """What a member who takes changes is pushed, and the whole state that another was pushed."""
    pushes = run_virtual(busy_room(seed, steps))
    return [{"frame": encode(each).hex(), "state": encode(whole).hex()} for each, whole in pushes]


def served_schema(game):
    """A game's schema with its predictors, as a player is sent it."""
    schema = schema_of(game).to_message()
    schema.predictor = compiled_predictors(game).program
    return schema.SerializeToString().hex()


def arena_movement():
    """One hero under random controls, with its place after each of the server's ticks."""
    world, random = World(arena.game, Setup.filled(arena.game, 2)), Random(2)
    world.step(Frame())
    columns = [
        "seat",
        "hp",
        "x",
        "y",
        "aim",
        "dash_left",
        "dash_wait",
        "speed",
        "radius",
        "blocked_by",
    ]
    tables = {
        "obstacle": rows_of(world["obstacle"], list(world["obstacle"].spec.index)),
        "hero": rows_of(world[arena.Hero], columns)[:1],
    }
    steps = []
    for tick in range(6000):
        if tick % 25 == 0:
            move = {"move_x": random.randint(-1, 1), "move_y": random.randint(-1, 1)}
        controls = {**move, "aim": random.randrange(1024), "fire": 0}
        controls |= {"dash": int(random.random() < 0.1), "rail": 0}
        world.step(Frame(((0, 0, *controls.values()),)))
        steps.append({"input": controls, "hero": rows_of(world[arena.Hero], columns)[0]})
    return {"schema": served_schema(arena.game), "tables": tables, "steps": steps}


def fixed_point():
    random = Random(3)

    def some(count):
        return [[random.randint(-(2**30), 2**30) for _ in range(count)] for _ in range(500)]

    angles = [[each] for each in range(-ONE, 2 * ONE, 21)]
    cases = {"sin": angles, "cos": angles, "mul": some(2), "div": some(2), "length": some(2)}
    cases["resize"] = [[x, y, abs(size)] for x, y, size in [[0, 0, ONE], *some(3)]]
    cases["resize3"] = [[x, y, z, abs(size)] for x, y, z, size in [[0, 0, 0, ONE], *some(4)]]
    cases |= {"length3": some(3), "dot3": some(6), "cross3": some(6)}
    return {
        name: [[arguments, getattr(fixed, name)(*arguments)] for arguments in each]
        for name, each in cases.items()
    }


def unpublished(frames):
    """The names of the messages that have no sample with all of their fields."""
    covered = {(each["type"], frozenset(each["message"])) for each in frames}
    return [
        kind.__name__
        for kind in MESSAGE_TYPES.values()
        if (kind.__name__, frozenset(each.name for each in kind.DESCRIPTOR.fields)) not in covered
    ]


if __name__ == "__main__":
    # Earlier samples stay as they are, since they show that released frames still decode.
    golden = json.loads(GOLDEN.read_text())
    frames, feed = golden["frames"], golden["state_feed"]
    changes = golden.get("room_changes") or room_changes(1, 40)
    missing = unpublished(frames)
    frames += [each for each in sample_frames() if each["type"] in missing and each not in frames]

    def lines(items):
        return ",\n".join(json.dumps(each, separators=(",", ":")) for each in items)

    GOLDEN.write_text(
        f'{{"frames":[\n{lines(frames)}\n],\n'
        f'"room_changes":[\n{lines(changes)}\n],\n'
        f'"state_feed":{{"joined":"{feed["joined"]}","states":[\n{lines(feed["states"])}\n]}}}}\n'
    )
