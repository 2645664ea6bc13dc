"""Two gateways and two battle hosts, each in a network namespace, on real Redis and PostgreSQL."""

import asyncio
import os
import signal
from contextlib import ExitStack

from tests.support.games import walkers
from tests.support.namespaces import CORE, hosts
from tests.support.play import refused
from tests.support.processes import http, serving, wait_for
from tests.support.services import Postgres, Redis, running
from tickwright.clients import connect, wire
from tickwright.testing import Replay


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


async def ticks_on(*matches, epoch=1):
    for match in matches:
        await until(lambda match=match: match.epoch >= epoch and match.connected)
        tick = match.confirmed_tick
        await until(lambda match=match, tick=tick: match.confirmed_tick > tick + 10)


async def scenario(gateways, battles, redis):
    def listed(kind):
        return http(gateways[1], f"/api/admin/{kind}")[1].get(kind, [])

    async def owner():
        (pid,) = await until(lambda: [each["pid"] for each in listed("matches") if each["pid"]])
        return next(each for each in battles if pid in each.read_ready()["battle_pids"])

    async with connect(gateways[0].tcp, walkers) as ada, connect(gateways[1].kcp) as bo:
        await ada.login("ada")
        await bo.login("bo")
        rooms = await asyncio.gather(*(each.find_match("walkers", seats=2) for each in (ada, bo)))
        matches = await asyncio.gather(*(room.match() for room in rooms))
        matches[0].send(step=1)
        await ticks_on(*matches)

        # Redis dies, and comes back empty.
        await asyncio.to_thread(redis.stop)
        await ticks_on(*matches)
        with refused(wire.UNAVAILABLE):
            await bo.rooms()
        await asyncio.to_thread(redis.start)
        await until(
            lambda: [each for each in listed("matches") if each["protected"] and each["tick"]]
        )
        await until(
            lambda: len(listed("workers")) == 2 and all(e["online"] for e in listed("players"))
        )
        await rooms[1].say("still here")

        # The match's host is cut off, and later finds that it has lost the match.
        first, epoch = await owner(), matches[0].epoch
        first.host.unplug()
        await ticks_on(*matches, epoch=epoch + 1)
        first.host.plug()
        await until(lambda: sorted(each["matches"] for each in listed("workers")) == [0, 1])

        # Its next host loses power, together with the gateway that holds the lobby.
        second, epoch = await owner(), matches[0].epoch
        gateways.sort(
            key=lambda each: (
                b'holds_lobby{process="gateway'
                in b"".join(
                    line
                    for line in http(each, "/metrics")[1].splitlines()
                    if line.endswith(b" 0.0")
                )
            )
        )
        for lost in (second, gateways[0]):
            lost.host.unplug()
            for pid in (lost.process.pid, *lost.battle_pids):
                os.kill(pid, signal.SIGKILL)
        stranded = 0 if gateways[0].tcp == str(ada._link.endpoint) else 1
        await until(lambda: len(listed("workers")) == 1)
        async with connect(gateways[1].tcp, walkers) as again:
            await again.login(token=(ada, bo)[stranded].token)
            stats = [each.stats for each in matches]
            matches[stranded] = await again.room.match()
            await ticks_on(*matches, epoch=epoch + 1)
            assert [(each.confirmed_ticks_lost, each.desyncs) for each in stats] == [(0, 0)] * 2
            await asyncio.to_thread(
                http, gateways[1], f"/api/admin/matches/{matches[0].id}/end", {}
            )
            result = await matches[0].result()
            await again.room.until(lambda state: state.last_result == result)
    replay = Replay(http(gateways[1], f"/api/admin/replays/{result.match_id}")[1])
    assert (replay.verify(walkers), replay.result, len(listed("results"))) == (None, result, 1)


def test_a_match_across_gateways_survives_redis_a_partition_and_losing_hosts(tmp_path):
    with ExitStack() as stack:
        places = stack.enter_context(hosts("gateway0", "gateway1", "battle0", "battle1"))
        redis, postgres = (stack.enter_context(running(kind, [CORE])) for kind in (Redis, Postgres))
        stores = f"--directory {redis.fresh()} --database {postgres.fresh()}".replace(
            "127.0.0.1", CORE
        )
        nodes = []
        for name, host in places.items():
            flags = f"{stores} --host {host.address} --workers 1 --game tests.support.games:walkers"
            flags += " --hash-every 1 --drain-timeout-s 1"
            node = serving(tmp_path / name, *flags.split(), prefix=host.prefix, role=name[:-1])
            nodes.append(stack.enter_context(node))
            nodes[-1].host = host
        asyncio.run(asyncio.wait_for(scenario(nodes[:2], nodes[2:], redis), 240))
    for node in nodes:
        assert "Traceback" not in node.log.read_text() and "hunter2" not in node.log.read_text()
