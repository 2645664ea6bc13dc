"""td's stress scene: a tick beside the yardstick in the same run, and what a viewport costs."""

import time
from statistics import mean
from types import SimpleNamespace

from harness import report
from netcode import yardstick_ms

from tickwright.games import td
from tickwright.protocol import wire
from tickwright.sim import ONE, Setup, World, load_kernels
from tickwright.sync.scene import Scene
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

ROUNDS, TICKS = 7, 180
WARM_UP_TICKS = 900
"""Long enough for slowed creeps to have bunched up, which makes each splash dearer."""
VIEWPORTS = {"close": (600, 375), "wide": (1200, 750), "largest": (1200, 1200)}


def stress(tiles: int) -> World:
    world = World(td.game, Setup.filled(td.game, 4, options={"scene": "stress", "tiles": tiles}))
    for _ in range(WARM_UP_TICKS):
        world.step()
    return world


def tick_ms(world: World) -> float:
    began = time.process_time()
    for _ in range(TICKS):
        world.step()
    return (time.process_time() - began) / TICKS * 1000


def stream(tiles: int, half_width: int, half_height: int) -> tuple[float, float]:
    """Four players, from a cold join: the most KB any is sent in a second, and CPU ms a tick."""
    world = stress(tiles)
    feed = StateFeed(Scene(world), spectators_see_all=False)
    sizes: list[list[int]] = [[] for _ in range(4)]
    for seat, sent in enumerate(sizes):
        outlet = SimpleNamespace(backlog=0, send=lambda data, sent=sent: sent.append(len(data)))
        subscriber = Subscriber(outlet, f"player{seat}", seat, None)
        feed.subscribe(subscriber, None)
        x, y = 500 * seat * ONE, -150 * seat * ONE
        port = wire.Viewport(x=x, y=y, half_width=half_width * ONE, half_height=half_height * ONE)
        feed.set_viewport(subscriber, port)
    ticks, tick_hz, began = 20 * td.game.tick_hz, td.game.tick_hz, time.process_time()
    for _ in range(ticks):
        world.step()
        feed.record()
        feed.publish()
    spent_ms = (time.process_time() - began) / ticks * 1000
    seconds = (sum(sent[at : at + tick_hz]) for sent in sizes for at in range(0, ticks, tick_hz))
    return max(seconds) / 1000, spent_ms


def main() -> None:
    load_kernels()
    one, ten = stress(1), stress(10)
    rounds = [(tick_ms(one), tick_ms(ten), yardstick_ms()) for _ in range(ROUNDS)]
    one_ms, ten_ms, pass_ms = (mean(each) for each in zip(*rounds, strict=True))
    report(
        benchmark="td tick",
        ms=round(one_ms, 2),
        yardstick_ms=round(pass_ms, 2),
        passes=round(one_ms / pass_ms, 3),
        ten_tiles_ms=round(ten_ms, 2),
        ten_tiles_ratio=round(ten_ms / one_ms, 1),
    )
    for tiles, name in [(1, name) for name in VIEWPORTS] + [(5, "largest")]:
        peak_kb, spent_ms = stream(tiles, *VIEWPORTS[name])
        figures = {"peak_kb_a_second": round(peak_kb, 1), "tick_and_feed_ms": round(spent_ms, 2)}
        report(benchmark="td feed", tiles=tiles, viewport=name, **figures)


if __name__ == "__main__":
    main()
