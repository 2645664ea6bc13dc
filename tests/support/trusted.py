"""A game whose world lists every external event that it has been given."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.play import lobby
from tickwright.server import Server
from tickwright.sim import (
    Audience,
    Batch,
    Event,
    Fixed,
    Game,
    Outcome,
    Row,
    Text,
    World,
    column,
)

FINISH, CRASH = 98, 99


class Given(Event, external=True):
    seat: int = 0
    item: int = column(low=0, high=99)
    weight: Fixed = 0
    note: Text[8] = ""


class Essay(Event, external=True):
    words: Text[1000] = ""


class Owned(Row, audience=Audience.OWNER, owner="seat"):
    seat: int
    item: int
    tick: int


def give(world: World, events: Batch[Given]) -> None:
    for event in events:
        if event.item == CRASH:
            raise ValueError("that item is cursed")
        world.spawn(Owned(seat=event.seat, item=event.item, tick=world.tick))
        if event.item == FINISH:
            world.finish()


gifts = Game(
    name="gifts",
    version=1,
    tick_hz=5,
    max_players=4,
    tables=[Owned],
    events=[Given, Essay],
    handlers=[give],
    picks=["knight", "mage"],
    modes=["statesync", "framesync"],
    late_join=True,
    result=lambda world: Outcome(),
    bot=lambda view, seat, rng: None,
)


@asynccontextmanager
async def studio(game=gifts, on_seat=None, **settings):
    """A virtual server with this seat hook. Its `news` has what the result hook was given."""
    embedded, news = Server(), []
    if on_seat:
        embedded.on_seat(on_seat)

    @embedded.on_result
    async def note(result):
        news.append(result)

    async with lobby(game, hooks=embedded.hooks, **settings) as server:
        server.news = news
        yield server


def running(server, match_id):
    """The match, on the live worker that has its latest epoch."""
    workers = (w for w, m in zip(server.workers, server.machines, strict=True) if not m.crashed)
    return max((w.matches[match_id] for w in workers if match_id in w.matches), key=_epoch)


def _epoch(match):
    return match.epoch


def owned(server, match_id):
    return [(each.seat, each.item, each.tick) for each in running(server, match_id).world[Owned]]


async def change_lobby(server):
    """Have the lobby close, and wait until another has restored what it saved."""
    earlier = server.gateway.lobby
    server.gateway.bus.link_losses += 1
    while server.gateway.lobby in (None, earlier):  # noqa: ASYNC110 (virtual time)
        await asyncio.sleep(0.05)
