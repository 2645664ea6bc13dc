"""A virtual server with a studio's hooks, and ways to look into its matches."""

import asyncio
from contextlib import asynccontextmanager

from structlog.testing import capture_logs

from tests.support.play import lobby
from tests.support.trusted_game import Owned, gifts
from tickwright.server import Server


@asynccontextmanager
async def studio(game=gifts, on_seat=None, **settings):
    """A virtual server with this seat hook. Its `news` has what the result hook was given."""
    embedded, news = Server(), []
    if on_seat:
        embedded.on_seat(on_seat)

    @embedded.on_result
    async def note(result):
        news.append(result)

    with capture_logs():  # Drawing the expected failures' tracebacks would take seconds.
        async with lobby(game, hooks=embedded.hooks, **settings) as server:
            server.news = news
            yield server


def running(server, match_id):
    """The match, on the live worker that has its latest epoch."""
    workers = (w for w, m in zip(server.workers, server.processes, strict=True) if not m.crashed)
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
