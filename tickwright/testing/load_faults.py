"""The cluster simulation's faults of load, in which nothing fails but there is too much to do."""

import asyncio
from collections.abc import Callable
from random import Random

from tickwright.clients import Netcode, TickwrightError, connect, wire
from tickwright.testing import tally
from tickwright.testing.cluster import Cluster, Host
from tickwright.testing.cpu import with_cpu_cost

_CORE_A_MATCH = 0.28
"""The share of a core that a match costs. A worker holds three matches, and the cluster nine."""
_SETUP_S = 0.6
"""A match's setup time. On the smallest share of a core, it outlasts a lease and a call."""
_SHARES = (0.5, 0.25, 0.1)
_BURST_MATCHES = 14
_BURST_TICKS = 20

costly_game = with_cpu_cost(tally.game, _CORE_A_MATCH / tally.game.tick_hz, _SETUP_S)


async def starve(host: Host, random: Random, lasts_s: float) -> None:
    """Leave a host only a share of its core for a while."""
    assert host.cpu
    host.cpu.share = random.choice(_SHARES)
    await asyncio.sleep(lasts_s)
    host.cpu.share = 1


async def slow_directory(cluster: Cluster, random: Random, lasts_s: float) -> None:
    """Make every call to the directory slow for a while, though it is answered in time."""
    cluster.directory_delay_s = random.uniform(0.1, 0.7)
    await asyncio.sleep(lasts_s)
    cluster.directory_delay_s = 0


async def burst(choose_url: Callable[[], str]) -> list[str]:
    """Start more matches at once than the cluster holds. Returns why any was not played out."""
    players = [_play_alone(choose_url()) for _ in range(_BURST_MATCHES)]
    return [failure for failure in await asyncio.gather(*players) if failure]


async def _play_alone(url: str) -> str | None:
    try:
        async with connect(url, netcode=Netcode(decode=False), trusted_network=True) as client:
            await client.login("visitor")
            options = {"ticks": _BURST_TICKS}
            room = await client.create_room("tally", mode="statesync", options=options)
            await room.start()
            await room.until(lambda state: state.phase in (wire.PHASE_IN_BATTLE, wire.PHASE_LOBBY))
            if room.state.phase == wire.PHASE_LOBBY:
                return f"the match did not start: {room.state.notice}"
            result = await (await room.match()).result()
    except TickwrightError as error:
        return str(error)
    return None if result.ending == wire.ENDING_FINISHED else wire.Ending.Name(result.ending)
