"""Scripts that hold both SDKs to one way of drawing. docs/protocol.md has their format.

`python -m tests.browser.motion_vectors` writes the published one, from the Python SDK.
"""

import json
from dataclasses import replace
from random import Random
from types import SimpleNamespace

from tests.browser.vectors import GOLDEN, messages_in
from tests.support.pitch import Ball, Disc, Stick, pitch
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import encode, wire
from tickwright.sim import Interest, Setup, World
from tickwright.sync.match_client import MatchClient, Netcode
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

GOLDEN_MOTION = GOLDEN.with_name("golden_motion.json")
PERIOD_MS, ONE_WAY_MS, MARGIN_MS = 20, 40, 10
DRAWN = {"disc": ["x", "heading"], "ball": ["x"], "bird": ["x", "heading"]}


class Player:
    """Runs a script's steps in the Python SDK's core."""

    def __init__(self, joined_frame, game, delay_ms=None):
        (joined,) = messages_in(bytes.fromhex(joined_frame))
        self.client = MatchClient(
            joined, game, Netcode(feed="state", interpolation_delay_ms=delay_ms)
        )
        self.client.on_joined(joined)

    def run_until(self, at_ms):
        while (due_at := self.client.clock.next_at) <= at_ms / 1000 + 1e-9:
            self.client.advance(due_at)

    def take(self, step):
        """Returns the step, with what was drawn if it is for that."""
        client, now = self.client, step["at"] / 1000
        self.run_until(step["at"])
        if "receive" in step:
            for message in messages_in(bytes.fromhex(step["receive"])):
                client.receive(message, now, 2 * ONE_WAY_MS / 1000)
            return step
        if "input" in step:
            client.set_input(step["input"])
            return step
        view = client.follower.interpolated(now)
        drawn = {
            table: [{name: getattr(row, name) for name in names} for row in view[table]]
            for table, names in DRAWN.items()
        }
        figures = {"corrections": client.stats.rollbacks}
        figures["delay_ms"] = round(client.stats.interpolation_delay_ms)
        return {"at": step["at"], "drawn": drawn, **figures}


def script(seed, ticks, *, period=1, delay_ms=None, is_served=True):
    """A match in which states come unevenly or not at all, and the other player turns at random.

    Unless its predictor `is_served` as bytecode, the client must bring one.
    """
    game, random = pitch, Random(seed)
    if period > 1:
        reach = Interest(follow=None, radius=1 << 20, margin=0, periods=(period,) * 3)
        game = replace(pitch, interest=reach)
    world, sent = World(game, Setup.filled(game, 2)), []
    replicated, outlet = ReplicatedWorld(world), SimpleNamespace(backlog=0, send=sent.append)
    feed = StateFeed(replicated, spectators_see_all=False)
    feed.subscribe(Subscriber(outlet, "", 0, None), None)
    schema = replicated.schema.to_message()
    if is_served:
        schema.predictor = compiled_predictors(game).program
    joined = encode(wire.MatchJoined(tick_hz=50, schema=schema, content_json="{}")).hex()
    player, steps, inputs = Player(joined, game, delay_ms), [], {}

    def take(**step):
        steps.append(player.take(step))

    # Tick n runs at 1000 + 20n ms. The client's own ticks fall on tens, and nothing else does.
    first_at = 1000 - 5 * PERIOD_MS
    wait_ms = 1000 + PERIOD_MS - (first_at - ONE_WAY_MS)
    feed.publish()
    pace = encode(wire.Pace(next_tick=1, next_in_us=wait_ms * 1000, speed=1))
    take(at=first_at, receive=(pace + sent.pop()).hex())
    take(at=first_at)
    on_the_way, sticks, acknowledged = [], {0: Stick(), 1: Stick()}, 0
    for now in range(first_at + 1, 1000 + PERIOD_MS * ticks):
        player.run_until(now)
        player.client.take_outgoing()
        inputs |= {each.tick: each for each in player.client._outbox.unacknowledged}
        if now > 1000 and now % PERIOD_MS == 0:
            tick = world.tick + 1
            if timed := inputs.get(tick):
                sticks[0] = Stick(**dict(zip(["move", "kick", "blink"], timed.values, strict=True)))
                acknowledged = timed.sequence
            move = random.randint(-1, 1) if tick % 9 == 0 else sticks[1].move
            sticks[1] = Stick(move=move, blink=tick % 50 == 30)
            world.step(sticks)
            if tick % 50 == 45:  # A kick-off, which no predictor foresees.
                world[Ball][0].x = world[Disc][0].x + 1000
                world.mark_jump(world[Ball][0])
            outlet.backlog = (1 << 20) * (tick % 50 in (22, 23, 24))
            feed.publish()
            if sent:
                late_ms = random.randrange(0, 4 if tick < ticks // 3 else 40, 2)
                frames = encode(wire.InputAck(sequence=acknowledged)) + sent.pop()
                on_the_way.append((now + ONE_WAY_MS + 1 + late_ms, frames))
        while on_the_way and on_the_way[0][0] <= now:
            take(at=now, receive=on_the_way.pop(0)[1].hex())
        if now % 150 == 3:
            fields = {"move": random.choice([1, 1, 0, -1]), "kick": random.randrange(2)}
            take(at=now, input=fields | {"blink": int(now % 1200 == 753)})
        if now % 14 == 5:
            take(at=now)
    return {"joined": joined, "delay_ms": delay_ms, "steps": steps}


if __name__ == "__main__":
    made = script(1, 100)
    lines = ",\n".join(json.dumps(each, separators=(",", ":")) for each in made["steps"])
    GOLDEN_MOTION.write_text(f'{{"joined":"{made["joined"]}","steps":[\n{lines}\n]}}\n')
